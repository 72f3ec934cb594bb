"""The physical description of a quadrotor."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from .settings import Settings

GRAVITY_MPS2 = 9.80665
AIR_DENSITY_KG_M3 = 1.225
RAD_S_PER_RPM = math.pi / 30

_Pair = tuple[float, float]


class Vehicle(Settings):
    """A quadrotor. The body frame is x-forward, y-left, z-up, at the centre of mass."""

    name: str
    mass_kg: PositiveFloat
    inertia_kg_m2: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    rotor_positions_m: tuple[_Pair, _Pair, _Pair, _Pair]
    """Body x and y of the rotors: front right, rear right, rear left, front left."""
    rotor_yaw_signs: tuple[int, int, int, int] = (-1, 1, -1, 1)
    """Sign of the torque about body z that each rotor puts on the frame."""
    max_thrust_n: PositiveFloat
    """Of one rotor. Thrust grows with the square of its speed."""
    max_rotor_speed_rad_s: PositiveFloat
    torque_per_thrust_m: PositiveFloat
    motor_lag_s: NonNegativeFloat
    """Time constant of the rotor speed."""
    propeller_radius_m: PositiveFloat
    rotor_drag_per_s: tuple[NonNegativeFloat, NonNegativeFloat]
    """Deceleration per m/s of airspeed at hover rotor speed: in the rotor plane, and across it."""
    drag_area_m2: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
    """Drag coefficient times area along each body axis, in air of 1.225 kg/m^3."""
    drag_height_m: float = 0.0
    """Height above the centre of mass at which drag acts, so that wind tips the frame."""
    ground_effect: Annotated[float, Field(ge=0, le=20)] = 1.0
    """Multiplies Cheeseman and Bennett's (radius / 4 height)^2 gain in thrust near the floor."""
    leg_height_m: PositiveFloat = 0.03
    """Height of the centre of mass when standing on the floor."""
    command_delay_s: NonNegativeFloat | None = None
    """Measured delay from command to vehicle. When given, it replaces a task's default."""

    @property
    def thrust_to_weight(self) -> float:
        return 4 * self.max_thrust_n / (self.mass_kg * GRAVITY_MPS2)

    @property
    def hover_speed_fraction(self) -> float:
        """Rotor speed in hover, as a fraction of the top speed."""
        return 1 / math.sqrt(self.thrust_to_weight)

    @property
    def arm_m(self) -> float:
        return max(math.hypot(x, y) for x, y in self.rotor_positions_m)

    @model_validator(mode="after")
    def _can_hover(self) -> Self:
        if self.thrust_to_weight <= 1:
            raise ValueError(
                f"{self.name} cannot hover: four rotors of max_thrust_n = {self.max_thrust_n:g} "
                f"lift {self.thrust_to_weight:.0%} of mass_kg = {self.mass_kg:g}"
            )
        if sorted(self.rotor_yaw_signs) != [-1, -1, 1, 1]:
            raise ValueError(f"rotor_yaw_signs needs two 1 and two -1, got {self.rotor_yaw_signs}")
        # The share of the weight that each rotor carries when the torques cancel.
        x, y = np.transpose(self.rotor_positions_m) / (self.arm_m or 1)
        balance = np.array([np.ones(4), x, y, self.rotor_yaw_signs])
        if abs(np.linalg.det(balance)) < 0.1:
            raise ValueError(
                "rotor_positions_m and rotor_yaw_signs leave an axis with no control: "
                "the rotors must surround the centre, and neighbours must turn opposite ways"
            )
        shares = np.linalg.solve(balance, [1, 0, 0, 0])
        if shares.min() <= 0 or 4 * shares.max() >= self.thrust_to_weight:
            raise ValueError(
                f"{self.name} cannot hover level: rotor_positions_m is too far off the centre "
                f"of mass for max_thrust_n = {self.max_thrust_n:g}"
            )
        return self

    @model_validator(mode="after")
    def _is_a_rigid_body(self) -> Self:
        # Measured inertias of flat frames overshoot the bound a little.
        if max(self.inertia_kg_m2) > 1.25 * (sum(self.inertia_kg_m2) - max(self.inertia_kg_m2)):
            raise ValueError(
                f"no body has inertia_kg_m2 = {self.inertia_kg_m2}: "
                "one moment cannot exceed the sum of the other two"
            )
        return self
