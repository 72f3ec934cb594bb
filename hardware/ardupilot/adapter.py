"""Flying an ArduCopter in GUIDED mode.

It never forces arming or disarming, overrides RC or writes a parameter, and after a change of mode
that it did not ask for, it sends no command again.
"""

import math
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ...sim.actions import MAX_RATES_RAD_S
from ...sim.settings import Triple
from ...sim.signals import Measurement, Setpoint
from ...sim.tasks.settings import Task
from ..link import Check, Link, LinkError, Reading
from ..watch import cos_tilt
from .frames import limit_tilt, quaternion_to_mavlink, swap_body
from .preflight import interval_request, run_checks
from .telemetry import STATE_MESSAGES
from .wire import AUTOPILOT, Exchange, Wire

GUIDED, LAND = 4, 9
LEAST_THRUST_PER_WEIGHT = 0.05
_ATTITUDE_MASK, _RATES_MASK, _VELOCITY_MASK = 7, 128, 3527
_CONNECT_TIMEOUT_S = 5.0
_GIVE_UP_DEAF_S = 5.0
_REPEAT_S = 0.3
_ECHO_TOLERANCE = 5e-5
_ECHOES = 10


class ArduPilotLink(Link):
    pause_after_s: ClassVar[float] = 0.15
    stale_after_s: ClassVar[float] = 1.0

    def __init__(self, wire: Wire, task: Task, origin: Triple | None) -> None:
        self._wire, self._task, self._global_origin = wire, task, origin
        self._telemetry, self._clock = wire.telemetry, wire.clock
        self._origin_world: Triple = (0.0, 0.0, 0.0)
        self._origin_is_final = False
        self._state: Measurement | None = None
        self._hover_thrust, self._angle_boost = math.nan, True
        self._our_modes: set[int | None] = set()
        """The modes that we asked for. Empty until we ask for one."""
        self._taken_over: str | None = None
        self._reboots = 0
        self._arm_asked_s: float | None = None
        self._flying = False
        self._rates_asked_s = -math.inf
        self._thrusts: deque[float] = deque(maxlen=round(0.5 / task.period_s))
        self._echoed: deque[bool] = deque(maxlen=_ECHOES)
        self._telemetry.listeners = {
            "HEARTBEAT": self._on_heartbeat,
            "ATTITUDE_TARGET": self._on_echo,
        }

    def connect(self) -> None:
        wire, telemetry = self._wire, self._telemetry
        wire.open()
        if wire.run(wire.until(lambda: telemetry.system is not None, _CONNECT_TIMEOUT_S)):
            return
        if telemetry.other_senders:
            senders = ", ".join(f"{a}/{b}" for a, b in sorted(telemetry.other_senders)[:8])
            raise LinkError(f"{wire.address} has MAVLink devices ({senders}), but no ArduPilot")
        if telemetry.garbled_bytes:
            raise LinkError(
                f"{telemetry.garbled_bytes} bytes came on {wire.address}, but no MAVLink: "
                f"--baud {wire.baud} must match the port's SERIALn_BAUD"
            )
        raise LinkError(
            f"nothing came on {wire.address} in {_CONNECT_TIMEOUT_S:g} s: check the power, the "
            "wiring and that SERIALn_PROTOCOL is 2"
        )

    def preflight(self) -> list[Check]:
        checks = self._wire.run(run_checks(self._wire, self._task, self._global_origin))
        self._hover_thrust = self._telemetry.parameters.get("MOT_THST_HOVER", math.nan)
        self._angle_boost = bool(self._telemetry.parameters.get("ATC_ANGLE_BOOST"))
        self._reboots = self._telemetry.reboots
        return checks

    def facts(self) -> dict[str, float]:
        filter_hz = self._telemetry.parameters.get("INS_ACCEL_FILTER", 0.0)
        return {"hover_thrust": self._hover_thrust, "accelerometer_filter_hz": filter_hz}

    def _stand_at(self, position_world: Iterable[float]) -> None:
        x, y, z = position_world
        self._origin_world = x, y, z - self._task.vehicle.leg_height_m

    def read(self) -> Reading:
        telemetry = self._telemetry
        self._wire.pump()
        if telemetry.reboots != self._reboots:
            self._taken_over = "the autopilot restarted"
        if not self._origin_is_final and "LOCAL_POSITION_NED" in telemetry.latest:
            self._stand_at(telemetry.position_world())
        self._state = telemetry.measurement(self._origin_world)
        sampled_s = min(map(telemetry.sampled_s, STATE_MESSAGES))
        if self._clock.now() - sampled_s > 4 * self._task.period_s:
            self._ask_for_rates_again()
        return Reading(
            self._state, sampled_s, telemetry.battery_fraction, self._problem(), self._taken_over
        )

    def _problem(self) -> str | None:
        telemetry = self._telemetry
        if len(self._echoed) == _ECHOES and sum(self._echoed) < _ECHOES / 2:
            return "the autopilot is ignoring our setpoints"
        if telemetry.field("HEARTBEAT", "system_status") == mavlink.MAV_STATE_CRITICAL:
            return f"the autopilot reports a failsafe or an internal error{self._last_words()}"
        return self._wire.broken or telemetry.sensor_trouble() or telemetry.estimator_trouble()

    def _ask_for_rates_again(self) -> None:
        """A ground station on the same port overwrites them."""
        now_s = self._clock.now()
        if now_s - self._rates_asked_s > _REPEAT_S and not self._taken_over:
            self._rates_asked_s = now_s
            for kind in STATE_MESSAGES:
                self._wire.post(*interval_request(kind, 1 / self._task.period_s))

    def _on_heartbeat(self, heartbeat: Any) -> None:
        mode = heartbeat.custom_mode
        if not self._our_modes or self._taken_over:
            return
        if mode not in self._our_modes:
            name = mavutil.mode_mapping_acm.get(mode, f"mode {mode}")
            self._taken_over = f"the pilot or a failsafe switched to {name}{self._last_words()}"
        elif mode == LAND:
            self._our_modes = {LAND}
        elif self._flying and not self._telemetry.armed:
            self._taken_over = f"the drone was disarmed in flight{self._last_words()}"

    def _on_echo(self, target: Any) -> None:
        """Setpoints are never acknowledged, but the thrust in force is reported back."""
        if len(self._thrusts) > 5:
            nearest = min(abs(target.thrust - thrust) for thrust in self._thrusts)
            self._echoed.append(nearest < _ECHO_TOLERANCE)

    def _last_words(self) -> str:
        texts = list(dict.fromkeys(self._telemetry.texts))[-3:]
        return f" ({'; '.join(texts)})" if texts else ""

    def _refusal(self, what: str) -> Exchange[LinkError]:
        yield from self._wire.pause(1.0)  # the reason follows as text
        return LinkError(f"the autopilot {what}{self._last_words()}")

    def take_off(self, height_m: float) -> Iterator[None]:
        wire, telemetry = self._wire, self._telemetry
        telemetry.texts.clear()
        custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        yield from wire.command(mavlink.MAV_CMD_DO_SET_MODE, custom, GUIDED)
        if not (yield from wire.until(lambda: telemetry.mode == GUIDED, 2.0)):
            raise (yield from self._refusal("did not switch to GUIDED"))
        self._our_modes = {GUIDED}

        self._arm_asked_s = self._clock.now()
        yield from wire.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        if not (yield from wire.until(lambda: telemetry.armed, 1.5)):
            raise (yield from self._refusal("refused to arm"))
        resting = []  # only now, because arming may reset the height datum
        for _ in wire.pause(0.7):
            resting.append(telemetry.position_world())
            yield
        self._stand_at(map(statistics.median, zip(*resting, strict=True)))
        self._origin_is_final = True

        climb_m = height_m - self._task.vehicle.leg_height_m
        result = yield from wire.command(mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, climb_m)

        def has_left() -> bool:
            return bool(telemetry.landed_state != mavlink.MAV_LANDED_STATE_ON_GROUND)

        # A resend is refused once the first has worked, so the state decides.
        if result != mavlink.MAV_RESULT_ACCEPTED and not (yield from wire.until(has_left, 1.0)):
            raise (yield from self._refusal("refused to take off"))
        while not self._hovers_at(height_m):
            if not telemetry.armed:
                raise LinkError(f"the drone disarmed before it lifted off{self._last_words()}")
            self._flying |= has_left()
            yield

    def _hovers_at(self, height_m: float) -> bool:
        state = self._state
        return (
            state is not None
            and self._flying
            and self._telemetry.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
            and abs(float(state.position_world[2]) - height_m) < 0.25
            and math.hypot(*state.velocity_world) < 0.3
        )

    def _may_steer(self) -> bool:
        """A setpoint on the ground would start a take-off."""
        return (
            self._flying
            and not self._taken_over
            and self._telemetry.mode == GUIDED
            and self._telemetry.landed_state != mavlink.MAV_LANDED_STATE_ON_GROUND
        )

    def send(self, setpoint: Setpoint) -> None:
        if not self._may_steer() or self._state is None or setpoint.thrust_per_weight is None:
            raise LinkError("the autopilot does not report flying in GUIDED mode")
        quaternion, rates = (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        if setpoint.quaternion is not None:
            # ANGLE_MAX does not apply to these setpoints.
            limit_rad = math.radians(self._task.safe_set.max_tilt_deg)
            quaternion = quaternion_to_mavlink(limit_tilt(setpoint.quaternion, limit_rad))
        elif setpoint.rates_body is not None:
            limits = zip(setpoint.rates_body, MAX_RATES_RAD_S, strict=True)
            rates = swap_body([min(max(rate, -top), top) for rate, top in limits])
        force = float(setpoint.thrust_per_weight)
        if not math.isfinite(force + sum(quaternion) + sum(rates)):
            raise LinkError("the command is not finite")
        if self._angle_boost:  # the autopilot will divide by this again
            force *= cos_tilt(self._state.quaternion)
        thrust = min(self._hover_thrust * max(force, LEAST_THRUST_PER_WEIGHT), 1.0)
        mask = _RATES_MASK if setpoint.quaternion is None else _ATTITUDE_MASK
        self._wire.codec.set_attitude_target_send(
            0, self._telemetry.system, AUTOPILOT, mask, quaternion, *rates, thrust
        )
        self._thrusts.append(thrust)

    def hold(self) -> None:
        self._thrusts.clear()
        self._echoed.clear()
        if self._may_steer():
            self._wire.codec.set_position_target_local_ned_send(
                *(0, self._telemetry.system, AUTOPILOT),
                *(mavlink.MAV_FRAME_LOCAL_NED, _VELOCITY_MASK, *[0.0] * 11),
            )

    def land(self) -> Iterator[None]:
        if self._arm_asked_s is None:
            return
        wire, telemetry, clock = self._wire, self._telemetry, self._clock
        self._our_modes.add(LAND)
        asked_s, airborne_s, heartbeats = -math.inf, -math.inf, telemetry.counts["HEARTBEAT"]
        # Only a heartbeat from well after our request to arm shows that the motors are off.
        while telemetry.armed or telemetry.arrived_s["HEARTBEAT"] < self._arm_asked_s + 0.5:
            now_s = clock.now()
            if wire.broken or now_s - telemetry.heard_s > _GIVE_UP_DEAF_S:
                raise LinkError(
                    "the link is lost, and the landing is up to the autopilot's failsafe"
                )
            if telemetry.landed_state != mavlink.MAV_LANDED_STATE_ON_GROUND:
                airborne_s = now_s
            # LAND would overrule a pilot who took over while we were deaf or stalled, so it goes
            # out only in answer to a new heartbeat.
            heard, heartbeats = heartbeats, telemetry.counts["HEARTBEAT"]
            if heartbeats > heard and now_s - asked_s > _REPEAT_S and not self._taken_over:
                asked_s = now_s
                if telemetry.mode != LAND and telemetry.armed:
                    wire.post(mavlink.MAV_CMD_NAV_LAND)
                elif now_s - airborne_s > 2.0:
                    wire.post(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0)
            yield

    def close(self) -> None:
        self._wire.close()
