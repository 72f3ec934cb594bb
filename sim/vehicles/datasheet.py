"""From the few values of a data sheet, in its units, to a whole vehicle."""

import difflib
import math
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..vehicle import AIR_DENSITY_KG_M3, GRAVITY_MPS2, RAD_S_PER_RPM, Vehicle
from .plausibility import check_plausible
from .sheet import Sheet

# Each quantity may be given under one of these keys, with the factor that brings it to the first.
_SPELLINGS: dict[str, dict[str, float]] = {
    "mass": {"mass_kg": 1, "mass_g": 1e-3},
    "size": {"arm_m": 1, "arm_mm": 1e-3, "diagonal_m": 0.5, "diagonal_mm": 0.5e-3},
    "propeller": {
        "propeller_radius_m": 1,
        "propeller_diameter_m": 0.5,
        "propeller_diameter_mm": 0.5e-3,
        "propeller_diameter_in": 0.0127,
    },
    "top thrust of one rotor": {"max_thrust_n": 1, "max_thrust_g": GRAVITY_MPS2 / 1000},
    "top rotor speed": {"max_rotor_speed_rad_s": 1, "max_rpm": RAD_S_PER_RPM},
}
_SHEET_KEYS = [key for keys in _SPELLINGS.values() for key in keys]
_KEYS = list(dict.fromkeys([*_SHEET_KEYS, "thrust_to_weight", "layout", *Vehicle.model_fields]))
_OTHER_WORDS = {"weight": "mass", "wheelbase": "diagonal", "size": "diagonal", "prop": "propeller"}
_FIRST_ROTOR_RAD = {"x": -math.pi / 4, "plus": 0.0}
_THRUST_COEFFICIENT = 0.15  # Crazyflie 0.16, a 5-inch racing propeller 0.19, AirSim's 9-inch 0.11


def from_values(values: Mapping[str, Any]) -> Sheet:
    """Build a vehicle from any of its fields and data-sheet keys, and estimate the rest."""
    _refuse_unknown(values)
    given = {key: value for key, value in values.items() if key in Vehicle.model_fields}
    notes: dict[str, str] = {}
    for key, value in given.items():
        if _holds_boolean(value):
            raise InputError(f"{key} cannot be true or false")

    def take(quantity: str, field: str, instead: str = "") -> float:
        spellings = _SPELLINGS[quantity]
        options = [*spellings, instead] if instead else list(spellings)
        found = [key for key in options if key in values]
        if not found:
            raise InputError(f"the {quantity} is missing: give one of {', '.join(options)}")
        if len(found) > 1:
            raise InputError(f"{' and '.join(found)} both give the {quantity}: keep one")
        if found[0] != field:
            notes[field] = f"from {found[0]} = {values[found[0]]}"
        if found[0] == instead:
            return math.nan
        given[field] = number = _positive(values, found[0]) * spellings[found[0]]
        return number

    mass_kg = take("mass", "mass_kg")
    arm_m = take("size", "rotor_positions_m", instead="rotor_positions_m")
    radius_m = take("propeller", "propeller_radius_m")
    take("top thrust of one rotor", "max_thrust_n", instead="thrust_to_weight")
    if "thrust_to_weight" in values:
        given["max_thrust_n"] = _positive(values, "thrust_to_weight") * mass_kg * GRAVITY_MPS2 / 4
    if values.keys() & _SPELLINGS["top rotor speed"]:
        take("top rotor speed", "max_rotor_speed_rad_s")
    if "rotor_positions_m" not in values:
        given["rotor_positions_m"] = _rotor_positions(arm_m, values.get("layout", "x"))
    elif "layout" in values:
        raise InputError("layout and rotor_positions_m both place the rotors: keep one")
    else:
        arm_m = _arm(values["rotor_positions_m"])

    for key, (value, basis) in _estimates(mass_kg, arm_m, radius_m, given["max_thrust_n"]).items():
        if key not in given:
            given[key], notes[key] = value, f"estimated {basis}"
    try:
        vehicle = Vehicle(**given)
        check_plausible(vehicle, overlap_allowed="rotor_positions_m" in values)
    except InputError as error:  # name what the user wrote, where that is another key
        origins = [
            f"{key} comes {note}"
            for key, note in notes.items()
            if key in str(error) and note.startswith("from")
        ]
        raise InputError(f"{error} ({'; '.join(origins)})" if origins else str(error)) from None
    return Sheet(vehicle, notes)


