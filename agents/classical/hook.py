"""From gains as data to a compiled controller that the onboard software can call."""

import math
from collections.abc import Sequence

from ...sim.errors import InputError
from ...sim.simd import Hook, Struct
from ...sim.tasks.settings import Gains, Task
from .altitude_pid import AltitudeGains, advise_climb
from .cascade import CascadeGains, advise_hold
from .limits import limits_of

_AXES = ("horizontal", "vertical")


def demonstrator_hook(task: Task, gains: Gains | Sequence[Gains], count: int) -> Hook:
    """A hook that writes `onboard.advice`, with one set of gains for all vehicles or one each."""
    each = [gains] if isinstance(gains, Gains) else gains
    if len(each) not in (1, count):
        raise InputError(f"{count} vehicles need one set of gains or one each, got {len(each)}")
    if task.kind == "altitude":
        return Hook.of(advise_climb, _fill(AltitudeGains(count), each, task))
    limits = limits_of(task)
    cascade = CascadeGains(
        count,
        most_tan_tilt=math.tan(limits.tilt_rad),
        tilt_acceleration_rad_s2=limits.tilt_acceleration_rad_s2,
    )
    return Hook.of(advise_hold, _fill(cascade, each, task))


def _fill(struct: Struct, each: Sequence[Gains], task: Task) -> Struct:
    """A pair is stored as `horizontal_NAME` and `vertical_NAME`. A gain left out is zero."""
    known: list[str] = []
    for name, field in struct._fields.items():
        width = getattr(field.kind, "width", 0)
        if width == 1:
            known.append(name)
            setattr(struct, name, [gains.values.get(name, 0.0) for gains in each])
        elif width == 2:
            pair = [f"{axis}_{name}" for axis in _AXES]
            known += pair
            setattr(struct, name, [[gains.values.get(key, 0.0) for key in pair] for gains in each])
    for gains in each:
        if unknown := sorted(gains.values.keys() - known):
            raise InputError(
                f"{gains.name} has no gain {unknown[0]!r} in the {task.kind} task: "
                f"use {', '.join(known)}"
            )
    return struct
