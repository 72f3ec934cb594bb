"""What people have reported about getting an ArduCopter down: failsafes, disarming, takeover."""

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from windward.hardware.ardupilot.emulator.flight import Guided, Mode
from windward.hardware.ardupilot.emulator.parameters import FACTORY
from windward.hardware.ardupilot.target import ArduPilot
from windward.hardware.emulation.faults import all_faults

RENAMED_IN_4_7 = {
    **dict.fromkeys(
        ("SYSID_MYGCS", "ARMING_CHECK", "RTL_ALT", "ATC_ACCEL_R_MAX", "ATC_ACCEL_P_MAX")
    ),
    **{"MAV_GCS_SYSID": 245, "ARMING_SKIPCHK": 0, "RTL_ALT_M": 15, "ATC_INPUT_TC": 0.1},
    **{"ATC_ACC_R_MAX": 1100, "ATC_ACC_P_MAX": 1100},
}
ENDINGS = {
    "link-loss": ("unconfirmed", True),
    "pilot": ("taken over", False),
    "failsafe": ("taken over", True),
}


@pytest.mark.parametrize("fault", all_faults(ArduPilot()))
def test_each_fault_at_a_random_moment_ends_safely(rig, fault):
    result = rig.fly(duration_s=7, faults=(fault,), seed=len(fault))
    assert (result.outcome.ending, result.verdict.on_floor) == ENDINGS.get(fault, ("landed", True))
    assert (result.outcome.reason is None) == (fault == "rate-reset")
    assert result.verdict.complaints == ()
    assert result.summary["true"]["least_clearance_m"] > 0
    assert rig.log("truth")["vz_mps"].min() > -1.0  # it came down, and did not fall


def test_an_interrupted_flight_lands_and_a_refused_disarm_is_never_escalated(rig):
    def on_tick(copter):
        if copter.flight.mode == Mode.LAND and len(rig.commands(400)) < 4:
            copter.flight.disarm = lambda force=False: False
        else:
            vars(copter.flight).pop("disarm", None)

    rig.on_tick = on_tick
    result = rig.fly(faults=("interrupt@0.5",))
    assert (result.outcome.ending, result.outcome.reason) == ("landed", "stopped by Ctrl-C")
    asked = [(m.command, m.param1, m.param2) for m in rig.messages("COMMAND_LONG")]
    assert asked[asked.index((21, 0, 0)) :] == [(21, 0, 0), *[(400, 0, 0)] * 3]


def test_a_lost_request_to_land_is_repeated(rig):
    rig.ignores = lambda message: getattr(message, "command", 0) == 21 and len(rig.commands(21)) < 3
    assert rig.fly().outcome.reason is None
    assert len(rig.commands(21)) == 3


def test_a_factory_fresh_autopilot_is_told_everything_to_change(rig):
    rig.parameters = FACTORY | {"EK3_SRC1_POSXY": 0}
    assert set(rig.failures()) == {
        *("GUID_OPTIONS", "GUID_TIMEOUT", "MOT_THST_HOVER"),
        *("SYSID_MYGCS", "FS_GCS_ENABLE", "FS_THR_ENABLE"),
    }
    assert rig.copter.flight.parameters == rig.parameters


@pytest.mark.parametrize(
    "changes",
    [
        {"FS_GCS_ENABLE": 1, "FS_GCS_TIMEOUT": 30, "FS_OPTIONS": 0, "FS_EKF_ACTION": 2},
        {"ARMING_CHECK": 0, "ATC_ACCEL_R_MAX": 30_000, "ATC_INPUT_TC": 0.5},
        {"MOT_THST_HOVER": 0.5, "ATC_RATE_FF_ENAB": 0, "INS_ACCEL_FILTER": 2},
    ],
)
def test_each_unsafe_setting_is_named(rig, changes):
    rig.parameters = changes
    assert set(rig.failures()) == set(changes)


