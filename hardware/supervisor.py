"""Take-off, the control loop and landing, for every kind of drone."""

import gc
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from ..agents.pilot import Decision
from ..sim.errors import WindwardError
from ..sim.signals import FilterStatus, Measurement
from ..sim.tasks.settings import Task
from .clock import Clock
from .deciders import Decider
from .link import Link, Reading
from .rows import Row, decision_columns, state_columns, vector_columns
from .watch import AbortError, Watch, check_setpoint, stall_s, tick_s

SIGNAL_REASON = "stopped by "
_STEADY_BEFORE_RESUMING_S = 0.5
_LONGEST_PAUSE_S = 3.0
LANDING_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")
    if hasattr(signal, name)
]
"""All that would end or suspend the program: a key, a service manager, a dropped SSH connection."""
_ENDINGS = {
    "landed": "The drone is on the ground.",
    "taken over": "The drone is no longer under Windward's control.",
    "unconfirmed": "The landing was NOT confirmed, so watch the drone.",
}


@dataclass(frozen=True)
class Outcome:
    ending: Literal["landed", "taken over", "unconfirmed"]
    """The last means that the drone never reported touchdown, and is left to its failsafe."""
    reason: str | None
    """Why the flight was cut short. None if it ran its time and landed."""

    def __str__(self) -> str:
        return (f"Cut short: {self.reason}. " if self.reason else "") + _ENDINGS[self.ending]


class _TakenOverError(Exception):
    pass


