"""The two makers' libraries behind one interface, none of whose flight calls waits.

Their getters return a cache that looks the same fresh or stale, so replies are taken from their
event handlers instead, which run only when a whole frame has arrived.
"""

import asyncio
import contextlib
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal

from ..link import LinkError, import_extra

Query = Literal["range", "state", "echo"]
"""An echo is a reply that only we ask for, so that it can time the link."""
Report = Callable[..., None]
"""Takes the kind of an event, then its values. The library's reader thread calls it."""

_SCANS = 2
_NEUTRAL_AFTER_MS, _LAND_AFTER_MS = 500, 2000


class Sdk(ABC):
    """Reports ("range", mm), ("state", mode, battery percent) and ("echo", [error, ...])."""

    def __init__(self, report: Report) -> None:
        self._report = report

    def pair(self, port: str, drone_id: str | None) -> None:
        """Open the port, or raise `LinkError`. Success does not prove that a drone is there."""
        self._open(port, drone_id)
        self._listen()  # only now, since pairing needs the library's own handlers

    @abstractmethod
    def _open(self, port: str, drone_id: str | None) -> None: ...

    @abstractmethod
    def _listen(self) -> None: ...

    @abstractmethod
    def request(self, query: Query) -> None: ...

    @abstractmethod
    def throttle(self, stick: int) -> None: ...

    @abstractmethod
    def take_off(self) -> None: ...

    @abstractmethod
    def land(self) -> None: ...

    @abstractmethod
    def restore(self) -> None:
        """Put back the drone's settings that `take_off` changed."""

    @abstractmethod
    def close(self) -> None: ...

    def _on_range(self, reply: Any) -> None:
        self._report("range", reply.bottom)

    def _on_state(self, reply: Any) -> None:
        mode = reply.modeFlight.name.lower().replace("_", "")
        self._report("state", mode, reply.battery)


def _cannot_open(port: str, device: str) -> LinkError:
    return LinkError(
        f"cannot open {port}: check that the {device} is plugged in, that no other program has "
        "it open, and that you may use serial ports"
    )


class ProSdk(Sdk):
    """The `CoDrone` package, for the Pro and the Lite."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._library = import_extra("CoDrone", "codrone")
        self._drone = self._library.CoDrone()
        types = self._library.DataType
        self._queries = {"range": types.Range, "state": types.State, "echo": types.Battery}

    def _open(self, port: str, drone_id: str | None) -> None:
        drone = self._drone
        # Its reader dies at birth if it starts before its poller has made this lock.
        drone._lockState = threading.RLock()
        try:
            drone.open(port)
        except SystemExit:
            raise _cannot_open(port, "Bluetooth board") from None
        drone._serialPort.timeout = 0.02  # with its own timeout of zero the reader spins a core
        try:
            # It leaves a PairInfo file in the working directory.
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                drone.pair(drone_id or "0000", port, attempts=_SCANS)
        except SystemExit:
            wanted = f"CoDrone {drone_id}" if drone_id else "CoDrone"
            raise LinkError(f"no {wanted} answers on {port}: switch it on, close by") from None

    def _listen(self) -> None:
        drone = self._drone
        drone.set_event_handler(self._queries["range"], self._on_range)
        drone.set_event_handler(self._queries["state"], self._on_state)
        drone.set_event_handler(self._queries["echo"], lambda _: self._report("echo", []))

    def request(self, query: Query) -> None:
        self._drone.send_request(self._queries[query])

    def throttle(self, stick: int) -> None:
        # `send_control` holds the port for up to 0.2 s, for a reply that a drone may never send.
        header, control = self._library.Header(), self._library.Control()
        header.dataType, header.length = self._library.DataType.Control, control.getSize()
        control.setAll(0, 0, 0, stick)
        self._drone._transfer(header, control)

    def take_off(self) -> None:
        self._drone.send_take_off()

    def land(self) -> None:
        self._drone.send_landing()

    def restore(self) -> None:
        pass

    def close(self) -> None:
        self._drone.close()


class EduSdk(Sdk):
    """The `codrone-edu` package.

    Also reports ("self-holding", bool), and ("timers",) once it can set the lost-link timers.
    """

    _SENSOR_ERRORS = (
        (0x8, "the gyroscope is calibrating"),
        (0x100, "the range sensor is silent"),
        (0x200, "the range sensor reads wrongly"),
    )
    _STATE_ERRORS = (
        (0x8, "the battery is low"),
        (0x10, "a take-off failed: check the propellers and motors"),
        (0x40, "the attitude is unstable"),
    )

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        sleep = asyncio.sleep
        try:
            self._library = import_extra("codrone_edu.drone", "codrone-edu")
        finally:
            asyncio.sleep = sleep  # the import swaps in one that works only in a browser
        self._drone = self._library.Drone(flagShowDepLibraryVersion=False)
        types = self._library.DataType
        self._queries = {"range": types.Range, "state": types.State, "echo": types.Error}
        self._own_timers: Any = None
        self._changed_timers = False

    def _open(self, port: str, drone_id: str | None) -> None:
        try:
            self._drone.pair(port)
        except SystemExit:
            raise _cannot_open(port, "handset") from None

    def _listen(self) -> None:
        drone, timers = self._drone, self._library.DataType.LostConnection
        drone.setEventHandler(self._queries["range"], self._on_range)
        drone.setEventHandler(self._queries["state"], self._on_state)
        drone.setEventHandler(self._queries["echo"], self._on_errors)
        drone._parser.d[timers] = self._library.LostConnection.parse  # it forgets to register this
        drone.setEventHandler(timers, self._on_timers)
        drone.sendRequest(self._library.DeviceType.Drone, timers)

    def _on_state(self, reply: Any) -> None:
        # `pair` skips its set-up without a word unless it finds the drone ready.
        self._report("self-holding", reply.modeControlFlight.name == "Position")
        super()._on_state(reply)

    def _on_errors(self, reply: Any) -> None:
        errors = [text for bit, text in self._SENSOR_ERRORS if reply.errorFlagsForSensor & bit]
        errors += [text for bit, text in self._STATE_ERRORS if reply.errorFlagsForState & bit]
        self._report("echo", errors)

    def _on_timers(self, reply: Any) -> None:
        self._own_timers = self._own_timers or reply
        self._report("timers")

    def request(self, query: Query) -> None:
        self._drone.sendRequest(self._library.DeviceType.Drone, self._queries[query])

    def throttle(self, stick: int) -> None:
        self._drone.sendControl(0, 0, 0, int(stick))  # it drops any other type without a word

    def take_off(self) -> None:
        # Its stick persists, so a drone that loses us must centre it and land by itself.
        if self._own_timers is not None:
            stop_ms = self._own_timers.timeStop
            self._drone.sendLostConnection(_NEUTRAL_AFTER_MS, _LAND_AFTER_MS, stop_ms)
            self._changed_timers = True
        self._drone.sendTakeOff()

    def land(self) -> None:
        self._drone.sendLanding()

    def restore(self) -> None:
        if self._changed_timers:
            own = self._own_timers
            self._drone.sendLostConnection(own.timeNeutral, own.timeLanding, own.timeStop)

    def close(self) -> None:
        self.request("range")  # closing waits a second for the reader, unless a reply wakes it
        self._drone.close()


SDKS: dict[str, Callable[[Report], Sdk]] = {"codrone": ProSdk, "codrone-edu": EduSdk}
