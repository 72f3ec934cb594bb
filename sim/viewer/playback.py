"""Plays flights in the window, with pause, speed and the flights' own sliders."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..errors import InputError
from ..flight_log import FlightLog
from ..tasks.settings import AttitudeTask, task_from_dict
from .scene import Lane, Scene, check_lane_count
from .track import Sample, Track
from .window import Window

FRAME_S = 1 / 40
_LONGEST_FRAME_S = 0.25
"""After a stall, a flight slows down instead of piling up work."""
_REST_AT_END_S = 1.5


class Slider(NamedTuple):
    name: str
    low: float
    high: float
    start: float


class Flights(Protocol):
    """Flights that move on together: saved, live, or read from a growing log."""

    lanes: Sequence[Lane]
    sliders: Sequence[Slider]

    @property
    def ended(self) -> bool: ...

    def advance(self, dt_s: float) -> list[Sample]:
        """Move on, and return one sample per lane."""

    def adjust(self, slider: str, value: float) -> None:
        """Take the new value of one of `sliders`."""

    def restart(self) -> None: ...


def lane_of(name: str, meta: Mapping[str, Any]) -> Lane:
    """Return the lane of a log. One that does not say its task gets a stock drone and no fence."""
    if not meta.get("task"):
        return Lane(name, AttitudeTask(), has_fence=False)
    try:
        return Lane(name, task_from_dict(dict(meta["task"])))
    except (ValueError, TypeError) as error:
        raise InputError(f"the task stored with the log of {name} is damaged: {error}") from None


class Replay:
    """Saved flights by name, each from its own first row."""

    _t_s: float
    _tracks: list[Track]

    def __init__(self, logs: Mapping[str, FlightLog]) -> None:
        check_lane_count(len(logs))
        self._logs = [
            FlightLog({**log.columns, "t_s": log["t_s"] - log["t_s"][0]}, log.meta)
            for log in logs.values()
        ]
        self.duration_s = max(float(log["t_s"][-1]) for log in self._logs)
        self.lanes: Sequence[Lane] = [lane_of(name, log.meta) for name, log in logs.items()]
        self.sliders: Sequence[Slider] = [Slider("jump to (s)", 0, max(self.duration_s, 0.1), 0)]
        self.restart()

    @property
    def ended(self) -> bool:
        return self._t_s >= self.duration_s

    def advance(self, dt_s: float) -> list[Sample]:
        self._t_s = min(self._t_s + dt_s, self.duration_s)
        return [track.at(self._t_s) for track in self._tracks]

    def adjust(self, slider: str, value: float) -> None:
        self._seek(value)

    def restart(self) -> None:
        self._seek(0.0)

    def _seek(self, t_s: float) -> None:
        self._t_s = t_s
        self._tracks = []
        for log in self._logs:
            first = int(np.searchsorted(log["t_s"], t_s, side="right")) - 1
            rows = log.select(slice(first, None)).rows()
            self._tracks.append(Track(rows, crashes_at_end=bool(log.meta.get("crashed"))))


class _Controls:
    """The buttons and sliders in the window's right-hand panel."""

    def __init__(self, window: Window, sliders: Sequence[Slider]) -> None:
        self._window = window
        buttons = [Slider(name, 1, 0, 0) for name in ("pause (space)", "restart")]  # low > high
        self._ids = {
            # Some drivers clip the first letter of a name.
            name: window.add_item("addUserDebugParameter", f"  {name}", *numbers)
            for name, *numbers in (*buttons, *sliders)
        }
        self._values = self._read()

    def changes(self) -> dict[str, float]:
        """Return the new value of each control that was used since the last call."""
        before, self._values = self._values, self._read()
        return {name: value for name, value in self._values.items() if value != before[name]}

    def _read(self) -> dict[str, float]:
        return {name: self._window.read_parameter(item) for name, item in self._ids.items()}


def play(flights: Flights, speed: float = 1.0, seconds: float | None = None) -> None:
    """Show flights until the window is closed, or until `seconds` of them have been shown.

    With no `seconds`, flights that end start again.
    """
    scene = Scene(flights.lanes)
    with Window(scene.backdrop, panels=True) as window:
        controls = _Controls(window, [Slider("speed", 0, max(4, speed), speed), *flights.sliders])
        paused, shown_s, rested_s, elapsed_s = False, 0.0, 0.0, 0.0
        while seconds is None or (shown_s < seconds and not flights.ended):
            started_s = time.monotonic()
            changes = controls.changes()
            paused ^= changes.pop("pause (space)", None) is not None or window.space_pressed()
            speed = changes.pop("speed", speed)
            rested_s = rested_s + elapsed_s if flights.ended and not paused else 0.0
            if changes.pop("restart", None) is not None or rested_s > _REST_AT_END_S:
                flights.restart()
            for slider, value in changes.items():
                flights.adjust(slider, value)
            dt_s = 0.0 if paused else speed * elapsed_s
            shown_s += dt_s
            window.show(scene.draw(flights.advance(dt_s)))
            time.sleep(max(0.0, started_s + FRAME_S - time.monotonic()))
            elapsed_s = min(time.monotonic() - started_s, _LONGEST_FRAME_S)


def replay(logs: Mapping[str, FlightLog]) -> None:
    """Show saved flights side by side, over and over until the window is closed."""
    play(Replay(logs))
