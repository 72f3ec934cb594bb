"""What people have reported about the link to an ArduPilot: identity, rates, lag and loss."""

import os
import random
from contextlib import closing

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from windward.hardware.ardupilot.emulator.ports import open_port
from windward.hardware.clock import Clock
from windward.hardware.emulation.hosts import LockstepHost
from windward.hardware.emulation.world import Scene, World
from windward.hardware.link import LinkError
from windward.sim.errors import InputError

BYSTANDERS = {  # (system, component): type, autopilot
    (255, 190): (6, 8),  # a ground station
    (1, 154): (26, 8),  # a gimbal, with the vehicle's system id
    (1, 191): (18, 3),  # another computer, which even claims to be ArduPilot
    (7, 1): (2, 12),  # a PX4 quadrotor
}


def chatter(rig, senders=BYSTANDERS):
    if round(rig.copter.flight.now_s / rig.copter.tick_s) % 10 == 1:
        for (system, component), (kind, autopilot) in senders.items():
            beat = mavlink.MAVLink_heartbeat_message(kind, autopilot, 0, 5, 4, 3)
            rig.forward(system, component, beat)
        rig.forward(7, 1, mavlink.MAVLink_local_position_ned_message(1, 50, 50, -50, 0, 0, 0))


def test_other_devices_heartbeats_are_not_taken_for_the_vehicles(rig):
    rig.on_tick = lambda copter: chatter(rig)
    rig.loses = lambda message: rig.copter.flight.now_s < 0.5  # the others are heard first
    assert rig.fly().outcome.reason is None
    assert {message.target_system for message in rig.messages("COMMAND_LONG")} == {1}


def test_the_link_counts_as_lost_when_only_the_vehicle_goes_quiet(rig):
    rig.on_tick = lambda copter: chatter(rig)
    rig.loses = lambda message: rig.flown_s() > 0.5
    result = rig.fly(duration_s=5)
    assert result.outcome.ending == "unconfirmed"
    assert "link is lost" in result.outcome.reason
    # It could still hear us, but a pilot may have taken over unseen: the failsafe must decide.
    assert not rig.commands(21)
    assert (result.verdict.mode, result.verdict.on_floor) in {("LAND", True), ("DISARMED", True)}


class HurriedClock(Clock):
    def __init__(self, on_sleep):
        self.time_s, self.on_sleep = 0.0, on_sleep

    def now(self):
        return self.time_s

    def sleep(self, seconds):
        self.time_s += 0.05
        self.on_sleep(self.time_s)


@pytest.mark.parametrize(
    ("traffic", "message"),
    [
        (b"", "nothing came"),
        (random.Random(0).randbytes(300), "no MAVLink: --baud 921600"),
        (
            mavlink.MAVLink_heartbeat_message(6, 8, 0, 0, 4, 3).pack(mavlink.MAVLink(None, 255, 0)),
            r"\(255/0\), but no ArduPilot",
        ),
    ],
    ids=["silence", "wrong baud", "ground station"],
)
def test_a_serial_port_without_an_autopilot_is_diagnosed(rig, traffic, message):
    with closing(open_port("serial", 921_600)) as port:
        clock = HurriedClock(lambda now_s: (port.send(traffic, now_s), port.exchange(now_s)))
        target = rig.target()
        with (
            closing(target.link(target.default_task(), port.address, clock)) as link,
            pytest.raises(LinkError, match=message),
        ):
            link.connect()
    assert clock.time_s < 6


def test_a_path_that_is_no_serial_port_is_never_opened(rig, tmp_path):
    program = tmp_path / "bin" / "copter.elf"  # pymavlink would run this
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    target = rig.target()
    for address in (os.fspath(program), "127.0.0.1:14550", "tcp:127.0.0.1:99999", ""):
        with pytest.raises(InputError, match="neither a serial port"):
            target.link(target.default_task(), address, Clock()).connect()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("transport", ["serial", "tcp"])
def test_a_port_that_goes_away_in_flight_is_reported_and_the_failsafe_lands(rig, transport):
    rig.on_tick = lambda copter: rig.flown_s() > 1 and copter.port.close()
    result = rig.fly(rig.target(transport=transport))
    assert result.outcome.ending == "unconfirmed"
    assert "broke" in result.outcome.reason
    assert result.summary["measured"]["flown_s"] > 0.9
    assert result.verdict.on_floor


