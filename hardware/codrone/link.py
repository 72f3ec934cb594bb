"""The adapter for both CoDrones."""

import math
import statistics
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ...sim.signals import Measurement, Setpoint
from ..clock import Clock
from ..link import Check, Link, LinkError, Reading
from .calibration import Calibration
from .height import HeightTracker
from .limits import DOWN_MODES, is_height
from .radio import Radio
from .relay import TICK_S

_PAIRING_S, _ANSWER_S, _LISTENING_S = 60.0, 2.0, 1.0
_LEAST_RANGE_HZ = 10.0
_LONGEST_ROUND_TRIP_S = 0.3
_LIFT_OFF_S, _BLIND_START_S, _UNCONFIRMED_S = 3.0, 2.0, 6.0
_NEAR_M, _APPROACH_MPS = 0.08, 0.2
_FROZEN_READINGS, _FROZEN_STICK = 60, 15  # readings under such a stick count three times
_ON_THE_FLOOR = Measurement((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))


class CoDroneLink(Link):
    """Turns climb rates into stick values, and range readings into a state."""

    def __init__(self, radio: Radio, calibration: Calibration, clock: Clock) -> None:
        self._radio, self._calibration, self._clock = radio, calibration, clock
        self._height = HeightTracker()
        self._arrived_s: dict[str, float] = {}
        self._latest: dict[str, list[Any]] = {}
        self._range_count = self._unmoved_readings = 0
        self._round_trips_s: deque[float] = deque(maxlen=3)
        self._measurement: Measurement | None = None
        self._sampled_s = -math.inf
        self._problem: str | None = None
        self._in_flight = False

    def connect(self) -> None:
        self._radio.open()
        if not self._wait_for("paired", _PAIRING_S):
            raise LinkError(self._problem or "the maker's library did not finish pairing")
        if not self._wait_for("state", _ANSWER_S):
            raise LinkError(
                self._problem
                or "the port is open but no drone answers: switch it on, and check that it is "
                "paired and that this is its port"
            )

    def _wait_for(self, kind: str, seconds: float) -> bool:
        give_up_s = self._clock.now() + seconds
        while kind not in self._latest and not self._problem and self._clock.now() < give_up_s:
            self._clock.sleep(TICK_S)
            self.read()
        return kind in self._latest

    def preflight(self) -> list[Check]:
        self.read()
        start_s, before = self._clock.now(), self._range_count
        while self._clock.now() - start_s < _LISTENING_S:
            self._clock.sleep(TICK_S)
            self.read()
        rate_hz = (self._range_count - before) / (self._clock.now() - start_s)
        trip_s = self._round_trip_s
        trip = f"{trip_s * 1000:.0f} ms there and back" if self._round_trips_s else "no reply"
        errors = self._latest.get("echo", [[]])[0]
        checks = [
            Check("flight mode", self._mode == "ready", f"{self._mode}; it must be ready, landed"),
            Check(
                "range replies",
                rate_hz >= _LEAST_RANGE_HZ,
                f"{rate_hz:.0f} Hz, of which {_LEAST_RANGE_HZ:.0f} are needed",
            ),
            Check(
                "latency",
                bool(self._round_trips_s) and trip_s <= _LONGEST_ROUND_TRIP_S,
                f"{trip}; the limit is {_LONGEST_ROUND_TRIP_S * 1000:.0f} ms",
            ),
            Check("drone's errors", not errors, "; ".join(errors) or "none reported"),
            Check("calibration", True, self._calibration_note()),
        ]
        if "self-holding" in self._latest:
            holds = self._latest["self-holding"][0]
            note = "position hold" if holds else "not position hold: restart the drone"
            checks.append(Check("control mode", holds, note))
            timers = "timers" in self._latest
            note = "set for the flight" if timers else "not reported: keep the handset at hand"
            checks.append(Check("lost-link timers", True, note))
        return checks

    def _calibration_note(self) -> str:
        if self._calibration.source == "guess":
            return "none in use, so full stick is taken as 1 m/s; --calibrate measures it"
        return self._calibration.describe()

    @property
    def _mode(self) -> str:
        return str(self._latest.get("state", ["unknown"])[0])

    @property
    def _round_trip_s(self) -> float:
        return statistics.median(self._round_trips_s) if self._round_trips_s else 0.0

    def read(self) -> Reading:
        self._radio.tell("alive")
        for time_s, kind, *values in self._radio.receive():
            self._arrived_s[kind] = time_s
            if kind == "range":
                self._take_range(time_s, values[0])
            elif kind == "state" and values[0] in DOWN_MODES:
                # The EDU's range sensor is off on the floor, so its word has to do.
                self._measurement, self._sampled_s = _ON_THE_FLOOR, time_s
            elif kind == "latency":
                self._round_trips_s.append(values[0])
            elif kind == "problem":
                self._problem = self._problem or values[0]
            self._latest[kind] = values
        if self._in_flight:
            self._problem = self._problem or self._find_problem()
        battery = self._latest["state"][1] / 100 if "state" in self._latest else None
        sampled_s = self._sampled_s - self._round_trip_s / 2
        return Reading(self._measurement, sampled_s, battery, self._problem)

    def _take_range(self, time_s: float, range_mm: int) -> None:
        self._range_count += 1
        if not self._in_flight:
            # The drone flies itself with the stick centred, and may read 0 meanwhile: all that
            # has to be fresh is the link.
            self._sampled_s = time_s
        if self._mode in DOWN_MODES:
            return
        moving = abs(self._latest.get("stick", [0])[0]) >= _FROZEN_STICK
        if [range_mm] != self._latest.get("range"):
            self._unmoved_readings = 0
        elif self._in_flight:
            self._unmoved_readings += 3 if moving else 1
        if self._height.add(time_s, range_mm):
            self._measurement, self._sampled_s = self._height.measurement(), time_s

    def _find_problem(self) -> str | None:
        range_mm, errors = self._latest["range"][0], self._latest.get("echo", [[]])[0]
        blind_s = self._arrived_s["range"] - self._height.time_s
        if self._mode != "flight":
            return f"the drone went into its {self._mode} mode by itself"
        if errors:
            return "the drone reports that " + " and ".join(errors)
        if self._height.step_m is not None:
            return f"the range jumped by {self._height.step_m:+.2f} m: what is under the drone?"
        if blind_s > self.stale_after_s / 2 and not is_height(range_mm):
            return f"the range sensor keeps giving {range_mm}, which is no height"
        if self._unmoved_readings >= _FROZEN_READINGS:
            return f"the range sensor is stuck at {range_mm} mm"
        if self._round_trip_s > _LONGEST_ROUND_TRIP_S:
            return f"replies take {self._round_trip_s:.2f} s"
        return None

    def take_off(self, height_m: float) -> Iterator[None]:
        self._radio.tell("take-off")
        yield from self._until(
            lambda: self._mode != "ready", _LIFT_OFF_S, "the drone ignored the take-off"
        )
        while self._mode in ("start", "takeoff"):
            yield
        if self._mode != "flight":
            raise LinkError(f"the take-off ended in the drone's {self._mode} mode")
        self._height.step_m, since_s = None, self._clock.now()
        yield from self._until(
            lambda: self._height.time_s > since_s,
            _BLIND_START_S,
            "the range sensor gives no height after take-off",
        )
        self._in_flight = True
        while abs(error_m := height_m - self._height.height_m) > _NEAR_M:
            if self._problem:
                raise LinkError(self._problem)
            self.send(Setpoint(climb_rate_mps=math.copysign(_APPROACH_MPS, error_m)))
            yield
        self.hold()
        settled_s = self._clock.now() + 2 * self._calibration.response_s
        while self._clock.now() < settled_s:
            yield

    def _until(self, done: Callable[[], bool], seconds: float, failure: str) -> Iterator[None]:
        give_up_s = self._clock.now() + seconds
        while not done():
            if self._clock.now() > give_up_s:
                raise LinkError(self._problem or failure)
            yield

    def send(self, setpoint: Setpoint) -> None:
        self._radio.tell("stick", self._calibration.stick(setpoint.climb_rate_mps or 0.0))

    def hold(self) -> None:
        self._radio.tell("stick", 0)

    def land(self) -> Iterator[None]:
        self._in_flight = False
        self._radio.tell("land")
        start_s = self._clock.now()
        while "down" not in self._latest:
            if self._clock.now() - max(start_s, self._arrived_s.get("state", 0.0)) > _UNCONFIRMED_S:
                raise LinkError("the drone does not answer, so its landing cannot be confirmed")
            yield

    def close(self) -> None:
        self._radio.close()