def _estimates(
    mass_kg: float, arm_m: float, radius_m: float, thrust_n: float
) -> dict[str, tuple[Any, str]]:
    """Scaling laws through the published quads that docs/vehicles.md lists."""
    diameter_m = 2 * radius_m
    roll_inertia = 0.28 * mass_kg * arm_m**2
    turns_per_s = math.sqrt(thrust_n / (_THRUST_COEFFICIENT * AIR_DENSITY_KG_M3)) / diameter_m**2
    rotor_drag = 0.25 * (mass_kg / 0.612) ** -0.18
    return {
        "inertia_kg_m2": ((roll_inertia, roll_inertia, 1.7 * roll_inertia), "from mass and size"),
        "rotor_yaw_signs": ((-1, 1, -1, 1), "as the usual layout"),
        "max_rotor_speed_rad_s": (2 * math.pi * turns_per_s, "from thrust and propeller"),
        "torque_per_thrust_m": (0.1 * diameter_m, "from the propeller"),
        "motor_lag_s": (
            (0.07, "for brushed motors")
            if mass_kg < 0.06
            else (0.04 * math.sqrt(diameter_m / 0.127), "from the propeller")
        ),
        "rotor_drag_per_s": ((rotor_drag, rotor_drag), "from the mass"),
        "drag_area_m2": ((0.014 * mass_kg**0.85,) * 3, "from the mass"),
        "drag_height_m": (0.08 * arm_m, "from the size"),
        "ground_effect": (1.0, "as for a lone rotor"),
        "leg_height_m": (0.4 * arm_m, "from the size"),
    }


def _rotor_positions(arm_m: float, layout: Any) -> list[tuple[float, float]]:
    first = _FIRST_ROTOR_RAD.get(str(layout).lower().replace("+", "plus"))
    if first is None:
        raise InputError(f'layout must be "x" or "plus", got {layout!r}')
    angles = (first - rotor * math.pi / 2 for rotor in range(4))
    return [(round(arm_m * math.cos(a), 9) + 0, round(arm_m * math.sin(a), 9) + 0) for a in angles]


def _arm(positions: Any) -> float:
    try:
        arm_m = max(math.hypot(x, y) for x, y in positions)
    except (TypeError, ValueError):
        arm_m = 0.0
    if not 0 < arm_m < 1e6:
        raise InputError(f"rotor_positions_m must be four [x, y] pairs, got {positions!r:.80}")
    return arm_m


def _positive(values: Mapping[str, Any], key: str) -> float:
    value = values[key]
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{key} must be a plain number, got {value!r:.80}") from None
    if not 1e-9 < number < 1e9:
        raise InputError(f"{key} must be a positive number of ordinary size, got {value!r:.80}")
    return number


def _holds_boolean(value: Any) -> bool:
    return any(map(_holds_boolean, value)) if isinstance(value, list) else isinstance(value, bool)


def _refuse_unknown(values: Mapping[str, Any]) -> None:
    problems = []
    for key in values:
        if key not in _KEYS:
            words = [_OTHER_WORDS.get(word, word) for word in key.lower().split("_")]
            meant = "_".join(words)
            close = [known for known in _KEYS if meant in known and len(meant) > 2]
            close = close or difflib.get_close_matches(meant, _KEYS, n=2)
            hint = f"did you mean {' or '.join(close)}?" if close else f"use {', '.join(_KEYS)}"
            problems.append(f"unknown key {key!r}: {hint}")
    if problems:
        raise InputError("; ".join(problems))
