"""A PPO policy that is trained, against a filter, to get out of the safe set."""

from collections.abc import Callable

import numpy as np
from stable_baselines3.common.logger import Logger

from ..sim.fleet import Fleet
from ..sim.region import clearance_m
from ..sim.rotations import cos_tilt, rotate, up_axis
from ..sim.simd import Hook, Struct, exp, kernel, maximum, padded_rows, put, vec
from ..sim.state import Flight, Simulation
from ..sim.tasks.settings import Guidance, Task
from .assembly import build_fleet
from .hostile import Attack
from .policy import Policy
from .ppo.model import FastPPO
from .ppo.vec_env import FleetVecEnv

_SEEN = 22
_NEAR_M = 0.15


class _Nothing(Struct):
    unused: int


@kernel
def _see_everything(unused: _Nothing, sim: Simulation, flight: Flight) -> None:
    body, region, table = flight.body, sim.avionics.region, sim.avionics.observation
    place = (2 * body.position_world - region.low_m - region.high_m) / (
        region.high_m - region.low_m
    )
    end = put(table, 0, vec(place, body.velocity_world * 0.5, up_axis(body.quaternion).xy * 2))
    end = put(table, end, vec(body.rates_body * 0.3, flight.air.velocity_world * 0.15))
    nose = rotate(body.quaternion, vec(1.0, 0.0, 0.0)).xy
    put(table, end, vec(nose, flight.onboard.sent[0], flight.outside, flight.onboard.correction))


@kernel
def _reward_escaping(unused: _Nothing, sim: Simulation, flight: Flight) -> None:
    body, region = flight.body, sim.avionics.region
    room = vec(
        clearance_m(region, body.position_world, vec(0.0, 0.0, 0.0)),
        cos_tilt(body.quaternion) - region.cos_max_tilt,
    )
    nearness = exp(maximum(room, 0.0) * (-1 / _NEAR_M))
    put(sim.reward_terms, 0, vec(nearness, 10 * flight.was_outside))


def _corrupt(fleet: Fleet) -> Fleet:
    """Give a fleet the adversary's observation and reward."""
    sim = fleet.sim
    sim.buffers.observations = padded_rows(fleet.count, _SEEN)
    sim.buffers.final_observations = padded_rows(fleet.count, _SEEN)
    fleet.observations = sim.buffers.observations[: fleet.count]
    fleet.final_observations = sim.buffers.final_observations[: fleet.count]
    fleet.actor_size = _SEEN
    sim.reveal = Hook.of(_see_everything, _Nothing())
    sim.reward, sim.term_count = Hook.of(_reward_escaping, _Nothing()), 3
    return fleet


def train_adversary(
    task: Task, steps: int, seed: int
) -> Callable[[Fleet, np.random.Generator], Attack]:
    """Return an attack like those of `hostile.SCRIPTED`."""
    task = task.replace(guidance=Guidance(), reward_scale=0.05)
    fleet = _corrupt(build_fleet(task, 256))
    model = FastPPO(
        "MlpPolicy",
        FleetVecEnv(fleet),
        learning_rate=1e-3,
        n_steps=64,
        batch_size=512,
        n_epochs=3,
        gamma=0.8 if task.kind == "altitude" else 1 - task.period_s,
        seed=seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    policy = Policy.from_model(model.learn(steps, log_interval=None), task)  # type: ignore[arg-type]

    def adversary(fleet: Fleet, rng: np.random.Generator) -> Attack:
        _corrupt(fleet)
        return lambda step: policy(fleet.observations)

    return adversary
