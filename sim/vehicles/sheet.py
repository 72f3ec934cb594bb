"""A vehicle together with how its values were found, and that as text."""

from dataclasses import dataclass, field
from typing import Any

from ..vehicle import Vehicle


@dataclass(frozen=True)
class Sheet:
    """What was read from a vehicle file."""

    vehicle: Vehicle
    notes: dict[str, str] = field(default_factory=dict)
    """By field, for each value that the file does not state as such."""

    @property
    def estimated(self) -> list[str]:
        """The fields that the file does not determine."""
        return [key for key, note in self.notes.items() if note.startswith("estimated")]


def describe(sheet: Sheet | Vehicle, only_estimates: bool = False) -> str:
    """Return a summary line, then one line for each value, with its origin where that is known."""
    sheet = Sheet(sheet) if isinstance(sheet, Vehicle) else sheet
    vehicle = sheet.vehicle
    lines = [
        f"{vehicle.name}: {vehicle.mass_kg * 1000:g} g, {vehicle.arm_m * 2000:.0f} mm diagonal, "
        f"thrust {vehicle.thrust_to_weight:.2f} times its weight, "
        f"hovers at {vehicle.hover_speed_fraction:.0%} of top rotor speed"
    ]
    for key, value in vehicle:
        if key != "name" and value is not None and (key in sheet.estimated or not only_estimates):
            lines.append(f"  {key:<22}{_brief(value):<31} {sheet.notes.get(key, '')}".rstrip())
    return "\n".join(lines)


def _brief(value: Any) -> str:
    if not isinstance(value, tuple):
        return f"{value:.4g}"
    if isinstance(value[0], tuple):
        return " ".join(f"({_brief(pair)})" for pair in value)
    return ", ".join(f"{item:.3g}" for item in value)