def test_the_names_and_units_of_version_4_7_are_understood(rig):
    rig.parameters = RENAMED_IN_4_7
    assert not rig.failures()
    wrong = {"MAV_GCS_SYSID": 255, "ARMING_SKIPCHK": -1, "ATC_ACC_P_MAX": 300, "FS_THR_ENABLE": 1}
    rig.parameters = RENAMED_IN_4_7 | wrong
    failures = rig.failures()
    assert set(failures) == set(wrong)
    assert "climbs to 15 m" in failures["FS_THR_ENABLE"]


def test_a_second_sender_with_our_id_forbids_arming(rig):
    beat = mavlink.MAVLink_heartbeat_message(6, 8, 0, 0, 4, 3)
    rig.on_tick = lambda copter: copter.flight.now_s % 1 < 0.006 and rig.forward(245, 190, beat)
    assert "another device uses our id 245" in rig.failures()["autopilot"]


def test_a_frozen_computer_falls_silent_so_the_autopilot_levels_and_then_lands(rig):
    clocks, seen = [], {}

    class Target(ArduPilot):
        def link(self, task, address, clock):
            clocks.append(clock)
            return super().link(task, address, clock)

    def freezes(observation):
        if rig.flown_s() > 0.5:
            seen["frozen"] = rig.copter.flight.now_s
            clocks[0].sleep(3.0)
        return [0.0] * 4

    def on_tick(copter):
        seen.setdefault(copter.flight.guided, copter.flight.now_s)
        seen.setdefault(copter.flight.mode, copter.flight.now_s)

    rig.on_tick = on_tick
    result = rig.fly(Target(origin=(1, 1, 1)), policy=freezes)
    assert seen[Guided.TIMED_OUT] - seen["frozen"] == pytest.approx(0.3, abs=0.03)
    assert 1.4 < seen[Mode.LAND] - seen["frozen"] < 2.05
    assert not [t for t, _ in rig.received if seen["frozen"] + 0.02 < t < seen["frozen"] + 3]
    assert "overrun" in result.outcome.reason
    assert not rig.commands(21)
    assert result.verdict.on_floor


def switch_and_back(copter):
    copter.flight.set_mode(Mode.LOITER)
    copter.send(copter.reports.builders[0]())
    copter.flight.set_mode(Mode.GUIDED)


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (lambda copter: copter.flight.set_mode(Mode.LOITER), "LOITER"),
        (switch_and_back, "LOITER"),
        (lambda copter: copter.flight.failsafe("Radio"), "LAND (Radio Failsafe)"),
        (lambda copter: copter.reboot(), "STABILIZE"),
        (lambda copter: setattr(copter.reports, "boot_s", copter.flight.now_s), "restarted"),
        (lambda copter: copter.flight.disarm(force=True), "disarmed in flight"),
    ],
    ids=["pilot", "guided returns", "failsafe", "reboot", "clock restarts", "motor stop"],
)
def test_after_a_takeover_nothing_more_is_commanded(rig, event, reason):
    moments = []

    def on_tick(copter):
        if rig.flown_s() > 0.5 and not moments:
            moments.append(copter.flight.now_s)
            event(copter)

    rig.on_tick = on_tick
    result = rig.fly()
    assert result.outcome.ending == "taken over"
    assert reason in result.outcome.reason
    later = [
        (time_s - moments[0], m.get_type()) for time_s, m in rig.received if time_s > moments[0]
    ]
    assert {kind for _, kind in later} <= {"SET_ATTITUDE_TARGET", "HEARTBEAT"}
    # One cycle and the wire's delay; disarming shows only in the next regular heartbeat.
    assert max((delay_s for delay_s, _ in later), default=0) < (
        0.15 if "disarmed" in reason else 0.055
    )
    assert not rig.messages("RC_CHANNELS_OVERRIDE")


def test_a_pilot_who_takes_over_the_landing_keeps_the_drone(rig):
    def on_tick(copter):
        if rig.commands(21) and copter.plant.truth().position_world[2] < 0.8:
            copter.faults.add("pilot")

    rig.on_tick = on_tick
    result = rig.fly()
    assert (result.outcome.ending, result.verdict.mode) == ("taken over", "LOITER")
    assert len(rig.commands(21)) == 1
