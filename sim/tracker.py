"""A Kalman filter for position, velocity and the wind's push, which a policy observes.

A feed-forward policy has no memory with which to average its sensors, so this does it. Each world
axis has four states: position, velocity, push, and the accelerometer's bias. The rotors' thrust is
modelled, and the push is a random walk that quickens with the drag, as turbulence does. The axes
have the same noise, so they share one covariance.
"""

import math
from typing import Annotated, Any

from .dynamics import Body
from .rotations import rotate, turn_between, turned, up_axis
from .sensors import Sensors
from .simd import Quaternion, Real, Struct, Table, Vec3, Vec4, dot, inline, vec
from .vehicle import GRAVITY_MPS2

# How far the push wanders in a second: in calm air, and for each m/s^2 of drag (Dryden's, near
# the ground). The third is the share of a change of thrust that the model may have wrong.
_CALM_WANDER_MPS2 = 0.08
_WANDER_PER_DRAG = 0.22
_THRUST_DOUBT = 0.1
_GYROSCOPE_DOUBT = 3.0  # rates are samples, not averages, so their sum errs beyond their noise
_LEAST_NOISE = (1e-3, 5e-3, 5e-2)  # keeps the filter well conditioned with exact sensors


class TrackerModel(Struct):
    variances: Vec3
    """Of measured position, velocity and acceleration."""
    bias_variance: float
    attitude_gain: float
    period_s: float
    age_s: float
    """Of measured position and velocity."""


class Track(Struct):
    position_world: Vec3
    velocity_world: Vec3
    push_world: Vec3
    """The acceleration, m/s^2, that gravity and nominal thrust do not explain."""
    bias_world: Vec3
    acceleration_world: Vec3
    thrust_mps2: Real
    quaternion: Quaternion
    """The measured attitude, blended with the gyroscope's integral."""
    rates_body: Vec3
    covariance: Annotated[Any, Table(Vec4, 4)]


def tracker_model(sensors: Sensors, period_s: float) -> TrackerModel:
    noises = (
        sensors.position_noise_m,
        sensors.velocity_noise_mps,
        sensors.accelerometer_noise_mps2,
    )
    tilt_bias_mps2 = GRAVITY_MPS2 * math.radians(sensors.attitude_bias_deg)
    step_rad = _GYROSCOPE_DOUBT * sensors.rate_noise_rad_s * period_s
    noise_rad = math.radians(sensors.attitude_noise_deg)
    return TrackerModel(
        variances=[max(pair) ** 2 for pair in zip(noises, _LEAST_NOISE, strict=True)],
        bias_variance=sensors.accelerometer_bias_mps2**2 + tilt_bias_mps2**2,
        attitude_gain=step_rad / (step_rad + noise_rad) if step_rad else 1.0,
        period_s=period_s,
        age_s=round(sensors.delay_s / period_s) * period_s,
    )


@inline
def start_track(model: TrackerModel, track: Track, body: Body) -> None:
    track.position_world, track.velocity_world = body.position_world, body.velocity_world
    track.quaternion, track.rates_body = body.quaternion, body.rates_body
    track.covariance[0] = vec(1.0, 0.0, 0.0, 0.0)
    track.covariance[1] = vec(0.0, 1.0, 0.0, 0.0)
    track.covariance[2] = vec(0.0, 0.0, 1.0, 0.0)
    track.covariance[3] = vec(0.0, 0.0, 0.0, model.bias_variance)


@inline
def _advanced(states: Vec4, dt_s: float) -> Vec4:
    return states + vec(states.y + states.z * (dt_s / 2), states.z, 0.0, 0.0) * dt_s


@inline
def _predict(model: TrackerModel, track: Track, thrust_mps2: Real) -> None:
    dt_s, rows = model.period_s, track.covariance
    lifted = up_axis(track.quaternion) * thrust_mps2 - vec(0.0, 0.0, GRAVITY_MPS2)
    acceleration = lifted + track.push_world
    change = (track.acceleration_world + acceleration) * (dt_s / 2)
    track.position_world += (track.velocity_world + change * 0.5) * dt_s
    track.velocity_world += change
    track.acceleration_world = acceleration

    drag = track.push_world.xy
    wander = (_CALM_WANDER_MPS2**2 + _WANDER_PER_DRAG**2 * dot(drag, drag)) * dt_s
    doubt = _THRUST_DOUBT * (thrust_mps2 - track.thrust_mps2)
    track.thrust_mps2 = thrust_mps2
    for k in range(4):
        rows[k] = _advanced(rows[k], dt_s)
    rows[0] += (rows[1] + rows[2] * (dt_s / 2)) * dt_s
    rows[1] += rows[2] * dt_s
    rows[2] += vec(0.0, 0.0, wander + doubt * doubt, 0.0)
    rows[3] += vec(0.0, 0.0, 0.0, model.bias_variance * dt_s * 0.01)


@inline
def _correct(track: Track, shared: Vec4, variance: Real, surprise: Vec3) -> None:
    """Take in one measurement, given its covariance with each state, and its own variance."""
    gain, rows = shared * (1 / variance), track.covariance
    track.position_world += gain.x * surprise
    track.velocity_world += gain.y * surprise
    track.push_world += gain.z * surprise
    track.acceleration_world += gain.z * surprise
    track.bias_world += gain.w * surprise
    rows[0] -= gain.x * shared
    rows[1] -= gain.y * shared
    rows[2] -= gain.z * shared
    rows[3] -= gain.w * shared


@inline
def update_track(
    model: TrackerModel, track: Track, body: Body, specific_force_body: Vec3, thrust_mps2: Real
) -> None:
    """Advance one period, to these measurements and this modelled thrust per mass."""
    turn = (track.rates_body + body.rates_body) * (model.period_s / 4)
    attitude = turned(track.quaternion, turn)
    track.quaternion = turned(
        attitude, turn_between(attitude, body.quaternion) * (model.attitude_gain / 2)
    )
    track.rates_body = body.rates_body
    _predict(model, track, thrust_mps2)

    rows, noise = track.covariance, model.variances
    felt = rotate(track.quaternion, specific_force_body - vec(0.0, 0.0, thrust_mps2))
    shared = rows[2] + rows[3]
    _correct(
        track, shared, shared.z + shared.w + noise.z, felt - track.push_world - track.bias_world
    )
    velocity = body.velocity_world + track.acceleration_world * model.age_s
    _correct(track, rows[1], rows[1].y + noise.y, velocity - track.velocity_world)
    position = body.position_world + track.velocity_world * model.age_s
    _correct(track, rows[0], rows[0].x + noise.x, position - track.position_world)
