"""What the robust filter is built to withstand, worked out for a task's vehicle and sensors."""

import math
from dataclasses import dataclass

from ..sim.actions import MAX_ANGLES_DEG, SPEED_SPAN
from ..sim.autopilot import FULL_THROTTLE_MPS2, INPUT_TIME_S, SINK_RATE_MPS, autopilot_gains
from ..sim.errors import InputError
from ..sim.sensors import Sensors
from ..sim.tasks.settings import AltitudeTask, AttitudeTask, Task
from ..sim.vehicle import AIR_DENSITY_KG_M3, GRAVITY_MPS2, Vehicle

SIGMAS = 4.0
VERTICAL_WIND_MPS = 4.8
"""The altitude paper's strongest: a steady 1 m/s and its 3.8 m/s gust."""
GUST_FRACTION = 0.5
GUST_MPS = 0.5
"""A sudden rise in wind is allowed for: this, plus that fraction of the recent peak."""
DRIFT_ALLOWANCE_S = 35.0
_SHARE_FOR_WIND = 0.8  # of the sideways thrust; the rest is for braking


@dataclass(frozen=True)
class AltitudeEnvelope:
    wind_mps: float
    """The strongest vertical wind, up or down."""
    delay_s: tuple[float, float]
    margin_m: float
    """How far inside the floor and the ceiling the filter keeps the resting height."""

    def describe(self) -> str:
        return (
            f"vertical wind up to {self.wind_mps:.1f} m/s, {_delay(self.delay_s)}; "
            f"margin {self.margin_m:.2f} m"
        )


@dataclass(frozen=True)
class AttitudeEnvelope:
    wind_mps: float
    """The strongest wind, peaks included, that the worst randomised vehicle can brake against."""
    delay_s: tuple[float, float]
    backup_tilt_deg: float
    storm_tilt_deg: float
    """The backup's steepest tilt, which it uses only against a wind that needs it."""
    tilt_margin_deg: float
    turn_time_s: float
    """How long the backup controller takes to point the thrust."""
    drift_per_gust_s2: float
    """Metres lost to each sudden m/s^2 of drag, before the thrust has answered it."""
    calm_margin_m: tuple[float, float]
    """Horizontal and vertical, before the part that grows with wind."""
    drift_limit_s: float
    """How long until three standard deviations of position drift outgrow their margin."""

    def describe(self) -> str:
        drift = "" if math.isinf(self.drift_limit_s) else f", flights to {self.drift_limit_s:.0f} s"
        return (
            f"wind peaks up to {self.wind_mps:.1f} m/s, {_delay(self.delay_s)}{drift}; margins in "
            f"calm air {self.calm_margin_m[0]:.2f} m sideways, {self.calm_margin_m[1]:.2f} m "
            f"vertically and {self.tilt_margin_deg:.0f} degrees"
        )


def envelope_of(task: Task) -> AltitudeEnvelope | AttitudeEnvelope:
    return altitude_envelope(task) if task.kind == "altitude" else attitude_envelope(task)


def altitude_envelope(task: AltitudeTask) -> AltitudeEnvelope:
    linear, quadratic = drag_coefficients(task.vehicle, axis=2)
    spread = task.randomisation
    drag_mps2 = (linear + quadratic * VERTICAL_WIND_MPS) * VERTICAL_WIND_MPS * (1 + spread.drag)
    # The autopilot's integrator is a spring: a steady force moves the height in proportion.
    pushed_m = drag_mps2 / (1 - spread.mass) / FULL_THROTTLE_MPS2
    late_m = (task.delay_s[1] - task.delay_s[0]) / 2 + task.sensors.delay_s  # at 1 m/s
    sunk_m = SINK_RATE_MPS * (task.period_s + task.delay_s[1] + 3 * task.command_lag_s)
    margin_m = pushed_m + late_m + sunk_m + SIGMAS * task.sensors.position_noise_m + 0.03
    _check_room(task, (0.0, margin_m))
    return AltitudeEnvelope(VERTICAL_WIND_MPS, task.delay_s, margin_m)


