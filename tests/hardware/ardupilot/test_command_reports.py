"""What people have reported about commanding an ArduCopter: thrust, masks, arming and take-off."""

import math
from contextlib import closing

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from scipy.spatial.transform import Rotation

from windward.hardware.ardupilot.emulator.flight import Guided
from windward.hardware.emulation.hosts import LockstepHost
from windward.hardware.emulation.world import Scene
from windward.hardware.link import LinkError
from windward.sim.flight_log import QUATERNION
from windward.sim.signals import Setpoint
from windward.sim.tasks.settings import Randomisation
from windward.sim.vehicle import GRAVITY_MPS2
from windward.sim.wind.settings import Wind


@pytest.mark.parametrize(
    ("value", "advice"), [(0, "set it to 8"), (4, "set it to 12"), (None, "no answer")]
)
def test_thrust_that_would_be_read_as_a_climb_rate_forbids_arming(rig, value, advice):
    rig.parameters = {"GUID_OPTIONS": value}
    assert advice in rig.failures()["GUID_OPTIONS"]


def test_other_guided_options_are_left_alone(rig):
    rig.parameters = {"GUID_OPTIONS": 12}
    assert not rig.failures()
    assert not rig.messages("PARAM_SET")


class Hovering:
    """The bare adapter, with no controller to hide a wrong thrust, 1 m up in still air."""

    def __init__(self, rig, hover_thrust=None):
        target = rig.target()
        task = target.default_task().replace(wind=Wind(), randomisation=Randomisation())
        if hover_thrust:
            newtons = task.vehicle.mass_kg * GRAVITY_MPS2 / 4 / hover_thrust
            changes = {"max_thrust_n": newtons, "rotor_drag_per_s": (0, 0), "ground_effect": 0}
            task = task.replace(vehicle=task.vehicle.replace(**changes))
            rig.parameters["MOT_THST_HOVER"] = hover_thrust
        self.host = LockstepHost(Scene(target, task))
        self.link = target.link(task, self.host.address, self.host.clock)
        self.link.connect()
        assert all(check.passed for check in self.link.preflight())
        for _ in self.link.take_off(1.0):
            self.wait()

    def wait(self, setpoint=None, seconds=0.02):
        for _ in range(round(seconds / 0.02)):
            if setpoint:
                self.link.send(setpoint)
            self.host.clock.sleep(0.02)
            self.link.read()

    def close(self):
        self.link.close()
        self.host.world.close()


@pytest.mark.parametrize("boost", [0, 1])
@pytest.mark.parametrize("hover_thrust", [0.22, 0.55])
def test_the_force_asked_for_is_the_force_felt_level_and_tilted(rig, hover_thrust, boost):
    rig.parameters = {"ATC_ANGLE_BOOST": boost}
    with closing(Hovering(rig, hover_thrust)) as drone:
        for tilt_deg in (0, 30):
            force = 1 / math.cos(math.radians(tilt_deg))
            attitude = Rotation.from_euler("y", tilt_deg, degrees=True).as_quat()
            drone.wait(Setpoint(quaternion=attitude, thrust_per_weight=force), seconds=0.6)
            felt = rig.copter.plant.truth().specific_force_body[2] / GRAVITY_MPS2
            assert felt == pytest.approx(force, rel=0.03)


def test_setpoints_turn_the_drone_the_way_our_frames_say(rig):
    wanted = Rotation.from_euler("ZYX", (20, 8, -12), degrees=True)
    with closing(Hovering(rig)) as drone:
        drone.wait(Setpoint(quaternion=wanted.as_quat(), thrust_per_weight=1.05), seconds=1.0)
        truth, reading = rig.copter.plant.truth(), drone.link.read().measurement
        assert (Rotation.from_quat(truth.quaternion) * wanted.inv()).magnitude() < 0.03
        assert (Rotation.from_quat(reading.quaternion) * wanted.inv()).magnitude() < 0.05
        assert reading.velocity_world == pytest.approx(truth.velocity_world, abs=0.25)
        assert reading.position_world == pytest.approx(truth.position_world, abs=0.15)
        assert min(abs(truth.position_world[:2])) > 0.15
        drone.wait(Setpoint(rates_body=(0.6, -0.3, 0.9), thrust_per_weight=1.05), seconds=1.0)
        assert rig.copter.plant.truth().rates_body == pytest.approx((0.6, -0.3, 0.9), abs=0.15)
        assert drone.link.read().measurement.rates_body == pytest.approx((0.6, -0.3, 0.9), abs=0.2)


