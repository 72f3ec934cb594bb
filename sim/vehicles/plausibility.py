"""Values that no quadrotor has, which mostly come from a slip of the unit."""

import itertools
import math

from ..errors import InputError
from ..vehicle import Vehicle


def check_plausible(vehicle: Vehicle, overlap_allowed: bool = True) -> None:
    """Raise an `InputError` that names the first value outside its generous bounds."""
    mass_kg, arm_m, radius_m = vehicle.mass_kg, vehicle.arm_m, vehicle.propeller_radius_m
    _within("mass_kg", mass_kg, 0.005, 50)
    _within("the longest arm in rotor_positions_m", arm_m, 0.01, 1.5)
    _within("propeller_radius_m", radius_m, 0.1 * arm_m, 1.5 * arm_m, "for this rotor_positions_m")
    gap_m = min(math.dist(a, b) for a, b in itertools.combinations(vehicle.rotor_positions_m, 2))
    if not overlap_allowed and 2 * radius_m > 1.02 * gap_m:
        raise InputError(
            f"propellers of propeller_radius_m = {radius_m:.3g} would hit each other: "
            f"rotor_positions_m puts the motors {gap_m:.3g} m apart"
        )
    _within("thrust over weight, from max_thrust_n and mass_kg,", vehicle.thrust_to_weight, 1, 20)
    scale = mass_kg * arm_m**2
    for inertia in vehicle.inertia_kg_m2:
        _within("inertia_kg_m2", inertia, 0.02 * scale, 4 * scale, "for this mass and size")
    speed = vehicle.max_rotor_speed_rad_s
    _within("max_rotor_speed_rad_s", speed, 10 / radius_m, 500 / radius_m, "for this propeller")
    torque = vehicle.torque_per_thrust_m
    _within("torque_per_thrust_m", torque, 0.005 * radius_m, 2 * radius_m, "for this propeller")
    _within("motor_lag_s", vehicle.motor_lag_s, 0, 0.5)
    _within("command_delay_s", vehicle.command_delay_s or 0, 0, 1)
    _within("rotor_drag_per_s", max(vehicle.rotor_drag_per_s), 0, 5)
    _within("drag_area_m2", max(vehicle.drag_area_m2), 0, 25 * arm_m**2, "for this size")
    _within("drag_height_m", vehicle.drag_height_m, -arm_m, arm_m, "for this size")
    _within("leg_height_m", vehicle.leg_height_m, 0, 4 * arm_m, "for this size")


def _within(what: str, value: float, low: float, high: float, context: str = "") -> None:
    if not low <= value <= high:
        expected = f"{low:.3g} to {high:.3g} {context}".rstrip()
        raise InputError(f"{what} is {value:.4g}, outside {expected}: check its unit")
