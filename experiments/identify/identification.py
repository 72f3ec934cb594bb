"""Fit on the first part of a flight, judge each value, and test on the rest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...sim.errors import InputError
from ...sim.vehicle import Vehicle
from ...sim.vehicles.plausibility import check_plausible
from .climb_model import ClimbModel
from .estimation import Estimate, Values, estimate
from .force_model import ForceModel
from .model import Model, Quantity
from .recording import Array, Recording

FITTED_SHARE = 0.7
PRECISE = 0.1
"""A value is fitted if its 95 % interval is within this fraction of it."""
ROUGH = 0.5
_ROUGH_DELAY = 0.2
_LEAST_WIDTH = 0.01  # of a value: no model is better than this, whatever the statistics say


Status = Literal["fitted", "rough", "not determined"]


@dataclass(frozen=True)
class Finding:
    quantity: Quantity
    start: float
    value: float
    half_width: float
    status: Status
    reason: str
    is_bounded: bool
    """Whether the interval says anything."""


@dataclass(frozen=True)
class Identification:
    vehicle: Vehicle
    findings: dict[str, Finding]
    notes: list[str]
    signals: dict[str, str]
    fitted_s: tuple[float, float]
    t_s: Array
    """Of the part that was held out, like the three below."""
    measured: Array
    before: Array
    """Predicted by the starting vehicle."""
    after: Array
    """Predicted by `vehicle`."""
    usual: Array
    """The mean of each signal in the fitted part: a prediction that needs no model."""

    def rms_errors(self) -> tuple[Array, Array, Array]:
        """For each signal in the held-out part: of `before`, of `after` and of `usual`."""
        before, after, usual = (
            np.sqrt(np.mean((each - self.measured) ** 2, axis=0))
            for each in (self.before, self.after, self.usual)
        )
        return before, after, usual


def identify(recording: Recording, start: Vehicle) -> Identification:
    """Return `start` with the values that the recording determines, and the evidence."""
    model: Model = (ClimbModel if recording.kind == "climb" else ForceModel)(recording, start)
    split = round(FITTED_SHARE * len(model.t_s))
    fitted, held_out = slice(split), slice(split, None)

    def fit(fixed: Values) -> Estimate:
        free = {name: unknown for name, unknown in model.unknowns.items() if name not in fixed}
        return estimate(
            lambda values: (model.measured - model.predict(values | fixed))[fitted], free
        )

    def prediction(fixed: Values) -> Array:
        """Each vehicle gets the wind and the biases that suit it best, so the test is fair."""
        fixed = fixed | {"curve": 1.0}  # it helps the fit, but no vehicle file has it
        values = fit(fixed).values if model.unknowns.keys() - fixed.keys() else {}
        return model.predict(values | fixed)[held_out]

    joint = fit({})
    doubts = model.doubts(fitted)
    findings = {name: _judge(model, joint, name, doubts.get(name)) for name in model.quantities}
    starts = {name: finding.start for name, finding in findings.items()}
    kept = {name: f.value for name, f in findings.items() if f.status != "not determined"}
    notes = [*recording.notes, *model.limits]
    if "lag" in findings and not {"lag", "delay"} <= kept.keys():
        total_s = joint.values["lag"] + joint.values["delay"]
        if (width_s := joint.half_width("lag", "delay")) < ROUGH * total_s:
            notes.insert(0, f"Lag and delay add up to {total_s:.3f} ± {width_s:.3f} s.")
    try:
        vehicle = Vehicle(**model.vehicle(kept).model_dump())
        check_plausible(vehicle)
    except InputError as error:
        raise InputError(
            f"the log does not suit {start.name}: give a --vehicle of the right mass and size "
            f"(with the fitted values, {error})"
        ) from None
    return Identification(
        vehicle=vehicle,
        findings=findings,
        notes=notes,
        signals=model.signals,
        fitted_s=(model.t_s[0], model.t_s[split - 1]),
        t_s=model.t_s[held_out],
        measured=model.measured[held_out],
        usual=model.measured[fitted].mean(axis=0),
        before=prediction(starts),
        after=prediction(starts | kept),
    )


def _judge(model: Model, joint: Estimate, name: str, doubt: str | None) -> Finding:
    quantity, start, value = model.quantities[name], model.unknowns[name].start, joint.values[name]
    width = max(joint.half_width(name), _LEAST_WIDTH * abs(value), quantity.resolution)
    is_bounded = doubt is None and width <= ROUGH * max(abs(value), abs(start))
    status: Status = "not determined"
    if doubt is None and width <= max(PRECISE * abs(value), 0.001 * (quantity.unit == "s")):
        status, is_bounded = "fitted", True
    elif is_bounded and quantity.field == "command_delay_s" and width > _ROUGH_DELAY * value:
        doubt = "too rough to replace the range of delays that training covers"
    elif is_bounded and abs(value - start) > width:
        status = "rough"  # still better than a value that the log rules out
    elif doubt is None:
        doubt = "the start fits as well" if is_bounded else "too little sign of it"
    return Finding(quantity, start, value, width, status, doubt or "", is_bounded)
