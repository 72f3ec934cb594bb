"""The emulated firmware's MAVLink side: streams, commands, setpoints and injected faults."""

import math
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ....sim.plant import Plant
from ....sim.vehicle import Vehicle
from ...emulation.emulator import Emulator
from .flight import Flight, Mode, is_unit
from .ports import Port
from .reports import Reports

_SYSTEM = 1
_ACCEPTED, _DENIED, _UNSUPPORTED, _FAILED = 0, 2, 3, 4
_FORCE_CODES = (21196, 2989)
_GROUPED = (1, 27, 32, 193)
"""The messages whose rates a ground station's REQUEST_DATA_STREAM overwrites."""
_FORBIDDEN = ("RC_CHANNELS_OVERRIDE", "MANUAL_CONTROL", "PARAM_SET")
_ESTIMATOR_START_S = 0.3


class EmulatedCopter(Emulator):
    """Like the real one, it sends only heartbeats until asked, and has no position until it has
    an origin. What the real one would silently misread or obey, it also notes in `complaints`.
    """

    def __init__(
        self, plant: Plant, vehicle: Vehicle, port: Port, parameters: dict[str, float]
    ) -> None:
        super().__init__(plant)
        self.port, self.address = port, port.address
        self.flight = Flight(plant, vehicle.thrust_to_weight, parameters, self._say)
        self.reports = Reports(plant, self.flight, self.faults)
        self.intervals_s = {0: 1.0}
        self._sent_s: dict[int, float] = {}
        self._codec = mavlink.MAVLink(None, _SYSTEM, 1)
        self._codec.robust_parsing = True
        self._origin_s = math.inf
        self._struck: set[str] = set()
        self._announced = self.flight.mode

    def mode(self) -> str:
        return self.flight.mode.name if self.flight.armed else "DISARMED"

    def close(self) -> None:
        self.port.close()

    def serve(self, now_s: float) -> None:
        flight = self.flight
        self._suffer_faults()
        flight.has_position = (
            now_s - self._origin_s > _ESTIMATOR_START_S and "flow-loss" not in self.faults
        )
        flight.now_s = now_s
        arrived = self.port.exchange(now_s)
        if arrived and "link-loss" not in self.faults:
            for message in self._codec.parse_buffer(arrived) or ():
                self.handle(message)
        flight.update(now_s)
        self.reports.update(self.tick_s)
        if flight.mode != self._announced:
            self._announced = flight.mode
            self._report(0)
        for message_id, interval_s in self.intervals_s.items():
            if now_s - self._sent_s.get(message_id, -math.inf) > interval_s - 1e-6:
                self._sent_s[message_id] = now_s
                self._report(message_id)

    def reboot(self) -> None:
        self.flight.disarm(force=True)
        self.flight.set_mode(Mode.STABILIZE)
        self.reports.boot_s, self.reports.origin = self.flight.now_s, None
        self.intervals_s, self._origin_s = {0: 1.0}, math.inf

    def _suffer_faults(self) -> None:
        new, self._struck = self.faults - self._struck, set(self.faults)
        if "pilot" in new:
            self.flight.set_mode(Mode.LOITER)
        if "failsafe" in new:
            self.flight.failsafe("Battery")
        if "ignored-setpoints" in new:
            self.flight.hold()
        if "rate-reset" in new or "slow-telemetry" in self.faults:
            self.intervals_s |= dict.fromkeys(_GROUPED, 0.25)
        if "lag" in self.faults:
            self.port.lag_s = min(self.port.lag_s + 0.3 * self.tick_s, 1.5)

    def send(self, message: Any) -> None:
        packet = message.pack(self._codec)
        self._codec.seq = (self._codec.seq + 1) % 256
        if "link-loss" not in self.faults:
            self.port.send(packet, self.flight.now_s)

    def _report(self, message_id: int) -> None:
        if message := self.reports.builders[message_id]():
            self.send(message)

    def _say(self, text: str) -> None:
        self.send(mavlink.MAVLink_statustext_message(2, text.encode()))

    def handle(self, message: Any) -> None:
        kind, flight = message.get_type(), self.flight
        if getattr(message, "target_system", 0) not in (0, _SYSTEM):
            return
        if kind == "HEARTBEAT":
            watched = flight.parameters.get("SYSID_MYGCS", flight.parameters.get("MAV_GCS_SYSID"))
            if message.get_srcSystem() == watched:
                flight.gcs_heard_s = flight.now_s
        elif kind == "COMMAND_LONG":
            result = self._command(message)
            sender = message.get_srcSystem(), message.get_srcComponent()
            self.send(mavlink.MAVLink_command_ack_message(message.command, result, 0, 0, *sender))
        elif kind == "PARAM_REQUEST_READ" and message.param_id in flight.parameters:
            name, count = message.param_id, len(flight.parameters)
            value = flight.parameters[name]
            self.send(mavlink.MAVLink_param_value_message(name.encode(), value, 9, count, 65535))
        elif kind == "SET_GPS_GLOBAL_ORIGIN" and self.reports.origin is None:
            self.reports.origin = message.latitude, message.longitude, message.altitude
            self._origin_s = flight.now_s
        elif kind == "SET_ATTITUDE_TARGET":
            self._attitude_target(message)
        elif kind == "SET_POSITION_TARGET_LOCAL_NED":
            self._position_target(message)
        elif kind in _FORBIDDEN:
            self.complaints.append(f"a companion must not send {kind}")

    def _command(self, message: Any) -> int:
        flight, first, second = self.flight, message.param1, message.param2
        match message.command:
            case 21:
                done = flight.set_mode(Mode.LAND)
            case 22:
                done = flight.take_off(message.param7)
            case 176:
                done = bool(int(first) & 1) and flight.set_mode(int(second))
            case 400:
                if force := second in _FORCE_CODES:
                    self.complaints.append("arming or disarming was forced")
                if first == 1 and not flight.armed:  # with no home yet, the height datum resets
                    self.reports.offset_ned[2] = float(self.plant.truth().position_world[2])
                done = flight.arm() if first == 1 else flight.disarm(force)
            case 401:
                for reason in flight.arming_refusals():
                    self._say(f"PreArm: {reason}")
                done = True
            case 511:
                return self._set_interval(int(first), second)
            case 512:
                if done := int(first) in self.reports.builders:
                    self._report(int(first))
            case _:
                return _UNSUPPORTED
        return _ACCEPTED if done else _FAILED

    def _set_interval(self, message_id: int, interval_us: float) -> int:
        if message_id not in self.reports.builders or 0 < interval_us < 1e6 / 320:
            return _DENIED
        if interval_us > 0:
            self.intervals_s[message_id] = (interval_us // 1000) / 1000
        else:
            self.intervals_s.pop(message_id, None)
        return _ACCEPTED

    def _takes_setpoints(self) -> bool:
        flight = self.flight
        return flight.mode == Mode.GUIDED and "ignored-setpoints" not in self.faults

    def _attitude_target(self, target: Any) -> None:
        rates = target.body_roll_rate, target.body_pitch_rate, target.body_yaw_rate
        if not math.isfinite(sum((*target.q, *rates, target.thrust))):
            objection = "a setpoint is not finite"
        elif target.type_mask not in (7, 128):
            objection = f"a setpoint has type_mask {target.type_mask}"
        elif target.type_mask == 7 and not is_unit(target.q):
            objection = "a setpoint's quaternion is not of unit length"
        elif self.flight.landed and self.flight.armed:
            objection = "a setpoint came on the ground"
        else:
            if not 0 < target.thrust <= 1:
                self.complaints.append(f"a setpoint has thrust {target.thrust:.2f}")
            if self._takes_setpoints() and self.flight.armed:
                self.flight.steer(target.q if target.type_mask == 7 else None, rates, target.thrust)
            return
        self.complaints.append(objection)
        if self._takes_setpoints():
            self.flight.hold()

    def _position_target(self, target: Any) -> None:
        """Only the request to stop is emulated. Any setpoint replaces a take-off."""
        if (target.type_mask, target.vx, target.vy, target.vz) != (3527, 0, 0, 0):
            self.complaints.append("a position target other than zero velocity is not emulated")
        if self._takes_setpoints():
            self.flight.stop()
