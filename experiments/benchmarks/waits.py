"""How long a user waits, by the clock, for commands that start in a new process."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ...agents.budget import Effort
from ...agents.classical import tune
from ...agents.validation import validate
from ...sim.errors import WindwardError
from ..plans import make_plan
from ..training_runs import TrainingRun
from .rows import Bench, Row

_FIRST_STEP = """
import gymnasium, windward
env = gymnasium.make("windward/Attitude-v0")
env.reset(seed=0)
env.step(env.action_space.sample())
"""
_WINDWARD = ("-m", "windward")


def _python_s(*arguments: str | Path, cache: Path | None = None) -> float:
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | ({"WINDWARD_CACHE": str(cache)} if cache else {})
    start_s = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise WindwardError(f"a timed command failed: {done.stderr.strip()[-500:]}")
    return time.perf_counter() - start_s


def start_up(bench: Bench) -> Iterator[Row]:
    """A cold cache is an empty folder of its own, so the user's cache is left alone."""
    yield Row("`windward --help`", "s", _python_s(*_WINDWARD, "--help"))
    first_step = "From Python's start to an environment's first step"
    if bench.quick:
        yield Row(first_step, "s", _python_s("-c", _FIRST_STEP))
        return
    cold_s, warm_s = (_python_s("-c", _FIRST_STEP, cache=bench.scratch / "a") for _ in range(2))
    yield Row(first_step, "s", warm_s, "the same, cold cache", cold_s)
    command = (*_WINDWARD, "train", "attitude", "--quick", "--out")
    cold_s, warm_s = (
        _python_s(*command, bench.scratch / run, cache=bench.scratch / "b")
        for run in ("cold", "warm")
    )
    yield Row("`windward train attitude --quick`", "s", warm_s, "the same, cold cache", cold_s)


def learning_time(bench: Bench) -> Iterator[Row]:
    """From the start of `windward train attitude` until a validation beats the tuned PID's."""
    folder, started = bench.scratch / "default", time.time()
    _python_s(*_WINDWARD, "train", "attitude", "--out", folder, *["--quick"] * bench.quick)
    run, plan = TrainingRun.load(folder), make_plan("attitude", quick=bench.quick)
    # The policy is saved as training ends, which dates the start of the curves' own clock.
    ended_s = (folder / "policy.npz").stat().st_mtime - started
    pid_m = validate(
        plan.task.replace(safety="none"), tune(plan.task, "PID", bench.quick), plan.recipe
    )["validation_level5_rmse_m"]
    beaten_s = [
        ended_s - run.summary["wall_s"] + row["wall_s"]
        for row in run.curves.to_dict("records")
        if row["validation_level5_rmse_m"] < pid_m
        and Effort(row["validation_rate_rms_rad_s"], row["validation_chatter"]).budget_used <= 1
    ]
    pid = f"the tuned PID's {100 * pid_m:.2f} cm at Beaufort 5"
    if beaten_s:
        yield Row(f"Until the default recipe beats {pid}", "s", beaten_s[0])
    yield Row(
        "The whole default training" + ("" if beaten_s else f", which never beat {pid}"),
        "s",
        ended_s,
    )
