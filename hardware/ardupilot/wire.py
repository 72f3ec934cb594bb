"""A MAVLink connection with one reader, and the command and parameter exchanges on it.

It has no thread: if the control loop freezes, our heartbeats stop and the failsafe fires.
Exchanges are generators that yield while they wait, so that a flight goes on being watched.
"""

import math
import re
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ...sim.errors import InputError
from ..clock import Clock
from ..link import LinkError
from .telemetry import Telemetry

T = TypeVar("T")
Exchange = Generator[None, None, T]

AUTOPILOT = mavlink.MAV_COMP_ID_AUTOPILOT1
_HEARTBEAT_PERIOD_S = 0.5
_DEAF_AFTER_S = 1.0
_ACK_TIMEOUT_S = 1.0
_TRIES = 3
_POLL_S = 0.002
_CHUNK_BYTES = 65_535
_MOST_CHUNKS = 4096  # a flood of packets must not trap the reader


class _Tcp(mavutil.mavtcp):  # type: ignore[misc]
    def handle_eof(self) -> None:
        raise ConnectionError("closed by the other end")  # pymavlink only prints it


class Wire:
    def __init__(self, address: str, baud: int, system_id: int, clock: Clock) -> None:
        self.address, self.baud, self.system_id, self.clock = address, baud, system_id, clock
        self.telemetry = Telemetry()
        self.broken: str | None = None
        self.round_trips_s: list[float] = []
        self._port: Any = None
        self._heartbeat_s = -math.inf
        # Our own codec: pymavlink's connection starts in MAVLink 1 and swaps its codec later.
        self.codec = mavlink.MAVLink(self, system_id, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self.codec.robust_parsing = True

    def open(self) -> None:
        """Not through `mavlink_connection`, which runs some paths as programs."""
        network = re.fullmatch(r"(udp|udpin|udpout|tcp):([^:]+:(\d{1,5}))", self.address)
        is_serial = re.fullmatch(r"COM\d+", self.address) or Path(self.address).is_char_device()
        try:
            if network and 0 < int(network[3]) < 65_536:
                if network[1] == "tcp":
                    self._port = _Tcp(network[2], retries=1)
                else:
                    self._port = mavutil.mavudp(network[2], input=network[1] != "udpout")
            elif is_serial:
                self._port = mavutil.mavserial(self.address, self.baud)
                self._port.port.write_timeout = 0.05
            else:
                raise InputError(
                    f"{self.address!r} is neither a serial port that exists, nor udpin:HOST:PORT, "
                    "udpout:HOST:PORT or tcp:HOST:PORT"
                )
        except OSError as error:
            raise LinkError(f"cannot open {self.address}: {error}") from None

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            port.close()

    def write(self, packet: bytes) -> None:
        if self._port is not None:
            self._port.write(packet)

    def pump(self) -> None:
        """Take in everything that has arrived, and send a heartbeat if one is due."""
        for chunk in self._receive():
            now_s = self.clock.now()
            for message in self.codec.parse_buffer(chunk) or ():
                self.telemetry.feed(message, now_s)
        now_s = self.clock.now()
        # A drone that we cannot hear is better left to its failsafe.
        deaf = now_s - self.telemetry.heard_s > _DEAF_AFTER_S and self.telemetry.armed
        if now_s - self._heartbeat_s >= _HEARTBEAT_PERIOD_S and not deaf:
            self._heartbeat_s = now_s
            self.codec.heartbeat_send(
                mavlink.MAV_TYPE_ONBOARD_CONTROLLER,
                mavlink.MAV_AUTOPILOT_INVALID,
                0,
                0,
                mavlink.MAV_STATE_ACTIVE,
            )

    def _receive(self) -> list[bytes]:
        chunks: list[bytes] = []
        try:
            while self._port and len(chunks) < _MOST_CHUNKS:
                if not (chunk := self._port.recv(_CHUNK_BYTES)):
                    break
                chunks.append(chunk)
        except OSError as error:  # pyserial's errors are OSErrors too
            self.broken = f"the link on {self.address} broke: {error}"
            self.close()
        return chunks

    def run(self, exchange: Exchange[T]) -> T:
        """Block until an exchange ends. For use on the ground."""
        while True:
            self.pump()
            if self.broken:
                raise LinkError(self.broken)
            try:
                next(exchange)
            except StopIteration as end:
                result: T = end.value
                return result
            self.clock.sleep(_POLL_S)

    def until(self, condition: Callable[[], object], timeout_s: float) -> Exchange[bool]:
        deadline_s = self.clock.now() + timeout_s
        while not condition():
            if self.clock.now() >= deadline_s:
                return False
            yield
        return True

    def pause(self, seconds: float) -> Exchange[bool]:
        return self.until(lambda: False, seconds)

    def post(self, command: int, *values: float, attempt: int = 0) -> None:
        """Send a command without waiting for its answer."""
        padded = (*values, *[0.0] * (7 - len(values)))
        self.codec.command_long_send(self.telemetry.system, AUTOPILOT, command, attempt, *padded)

    def command(self, command: int, *values: float) -> Exchange[int | None]:
        """Return the MAV_RESULT, or None after three silences. A refusal is never sent again."""
        acks = self.telemetry.acks

        def answered() -> bool:
            ack = acks.get(command)
            return (
                ack is not None
                and ack.target_system in (0, self.system_id)
                and ack.result != mavlink.MAV_RESULT_IN_PROGRESS
            )

        acks.pop(command, None)
        for attempt in range(_TRIES):
            sent_s = self.clock.now()
            if getattr(acks.get(command), "result", None) != mavlink.MAV_RESULT_IN_PROGRESS:
                self.post(command, *values, attempt=attempt)
            if (yield from self.until(answered, _ACK_TIMEOUT_S)):
                self.round_trips_s.append(self.clock.now() - sent_s)
                return int(acks[command].result)
        return None

    def read_parameters(self, spellings: Sequence[Sequence[str]]) -> Exchange[dict[str, float]]:
        """Read one name of each group. An unknown name gets only silence."""
        known = self.telemetry.parameters
        known.clear()

        def missing() -> list[str]:
            return [name for group in spellings if not known.keys() & group for name in group]

        for _ in range(_TRIES):
            for name in missing():
                self.codec.param_request_read_send(
                    self.telemetry.system, AUTOPILOT, name.encode(), -1
                )
                yield from self.pause(0.005)  # the autopilot's queue of requests is short
            if (yield from self.until(lambda: not missing(), 0.5)):
                break
        return dict(known)
