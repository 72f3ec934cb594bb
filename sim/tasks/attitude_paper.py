"""What the attitude task observes and rewards in the `paper` preset.

It observes the true wind, so its policies cannot fly a real vehicle.
"""

from ..onboard import Avionics, Onboard
from ..simd import (
    Hook,
    Quaternion,
    Struct,
    Vec3,
    atan2,
    clip,
    inline,
    kernel,
    maximum,
    put,
    sqrt,
    total,
    vec,
    where,
)
from ..state import Flight, Simulation
from .definition import OBSERVATION_LIMIT, Definition, Feature
from .settings import AttitudeTask

FEATURES = (
    Feature("position_error_m", 3),
    Feature("velocity_mps", 3),
    Feature("pitch_roll_yaw_rad", 3),
    Feature("rates_rad_s", 3),
    Feature("true_wind_mps", 3),
)
REWARD_TERMS = ("position", "velocity", "attitude", "rates", "action", "crash")
_LEAST_CRASH_CHARGE = 3.0  # per step; about what the worst flight that has not crashed pays


class PaperWeights(Struct):
    position: float
    velocity: float
    attitude: float
    rates: float
    action: float


@inline
def _pitch_roll_yaw(q: Quaternion) -> Vec3:
    sin_pitch = 2 * (q.w * q.y - q.z * q.x)
    sines = vec(sin_pitch, 2 * (q.w * q.x + q.y * q.z), 2 * (q.w * q.z + q.x * q.y))
    cos_pitch = sqrt(maximum(1 - sin_pitch * sin_pitch, 0.0))
    return atan2(sines, vec(cos_pitch, 1 - 2 * (q.xz * q.xz + q.y * q.y)))


@kernel
def observe(weights: PaperWeights, avionics: Avionics, onboard: Onboard, block: int) -> None:
    body = onboard.body
    error = onboard.target_world - body.position_world
    seen = vec(error, body.velocity_world, _pitch_roll_yaw(body.quaternion), body.rates_body)
    put(avionics.observation, 0, clip(seen, -OBSERVATION_LIMIT, OBSERVATION_LIMIT))


@kernel
def reveal_wind(weights: PaperWeights, sim: Simulation, flight: Flight) -> None:
    wind = clip(flight.air.velocity_world, -OBSERVATION_LIMIT, OBSERVATION_LIMIT)
    put(sim.avionics.observation, 12, wind)


@kernel
def reward(weights: PaperWeights, sim: Simulation, flight: Flight) -> None:
    body, onboard = flight.body, flight.onboard
    charges = vec(
        weights.position * total(abs(onboard.target_world - body.position_world)),
        weights.velocity * total(abs(body.velocity_world)),
        weights.attitude * total(abs(_pitch_roll_yaw(body.quaternion))),
        weights.rates * total(abs(body.rates_body)),
        weights.action * total(abs(onboard.proposed)) * sim.action_unit,
    )
    # Every term is a cost, so a crash must pay for the steps that it escapes.
    escaped = maximum(sim.episodes.steps - onboard.steps, 0.0)
    crash = where(flight.crashed, escaped * maximum(total(charges), _LEAST_CRASH_CHARGE), 0.0)
    put(sim.reward_terms, 0, -vec(charges, crash))


def define(task: AttitudeTask) -> Definition:
    weights = PaperWeights(**{name: getattr(task.reward, name) for name in REWARD_TERMS[:-1]})
    return Definition(
        FEATURES,
        REWARD_TERMS,
        observe=lambda: Hook.of(observe, weights),
        reward=lambda: Hook.of(reward, weights),
        reveal=lambda: Hook.of(reveal_wind, weights),
    )