class Supervisor:
    """Flies one flight on a link that has passed its checks. `record` gets a row each tick."""

    def __init__(
        self, link: Link, pilot: Decider, task: Task, clock: Clock, record: Callable[[Row], None]
    ) -> None:
        self._link, self._pilot, self._task, self._clock = link, pilot, task, clock
        self._record = record
        self._watch = Watch(link, task)
        self._tick_s = tick_s(task)
        self._target = vector_columns("target_{}_m", task.target_m)
        self._signal: str | None = None
        self._start_s = self._due_s = 0.0
        self._woke_s = self._busy_s = 0.0

    def fly(self, duration_s: float) -> Outcome:
        """Whatever goes wrong, return only once the drone is down or out of our hands."""
        self._start_s = self._due_s = self._clock.now()
        self._woke_s = time.perf_counter()
        reason = None
        with self._undisturbed():
            try:
                try:
                    self._take_off()
                    self._control(duration_s)
                except _TakenOverError:
                    raise
                except BaseException as error:  # makers' libraries raise SystemExit
                    reason = _describe(error)
                self._land()
            except _TakenOverError as error:
                return Outcome("taken over", _join(reason, str(error)))
            except BaseException as error:
                return Outcome("unconfirmed", _join(reason, _describe(error)))
        return Outcome("landed", reason)

    def _take_off(self) -> None:
        reading = self._read()
        for _ in self._link.take_off(self._task.target_m[2]):
            self._log("take-off", reading)
            self._wait()
            reading = self._read()
            self._heed_signals()
            self._watch.airborne(reading, self._clock.now())
            if self._clock.now() - self._start_s > self._link.take_off_timeout_s:
                raise AbortError(f"take-off took over {self._link.take_off_timeout_s:g} s")

    def _control(self, duration_s: float) -> None:
        clock, period_s = self._clock, self._task.period_s
        end_s = clock.now() + duration_s
        self._due_s = decide_s = clock.now()
        decision: Decision | None = None
        while (now_s := clock.now()) < end_s - self._tick_s / 2:
            self._heed_signals()
            reading = self._read()
            state = self._watch.controlled(reading, now_s)
            if now_s - reading.sampled_s > self._link.pause_after_s:
                self._pause()
                decision, decide_s = None, clock.now()
                continue
            if decision is None:
                self._pilot.reset(state)  # which holds the heading that it has
            if decision is None or now_s > decide_s - self._tick_s / 2:
                decision = self._decide(state, now_s)
                decide_s = max(decide_s + period_s, now_s + period_s / 2)
            self._link.send(decision.setpoint)
            self._log("control", reading, decision)
            self._watch.timing(self._wait())

    def _decide(self, state: Measurement, asked_s: float) -> Decision:
        decision = self._pilot.step(state)
        if decision.status == FilterStatus.INVALID_ACTION:
            raise AbortError("the controller's action is not finite")
        check_setpoint(decision.setpoint)
        if (took_s := self._clock.now() - asked_s) > stall_s(self._task):
            raise AbortError(f"overrun: the controller took {took_s:.2f} s")
        return decision

    def _pause(self) -> None:
        """Let the drone hover by itself until fresh states flow again."""
        since_s = stale_s = self._clock.now()
        while (now_s := self._clock.now()) - stale_s < _STEADY_BEFORE_RESUMING_S:
            if now_s - since_s > _LONGEST_PAUSE_S:
                raise AbortError("the state is stale: it keeps arriving late or too seldom")
            self._heed_signals()
            reading = self._read()
            self._link.hold()
            self._watch.controlled(reading, now_s)
            if now_s - reading.sampled_s > self._link.pause_after_s:
                stale_s = now_s
            self._log("hold", reading)
            self._wait()

    def _land(self) -> None:
        """Nothing but a takeover stops this: not a full disk, a failing read or a second Ctrl-C."""
        reading = self._read_if_possible()
        with suppress(Exception, SystemExit):
            self._link.hold()
        deadline_s = self._clock.now() + self._link.landing_timeout_s
        for _ in self._link.land():
            self._log_if_possible("landing", reading)
            if self._clock.now() > deadline_s:
                raise AbortError(f"no touchdown was reported in {self._link.landing_timeout_s:g} s")
            self._wait()
            reading = self._read_if_possible()
        self._log_if_possible("landed", reading)

    def _read(self) -> Reading:
        reading = self._link.read()
        if reading.taken_over:
            self._log_if_possible("taken over", reading)
            raise _TakenOverError(reading.taken_over)
        return reading

    def _read_if_possible(self) -> Reading:
        try:
            return self._read()
        except _TakenOverError:
            raise
        except (Exception, SystemExit):
            return Reading(None, -math.inf)

    def _log(self, phase: str, reading: Reading, decision: Decision | None = None) -> None:
        if reading.measurement is None:
            return
        now_s = self._clock.now()
        row = {
            "t_s": round(now_s - self._start_s, 6),
            **state_columns(reading.measurement),
            **self._target,
            "phase": phase,
            "state_age_s": now_s - reading.sampled_s,
            "battery_fraction": reading.battery_fraction,
            "last_cycle_s": self._busy_s,
            **(reading.extras or {}),
        }
        self._record(row | decision_columns(decision) if decision else row)

    def _log_if_possible(self, phase: str, reading: Reading) -> None:
        with suppress(Exception):
            self._log(phase, reading)

    def _wait(self) -> float:
        """Sleep until the next tick, and return how late it starts. Missed ticks are dropped."""
        self._busy_s = time.perf_counter() - self._woke_s
        self._due_s += self._tick_s
        self._clock.sleep(self._due_s - self._clock.now())
        self._woke_s = time.perf_counter()
        late_s = self._clock.now() - self._due_s
        if late_s > self._tick_s / 2:
            self._due_s += late_s
        return late_s

    def _heed_signals(self) -> None:
        if self._signal:
            raise AbortError(SIGNAL_REASON + self._signal.replace("SIGINT", "Ctrl-C"))

    @contextmanager
    def _undisturbed(self) -> Iterator[None]:
        """Turn signals into a request to land, and spare the loop a full garbage collection."""

        def note(number: int, _: Any) -> None:
            self._signal = signal.Signals(number).name

        # Python delivers signals to the main thread alone.
        numbers = LANDING_SIGNALS if threading.current_thread() is threading.main_thread() else []
        handlers = {number: signal.signal(number, note) for number in numbers}
        gc.freeze()
        try:
            yield
        finally:
            gc.unfreeze()
            for number, handler in handlers.items():
                signal.signal(number, handler)


def _describe(error: BaseException) -> str:
    if isinstance(error, AbortError | WindwardError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def _join(first: str | None, then: str) -> str:
    return f"{first}; then {then}" if first and first != then else then