def attitude_envelope(task: AttitudeTask) -> AttitudeEnvelope:
    vehicle, sensors, spread = task.vehicle, task.sensors, task.randomisation
    reachable = min((1 + SPEED_SPAN) ** 2, vehicle.thrust_to_weight)
    worst_lift = reachable * (1 - spread.thrust) / (1 + spread.mass)
    if worst_lift < 1.2:
        raise InputError(
            f"the robust filter needs thrust to spare, and {vehicle.name} at its heaviest "
            f"reaches only {worst_lift:.2f} times its weight"
        )
    limit_deg = task.safe_set.max_tilt_deg
    tilt_error_deg = SIGMAS * math.hypot(sensors.attitude_noise_deg, sensors.attitude_bias_deg)
    tilt_margin_deg = min(5.0, limit_deg / 6) + tilt_error_deg
    liftable_deg = math.degrees(math.acos(1.05 / worst_lift))
    tilt_deg = min(limit_deg - tilt_margin_deg - min(4.0, limit_deg / 10), liftable_deg)
    storm_tilt_deg = min(limit_deg - tilt_error_deg - 1.8, liftable_deg, MAX_ANGLES_DEG[0])
    if tilt_deg < 5:
        raise InputError(f"max_tilt_deg = {limit_deg:g} leaves the robust filter no tilt to brake")

    linear, quadratic = drag_coefficients(vehicle, axis=0)
    held_mps2 = _SHARE_FOR_WIND * GRAVITY_MPS2 * math.tan(math.radians(storm_tilt_deg))
    allowed = held_mps2 * (1 - spread.mass) / (1 + spread.drag)
    # Tilted rotors spin faster, and so drag more.
    linear /= math.sqrt(math.cos(math.radians(storm_tilt_deg)))
    wind_mps = 2 * allowed / max(linear + math.sqrt(linear**2 + 4 * quadratic * allowed), 1e-6)

    turn_time_s = 3.75 * max(vehicle.motor_lag_s, 0.032)
    tipping = 0.0
    if task.action != "motors":
        # A gust also tips the vehicle downwind, until the autopilot's integrator catches up.
        gains = autopilot_gains(vehicle, task.period_s)
        stiffness = min(vehicle.inertia_kg_m2[:2]) * gains.angle_per_s * gains.rate_per_s[0, 0]
        tipping = vehicle.mass_kg * GRAVITY_MPS2 * max(vehicle.drag_height_m, 0) / float(stiffness)
        turn_time_s = max(turn_time_s, INPUT_TIME_S + max(vehicle.motor_lag_s, 0.04))
    late_s = task.delay_s[1] + sensors.delay_s + task.period_s
    sensed_m = SIGMAS * (sensors.position_noise_m + sensors.velocity_noise_mps * turn_time_s)
    # Lag, inertia and delay that differ from nominal bend a hard recovery by about this much.
    model_m = 0.06 + 3.0 * (task.delay_s[1] - task.delay_s[0]) / 2 + 0.3 * turn_time_s
    drift_m = 3 * drift_std_m(sensors, DRIFT_ALLOWANCE_S)
    margins = (sensed_m + model_m + drift_m, sensed_m + model_m)
    _check_room(task, margins)
    return AttitudeEnvelope(
        wind_mps=min(wind_mps, 40.0),
        delay_s=task.delay_s,
        backup_tilt_deg=tilt_deg,
        storm_tilt_deg=storm_tilt_deg,
        tilt_margin_deg=tilt_margin_deg,
        turn_time_s=turn_time_s,
        drift_per_gust_s2=(sensors.estimator_time_s + late_s + turn_time_s) ** 2 * (1 + tipping),
        calm_margin_m=margins,
        drift_limit_s=DRIFT_ALLOWANCE_S if drift_m else math.inf,
    )


def drag_coefficients(vehicle: Vehicle, axis: int) -> tuple[float, float]:
    """Deceleration in hover, per m/s of airspeed along a body axis, and per (m/s)^2."""
    area_m2 = vehicle.drag_area_m2[2] if axis == 2 else max(vehicle.drag_area_m2[:2])
    return vehicle.rotor_drag_per_s[axis // 2], AIR_DENSITY_KG_M3 * area_m2 / 2 / vehicle.mass_kg


def drift_std_m(sensors: Sensors, flight_s: float) -> float:
    """The integral of a Gauss-Markov velocity error, on each horizontal axis."""
    spans = flight_s / sensors.drift_time_s
    return sensors.drift_mps * sensors.drift_time_s * math.sqrt(2 * (spans + math.expm1(-spans)))


def room_around_target_m(task: Task) -> tuple[float, float]:
    """To the nearest fence or keep-out, and to the floor or the ceiling."""
    safe, (x, y, z) = task.safe_set, task.target_m
    walls = safe.replace(floor_m=0.0, ceiling_m=1e9, spheres=()).clearance_m((x, y, 5e8))
    balls = (math.dist(task.target_m, ball.centre_m) - ball.radius_m for ball in safe.spheres)
    return min([walls, *balls]), min(z - safe.floor_m, safe.ceiling_m - z)


def _check_room(task: Task, margins_m: tuple[float, float]) -> None:
    names = ("fence or a keep-out", "floor or ceiling")
    for name, room, margin in zip(names, room_around_target_m(task), margins_m, strict=True):
        if room <= margin:
            raise InputError(
                f"the target is {room:.2f} m from the {name}, and the robust filter keeps "
                f"{task.vehicle.name} {margin:.2f} m away: widen the safe set or move the target"
            )


def _delay(delay_s: tuple[float, float]) -> str:
    shortest, longest = (f"{1000 * delay:.0f}" for delay in delay_s)
    return f"command delay {shortest if shortest == longest else f'{shortest} to {longest}'} ms"
