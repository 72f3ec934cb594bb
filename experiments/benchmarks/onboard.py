"""The cost of one control step of a real flight, against one call of SB3's `predict`."""

import itertools
from collections.abc import Iterator

import gymnasium
from stable_baselines3 import PPO

from ...agents.classical import default_gains
from ...agents.flying import fly
from ...agents.pilot import Pilot
from ...agents.policy import Policy
from ...agents.recipes import default_method, method
from ...agents.training import train
from ...safety import Measurement, SafetyFilter
from ...sim.flight_log import ACTION, POSITION, QUATERNION, RATES, SPECIFIC_FORCE, VELOCITY
from ...sim.tasks.settings import AttitudeTask
from ...sim.wind.settings import Wind
from .rows import Bench, Row
from .simulation import TASK_ID
from .stopwatch import calls_per_cpu_s

_CALLS = "calls per CPU s"


def onboard(bench: Bench) -> Iterator[Row]:
    """Both replay the measurements of a flight at Beaufort 5."""
    base = AttitudeTask(wind=Wind.at_beaufort(5))
    task, recipe = method(default_method(base), base)
    trained = train(task, recipe.replace(steps=1, validations=0), seed=0)
    trained.policy.save(bench.scratch / "policy.npz")
    policy = Policy.load(bench.scratch / "policy.npz")

    [log] = fly(base, default_gains(base), seed=0, engine="fast")
    parts = (
        log.stack(names).tolist()
        for names in (POSITION, VELOCITY, QUATERNION, RATES, SPECIFIC_FORCE)
    )
    measurements = [Measurement(*values) for values in zip(*parts, strict=True)]
    samples = itertools.cycle(zip(measurements, log.stack(ACTION), strict=True))

    pilot, guard = Pilot(policy.task, policy), SafetyFilter(base)
    piloted = calls_per_cpu_s(lambda: pilot.step(next(samples)[0]), bench.seconds)
    guarded = calls_per_cpu_s(lambda: guard(*next(samples)), bench.seconds)

    stock = PPO("MlpPolicy", gymnasium.make(TASK_ID, engine="fast"), device="cpu")
    observation = stock.observation_space.sample()
    predicted = calls_per_cpu_s(
        lambda: stock.predict(observation, deterministic=True), bench.seconds
    )
    against = "SB3's `predict` alone"
    yield Row(
        "An exported policy with its filter, one step",
        _CALLS,
        piloted,
        against,
        predicted,
        at_least=4,
    )
    yield Row("The filter alone, from Python", _CALLS, guarded, against, predicted, at_least=5)
