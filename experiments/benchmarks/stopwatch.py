"""The one way in which both sides of a comparison are timed.

Peers import this file from their own environments, so it uses only the standard library.
"""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SLICES = 5


def calls_per_cpu_s(work: Callable[[], object], seconds: float) -> float:
    """Warm `work` up, call it for about `seconds` of CPU time, and give the median slice's rate."""
    work()
    work()  # JAX compiles again when the first step has changed its arguments' types
    rates = []
    for _ in range(_SLICES):
        calls, batch, spent_s, start_s = 0, 1, 0.0, time.process_time()
        while spent_s < seconds / _SLICES:
            for _ in range(batch):  # reading the clock can cost as much as a call
                work()
            calls += batch
            batch = max(1, calls // 4)
            spent_s = time.process_time() - start_s
        rates.append(calls / spent_s)
    return statistics.median(rates)


def cpu_s(work: Callable[[], object]) -> float:
    """The CPU time of one call."""
    start_s = time.process_time()
    work()
    return time.process_time() - start_s


@contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread, and the threads and processes that it starts, on one core (Linux only)."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
