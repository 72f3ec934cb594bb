"""The emulated firmware's flight logic: arming, modes, take-off, GUIDED, failsafes and landing."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, IntEnum, auto

from ....sim.plant import Plant
from . import ned

_MOTOR_DELAY_S = 2.5  # 2 s after arming, then the spool-up
_TAKE_OFF_MPS = 0.7
_LANDING_MPS = 0.5
_CLIMB_MPS, _SINK_MPS = 2.5, 1.5
_FAILSAFE_PAUSE_S = 4.0
_TOUCHDOWN_S = 1.0


class Mode(IntEnum):
    STABILIZE = 0
    ALT_HOLD = 2
    GUIDED = 4
    LOITER = 5
    LAND = 9


class Guided(Enum):
    HOLD = auto()
    TAKE_OFF = auto()
    SETPOINT = auto()
    TIMED_OUT = auto()


class Flight:
    """`say` sends a status text. The plant's own position hold stands in for ArduPilot's."""

    def __init__(
        self,
        plant: Plant,
        thrust_to_weight: float,
        parameters: dict[str, float],
        say: Callable[[str], None],
    ) -> None:
        self._plant, self._thrust_to_weight = plant, thrust_to_weight
        self.parameters, self._say = parameters, say
        self.now_s = 0.0
        self.mode, self.guided = Mode.STABILIZE, Guided.HOLD
        self.armed, self.landed = False, True
        self.has_position = False
        self.failsafes: set[str] = set()
        self.gcs_heard_s: float | None = None
        self.throttle = 0.0
        """Before angle boost, as ATTITUDE_TARGET reports it."""
        self._armed_s = self._setpoint_s = self._descend_s = self._moving_s = 0.0
        self._positioned_s = 0.0
        self._spot = (0.0, 0.0)
        self._height_m = self._floor_m = 0.0

    def arming_refusals(self) -> list[str]:
        reasons = [] if self.has_position else ["Need Position Estimate"]
        return reasons + ["GCS failsafe on"] * ("GCS" in self.failsafes)

    def arm(self) -> bool:
        if self.armed:
            return True
        for reason in (refusals := self.arming_refusals()):
            self._say(f"Arm: {reason}")
        if not refusals and self.mode != Mode.LAND:
            self.armed, self._armed_s, self.guided = True, self.now_s, Guided.HOLD
            self._floor_m = float(self._plant.truth().position_world[2])
        return self.armed

    def disarm(self, force: bool = False) -> bool:
        if self.landed or force:
            self.armed, self.landed = False, True
        return not self.armed

    def set_mode(self, number: int) -> bool:
        if number not in set(Mode):
            return False
        mode = Mode(number)
        if self.armed and mode in (Mode.GUIDED, Mode.LOITER) and not self.has_position:
            self._say(f"Mode change to {mode.name} failed: requires position")
            return False
        if mode != self.mode:
            self.mode, self._descend_s = mode, self.now_s
            self.hold()
        return True

    def failsafe(self, name: str) -> None:
        if name not in self.failsafes:
            self.failsafes.add(name)
            self._say(f"{name} Failsafe")
            flown_by_pilot = self.mode in (Mode.STABILIZE, Mode.ALT_HOLD, Mode.LOITER)
            carries_on = (
                name == "GCS" and flown_by_pilot and int(self.parameters["FS_OPTIONS"]) & 16
            )
            if self.armed and self.mode != Mode.LAND and not carries_on:
                self.set_mode(Mode.LAND)
                self._descend_s += _FAILSAFE_PAUSE_S

    def take_off(self, climb_m: float) -> bool:
        if not (self.armed and self.landed and self.mode == Mode.GUIDED and climb_m > 0):
            return False
        self.hold()
        self.guided, self._height_m = Guided.TAKE_OFF, self._floor_m + climb_m
        return True

    def hold(self) -> None:
        x, y, z = map(float, self._plant.truth().position_world)
        self.guided, self._spot, self._height_m = Guided.HOLD, (x, y), z

    def stop(self) -> None:
        if self.guided != Guided.HOLD:
            self.hold()

    def steer(self, wxyz: Sequence[float] | None, rates: Sequence[float], thrust: float) -> None:
        """Follow a valid SET_ATTITUDE_TARGET: an attitude, or else rates."""
        self.guided, self._setpoint_s = Guided.SETPOINT, self.now_s
        self._plant.angle_boost = bool(self.parameters["ATC_ANGLE_BOOST"])
        if int(self.parameters["GUID_OPTIONS"]) & 8:
            self.throttle = min(max(thrust, 0.0), 1.0)
        else:
            self._climb_at((2 * thrust - 1) * (_CLIMB_MPS if thrust > 0.5 else _SINK_MPS))
        force = self.throttle * self._thrust_to_weight
        if wxyz is None:
            self._plant.command_rates(ned.BODY @ rates, force)
        else:
            self._plant.command_attitude(ned.plant_quaternion(wxyz), force)

    def _climb_at(self, climb_mps: float) -> None:
        shortfall_mps = climb_mps - float(self._plant.truth().velocity_world[2])
        self.throttle = min(max((1 + 0.5 * shortfall_mps) / self._thrust_to_weight, 0.0), 1.0)

    def update(self, now_s: float) -> None:
        self.now_s = now_s
        self._watch_failsafes()
        if self.armed and self.landed:
            self._wait_on_ground()
        if self.landed:
            self.throttle = 0.0
            self._plant.command_rotors((0.0, 0.0, 0.0, 0.0))
        elif self.mode == Mode.GUIDED and self.guided in (Guided.SETPOINT, Guided.TIMED_OUT):
            self._watch_setpoints()
        else:
            self._fly_by_itself()

    def _watch_failsafes(self) -> None:
        if self.gcs_heard_s is not None and self.parameters["FS_GCS_ENABLE"]:
            if self.now_s - self.gcs_heard_s > self.parameters["FS_GCS_TIMEOUT"]:
                self.failsafe("GCS")
            else:
                self.failsafes.discard("GCS")  # which does not bring GUIDED back
        if self.has_position or not self.armed:
            self._positioned_s = self.now_s
        elif self.now_s - self._positioned_s > 1.0:
            self.failsafe("EKF")

    def _wait_on_ground(self) -> None:
        waited_s = self.now_s - self._armed_s
        if self.mode == Mode.LAND or waited_s > self.parameters["DISARM_DELAY"]:
            self.disarm()
        elif self.guided == Guided.TAKE_OFF and waited_s > _MOTOR_DELAY_S:
            self.landed = False

    def _watch_setpoints(self) -> None:
        """After the timeout it levels and holds its height, but drifts with the wind."""
        if self.now_s - self._setpoint_s <= self.parameters["GUID_TIMEOUT"]:
            return
        truth = self._plant.truth()
        if self.guided == Guided.SETPOINT:
            self.guided, self._height_m = Guided.TIMED_OUT, float(truth.position_world[2])
        self._climb_at(self._height_m - float(truth.position_world[2]))
        level = ned.plant_quaternion(ned.wxyz_of(0, 0, ned.firmware_euler(truth.quaternion)[2]))
        self._plant.command_attitude(level, self.throttle * self._thrust_to_weight)

    def _fly_by_itself(self) -> None:
        truth = self._plant.truth()
        below_m = self._height_m - float(truth.position_world[2])
        climb_mps = min(max(1.5 * below_m, -_TAKE_OFF_MPS), _TAKE_OFF_MPS)
        if self.guided == Guided.TAKE_OFF and below_m < 0.1 * (self._height_m - self._floor_m):
            self.guided = Guided.HOLD
        if self.mode == Mode.LAND and self.now_s >= self._descend_s:
            climb_mps = -_LANDING_MPS
        if self.mode != Mode.LAND or not self._plant.on_floor:
            self._moving_s = self.now_s
        elif self.now_s - self._moving_s > _TOUCHDOWN_S:
            self.landed = True
        self._climb_at(climb_mps)
        self._plant.angle_boost = True
        self._plant.command_climb_rate(climb_mps, over_xy=self._spot)


def is_unit(wxyz: Sequence[float]) -> bool:
    return abs(math.hypot(*wxyz) - 1) < 1e-3
