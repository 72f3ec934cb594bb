"""Progress bars on standard error: one for the whole batch, and one for each job under way."""

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from rich import progress
from rich.console import Console

from .workers import Job

_POLL_S = 0.25


class JobBars:
    """A context that follows the counts which jobs write into `folder`."""

    def __init__(self, title: str, jobs: Sequence[Job], done_before: int) -> None:
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        self._done, self._total = done_before, done_before + len(jobs)
        self._overall = self._bars.add_task(title, total=self._total, completed=done_before)
        self._unfinished = {job.name: job for job in jobs}
        self._shown: dict[str, progress.TaskID] = {}
        self._scratch = tempfile.TemporaryDirectory(
            prefix="windward-progress-", ignore_cleanup_errors=True
        )
        self.folder = Path(self._scratch.name)
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._poller = threading.Thread(target=self._poll, daemon=True)

    def __enter__(self) -> Self:
        if self._bars.console.is_terminal:
            self._bars.start()
            self._poller.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._poller.is_alive():
            self._poller.join()
            self._bars.stop()
        self._scratch.cleanup()

    def finish(self, name: str, note: str) -> None:
        """Replace a job's bar with a line, which is all that a log file gets."""
        with self._lock:
            del self._unfinished[name]
            if name in self._shown:
                self._bars.remove_task(self._shown.pop(name))
        self._done += 1
        self._bars.advance(self._overall)
        self.say(f"[{self._done}/{self._total}] {name} {note}")

    def say(self, line: str) -> None:
        """Print a line above the bars."""
        self._bars.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def _poll(self) -> None:
        while not self._stop.wait(_POLL_S):
            with self._lock:
                for path in self.folder.iterdir():
                    self._show(path.name, path.read_text())

    def _show(self, name: str, count: str) -> None:
        if name not in self._unfinished or not count:  # empty while it is being rewritten
            return
        if name not in self._shown:
            self._shown[name] = self._bars.add_task(f"  {name}", total=self._unfinished[name].steps)
        self._bars.update(self._shown[name], completed=int(count))
