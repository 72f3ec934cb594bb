"""The attitude task's robust filter: a barrier function defined by a backup trajectory.

An action is safe if, after it, the backup controller keeps the forecast vehicle inside the safe
set by a margin. An unsafe one is moved towards the backup's own action until it is safe.
"""

import math

import numpy as np

from ..sim.actions import setpoint_of
from ..sim.autopilot import MOTORS, AutopilotGains, autopilot_gains, rotor_commands
from ..sim.dynamics import integrate, lag_factors, spin_rotors, wrench_body
from ..sim.estimator import action_in_force
from ..sim.onboard import Avionics, Onboard
from ..sim.region import clearance_m, is_outside
from ..sim.rotations import cos_tilt, turn_between, up_axis
from ..sim.signals import FilterStatus
from ..sim.simd import (
    Hook,
    Mask,
    Real,
    Struct,
    Vec2,
    Vec3,
    Vec4,
    any_lane,
    copy_of,
    dot,
    exp,
    inline,
    kernel,
    maximum,
    minimum,
    norm,
    smallest,
    sqrt,
    subroutine,
    vec,
    where,
)
from ..sim.tasks.settings import AttitudeTask
from ..sim.vehicle import GRAVITY_MPS2
from .backup import BackupGains, Forecast, backup_action, backup_gains, wanted_thrust_world
from .envelope import (
    GUST_FRACTION,
    GUST_MPS,
    attitude_envelope,
    drag_coefficients,
    room_around_target_m,
)
from .status import report

_LONGEST_STEP_S = 0.02
_HORIZON_TURNS = 7.0
_BISECTIONS = 4
_WIND_MEMORY_S = 20.0
_BIAS_MEMORY_S = 0.4
_MOST_TILT_RATE_RAD_S = 8.0  # faster, and the forecast's steps are too coarse
_MOST_YAW_RATE_RAD_S = 3.0
_PATH_DOUBT = 0.2
_TILT_DOUBT_LASTS_S = 0.15
_DRIFT_LASTS_S = 0.33
_VERTICAL_DRIFT_SHARE = 0.15
_LEAST_BRAKING_MPS2 = 2.0
_INVALID = int(FilterStatus.INVALID_ACTION)


class BackupFilter(Struct):
    gains: BackupGains
    autopilot: AutopilotGains
    fine_dt_s: float
    coarse_dt_s: float
    delay_ticks: int
    held_ticks: int
    horizon_ticks: int
    sensor_delay_s: float
    cos_tilt: float
    turn_doubt_s: float
    """Radians of tilt that are in doubt for each rad/s of recent turning."""
    calm_margin_m: Vec3
    widest_margin_m: Vec3
    """Leaves room to fly around the target; any wider and the backup would only hover there."""
    drift_per_gust_s2: Vec3
    unweighed_m: float
    """More vertical margin at the start, until the estimator has found the thrust per weight."""
    weighing_steps: float
    drag: Vec2
    """Linear and quadratic."""
    forecast: Forecast
    """Scratch: where the commands that are on their way will take the vehicle."""


@inline
def _tick(
    context: BackupFilter,
    avionics: Avionics,
    forecast: Forecast,
    action: Vec4,
    dt_s: float,
    lag: Vec2,
) -> None:
    """The simulator's own autopilot, rotors, forces and integrator, on the nominal vehicle."""
    frame, body, actions = forecast.airframe, forecast.body, avionics.actions
    setpoint = setpoint_of(actions, action, vec(0.0, 0.0))
    commanded = rotor_commands(
        context.autopilot, actions.mode, forecast.autopilot, body, setpoint, dt_s
    )
    speeds = spin_rotors(body, commanded, lag)
    force, torque = wrench_body(frame, body, speeds, forecast.wind_world)
    integrate(frame, body, force, torque + forecast.torque_bias_body, dt_s)


@inline
def _margin_m(context: BackupFilter, avionics: Avionics, onboard: Onboard) -> Vec3:
    """Wide enough for a sudden gust on top of the strongest wind of late."""
    memory, period_s = onboard.filter_memory, avionics.period_s
    smoothed = memory.yz + (onboard.estimate.wind_world.xy - memory.yz) * minimum(period_s * 4, 1.0)
    peak = maximum(memory.x * (1 - period_s / _WIND_MEMORY_S), norm(smoothed))
    onboard.filter_memory = vec(peak, smoothed)
    gust = GUST_MPS + GUST_FRACTION * peak
    extra_mps2 = gust * (context.drag.x + context.drag.y * (2 * peak + gust))
    margin_m = context.calm_margin_m + context.drift_per_gust_s2 * extra_mps2
    margin_m += vec(0.0, 0.0, context.unweighed_m * exp(-onboard.steps / context.weighing_steps))
    return minimum(margin_m, context.widest_margin_m)


