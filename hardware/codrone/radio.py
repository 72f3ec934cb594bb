"""The supervisor's end of the relay process."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from collections import deque
from typing import IO, Any, Protocol

from .relay import Order

_CLOSING_S = 12.0


class Radio(Protocol):
    """Carries orders to a `Relay`, and its events back."""

    def open(self) -> None: ...

    def tell(self, order: Order, stick: int = 0) -> None: ...

    def receive(self) -> list[list[Any]]: ...

    def close(self) -> None: ...


class ProcessRadio:
    """Event times are on `time.monotonic`, which all processes of a computer share."""

    def __init__(self, model: str, port: str, drone_id: str | None = None) -> None:
        self._arguments = [model, port, drone_id or ""]
        self._process: subprocess.Popen[bytes] | None = None
        self._events: deque[list[Any]] = deque()

    def open(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.relay_process", *self._arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # so that it outlives a closed terminal, and lands the drone
        )
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                self._events.append(json.loads(line))
        self._events.append([time.monotonic(), "problem", "the relay process ended"])

    def tell(self, order: Order, stick: int = 0) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):  # its end is reported as an event
                self._process.stdin.write(f"{json.dumps([order, stick])}\n".encode())

    def receive(self) -> list[list[Any]]:
        return [self._events.popleft() for _ in range(len(self._events))]

    def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            try:
                process.wait(_CLOSING_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
