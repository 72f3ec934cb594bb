"""From the true state to a measurement, with the noise, bias, drift and delay of `Sensors`."""

import math
from typing import Annotated, Any

from .dynamics import Body
from .onboard import HISTORY, Onboard
from .rotations import turned
from .sensors import Sensors
from .simd import Real, Struct, Table, Vec2, Vec3, inline, normal, subroutine, vec


class SensorModel(Struct):
    noisy: int
    position_m: float
    velocity_mps: float
    attitude_rad: float
    rate_rad_s: float
    accelerometer_mps2: float
    biases: Vec3
    """Of attitude, rate and accelerometer."""
    drift_mps: float
    drift_kept: float
    drift_noise_mps: float
    delay_periods: int
    period_s: float


class SensorState(Struct):
    attitude_bias_rad: Vec3
    rate_bias_rad_s: Vec3
    accelerometer_bias_mps2: Vec3
    drift_mps: Vec2
    drift_m: Vec2
    past: Annotated[Any, Table(Vec3, 2 * HISTORY)]
    """Position then velocity, for each period of delay, newest first."""


def sensor_model(sensors: Sensors, period_s: float) -> SensorModel:
    kept = math.exp(-period_s / sensors.drift_time_s)
    return SensorModel(
        noisy=any(value for name, value in sensors if not name.endswith("time_s")),
        position_m=sensors.position_noise_m,
        velocity_mps=sensors.velocity_noise_mps,
        attitude_rad=math.radians(sensors.attitude_noise_deg),
        rate_rad_s=sensors.rate_noise_rad_s,
        accelerometer_mps2=sensors.accelerometer_noise_mps2,
        biases=(
            math.radians(sensors.attitude_bias_deg),
            sensors.rate_bias_rad_s,
            sensors.accelerometer_bias_mps2,
        ),
        drift_mps=sensors.drift_mps,
        drift_kept=kept,
        drift_noise_mps=sensors.drift_mps * math.sqrt(1 - kept * kept),
        delay_periods=round(sensors.delay_s / period_s),
        period_s=period_s,
    )


@inline
def start_sensors(model: SensorModel, state: SensorState, body: Body, key: Real) -> None:
    state.attitude_bias_rad = model.biases.x * normal(key, vec(0, 1, 2))
    state.rate_bias_rad_s = model.biases.y * normal(key, vec(3, 4, 5))
    state.accelerometer_bias_mps2 = model.biases.z * normal(key, vec(6, 7, 8))
    state.drift_mps = model.drift_mps * normal(key, vec(9, 10))
    for k in range(model.delay_periods):
        state.past[2 * k] = body.position_world


@subroutine
def measure(
    model: SensorModel, state: SensorState, body: Body, felt: Vec3, onboard: Onboard, key: Real
) -> None:
    """Write one period's measurement. `felt` is the true specific force."""
    position, velocity = body.position_world, body.velocity_world
    for k in range(model.delay_periods):
        state.past[2 * k], position = position, state.past[2 * k]
        state.past[2 * k + 1], velocity = velocity, state.past[2 * k + 1]
    quaternion, rates = body.quaternion, body.rates_body
    if model.drift_mps > 0:
        wander = model.drift_noise_mps * normal(key, vec(15, 16))
        state.drift_mps = model.drift_kept * state.drift_mps + wander
        state.drift_m += state.drift_mps * model.period_s
        position += vec(state.drift_m, 0.0)
        velocity += vec(state.drift_mps, 0.0)
    if model.noisy:
        position += model.position_m * normal(key, vec(0, 1, 2))
        velocity += model.velocity_mps * normal(key, vec(3, 4, 5))
        error_rad = state.attitude_bias_rad + model.attitude_rad * normal(key, vec(6, 7, 8))
        quaternion = turned(quaternion, error_rad * 0.5)
        rates += state.rate_bias_rad_s + model.rate_rad_s * normal(key, vec(9, 10, 11))
        felt += state.accelerometer_bias_mps2
        felt += model.accelerometer_mps2 * normal(key, vec(12, 13, 14))
    measured = onboard.body
    measured.position_world, measured.velocity_world = position, velocity
    measured.quaternion, measured.rates_body = quaternion, rates
    onboard.specific_force_body = felt