def test_the_adapter_limits_whatever_it_is_handed(rig):
    with closing(Hovering(rig)) as drone:
        upside_down = Rotation.from_euler("x", 170, degrees=True).as_quat() * 3
        drone.wait(Setpoint(quaternion=upside_down, thrust_per_weight=-5.0))
        drone.wait(Setpoint(rates_body=(99, -99, 99), thrust_per_weight=1e9))
        for bad in (math.nan, math.inf):
            with pytest.raises(LinkError, match="not finite"):
                drone.link.send(Setpoint(quaternion=(0, 0, 0, 1), thrust_per_weight=bad))
        tilted, spun = rig.messages("SET_ATTITUDE_TARGET")
    assert tilt_deg(tilted) == pytest.approx(60, abs=0.01)
    assert 0 < tilted.thrust < 0.05
    assert (spun.body_roll_rate, spun.body_pitch_rate, spun.thrust) == (4, 4, 1)


def tilt_deg(target):
    down = Rotation.from_quat(target.q, scalar_first=True).apply((0, 0, 1))
    return math.degrees(math.acos(min(down[2], 1)))


@pytest.mark.parametrize("action", ["attitude", "rates"])
@pytest.mark.parametrize("value", [math.nan, math.inf, -1e30, 1e30])
def test_a_wild_policy_never_puts_a_bad_packet_on_the_wire(rig, action, value):
    steps = iter(range(10_000))

    def wild(observation):
        return np.full(4, value if next(steps) > 10 else 0.0)

    result = rig.fly(rig.target(action=action), policy=wild)
    assert result.outcome.ending == "landed"
    if not math.isfinite(value):
        assert "not finite" in result.outcome.reason
    assert result.verdict.complaints == ()  # among them: a setpoint on the ground
    targets = rig.messages("SET_ATTITUDE_TARGET")
    assert len(targets) >= 10
    for target in targets:
        assert target.type_mask == (7 if action == "attitude" else 128)
        assert math.hypot(*target.q) == pytest.approx(1, abs=1e-5)
        assert 0 < target.thrust <= 1
        assert tilt_deg(target) < 60.01


@pytest.mark.parametrize(
    ("mask", "q", "thrust"),
    [(3, 1, 0.2), (0, 1, 0.2), (71, 1, 0.2), (7, 1.01, 0.2), (7, 1, math.nan)],
)
def test_the_emulator_holds_its_position_on_an_invalid_setpoint_and_objects(rig, mask, q, thrust):
    with closing(Hovering(rig)) as drone:
        drone.wait(Setpoint(quaternion=(0, 0, 0, 1), thrust_per_weight=1.0))
        assert (rig.copter.flight.guided, rig.copter.complaints) == (Guided.SETPOINT, [])
        message = mavlink.MAVLink_set_attitude_target_message
        rig.copter.handle(message(0, 1, 1, mask, (q, 0, 0, 0), 0, 0, 0, thrust))
        assert (rig.copter.flight.guided, len(rig.copter.complaints)) == (Guided.HOLD, 1)


@pytest.mark.parametrize("heading_deg", [120, 179, -179])
def test_engaging_at_any_heading_causes_no_turn(rig, heading_deg):
    facing = Rotation.from_euler("z", 90 - heading_deg, degrees=True)  # a compass counts from north
    rig.on_start = lambda copter: copter.plant.place((0, 0, 0.05), quaternion=facing.as_quat())
    result = rig.fly(duration_s=3)
    turns = (Rotation.from_quat(rig.log("truth").stack(QUATERNION)) * facing.inv()).as_rotvec()
    assert np.degrees(abs(turns[:, 2])).max() < 6
    assert result.summary["true"]["rmse_m"] < 0.25


