"""The bytes that each emulated CoDrone speaks."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING, ClassVar

from .firmware import Firmware

if TYPE_CHECKING:
    from ...sim.plant import Plant

_UNKNOWN_MODE = 0x7E


class ProEmulator(Firmware):
    """A CoDrone Pro behind its Bluetooth board. It hears nothing until it has been joined."""

    route = b""
    baud = 115_200
    radio_delay_s = 0.03
    full_stick_mps = (1.2, 0.9)
    dead_band = 4
    flight_commands: ClassVar = {b"\x22\x01": "takeoff", b"\x22\x07": "landing", b"\x24\0": "stop"}
    _MODES: ClassVar = {"ready": 1, "takeoff": 2, "flight": 3, "landing": 6}
    _NAME = b"PETRONE 4711"

    def __init__(self, plant: Plant) -> None:
        super().__init__(plant)
        self.centre_after_s, self.land_after_s = 0.4, 8.0
        self.joined = False

    def _dispatch(self, frame_type: int, payload: bytes) -> None:
        command = payload[0] if frame_type == 0x11 and payload else None
        if command == 0xE2:
            self.reply(0xE1, bytes((3, 0)))
            self.reply(0xE4, struct.pack("<B6s20sb", 0, bytes(range(6)), self._NAME, -48))
            self.reply(0xE1, bytes((4, 0)))
        elif command in (0xE4, 0xE5):
            self.joined = command == 0xE4
            self.reply(0xE1, bytes((7 if self.joined else 26, 0)))
        elif self.joined:
            super()._dispatch(frame_type, payload)

    def answer(self, wanted_type: int) -> None:
        if wanted_type == 0x57:
            self.reply(0x57, struct.pack("<6H", 0, 0, 0, 0, 0, self.range_mm() % 65536))
        elif wanted_type == 0x31:
            mode = _UNKNOWN_MODE if "unknown-mode" in self.faults else self._MODES[self.flight]
            self.reply(0x31, bytes((0x10, 4, mode, 0, 1, 2, self.battery_percent)))
        elif wanted_type == 0x54:
            charge = (0, 0, 0, 0, 1, 2900, self.battery_percent, 4000)
            self.reply(0x54, struct.pack("<4hBibh", *charge))

    def handle(self, frame_type: int, payload: bytes) -> None:
        if frame_type == 0x11 and payload in self.flight_commands:
            self.reply(0x02, struct.pack("<IB", round(self._now_s * 1000), 0x11))
        elif frame_type == 0x10 and "no-attitude" not in self.faults:
            self.reply(0x32, struct.pack("<3h", 0, 0, 0))


class EduEmulator(Firmware):
    """A CoDrone EDU behind its handset. Its lost-link timers start off: the worst case."""

    route = b"\x10\x70"
    baud = 57_600
    radio_delay_s = 0.02
    full_stick_mps = (0.9, 0.7)
    dead_band = 6
    flight_commands: ClassVar = {b"\x07\x11": "takeoff", b"\x07\x12": "landing", b"\x01\0": "stop"}
    _MODES: ClassVar = {"ready": 0x10, "takeoff": 0x12, "flight": 0x13, "landing": 0x14}

    def __init__(self, plant: Plant) -> None:
        super().__init__(plant)
        self.timers = struct.pack("<HHI", 0, 0, 0)
        self.control_mode = 0x10  # attitude, until pairing asks for position hold

    def answer(self, wanted_type: int) -> None:
        if wanted_type == 0x45:
            bottom_mm = -1000 if self.flight == "ready" else self.range_mm()
            self.reply(0x45, struct.pack("<6h", 0, 0, 0, 0, 0, bottom_mm))
        elif wanted_type == 0x40:
            mode = _UNKNOWN_MODE if "unknown-mode" in self.faults else self._MODES[self.flight]
            state = (0x12, mode, self.control_mode, 2, 2, 2, 1, self.battery_percent)
            self.reply(0x40, bytes(state))
        elif wanted_type == 0x03:
            flags = (0, 0x40 * ("unstable" in self.faults))
            self.reply(0x03, struct.pack("<QII", round(self._now_s * 1000), *flags))
        elif wanted_type == 0x54:
            self.reply(0x54, self.timers)

    def handle(self, frame_type: int, payload: bytes) -> None:
        if frame_type == 0x11 and len(payload) == 2 and payload[0] == 0x02:
            self.control_mode = payload[1]
        elif frame_type == 0x54 and len(payload) == 8:
            self.timers = payload
            centre_ms, land_ms, _ = struct.unpack("<HHI", payload)
            self.centre_after_s = centre_ms / 1000 or math.inf
            self.land_after_s = land_ms / 1000 or math.inf
