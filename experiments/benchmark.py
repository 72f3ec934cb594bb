"""Times every interface, and the installed peers in the same run. See docs/benchmarks.md.

`python experiments/benchmark.py` and `windward bench` are the same command.
"""

import importlib
import platform
import runpy
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

from windward.experiments.benchmarks import GROUPS, IN_QUICK_RUN, ONLY_ON_REQUEST
from windward.experiments.benchmarks.peers import Peer
from windward.experiments.benchmarks.rows import Bench, Row, markdown
from windward.experiments.benchmarks.stopwatch import one_core
from windward.experiments.workers import versions
from windward.sim.files import fresh_folder, write_atomically


def run(
    only: Sequence[str], quick: bool, crazyflow: Path | None, aviary: Path | None, out: Path | None
) -> None:
    """Print the table of the chosen groups, and write it to `out` if that is given."""
    peers = Peer("crazyflow", crazyflow), Peer("gym_pybullet_drones", aviary)
    folder = out and fresh_folder(out, "bench")
    usual = IN_QUICK_RUN if quick else [name for name in GROUPS if name not in ONLY_ON_REQUEST]
    rows: list[Row] = []
    try:
        with tempfile.TemporaryDirectory(prefix="windward-bench-") as scratch:
            for name in dict.fromkeys(only or usual):
                rows.extend(_measure(name, Bench(quick, *peers, Path(scratch))))
    finally:  # what was measured before a failure or a Ctrl-C is still shown
        if rows:
            page = f"{markdown(rows)}\n{_conditions(quick)}\n"
            print(page, end="")
            if folder:
                write_atomically(folder / "benchmarks.md", page)


def _measure(name: str, bench: Bench) -> Iterator[Row]:
    print(f"Timing {name}", file=sys.stderr, flush=True)
    module = importlib.import_module(f"windward.experiments.benchmarks.{GROUPS[name]}")
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))  # after the import, which may load torch
        if name != "workers":
            stack.enter_context(one_core())
        yield from getattr(module, name.replace("-", "_"))(bench)


def _conditions(quick: bool) -> str:
    packages = ", ".join(f"{name} {version}" for name, version in versions().items())
    warning = " A `--quick` run is too short to quote." * quick
    machine = f"{platform.system()} {platform.machine()}"
    return f"Measured on {time.strftime('%Y-%m-%d')}, {machine}, with {packages}.{warning}"


if __name__ == "__main__":
    sys.argv.insert(1, "bench")
    runpy.run_module("windward", run_name="__main__")
