"""What an autopilot's messages say, kept apart from every other device's on the link."""

import math
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ...sim.settings import Triple
from ...sim.signals import Measurement
from ...sim.vehicle import GRAVITY_MPS2
from .frames import quaternion_from_mavlink, swap_body, swap_world

STATE_MESSAGES = ("ATTITUDE_QUATERNION", "LOCAL_POSITION_NED", "RAW_IMU")
_REBOOT_JUMP_S = 1.0
_CLOCK_DRIFT = 5e-4
"""How fast the two clocks may part before it counts as lag. Crystals are ten times better."""


class Telemetry:
    """Locks onto the first ArduPilot autopilot that it hears, and follows that one alone."""

    def __init__(self) -> None:
        self.system: int | None = None
        self.latest: dict[str, Any] = {}
        self.arrived_s: dict[str, float] = {}
        self.counts: Counter[str] = Counter()
        self.heard_s = -math.inf
        self.reboots = 0
        self.parameters: dict[str, float] = {}
        self.acks: dict[int, Any] = {}
        self.texts: deque[str] = deque(maxlen=20)
        self.other_senders: set[tuple[int, int]] = set()
        self.garbled_bytes = 0
        self.listeners: dict[str, Callable[[Any], None]] = {}
        """Called with each message of a type, so that none is hidden by a newer one."""
        self._sent_s: dict[str, float] = {}
        self._newest_boot_s = -math.inf
        self._offset_s = math.inf

    def feed(self, message: Any, now_s: float) -> None:
        kind = message.get_type()
        if kind == "BAD_DATA":
            self.garbled_bytes += len(message.data)
            return
        sender = message.get_srcSystem(), message.get_srcComponent()
        if self.system is None and kind == "HEARTBEAT" and _is_ardupilot(message):
            self.system = sender[0]
        if sender != (self.system, mavlink.MAV_COMP_ID_AUTOPILOT1):
            if kind == "HEARTBEAT":
                self.other_senders.add(sender)
            return
        if kind == "RAW_IMU":
            self._note_time(kind, message.time_usec * 1e-6, now_s)
        elif kind in STATE_MESSAGES:
            self._note_time(kind, message.time_boot_ms * 1e-3, now_s)
        elif kind == "PARAM_VALUE":
            self.parameters[message.param_id] = message.param_value
        elif kind == "COMMAND_ACK":
            self.acks[message.command] = message
        elif kind == "STATUSTEXT":
            self.texts.append("".join(filter(str.isprintable, message.text)))
        self.latest[kind] = message
        self.heard_s = self.arrived_s[kind] = now_s
        self.counts[kind] += 1
        if listener := self.listeners.get(kind):
            listener(message)

    def _note_time(self, kind: str, boot_s: float, now_s: float) -> None:
        """The quickest message so far ties the two clocks, so that any later lag shows as age."""
        if boot_s < self._newest_boot_s - _REBOOT_JUMP_S:
            self.reboots += 1
            self._newest_boot_s, self._offset_s = boot_s, math.inf
            self._sent_s.clear()
        elapsed_s = max(boot_s - self._newest_boot_s, 0.0)
        self._offset_s = min(self._offset_s + _CLOCK_DRIFT * elapsed_s, now_s - boot_s)
        self._newest_boot_s = max(self._newest_boot_s, boot_s)
        self._sent_s[kind] = boot_s

    def sampled_s(self, kind: str) -> float:
        """When the newest of a state message was sent, on our clock."""
        return self._sent_s[kind] + self._offset_s if kind in self._sent_s else -math.inf

    def field(self, kind: str, name: str, default: Any = None) -> Any:
        return getattr(self.latest.get(kind), name, default)

    @property
    def mode(self) -> int | None:
        mode: int | None = self.field("HEARTBEAT", "custom_mode")
        return mode

    @property
    def armed(self) -> bool:
        return bool(self.field("HEARTBEAT", "base_mode", 0) & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    @property
    def landed_state(self) -> int:
        return int(self.field("EXTENDED_SYS_STATE", "landed_state", 0))

    @property
    def battery_fraction(self) -> float | None:
        percent = self.field("SYS_STATUS", "battery_remaining", -1)
        return None if percent < 0 else percent / 100

    def position_world(self) -> Triple:
        """From the estimator's own origin."""
        position = self.latest["LOCAL_POSITION_NED"]
        return swap_world((position.x, position.y, position.z))

    def specific_force_body(self) -> Triple:
        """ArduPilot fills RAW_IMU with calibrated, filtered milli-g, despite its name."""
        imu, scale = self.latest["RAW_IMU"], GRAVITY_MPS2 / 1000
        return swap_body((imu.xacc * scale, imu.yacc * scale, imu.zacc * scale))

    def measurement(self, origin_world: Triple) -> Measurement | None:
        if len(self._sent_s) < len(STATE_MESSAGES):
            return None
        attitude, motion = self.latest["ATTITUDE_QUATERNION"], self.latest["LOCAL_POSITION_NED"]
        x, y, z = self.position_world()
        return Measurement(
            position_world=(x - origin_world[0], y - origin_world[1], z - origin_world[2]),
            velocity_world=swap_world((motion.vx, motion.vy, motion.vz)),
            quaternion=quaternion_from_mavlink(attitude.q1, attitude.q2, attitude.q3, attitude.q4),
            rates_body=swap_body((attitude.rollspeed, attitude.pitchspeed, attitude.yawspeed)),
            specific_force_body=self.specific_force_body(),
        )

    def estimator_trouble(self) -> str | None:
        """An absolute position is never needed: a drone on optical flow has none."""
        flags = self.field("EKF_STATUS_REPORT", "flags", 0)
        aloft = self.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
        if not aloft and flags & mavlink.EKF_PRED_POS_HORIZ_REL:  # flow starts off the ground
            flags = (flags | mavlink.EKF_POS_HORIZ_REL) & ~mavlink.EKF_CONST_POS_MODE
        needed = {
            "attitude": mavlink.EKF_ATTITUDE,
            "velocity": mavlink.EKF_VELOCITY_HORIZ,
            "position": mavlink.EKF_POS_HORIZ_REL,
            "height": mavlink.EKF_POS_VERT_ABS,
        }
        if missing := [name for name, bit in needed.items() if not flags & bit]:
            return f"the estimator has no {' or '.join(missing)}"
        if flags & (mavlink.EKF_CONST_POS_MODE | mavlink.EKF_UNINITIALIZED):
            return "the estimator is not tracking the position"
        return None

    def sensor_trouble(self) -> str | None:
        enabled = self.field("SYS_STATUS", "onboard_control_sensors_enabled", 0)
        failing = enabled & ~self.field("SYS_STATUS", "onboard_control_sensors_health", 0)
        if failing & mavlink.MAV_SYS_STATUS_SENSOR_OPTICAL_FLOW:
            return "the optical flow sensor is unhealthy"
        if failing & mavlink.MAV_SYS_STATUS_SENSOR_LASER_POSITION:
            return "the range finder is unhealthy"
        return None


def _is_ardupilot(heartbeat: Any) -> bool:
    return bool(
        heartbeat.autopilot == mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
        and heartbeat.get_srcComponent() == mavlink.MAV_COMP_ID_AUTOPILOT1
    )
