"""What the two emulated CoDrones share: a serial link, flight modes, a stick and a range sensor.

No figure for the stick or the link is published, so those here are invented, and on purpose not
the ones that the adapter guesses.
"""

from __future__ import annotations

import binascii
import math
import os
import struct
from abc import abstractmethod
from collections import deque
from typing import TYPE_CHECKING, ClassVar

from ...sim.errors import WindwardError
from ..emulation.emulator import Emulator

if TYPE_CHECKING:
    from ...sim.plant import Plant

_START = b"\x0a\x55"
_LONGEST_PAYLOAD = 128
_REQUEST, _CONTROL, _COMMAND = 0x04, 0x10, 0x11
_TAKE_OFF_HEIGHT_M = 0.8
_DEAF_AFTER_TAKE_OFF_S = 1.0
_TOO_FAR_MM = 9999


class Firmware(Emulator):
    """Subclasses give the bytes of one drone's protocol."""

    tick_s = 0.01
    route: ClassVar[bytes]
    """What follows the type and the length in the header of a reply."""
    baud: ClassVar[int]
    radio_delay_s: ClassVar[float]
    """Each way."""
    full_stick_mps: ClassVar[tuple[float, float]]
    """Up, and down."""
    dead_band: ClassVar[int]
    flight_commands: ClassVar[dict[bytes, str]]

    def __init__(self, plant: Plant) -> None:
        super().__init__(plant)
        if os.name != "posix":
            raise WindwardError("the CoDrone emulators need a pseudo-terminal: use Linux or macOS")
        import tty

        self._port: int | None
        self._port, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        os.set_blocking(self._port, False)
        self.address = os.ttyname(self._far_end)
        self.flight = "ready"
        self.stick = 0
        self.centre_after_s = self.land_after_s = math.inf
        """Without a control frame."""
        self._now_s = self._mode_since_s = self._control_s = self._line_free_s = 0.0
        self._buffer = b""
        self._inbox: deque[tuple[float, int, bytes]] = deque()
        self._outbox: deque[tuple[float, bytes]] = deque()
        self._last_range_mm = 0
        self._glitches = deque((_TOO_FAR_MM, 0, -100, 310))

    @abstractmethod
    def answer(self, wanted_type: int) -> None:
        """Reply to a request, if this drone knows the type."""

    @abstractmethod
    def handle(self, frame_type: int, payload: bytes) -> None:
        """See every frame, after the flight logic has."""

    def mode(self) -> str:
        return self.flight

    def serve(self, now_s: float) -> None:
        self._now_s = now_s
        if "unplugged" in self.faults:
            self.close()
        self._receive()
        while self._inbox and self._inbox[0][0] <= now_s:
            self._dispatch(*self._inbox.popleft()[1:])
        self._fly()
        while self._outbox and self._outbox[0][0] <= now_s and self._port is not None:
            try:
                os.write(self._port, self._outbox.popleft()[1])
            except BlockingIOError:  # nobody is reading
                self._outbox.clear()

    def close(self) -> None:
        if self._port is not None:
            os.close(self._port)
            os.close(self._far_end)
            self._port = None

    def _receive(self) -> None:
        try:
            self._buffer += b"" if self._port is None else os.read(self._port, 4096)
        except BlockingIOError:
            return
        header_size = 2 + len(self.route)
        while (start := self._buffer.find(_START)) >= 0 and len(self._buffer) >= start + 4:
            frame = self._buffer[start + 2 :]
            end = header_size + frame[1]
            if frame[1] <= _LONGEST_PAYLOAD and len(frame) < end + 2:
                return
            if frame[1] > _LONGEST_PAYLOAD or frame[end : end + 2] != _checksum(frame[:end]):
                self._buffer = frame
                continue
            self._buffer = frame[end + 2 :]
            if frame[2:header_size] == self.route[::-1] and "link-loss" not in self.faults:
                arrival_s = self._now_s + self.radio_delay_s
                self._inbox.append((arrival_s, frame[0], frame[header_size:end]))

    def reply(self, frame_type: int, payload: bytes) -> None:
        if self.faults & {"link-loss", "silence"}:
            return
        body = bytes((frame_type, len(payload))) + self.route + payload
        frame = _START + body + _checksum(body + b"!" * ("bad-crc" in self.faults))
        delay_s = self.radio_delay_s
        if "slow-link" in self.faults and self._outbox:  # a backlog that grows, up to a second
            delay_s = min(1.0, max(delay_s, self._outbox[-1][0] - self._now_s + 0.04))
        self._line_free_s = max(self._line_free_s, self._now_s + delay_s)
        self._line_free_s += 10 * len(frame) / self.baud
        self._outbox.append((self._line_free_s, frame))

    def _dispatch(self, frame_type: int, payload: bytes) -> None:
        if frame_type == _REQUEST and len(payload) == 1:
            self.answer(payload[0])
        elif frame_type == _CONTROL and len(payload) == 4:
            *others, throttle = struct.unpack("<4b", payload)
            if any(others) or abs(throttle) > 100:
                self.complaints.append(f"sticks at {(*others, throttle)}")
            self.stick, self._control_s = throttle, self._now_s
        elif frame_type == _COMMAND and payload in self.flight_commands:
            self._obey(self.flight_commands[payload])
        self.handle(frame_type, payload)

    def _obey(self, command: str) -> None:
        if self.flight == "takeoff" and self._now_s - self._mode_since_s < _DEAF_AFTER_TAKE_OFF_S:
            return
        if command == "takeoff" and self.flight == "ready":
            self._control_s = self._now_s
            self._enter("takeoff")
        elif command == "landing" and self.flight in ("takeoff", "flight"):
            self._enter("landing")
        elif command == "stop":
            if not self.plant.on_floor:
                self.complaints.append("motors cut in the air")
            self._enter("ready")

    def _enter(self, mode: str) -> None:
        self.flight, self._mode_since_s = mode, self._now_s

    def _fly(self) -> None:
        silent_s = self._now_s - self._control_s
        if silent_s > self.centre_after_s:
            self.stick = 0
        if self.flight == "flight" and (
            silent_s > self.land_after_s or "own-landing" in self.faults
        ):
            self._enter("landing")
        if self.flight == "takeoff":
            short_m = _TAKE_OFF_HEIGHT_M - self.plant.truth().position_world[2]
            self.plant.command_climb_rate(min(0.8, 2 * short_m))
            if short_m < 0.08:
                self._enter("flight")
        elif self.flight == "flight":
            beyond = max(0, abs(self.stick) - self.dead_band) / (100 - self.dead_band)
            up_mps, down_mps = self.full_stick_mps
            self.plant.command_climb_rate(beyond * (up_mps if self.stick > 0 else -down_mps))
        elif self.flight == "landing" and not self.plant.on_floor:
            self.plant.command_climb_rate(-0.6)
        else:
            self.flight = "ready"
            self.plant.command_rotors((0.0, 0.0, 0.0, 0.0))

    @property
    def battery_percent(self) -> int:
        return 8 if "low-battery" in self.faults else 87

    def range_mm(self) -> int:
        """The distance along the body's down axis to whatever is there, or an error code."""
        if "range-stuck" in self.faults:
            return self._last_range_mm
        if "range-timeout" in self.faults:
            return _TOO_FAR_MM
        if self.flight == "takeoff" and self._now_s - self._mode_since_s < 0.5:
            return 0
        if "range-error" in self.faults:
            return 0 if round(self._now_s) % 2 else -100
        if "range-glitch" in self.faults and round(self._now_s * 20) % 10 == 0:
            self._glitches.rotate()
            return self._glitches[0]
        state = self.plant.measure()
        x, y, _, _ = state.quaternion
        above_m = state.position_world[2] - 0.4 * ("obstacle" in self.faults)
        distance_mm = round(1000 * float(above_m / max(1 - 2 * (x * x + y * y), 0.1)))
        self._last_range_mm = _TOO_FAR_MM if distance_mm > 1500 else max(distance_mm, 0)
        return self._last_range_mm


def _checksum(data: bytes) -> bytes:
    return struct.pack("<H", binascii.crc_hqx(data, 0))
