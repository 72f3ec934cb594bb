"""The time that a flight runs on. Rehearsals in lockstep swap it for simulated time."""

import threading
import time


class Clock:
    """Monotonic time: a companion computer's wall clock jumps when it finds a network."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0))

    def wait(self, event: threading.Event, seconds: float) -> bool:
        """Wait for another thread, and say whether it was in time."""
        return event.wait(seconds)