def test_a_lost_acknowledgement_is_asked_for_again(rig):
    lost = []

    def loses(message):
        if message.get_type() == "COMMAND_ACK" and message.command == 511 and not lost:
            lost.append(message)
            return True

    rig.loses = loses
    assert not rig.failures()
    first, second = rig.commands(511)[:2]
    assert (second.param1, second.confirmation) == (first.param1, 1)


@pytest.mark.parametrize("kind", ["LOCAL_POSITION_NED", "RAW_IMU", "ATTITUDE_TARGET"])
def test_a_message_that_is_promised_but_never_sent_is_named_and_forbids_arming(rig, kind):
    rig.loses = lambda message: message.get_type() == kind
    result = rig.fly()
    assert any(f"{kind} comes at 0 Hz" in check.detail for check in result.failed_checks)
    assert result.outcome is None
    assert not rig.commands(400)


def test_the_default_telemetry_baud_rate_is_too_slow(rig):
    assert "921600" in rig.failures(baud=57_600)["rates"]


def test_a_link_slower_than_the_policy_was_trained_for_is_refused(rig):
    rig.on_start = lambda copter: setattr(copter.port, "lag_s", 0.08)
    assert "up to 60 ms" in rig.failures()["latency"]


def test_an_autopilot_that_cannot_hear_us_is_diagnosed(rig):
    rig.ignores = lambda message: True
    assert "RX pin" in rig.failures()["commands"]


def test_rates_that_were_overwritten_are_asked_for_again_and_the_flight_goes_on(rig):
    result = rig.fly(duration_s=3, faults=("rate-reset@0.5",))
    assert result.outcome.reason is None
    assert rig.copter.intervals_s[32] == pytest.approx(0.02)


@pytest.mark.parametrize("fault", ["slow-telemetry", "lag"])
def test_late_state_is_kept_from_the_policy_and_the_autopilot_holds(rig, fault):
    result = rig.fly(duration_s=10, faults=(f"{fault}@0.5",))
    log = rig.log()
    assert "stale" in result.outcome.reason
    assert log["state_age_s"][log["phase"] == "control"].max() <= 0.15
    assert np.sum(log["phase"] == "hold") > 50
    assert max(rig.times("SET_ATTITUDE_TARGET")) < min(rig.times("SET_POSITION_TARGET_LOCAL_NED"))
    assert result.summary["true"]["least_clearance_m"] > 0.3


def test_a_gap_in_the_telemetry_pauses_the_policy_and_then_it_resumes(rig):
    rig.loses = lambda message: 0.5 < rig.flown_s() < 0.9
    assert rig.fly(duration_s=3).outcome.reason is None
    phases = rig.log()["phase"]
    changes = phases[np.append(True, phases[1:] != phases[:-1])]
    assert list(changes) == ["take-off", "control", "hold", "control", "landing", "landed"]


def test_after_a_stall_the_newest_sample_is_used(rig):
    target = rig.target(control_rate_hz=100, transport="tcp")
    task = target.default_task()
    with (
        LockstepHost(Scene(target, task)) as host,
        closing(target.link(task, host.address, host.clock)) as link,
    ):
        link.connect()
        assert all(check.passed for check in link.preflight())
        host.clock.sleep(1.0)
        assert host.clock.now() - link.read().sampled_s < 0.02


def test_a_stall_is_not_made_up_for_by_a_burst_of_setpoints(rig):
    clocks, steps = [], []

    class Target(type(rig.target())):
        def link(self, task, address, clock):
            clocks.append(clock)
            return super().link(task, address, clock)

    def stalls_once(observation):
        steps.append(observation)
        clocks[0].sleep(0.2 if len(steps) == 10 else 0)
        return np.zeros(4)

    assert rig.fly(Target(origin=(1, 1, 1)), policy=stalls_once).outcome.reason is None
    gaps_s = np.diff(rig.times("SET_ATTITUDE_TARGET"))
    assert gaps_s.max() > 0.2
    assert np.sum(gaps_s < 0.015) <= 1


def test_the_emulators_flow_drifts_no_faster_for_having_waited_for_a_client(rig):
    target, drifts_mps = rig.target(), []
    task = target.default_task().replace(wind=0)
    for seed in range(12):
        world = World(Scene(target, task, seed))
        world.run_until(3.0)
        plant, errors_m = world.emulator.plant, []
        for _ in range(200):
            errors_m.append(
                np.subtract(plant.measure().position_world, plant.truth().position_world)
            )
            plant.advance(0.02)
        world.close()
        drifts_mps.append(np.polyfit(0.02 * np.arange(200), errors_m, 1)[0, :2])
    assert np.std(drifts_mps) == pytest.approx(task.sensors.drift_mps, rel=0.4)
