"""What the supervisor needs from a drone (`Link`), and what `windward fly` needs (`Target`).

Everything that crosses this boundary is in SI units, in a z-up world whose origin is on the floor
under the take-off spot. Other frames and units stop inside the adapter.
"""

from __future__ import annotations

import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from ..sim.errors import WindwardError

if TYPE_CHECKING:
    from pathlib import Path

    from ..agents.flying import Controller
    from ..sim.flight_log import FlightLog
    from ..sim.plant import Plant
    from ..sim.signals import Measurement, Setpoint
    from ..sim.tasks.settings import Task
    from .clock import Clock
    from .emulation.emulator import Emulator

LONGEST_TICK_S = 0.05


class LinkError(WindwardError):
    """The drone cannot be reached, or refused a request."""


@dataclass(frozen=True, slots=True)
class Check:
    """One line of the preflight report. A failed check forbids arming."""

    name: str
    passed: bool
    detail: str
    """What was found and, if that is wrong, what to change."""


@dataclass(frozen=True, slots=True)
class Reading:
    """The newest that is known about the drone."""

    measurement: Measurement | None
    """The last valid state, never a sensor's error code. None until there is one."""
    sampled_s: float
    """When `measurement` was taken, on the flight's clock. It stands still on a dead link."""
    battery_fraction: float | None = None
    problem: str | None = None
    """Why the controller must stop and the drone land, if the adapter knows a reason."""
    taken_over: str | None = None
    """Who has the drone now, if not us. The supervisor then calls nothing but `close`."""
    extras: dict[str, float] | None = None
    """More columns for the log, the same ones in every reading."""


class Link(ABC):
    """An adapter. The supervisor calls it from one thread, in the order of the methods below.

    A tick is the task's period, or 50 ms if that is shorter. In flight no method should block for
    longer than that. `take_off` and `land` are generators that yield once a tick; between yields
    the supervisor calls `read`, logs, and may abandon them. It also times them out.
    """

    stale_after_s: ClassVar[float] = 0.5
    """The age of a measurement at which the supervisor gives up and lands."""
    pause_after_s: ClassVar[float] = math.inf
    """A lesser age, at which it holds until fresh measurements flow again."""
    take_off_timeout_s: ClassVar[float] = 30.0
    landing_timeout_s: ClassVar[float] = 30.0

    @abstractmethod
    def connect(self) -> None:
        """Open the link and wait until the drone answers, or raise `LinkError`."""

    @abstractmethod
    def preflight(self) -> list[Check]:
        """Check rates, latency, sensors and settings, with the motors off.

        The supervisor adds its own checks of the battery and of the state from `read`.
        """

    def facts(self) -> dict[str, float]:
        """Settings of the drone that `preflight` read, for the flight log's `meta`."""
        return {}

    @abstractmethod
    def read(self) -> Reading:
        """Take in what has arrived and keep the link alive. Called once a tick."""

    @abstractmethod
    def take_off(self, height_m: float) -> Iterator[None]:
        """Arm and climb; finish when hovering near `height_m`. Raise `LinkError` on refusal."""

    @abstractmethod
    def send(self, setpoint: Setpoint) -> None:
        """Send a filtered, finite setpoint. Repeated every tick until the next decision."""

    @abstractmethod
    def hold(self) -> None:
        """Cancel the last setpoint, so that the drone hovers by itself."""

    @abstractmethod
    def land(self) -> Iterator[None]:
        """Land; finish once the drone confirms that it is down. Repeat the request as needed.

        Also called after a take-off that failed, when the drone may never have left the floor.
        """

    @abstractmethod
    def close(self) -> None:
        """Release the port without commanding anything. Safe to call in any state."""


class Target(ABC):
    """A kind of drone, with the options that the user gave for it. It must be picklable."""

    name: str
    emulator_faults: ClassVar[dict[str, str]] = {}
    """What `--fault` can do to the emulator: name and description."""
    runs_in_lockstep: ClassVar[bool] = False
    """Whether the adapter does all its waiting on the `Clock`, as `LockstepHost` needs."""

    @abstractmethod
    def default_task(self) -> Task:
        """The task that a classical controller, or a user's own, flies on this drone."""

    @abstractmethod
    def fit(self, task: Task) -> Task:
        """Return a policy's task within this drone's limits, or refuse it with `InputError`."""

    @abstractmethod
    def link(self, task: Task, address: str | None, clock: Clock) -> Link:
        """Make the adapter, not yet connected. `address` is `--connect`, or the emulator's."""

    @abstractmethod
    def emulator(self, task: Task, plant: Plant) -> Emulator:
        """Make the emulator, listening. Called in the emulator's process."""

    def with_seed(self, seed: int) -> Target:
        """This target for one flight, if its adapter draws anything at random."""
        return self

    def like(self, task: Task) -> Target:
        """This target, with what the user left open settled as in a policy's task."""
        return self

    def emulated(self, task: Task) -> Task:
        """The task that makes the emulator's plant, if the drone differs from the policy's."""
        return task

    def own_controller(self, task: Task) -> Controller | None:
        """A controller to fly in place of the default, such as a calibration pattern."""
        return None

    def after_flight(self, log: FlightLog, folder: Path) -> dict[str, Any]:
        """Figures to add to the flight's summary, such as a calibration's result."""
        return {}


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a maker's library, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise WindwardError(
            f"{error.name} is not installed: run pip install 'windward[{extra}]'"
        ) from None
