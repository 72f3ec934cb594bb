"""What passes between a vehicle and the software that flies it."""

import enum
from dataclasses import dataclass
from typing import Any, TypeAlias

Vector: TypeAlias = Any
"""A sequence or array of floats."""


@dataclass(frozen=True, slots=True)
class Measurement:
    """SI units. The world is z-up; the body is x-forward, y-left, z-up."""

    position_world: Vector
    velocity_world: Vector
    quaternion: Vector = (0.0, 0.0, 0.0, 1.0)
    """Body to world, xyzw."""
    rates_body: Vector = (0.0, 0.0, 0.0)
    specific_force_body: Vector = (0.0, 0.0, 9.80665)
    """What an accelerometer reads: +g along z at rest."""


@dataclass(frozen=True, slots=True)
class Setpoint:
    """A command in physical units. The task's action mode decides which fields are set."""

    climb_rate_mps: float | None = None
    quaternion: Vector | None = None
    rates_body: Vector | None = None
    rotor_speeds: Vector | None = None
    """Fractions of the top speed."""
    thrust_per_weight: float | None = None
    """The force wanted along body z, with `quaternion` or `rates_body`."""


class FilterStatus(enum.IntEnum):
    """What the safety filter did with an action."""

    UNCHANGED = 0
    CORRECTED = 1
    NO_SAFE_ACTION = 2
    OUTSIDE = 3
    INVALID_ACTION = 4