@inline
def _forecast_arrival(context: BackupFilter, avionics: Avionics, onboard: Onboard) -> None:
    """Fly the measured state on to the moment when a new command takes effect."""
    forecast, estimate = context.forecast, onboard.estimate
    frame, body = forecast.airframe, forecast.body
    forecast.airframe = avionics.airframe
    forecast.body = onboard.body
    forecast.autopilot = estimate.autopilot
    forecast.wind_world, forecast.thrust_scale = estimate.wind_world, estimate.thrust_scale
    forecast.margin_m = _margin_m(context, avionics, onboard)
    frame.max_thrust_n *= estimate.thrust_scale
    body.position_world += body.velocity_world * context.sensor_delay_s
    if avionics.actions.mode == MOTORS:
        # The quick estimate also follows errors in inertia and lag, which do not last.
        quick = estimate.angular_bias_body - onboard.slow_angular_bias_body
        onboard.slow_angular_bias_body += quick * minimum(avionics.period_s / _BIAS_MEMORY_S, 1.0)
        forecast.torque_bias_body = onboard.slow_angular_bias_body * frame.inertia_kg_m2
    else:
        # The autopilot's integrator has taken up the wind's torque of the last second or so.
        _, torque = wrench_body(frame, body, body.rotor_speeds, forecast.wind_world)
        upset = vec(torque.xy / frame.inertia_kg_m2.xy, 0.0) - onboard.slow_angular_bias_body
        onboard.slow_angular_bias_body += upset * minimum(avionics.period_s, 1.0)
        autopilot = forecast.autopilot
        autopilot.rate_integral = -onboard.slow_angular_bias_body
        behind = context.autopilot.angle_per_s * turn_between(body.quaternion, autopilot.target)
        autopilot.smoothed_rate_error = behind + autopilot.target_rates - body.rates_body
    dt_s = context.fine_dt_s
    lag = lag_factors(frame.motor_lag_s, dt_s)
    for tick in range(context.delay_ticks):
        periods_ago = max((context.delay_ticks - tick) * dt_s / avionics.period_s - 1, 0.0)
        action = action_in_force(avionics, onboard, periods_ago)
        _tick(context, avionics, forecast, action, dt_s, lag)


@subroutine
def _barrier(context: BackupFilter, avionics: Avionics, action: Vec4, asked: Mask) -> Real:
    """The least slack along the flight of this action and then the backup; negative is unsafe."""
    forecast = copy_of(context.forecast)
    body, region = forecast.body, avionics.region
    dt_s = context.fine_dt_s
    lag = lag_factors(forecast.airframe.motor_lag_s, dt_s)
    slack, margin_m, tilt_doubt, drift_mps = vec(1.0), forecast.margin_m, vec(0.0), vec(0.0)
    for tick in range(context.horizon_ticks):
        if tick == context.held_ticks:
            dt_s = context.coarse_dt_s
            lag = lag_factors(forecast.airframe.motor_lag_s, dt_s)
        if tick >= context.held_ticks:
            thrust = wanted_thrust_world(context.gains, avionics, forecast)
            action = backup_action(context.gains, avionics, forecast, thrust)
            aligned = dot(up_axis(body.quaternion), thrust) > 0.99 * norm(thrust)
            slow = (dot(body.velocity_world, body.velocity_world) < 0.04) & (
                dot(body.rates_body, body.rates_body) < 1.0
            )
            if tick % 4 == 3 and not any_lane(asked & ~(aligned & slow & (slack > 0.1))):
                return slack
        _tick(context, avionics, forecast, action, dt_s, lag)
        # Turning puts the tilt in doubt, that the velocity, and both it and travel the position.
        turning = norm(body.rates_body.xy)
        tilt_doubt += (turning * context.turn_doubt_s - tilt_doubt) * (dt_s / _TILT_DOUBT_LASTS_S)
        drift_mps += (tilt_doubt * GRAVITY_MPS2 - drift_mps * (1 / _DRIFT_LASTS_S)) * dt_s
        drift = vec(1.0, 1.0, _VERTICAL_DRIFT_SHARE) * drift_mps
        margin_m += (abs(body.velocity_world) * _PATH_DOUBT + drift) * dt_s
        upright = cos_tilt(body.quaternion)
        leaning = sqrt(maximum(1 - upright * upright, 0.0))
        slack = minimum(slack, upright - leaning * tilt_doubt - context.cos_tilt)
        spare_rates = vec(
            _MOST_TILT_RATE_RAD_S - turning, _MOST_YAW_RATE_RAD_S - abs(body.rates_body.z)
        )
        slack = minimum(slack, smallest(spare_rates) * 0.05)
        slack = minimum(slack, clearance_m(region, body.position_world, margin_m))
    # Past the horizon, braking goes on at the least that the envelope leaves.
    velocity = body.velocity_world
    stop = body.position_world + velocity * (norm(velocity) * (0.5 / _LEAST_BRAKING_MPS2))
    return minimum(slack, clearance_m(region, stop, margin_m))


