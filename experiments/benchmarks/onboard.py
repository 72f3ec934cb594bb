"""The cost of one control step of a real flight, against one call of SB3's `predict`."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
from stable_baselines3 import PPO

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
    """Both replay the measurements of the policy's own flight at Beaufort 5."""
    base = AttitudeTask(wind=Wind.at_beaufort(5))
    task, recipe = method(default_method(base), base)
    trained = train(task, recipe.replace(steps=1, validations=0), seed=0)
    trained.policy.save(bench.scratch / "policy.npz")
    policy = Policy.load(bench.scratch / "policy.npz")

    [log] = fly(task.for_evaluation(), policy, seed=0, engine="fast")
    parts = (
        log.stack(names).tolist()
        for names in (POSITION, VELOCITY, QUATERNION, RATES, SPECIFIC_FORCE)
    )
    measurements = [Measurement(*values) for values in zip(*parts, strict=True)]
    actions = list(log.stack(ACTION))
    pilot, guard = Pilot(policy.task, policy), SafetyFilter(base)

    def replay(reset: Callable[[], None], step: Callable[..., object], *inputs: list[Any]) -> float:
        def flight() -> None:
            reset()  # or the jump back to the start would look like a crash
            for arguments in zip(*inputs, strict=True):
                step(*arguments)

        return len(measurements) * calls_per_cpu_s(flight, bench.seconds)

    piloted = replay(pilot.reset, pilot.step, measurements)
    guarded = replay(guard.reset, guard, measurements, actions)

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
