"""The height estimate, the stick, the stored calibration and what is refused."""

import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from windward.agents.policy import Policy
from windward.cli import main
from windward.hardware.clock import Clock
from windward.hardware.codrone.calibration import Calibration
from windward.hardware.codrone.height import HeightTracker
from windward.hardware.codrone.target import EduTarget, ProTarget
from windward.sim.errors import InputError, WindwardError
from windward.sim.safe_set import SafeSet
from windward.sim.sensors import PROFILES
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask

MEASURED = Calibration(
    model="codrone-edu", source="drone", climb_mps=0.9, descent_mps=0.7, dead_band=6, response_s=0.3
)


def test_the_climb_rate_and_acceleration_of_a_parabola_come_back():
    tracker = HeightTracker()
    for time_s in np.arange(0, 1.01, 0.05):
        tracker.add(100 + time_s, round(1000 * (0.5 + 0.6 * time_s - 0.1 * time_s**2)))

    assert tracker.height_m == pytest.approx(1.0)
    assert tracker.climb_mps == pytest.approx(0.4, abs=0.03)
    assert tracker.acceleration_mps2 == pytest.approx(-0.2, abs=0.03)


def test_the_derived_noise_is_what_policies_are_trained_with():
    profile, tracker, rng = PROFILES["range"], HeightTracker(), np.random.default_rng(0)
    estimates = []
    for k in range(1500):
        tracker.add(k * 0.05, round(1000 * rng.normal(1, profile.position_noise_m)))
        estimates.append((tracker.climb_mps, tracker.acceleration_mps2))

    trained = profile.velocity_noise_mps, profile.accelerometer_noise_mps2
    assert np.std(estimates[20:], axis=0) == pytest.approx(trained, rel=0.45)


def test_replies_that_arrive_in_a_bunch_make_no_wild_climb_rate():
    tracker = HeightTracker()
    for k, range_mm in enumerate((1000, 1008, 1016, 1024, 1032)):
        tracker.add(k * 1e-4, range_mm)

    assert abs(tracker.climb_mps) < 1


@given(st.floats(width=32))
def test_any_climb_rate_gives_a_built_in_int_within_the_sticks_range(rate_mps):
    stick = MEASURED.stick(np.float32(rate_mps))

    assert type(stick) is int and abs(stick) <= 100
    assert stick == 0 or np.sign(stick) == np.sign(rate_mps)


def test_a_small_climb_rate_clears_the_dead_band():
    assert MEASURED.stick(0.009) == 7
    assert (MEASURED.stick(0.9), MEASURED.stick(-0.7), MEASURED.stick(0.001)) == (100, -100, 0)


def test_a_real_flight_needs_a_calibration_from_a_real_drone(tmp_path):
    rehearsed = MEASURED.replace(source="emulator")
    rehearsed.save(EduTarget(rehearsal=True).stored_path)
    rehearsed.save(tmp_path / "rehearsed.json")

    with pytest.raises(InputError, match="windward fly codrone-edu --connect PORT --calibrate"):
        EduTarget().default_task()
    with pytest.raises(InputError, match="not measured on a real drone"):
        EduTarget(calibration_path=tmp_path / "rehearsed.json").default_task()
    assert EduTarget(purpose="check").calibration().source == "guess"

    MEASURED.save(EduTarget().stored_path)
    assert EduTarget().calibration() == MEASURED
    with pytest.raises(InputError, match="calibration of a codrone-edu"):
        ProTarget(calibration_path=EduTarget().stored_path).calibration()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "Expecting value"),
        ("[1]", "no JSON object"),
        (" " * 20_000, "larger than"),
        (json.dumps(MEASURED.model_dump() | {"climb_mps": 0}), "climb_mps"),
        (json.dumps(MEASURED.model_dump() | {"version": 2}), "version"),
    ],
    ids=range(5),
)
def test_a_damaged_calibration_is_refused_by_name(tmp_path, text, complaint):
    (tmp_path / "mine.json").write_text(text)

    with pytest.raises(InputError, match=rf"mine\.json.*{complaint}"):
        Calibration.load(tmp_path / "mine.json")


@pytest.mark.parametrize(
    "task",
    [
        AltitudeTask(),
        AttitudeTask(),
        AltitudeTask(plant="codrone"),
        AltitudeTask(vehicle="codrone-edu"),
    ],
    ids=["the default", "attitude", "the other drone", "another plant"],
)
def test_a_policy_for_something_else_is_refused(task):
    with pytest.raises(
        InputError, match="windward train altitude --plant codrone --vehicle codrone-edu"
    ):
        EduTarget(rehearsal=True).fit(task)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"sensors": "exact"}, "better sensors than `range`"), ({"period_s": 0.02}, "runs at 50 Hz")],
)
def test_a_policy_that_needs_a_better_sensor_or_link_is_refused(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        ProTarget(rehearsal=True).fit(AltitudeTask(plant="codrone", **settings))


def test_the_command_in_a_refusal_trains_a_policy_that_suits_a_slow_drone(tmp_path):
    drone = EduTarget()
    MEASURED.replace(response_s=0.7).save(drone.stored_path)
    with pytest.raises(InputError, match=r"takes 0\.70 s") as refusal:
        drone.fit(AltitudeTask(plant="codrone", vehicle="codrone-edu"))

    command = shlex.split(str(refusal.value).partition("with: windward ")[2])
    run = CliRunner().invoke(main, [*command, "--steps", "512", "--out", str(tmp_path / "run")])

    assert run.exit_code == 0, run.output
    assert drone.fit(Policy.load(tmp_path / "run").task).command_lag_s == 0.6


def test_the_ceiling_is_lowered_to_what_the_sensor_sees():
    task = AltitudeTask(plant="codrone", safe_set=SafeSet(ceiling_m=2.0))

    assert ProTarget(rehearsal=True).fit(task).safe_set.ceiling_m == 1.4
    with pytest.raises(InputError, match="outside the safe set"):
        ProTarget(rehearsal=True).fit(task.replace(target_m=(0, 0, 1.6)))


def test_no_port_is_ever_guessed():
    drone = ProTarget(purpose="check")

    with pytest.raises(InputError, match="--connect"):
        drone.link(drone.default_task(), None, Clock())


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setattr(EduTarget, "module", "absent_library")
    drone = EduTarget(purpose="check")

    with pytest.raises(WindwardError, match=r"pip install 'windward\[codrone-edu\]'"):
        drone.link(drone.default_task(), "port", Clock())


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("codrone --emulate --drone 12", "four digits"),
        ("codrone --emulate --calibrate --policy PID", "leave out --policy"),
        ("codrone-edu --emulate --calibrate --duration 5", "at least 15 s"),
        ("codrone-edu --emulate --calibration absent.json", "absent.json"),
        ("codrone-edu", "--calibrate"),
    ],
)
def test_bad_options_are_refused_before_anything_is_opened(arguments, complaint):
    run = CliRunner().invoke(main, ["fly", *arguments.split()])

    assert run.exit_code != 0
    assert complaint in run.output