@kernel
def robust_filter(context: BackupFilter, avionics: Avionics, onboard: Onboard, block: int) -> None:
    _forecast_arrival(context, avionics, onboard)
    forecast, wanted = context.forecast, onboard.action
    outside = is_outside(avionics.region, onboard.body)
    unusable = (onboard.status == _INVALID) & ~onboard.fallback
    unsafe = ~(_barrier(context, avionics, wanted, vec(1.0)) >= 0) | unusable | outside
    if not any_lane(unsafe):
        return
    thrust = wanted_thrust_world(context.gains, avionics, forecast)
    backup = backup_action(context.gains, avionics, forecast, thrust)
    backup_slack = _barrier(context, avionics, backup, unsafe)
    searching = unsafe & (backup_slack >= 0) & ~unusable & ~outside
    kept, step = vec(0.0), 0.5
    for _ in range(_BISECTIONS if any_lane(searching) else 0):
        trial = backup + (wanted - backup) * (kept + step)
        kept += where(searching & (_barrier(context, avionics, trial, searching) >= 0), step, 0.0)
        step /= 2
    onboard.action = where(unsafe, backup + (wanted - backup) * kept, wanted)
    # A small shortfall is only noise at the edge of the margin, which is there to absorb it.
    report(onboard, unsafe, unsafe & (backup_slack < -context.calm_margin_m.z / 2), outside)


def attitude_filter(task: AttitudeTask) -> Hook:
    envelope = attitude_envelope(task)
    fine_dt_s = task.period_s / math.ceil(task.period_s / _LONGEST_STEP_S - 1e-6)
    coarse_dt_s = _LONGEST_STEP_S if task.action == "motors" else fine_dt_s
    delay_ticks = round(sum(task.delay_s) / 2 / fine_dt_s)
    # A link that is slower than the forecast's leaves this action in force for longer.
    held_ticks = max(round((task.period_s + task.delay_s[1]) / fine_dt_s) - delay_ticks, 1)
    calm_m = np.take(envelope.calm_margin_m, (0, 0, 1))
    room_m = np.take(room_around_target_m(task), (0, 0, 1))
    context = BackupFilter(
        gains=backup_gains(task, envelope),
        autopilot=autopilot_gains(task.vehicle, fine_dt_s),
        fine_dt_s=fine_dt_s,
        coarse_dt_s=coarse_dt_s,
        delay_ticks=delay_ticks,
        held_ticks=held_ticks,
        horizon_ticks=held_ticks + math.ceil(_HORIZON_TURNS * envelope.turn_time_s / coarse_dt_s),
        sensor_delay_s=task.sensors.delay_s,
        cos_tilt=math.cos(math.radians(task.safe_set.max_tilt_deg - envelope.tilt_margin_deg)),
        turn_doubt_s=0.53 * envelope.turn_time_s,
        calm_margin_m=calm_m,
        widest_margin_m=np.maximum(calm_m, 0.75 * room_m),
        drift_per_gust_s2=np.multiply(envelope.drift_per_gust_s2, (1, 1, 1 / 8)),
        unweighed_m=task.randomisation.mass + task.randomisation.thrust,  # 1 cm for each percent
        weighing_steps=8 * task.sensors.estimator_time_s / task.period_s,
        drag=drag_coefficients(task.vehicle, axis=0),
    )
    return Hook.of(robust_filter, context)
