"""The `render_mode` of the environments."""

import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..flight_log import Row
from ..tasks.settings import Task
from .canvas import Canvas
from .display import require_display
from .playback import FRAME_S
from .scene import Lane, Scene
from .track import Sample
from .window import Window, WindowClosed

_IMAGE_SIZE = (640, 480)
_CATCH_UP_S = 0.25


class Renderer:
    """Draws one flight, a row at a time: `"rgb_array"` into images, `"human"` in the window."""

    def __init__(self, task: Task, mode: str) -> None:
        if mode not in ("human", "rgb_array"):
            raise InputError(f"unknown render_mode {mode!r}: use 'human' or 'rgb_array'")
        if mode == "human":
            require_display()
        self._scene = Scene([Lane(task.vehicle.name, task)])
        self._canvas = Canvas(self._scene.backdrop, _IMAGE_SIZE) if mode == "rgb_array" else None
        self._window: Window | None = None
        self._closed = False
        self._last: Sample | None = None
        self._due_s = self._shown_s = 0.0
        self._unseen_status = 0

    def render(self, row: Row) -> NDArray[np.uint8] | None:
        """Return the image; or show the row, taking as long as the flight did since the last.

        Once the user has closed the window, the flight goes on unseen and at full speed.
        """
        sample = Sample.from_row(row)
        if self._canvas is not None:
            return self._canvas.paint(self._scene.draw([sample]))
        if not self._closed:
            try:
                self._show_in_real_time(sample)
            except WindowClosed:
                self.close()
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window, self._closed = None, True

    def _show_in_real_time(self, sample: Sample) -> None:
        last, self._last = self._last, sample
        if last is None or sample.t_s <= last.t_s:
            self._show(sample)
            return
        # A step of the altitude task lasts many frames, and a frame many steps of the other.
        parts = max(1, round((sample.t_s - last.t_s) / FRAME_S))
        for t_s in np.linspace(last.t_s, sample.t_s, parts + 1)[1:]:
            self._due_s += (sample.t_s - last.t_s) / parts
            self._due_s = max(self._due_s, time.monotonic() - _CATCH_UP_S)
            time.sleep(max(0.0, self._due_s - time.monotonic()))
            self._unseen_status = max(self._unseen_status, sample.filter_status)
            if time.monotonic() - self._shown_s >= FRAME_S / 2:
                between = last.towards(sample, t_s)
                self._show(replace(between, t_s=t_s, filter_status=self._unseen_status))

    def _show(self, sample: Sample) -> None:
        if self._window is None:
            self._window = Window(self._scene.backdrop, panels=False)
        picture = self._scene.draw([sample])
        self._window.show(picture)
        paused = self._window.space_pressed()
        while paused and not self._window.space_pressed():
            self._window.show(picture)
            time.sleep(FRAME_S)
        self._shown_s, self._unseen_status = time.monotonic(), 0
