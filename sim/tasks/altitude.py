"""What the altitude task observes and rewards: the paper's equations 1, 2 and 11."""

from ..onboard import Avionics, Onboard
from ..rotations import rotate
from ..simd import Hook, Struct, clip, exp, kernel, put, vec
from ..state import Flight, Simulation
from ..vehicle import GRAVITY_MPS2
from .definition import OBSERVATION_LIMIT, Definition, Feature
from .settings import AltitudeTask

FEATURES = (
    Feature("height_error_m", 1),
    Feature("climb_rate_mps", 1),
    Feature("vertical_acceleration_mps2", 1),
    Feature("advice", 1),
)
REWARD_TERMS = ("height", "imitation", "correction")


class AltitudeTerms(Struct):
    advice_seen: float
    imitation_weight: float
    correction_penalty: float


@kernel
def observe(terms: AltitudeTerms, avionics: Avionics, onboard: Onboard, block: int) -> None:
    body = onboard.body
    observation = vec(
        onboard.target_world.z - body.position_world.z,
        body.velocity_world.z,
        rotate(body.quaternion, onboard.specific_force_body).z - GRAVITY_MPS2,
        onboard.advice.x * terms.advice_seen,
    )
    put(avionics.observation, 0, clip(observation, -OBSERVATION_LIMIT, OBSERVATION_LIMIT))


@kernel
def reward(terms: AltitudeTerms, sim: Simulation, flight: Flight) -> None:
    onboard = flight.onboard
    target_m = onboard.target_world.z
    nearness = 100 * exp(-abs(target_m - flight.body.position_world.z) / target_m)
    disagreement = onboard.proposed.x - onboard.advice.x
    correction = onboard.proposed.x - onboard.action.x
    imitation = -terms.imitation_weight * nearness * disagreement * disagreement
    put(
        sim.reward_terms,
        0,
        vec(nearness, imitation, -terms.correction_penalty * correction * correction),
    )


def define(task: AltitudeTask) -> Definition:
    terms = AltitudeTerms(
        advice_seen=task.guidance.observe,
        imitation_weight=task.guidance.imitation_weight,
        correction_penalty=task.correction_penalty,
    )
    return Definition(
        FEATURES, REWARD_TERMS, lambda: Hook.of(observe, terms), lambda: Hook.of(reward, terms)
    )
