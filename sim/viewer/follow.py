"""Watches a flight from another process, by reading its log as it grows.

The flight shares nothing with the window but the file, so a slow or closed window cannot stall it.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..flight_log import FlightLog, parse_columns, read_sidecar
from .playback import FRAME_S, lane_of
from .scene import Scene
from .track import Sample, Track
from .window import Window

_WATCHER = f"""
import os, sys
if hasattr(os, "nice"):
    os.nice(19)
from {__name__} import show_growing_log
show_growing_log(sys.argv[1])
"""


@contextmanager
def watch_log(path: Path) -> Iterator[None]:
    """Show the log at `path`, which need not exist yet, for as long as the block runs."""
    watcher = subprocess.Popen(
        [sys.executable, "-P", "-c", _WATCHER, str(path)],
        stdin=subprocess.PIPE,  # closes when this process ends, however it ends
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C starts a landing, which the user will want to see
        creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
    )
    with watcher:
        try:
            yield
        finally:
            watcher.kill()


class GrowingLog:
    """Reads the whole rows that were appended to an open log since the last call."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._header = self._unread = ""

    def latest(self) -> Sample | None:
        """Return the newest row, with the filter's worst status among the new ones."""
        lines, newline, self._unread = (self._unread + self._file.read()).rpartition("\n")
        if newline and not self._header:
            self._header, _, lines = lines.partition("\n")
        if not lines:
            return None
        log = FlightLog(parse_columns(f"{self._header}\n{lines}\n"))
        return Track(log.rows()).at(float(log["t_s"][-1]))


def show_growing_log(name: str) -> None:
    """Show a log until standard input ends or the window is closed."""
    path, over = Path(name), threading.Event()

    def wait_for_the_flight() -> None:
        os.read(0, 1)
        over.set()

    threading.Thread(target=wait_for_the_flight, daemon=True).start()
    while not (path.exists() and path.stat().st_size):
        if over.wait(0.1):
            return
    meta, _ = read_sidecar(path)
    scene = Scene([lane_of(str(meta.get("controller", "flight")), meta)])
    with path.open(encoding="utf-8") as file, Window(scene.backdrop, panels=False) as window:
        log, sample = GrowingLog(file), None
        while not over.wait(FRAME_S):
            if sample := log.latest() or sample:
                window.show(scene.draw([sample]))
