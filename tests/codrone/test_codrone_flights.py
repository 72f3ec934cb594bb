"""Whole flights, and the traps that users and the makers' notes report."""

import contextlib
import re
import struct
from unittest import mock

import numpy as np
import pytest

from windward.hardware.codrone.emulators import EduEmulator, ProEmulator
from windward.hardware.codrone.target import EduTarget, ProTarget
from windward.hardware.link import LinkError
from windward.sim.errors import WindwardError
from windward.sim.signals import Setpoint
from windward.sim.wind.settings import Wind

both = pytest.mark.parametrize("model", ["codrone", "codrone-edu"])
REASONS = {
    "link-loss": "stale",
    "silence": "stale",
    "bad-crc": "stale",
    "slow-link": "replies take|stale",
    "unknown-mode": "stale",
    "unplugged": "serial port failed",
    "range-timeout": "keeps giving 9999",
    "range-error": "no height",
    "range-stuck": "stuck",
    "obstacle": r"range jumped by -0\.(3[6-9]|4)",
    "low-battery": "battery is low",
    "own-landing": "landing mode by itself",
    "unstable": "attitude is unstable",
    "nan": "not finite",
    "exception": "injected",
    "overrun": "overrun",
    "interrupt": "Ctrl-C",
    "terminate": "SIGTERM",
}
HARMLESS = {"range-glitch", "no-attitude"}


def test_every_fault_has_an_expected_ending():
    assert {*ProTarget.emulator_faults, *EduTarget.emulator_faults} <= REASONS.keys() | HARMLESS


@both
def test_the_pid_takes_off_holds_in_gusts_and_lands(rehearse, model):
    result = rehearse(model, duration_s=20)

    assert (result.outcome.ending, result.outcome.reason) == ("landed", None)
    assert result.verdict.on_floor and not result.verdict.complaints
    assert result.summary["true"]["least_clearance_m"] > 0
    assert result.summary["true"]["rmse_m"] < 0.1
    assert np.ptp(result.truth["wind_z_mps"]) > 0.5
    assert result.log["z_m"][[0, -1]].max() < 0.05


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        *(("codrone-edu", fault) for fault in REASONS),
        *(("codrone", fault) for fault in ProTarget.emulator_faults if fault not in HARMLESS),
    ],
)
def test_a_fault_at_a_random_moment_ends_on_the_floor(rehearse, model, fault):
    def bob(observation):
        return [0.3 if observation[0] > 0 else -0.3]

    result = rehearse(model, policy=bob, duration_s=6, faults=(fault,), seed=len(model + fault))

    assert re.search(REASONS[fault], result.outcome.reason)
    assert result.verdict.on_floor and not result.verdict.complaints
    assert result.truth["z_m"].max() < 1.4
    deaf = fault in ("link-loss", "silence", "bad-crc", "unknown-mode", "unplugged")
    assert result.outcome.ending == ("unconfirmed" if deaf else "landed")


@both
def test_a_controller_that_always_climbs_stays_within_the_sensors_range(rehearse, model):
    result = rehearse(model, policy=lambda _: [np.float32(5)], duration_s=10, wind=Wind())

    assert result.outcome.reason is None
    assert result.truth["z_m"].max() < 1.4
    assert result.summary["measured"]["intervention_pct"] == 100


@both
def test_error_codes_and_spikes_reach_neither_the_height_nor_the_climb_rate(rehearse, model):
    faults = ("range-glitch@0", "no-attitude@0")[: 2 if model == "codrone" else 1]
    result = rehearse(model, duration_s=6, faults=faults, wind=Wind())

    flown = result.log.select(result.log["phase"] == "control")
    assert result.outcome.reason is None
    assert np.abs(flown["z_m"] - 1).max() < 0.1
    assert np.abs(flown["vz_mps"]).max() < 0.25


@pytest.mark.parametrize("height_m", [0.6, 1.45])
def test_9999_centres_the_stick_whether_the_drone_is_high_or_low(bench, height_m):
    drone = bench("codrone-edu")
    drone.run(drone.link.take_off(1.0))
    drone.firmware.plant.place((0, 0, height_m))
    drone.firmware.faults.add("range-timeout")
    drone.link.send(Setpoint(climb_rate_mps=-0.5))

    reading = drone.run(0.5)

    assert drone.firmware.stick == 0
    assert abs(reading.measurement.position_world[2] - 1) < 0.1
    assert "9999" in reading.problem


def test_a_stuck_range_is_noticed_in_a_still_hover_too(bench):
    drone = bench("codrone-edu")
    drone.run(drone.link.take_off(0.8))
    drone.firmware.faults.add("range-stuck")

    assert "stuck" in drone.run(3.5).problem


@both
def test_zeros_after_take_off_are_not_taken_for_the_floor(bench, model):
    drone = bench(model)
    drone.firmware.faults.add("range-error")

    with pytest.raises(LinkError, match="no height after take-off"):
        drone.run(drone.link.take_off(1.0))

    assert drone.height_m() == pytest.approx(0.8, abs=0.1)


def test_a_late_first_height_only_delays_the_hand_over(bench):
    drone = bench("codrone-edu")
    drone.firmware.faults.add("range-error")
    take_off = drone.link.take_off(1.0)
    drone.run(_ for _, _ in zip(range(45), take_off, strict=False))
    assert (drone.firmware.flight, drone.firmware.stick) == ("flight", 0)

    drone.firmware.faults.clear()
    drone.run(take_off)

    assert drone.height_m() == pytest.approx(1.0, abs=0.08)


