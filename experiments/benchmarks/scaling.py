"""Whether time and memory stay linear at ten times the usual size, and flat over many resets.

Each workload runs in a new process, so that the peak memory is its own.
"""

import multiprocessing
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ...agents.classical import default_gains
from ...agents.flying import fly
from ...sim.flight_log import FlightLog
from ...sim.tasks.settings import AttitudeTask
from ...sim.wind.settings import Wind
from .rows import Bench, Row
from .simulation import TASK_ID
from .stopwatch import cpu_s

Workload = Callable[[Path, int], Callable[[], object]]
"""Prepares, in an empty folder, the work of a given size, and returns it."""

_LINEAR = 12.0  # ten times the work, with a fifth more for the noise of a timing
_STATUS = Path("/proc/self/status")


def _flight(seconds: float) -> FlightLog:
    task = AttitudeTask(wind=Wind.at_beaufort(4), episode_s=seconds)
    return fly(task, default_gains(task), seed=0, engine="fast")[0]


def _evaluation(folder: Path, flights: int) -> Callable[[], object]:
    from ..attitude.evaluation import evaluate

    task = AttitudeTask(wind=Wind.at_beaufort(5))
    return partial(evaluate, task, default_gains(task), {5: task.wind}, 0, flights)


def _report(folder: Path, seconds: int) -> Callable[[], object]:
    from ..attitude.sections import add_commands, add_traces
    from ..report import Report

    logs = {"PID": _flight(seconds)}

    def write() -> None:
        report = Report(folder, "Benchmark")
        add_traces(report, {4: logs})
        add_commands(report, logs, "Beaufort 4")
        report.write()

    return write


def _video(folder: Path, seconds: int) -> Callable[[], object]:
    from ...sim.viewer import Replay, record

    return partial(record, Replay({"PID": _flight(seconds)}), folder / "flight.mp4", seconds)


def _wind_record(folder: Path, rows: int) -> Callable[[], object]:
    from ...sim.wind.record import read_wind_record

    path, rng = folder / "wind.csv", np.random.default_rng(0)
    speeds = [",".join(f"{v:.2f}" for v in row) for row in rng.normal(3, 1, (1000, 3))]
    with path.open("w") as file:
        file.write("time,u,v,w\n")
        file.writelines(f"{k / 20:.2f},{speeds[k % 1000]}\n" for k in range(rows))
    return partial(read_wind_record, path)


def _resets(folder: Path, resets: int) -> Callable[[], object]:
    env = gymnasium.make(TASK_ID)

    def reset_and_step() -> None:
        for _ in range(resets):
            env.reset()
            env.step(env.action_space.sample())
        env.close()

    return reset_and_step


def _peak_mb() -> float | None:
    """Linux only. `getrusage` would report the peak of the process that started this one."""
    found = re.search(r"VmHWM:\s*(\d+) kB", _STATUS.read_text()) if _STATUS.exists() else None
    return int(found[1]) / 1000 if found else None


def _measure_here(workload: Workload, sizes: list[int], scratch: Path) -> list[Any]:
    results = []
    for index, size in enumerate([max(1, sizes[0] // 10), *sizes]):  # the first one warms up
        folder = scratch / f"{workload.__name__}-{index}"
        folder.mkdir()
        results.append((cpu_s(workload(folder, size)), _peak_mb()))
    return results[1:]


def _measure(workload: Workload, sizes: list[int], scratch: Path) -> list[Any]:
    """The CPU time and the peak memory at each size."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_here, workload, sizes, scratch).result()


def scaling(bench: Bench) -> Iterator[Row]:
    workloads: list[tuple[str, str, Workload, int]] = [
        ("Evaluation in PyBullet", "flights", _evaluation, bench.pick(4, 1)),
        ("A report", "s of flight", _report, bench.pick(25, 2)),
        ("A video, without its encoder", "s", _video, bench.pick(2, 1)),
        ("Loading a wind record", "rows", _wind_record, bench.pick(172_800, 1000)),
    ]
    for name, unit, workload, size in workloads:
        (small_s, small_mb), (large_s, large_mb) = _measure(
            workload, [size, 10 * size], bench.scratch
        )
        large, small = f"{name}, {10 * size:,} {unit}", f"{size:,} {unit}"
        yield Row(large, "CPU s", large_s, small, small_s, at_most=_LINEAR)
        yield Row(large, "peak MB", large_mb, small, small_mb, at_most=10)


def memory(bench: Bench) -> Iterator[Row]:
    resets = bench.pick(10_000, 1000)
    (_, early_mb), (_, late_mb) = _measure(_resets, [100, resets], bench.scratch)
    name = f"One PyBullet environment after {resets:,} resets"
    yield Row(name, "peak MB", late_mb, "after 100", early_mb, at_most=1.02)
