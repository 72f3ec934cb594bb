"""The onboard software as the supervisor sees it, and a guard against a controller that hangs."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from ..agents.pilot import Decision
from ..sim.signals import Measurement
from .clock import Clock
from .watch import AbortError


class Decider(Protocol):
    """What the supervisor uses of `agents.pilot.Pilot`."""

    def reset(self, measurement: Measurement) -> None: ...

    def step(self, measurement: Measurement) -> Decision: ...


class Leashed:
    """Runs a user's own code in another thread, so that the drone still lands if it hangs."""

    def __init__(self, inner: Decider, clock: Clock, patience_s: float) -> None:
        self._inner, self._clock, self._patience_s = inner, clock, patience_s
        self._jobs: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()
        self._done = threading.Event()
        self._answer: Any = None
        threading.Thread(target=self._work, daemon=True).start()

    def reset(self, measurement: Measurement) -> None:
        self._call(partial(self._inner.reset, measurement))

    def step(self, measurement: Measurement) -> Decision:
        decision: Decision = self._call(partial(self._inner.step, measurement))
        return decision

    def close(self) -> None:
        self._jobs.put(None)

    def _call(self, job: Callable[[], Any]) -> Any:
        self._done.clear()
        self._jobs.put(job)
        if not self._clock.wait(self._done, self._patience_s):
            raise AbortError(f"overrun: the controller took over {self._patience_s:g} s")
        if isinstance(self._answer, BaseException):
            raise self._answer
        return self._answer

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                self._answer = job()
            except BaseException as error:  # even sys.exit() must reach the supervisor
                self._answer = error
            self._done.set()