def test_a_one_second_action_lasts_though_the_stick_expires_in_400_ms(bench):
    drone = bench("codrone")
    drone.run(drone.link.take_off(0.8))
    drone.link.send(Setpoint(climb_rate_mps=0.3))

    drone.run(1.0)

    assert drone.firmware.centre_after_s == 0.4
    assert drone.firmware.stick == 30


@both
def test_silence_shows_though_the_library_keeps_its_last_height(bench, model):
    drone = bench(model)
    drone.run(drone.link.take_off(0.8))
    drone.firmware.faults.add("silence")

    assert drone.clock.now() + 1.0 - drone.run(1.0).sampled_s > 0.9


@both
def test_a_landing_asked_straight_after_take_off_is_repeated_until_heard(bench, model):
    drone = bench(model)
    next(drone.link.take_off(1.0))
    drone.run(0.1)

    drone.run(drone.link.land())

    assert drone.clock.now() > 1.0
    assert drone.firmware.plant.on_floor and drone.firmware.flight == "ready"


@pytest.mark.parametrize(("fault", "timers_ms"), [("none", (0, 0)), ("silence", (500, 2000))])
def test_the_lost_link_timers_stay_set_unless_the_landing_is_confirmed(bench, fault, timers_ms):
    drone = bench("codrone-edu")
    drone.run(drone.link.take_off(0.8))
    drone.firmware.faults.add(fault)
    with contextlib.suppress(LinkError):
        drone.run(drone.link.land())

    relay = drone.link._radio.relay
    with mock.patch.object(relay.sdk, "close"):
        relay.close()
    drone.run(0.2)

    assert struct.unpack("<HHI", drone.firmware.timers)[:2] == timers_ms


@both
def test_a_frozen_supervisor_leaves_the_drone_hovering_and_then_landing(bench, model):
    drone = bench(model)
    drone.run(drone.link.take_off(0.8))
    drone.link.send(Setpoint(climb_rate_mps=0.3))

    drone.clock.sleep(1.0)
    assert (drone.firmware.flight, drone.firmware.stick) == ("flight", 0)
    drone.clock.sleep(6.0)
    assert drone.firmware.plant.on_floor
    assert "silent" in drone.link.read().problem


def test_the_relay_stops_a_climb_at_the_ceiling_whatever_it_is_told(bench):
    drone = bench("codrone-edu")
    drone.run(drone.link.take_off(1.0))
    drone.link.send(Setpoint(climb_rate_mps=0.2))

    drone.run(8.0)

    assert 1.35 < drone.height_m() < 1.5


@both
def test_a_drone_that_is_already_flying_fails_the_checks_and_is_left_alone(bench, model):
    drone = bench(model)
    drone.firmware.flight, drone.firmware.land_after_s = "flight", np.inf

    failed = [check.name for check in drone.link.preflight() if not check.passed]
    drone.run(drone.link.land())
    drone.run(1.0)

    assert failed == ["flight mode"]
    assert drone.firmware.flight == "flight"


def test_the_checks_name_a_slow_link_an_error_flag_and_a_wrong_control_mode(bench):
    drone = bench("codrone-edu")
    assert all(check.passed for check in drone.link.preflight())
    drone.firmware.radio_delay_s, drone.firmware.control_mode = 0.2, 0x12
    drone.firmware.faults.add("unstable")
    drone.run(1.0)

    failed = {check.name for check in drone.link.preflight() if not check.passed}

    assert failed == {"latency", "drone's errors", "control mode"}


@pytest.mark.parametrize(
    ("model", "firmware", "gains_mps"),
    [("codrone", ProEmulator, (2.2, 1.6)), ("codrone-edu", EduEmulator, (0.6, 0.5))],
)
def test_a_calibration_finds_the_stick_gain_and_later_flights_use_it(
    rehearse, bench, monkeypatch, model, firmware, gains_mps
):
    monkeypatch.setattr(firmware, "full_stick_mps", gains_mps)
    result = rehearse(model, purpose="calibrate", duration_s=30)
    assert result.summary["true"]["least_clearance_m"] > 0
    assert (result.folder / "calibration.json").exists()

    drone = bench(model)
    drone.run(drone.link.take_off(0.8))
    for rate_mps in (0.15, -0.15):
        before_m = drone.height_m()
        drone.link.send(Setpoint(climb_rate_mps=rate_mps))
        drone.run(2.0)
        drone.link.hold()
        drone.run(1.5)
        assert drone.height_m() - before_m == pytest.approx(2 * rate_mps, rel=0.12)


def test_a_calibration_that_the_height_does_not_follow_is_not_stored(
    rehearse, monkeypatch, tmp_path
):
    monkeypatch.setattr(EduEmulator, "dead_band", 60)
    monkeypatch.setattr("windward.hardware.codrone.link._NEAR_M", 0.2)
    monkeypatch.setattr("windward.hardware.codrone.link._FROZEN_READINGS", 10_000)

    with pytest.raises(WindwardError, match="no calibration"):
        rehearse("codrone-edu", purpose="calibrate", duration_s=15, out=tmp_path / "out")

    assert (tmp_path / "out" / "summary.json").exists()
    assert not EduTarget(rehearsal=True).stored_path.exists()