def test_ignored_setpoints_are_noticed(rig):
    result = rig.fly(duration_s=5, faults=("ignored-setpoints@1",))
    assert result.outcome.reason == "the autopilot is ignoring our setpoints"
    assert result.summary["measured"]["flown_s"] < 2.5


def test_a_missing_origin_is_set_and_confirmed(rig):
    assert not rig.failures()
    assert rig.copter.reports.origin == (474_000_000, 85_000_000, 400_000)


def test_an_existing_origin_is_kept(rig):
    origin = mavlink.MAVLink_set_gps_global_origin_message(1, 10, 20, 30)
    rig.on_start = lambda copter: copter.handle(origin)
    assert not rig.failures()
    assert rig.messages("SET_GPS_GLOBAL_ORIGIN") == [origin]


def test_no_origin_is_made_up(rig):
    failures = rig.failures(origin=None)
    assert "--origin" in failures["origin"]
    assert "PreArm: Need Position Estimate" in failures["arming checks"]
    rig.parameters = {"EK3_SRC1_POSXY": 3}
    assert "GPS fix" in rig.failures()["origin"]
    assert not rig.messages("SET_GPS_GLOBAL_ORIGIN")


def test_a_refusal_to_arm_is_shown_and_never_forced(rig):
    def on_tick(copter):
        if rig.commands(176):
            copter.flight.arming_refusals = lambda: ["Safety Switch"]

    rig.on_tick = on_tick
    assert "refused to arm (Arm: Safety Switch)" in rig.fly().outcome.reason
    assert [(arm.param1, arm.param2) for arm in rig.commands(400)] == [(1, 0)]
    assert [mode.param2 for mode in rig.commands(176)] == [4]


def test_losing_flow_in_the_air_stops_the_policy(rig):
    result = rig.fly(duration_s=5, faults=("flow-loss@1",))
    assert "estimator has no" in result.outcome.reason or "flow" in result.outcome.reason
    assert max(rig.times("SET_ATTITUDE_TARGET")) - rig.hand_over_s < 1.25


@pytest.mark.parametrize("accepted", [False, True])
def test_nothing_is_armed_unless_the_heartbeat_shows_guided(rig, accepted):
    rig.on_start = lambda copter: setattr(copter.flight, "set_mode", lambda number: accepted)
    assert "did not switch to GUIDED" in rig.fly().outcome.reason
    assert not rig.commands(400)


def test_a_take_off_whose_resend_is_refused_carries_on(rig):
    answers = []

    def loses(message):
        if message.get_type() == "COMMAND_ACK" and message.command == 22:
            answers.append(message.result)
            return message.result == 0

    rig.loses = loses
    assert rig.fly().outcome.reason is None
    assert answers[-1] == 4
    truth = rig.log("truth")
    assert truth["z_m"][truth["phase"] == "control"][0] > 0.75
    first_setpoint_s = min(rig.times("SET_ATTITUDE_TARGET"))
    assert min(rig.times("SET_POSITION_TARGET_LOCAL_NED")) > first_setpoint_s


def test_a_drone_that_disarms_on_the_ground_is_not_armed_again(rig):
    def on_tick(copter):
        copter.flight.guided = Guided.HOLD  # it accepts the take-off, but never starts it

    rig.on_tick = on_tick
    assert "disarmed before it lifted off" in rig.fly().outcome.reason
    assert len(rig.commands(400)) == 1
    assert not rig.messages("SET_ATTITUDE_TARGET") + rig.messages("SET_POSITION_TARGET_LOCAL_NED")


def test_a_target_away_from_the_take_off_spot_is_reached_in_truth(rig):
    class Target(type(rig.target())):
        def default_task(self):
            return super().default_task().replace(target_m=(0.6, -0.4, 1.3))

    result = rig.fly(Target(origin=(1, 1, 1), sensors="mocap"), duration_s=8, wind=Wind())
    assert result.summary["true"]["rmse_m"] < 0.08
