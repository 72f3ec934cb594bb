"""The base of every emulator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from ...sim.plant import Plant


class Emulator(ABC):
    """A drone's firmware: it speaks the wire protocol on one side and flies a `Plant` on the other.

    It never advances the plant itself, and shares no frame or unit conversion with its adapter.
    """

    tick_s: ClassVar[float] = 0.005
    address: str
    """What the adapter connects to: a pseudo-terminal's path or a loopback address."""

    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self.faults: set[str] = set()
        """The names of the faults injected so far."""
        self.paused = False
        """While true, `serve` is still called but the physics stands still."""
        self.complaints: list[str] = []
        """Every non-finite, out-of-range or forbidden command that arrived."""

    @abstractmethod
    def serve(self, now_s: float) -> None:
        """Without blocking: read requests, send what is due, and command the plant."""

    @abstractmethod
    def mode(self) -> str:
        """A word for what the firmware is doing, for the log of the truth."""

    @abstractmethod
    def close(self) -> None:
        """Release the port."""
