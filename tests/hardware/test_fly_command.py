"""`windward fly` as an operator uses it, with ArduPilot as the drone."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from windward.agents.policy import Policy
from windward.cli import main
from windward.hardware.ardupilot.target import ArduPilot
from windward.hardware.emulation.hosts import LockstepHost
from windward.hardware.emulation.world import Scene
from windward.sim.flight_log import FlightLog
from windward.sim.safe_set import SafeSet, Sphere
from windward.sim.tasks.lookup import definition_of
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask

REHEARSE = ("ardupilot", "--emulate", "--lockstep")
BALL_OVERHEAD = SafeSet(spheres=[Sphere(centre_m=(0, 0, 0.6), radius_m=0.1)])
LIGHT_INSTALL = "click gymnasium numba numpy platformdirs pydantic pymavlink pyserial tomli-w"
"""As docs/flying.md lists it."""


def fly(*arguments, **options):
    return CliRunner().invoke(main, ["fly", *map(str, arguments)], **options)


def save_policy(path, task):
    actions = 1 if task.kind == "altitude" else 4
    inputs = definition_of(task).actor_size
    layers = [(np.zeros((8, inputs)), np.zeros(8)), (np.zeros((actions, 8)), np.zeros(actions))]
    Policy(task, layers, {}).save(path)
    return path


def test_a_rehearsal_writes_a_log_from_take_off_to_touchdown_and_a_report(tmp_path):
    result = fly(*REHEARSE, "--duration", 6, "--out", tmp_path)
    assert result.exit_code == 0, result.output
    log = FlightLog.load(tmp_path / "flight.csv")
    assert max(log["z_m"][0], log["z_m"][-1]) < 0.1
    assert log["t_s"][log["phase"] == "control"][[0, -1]] @ (-1, 1) == pytest.approx(6, abs=0.03)
    assert (log.meta["task"]["safety"], log.meta["ending"]) == ("robust", "landed")
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["true"]["rmse_m"] < 0.2
    assert "true state" in (tmp_path / "report.html").read_text()

    again = fly(*REHEARSE, "--out", tmp_path)
    assert (again.exit_code, len(FlightLog.load(tmp_path / "flight.csv"))) == (1, len(log))


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (AttitudeTask(), (), "windward train --action attitude"),
        (AttitudeTask(preset="paper"), (), "four motors"),
        (AltitudeTask(), (), "altitude policy"),
        (AttitudeTask(action="rates", safe_set=BALL_OVERHEAD), (), "above the take-off spot"),
        (AttitudeTask(action="rates"), ("--action", "attitude"), "action is rates"),
        (AttitudeTask(action="attitude", period_s=0.01), (), "runs at 100 Hz"),
        (
            AttitudeTask(action="attitude", vehicle="cf2x"),
            ("--vehicle", "cq230"),
            "another vehicle",
        ),
    ],
)
def test_a_policy_that_does_not_fit_is_refused_before_anything_starts(
    tmp_path, task, options, message
):
    policy = save_policy(tmp_path / "policy.npz", task)
    result = fly(*REHEARSE, "--policy", policy, *options, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--emulate", "--duration", "nan"), "--duration"),
        (("--emulate", "--duration", "1e9"), "at most 3600"),
        (("--emulate", "--fault", "meteor"), "link-loss"),
        (("--emulate", "--fault", "nan@99"), "under 25 s"),
        (("--emulate", "--wind", "12"), "Beaufort"),
        (("--emulate", "--wind", "missing.csv"), "missing.csv"),
        (("--emulate", "--connect", "x"), "leave out --connect"),
        (("--emulate", "--origin", "nan", "0", "0"), "--origin"),
        (("--fault", "nan"), "need --emulate"),
        (("--trials", "2"), "needs --emulate"),
        ((), "--connect"),
    ],
)
def test_bad_options_are_named_and_leave_nothing_behind(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = fly("ardupilot", *options)
    assert result.exit_code in (1, 2)
    assert message in result.output
    assert not list(tmp_path.glob("runs/*"))


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymavlink", None)
    assert "windward[ardupilot]" in fly("ardupilot", "--emulate").output


@pytest.fixture
def drone(monkeypatch):
    """An emulator that the command takes for a real drone."""
    target = ArduPilot()
    with LockstepHost(Scene(target, target.default_task())) as host:
        monkeypatch.setattr("windward.hardware.session.Clock", lambda: host.clock)
        host.options = ("ardupilot", "--connect", host.address, "--origin", 47, 8, 400)
        yield host


@pytest.mark.parametrize("answer", ["", "\n", "n\n"])
def test_a_real_flight_needs_a_yes(drone, tmp_path, answer):
    result = fly(*drone.options, "--out", tmp_path, input=answer)
    assert "Start the motors?" in result.output
    assert result.exit_code == 1
    assert drone.world.emulator.flight.mode.name == "STABILIZE"


def test_a_slow_yes_still_flies_although_the_failsafe_noticed_our_silence(
    drone, tmp_path, monkeypatch
):
    monkeypatch.setattr("click.confirm", lambda *_, **__: drone.clock.sleep(5) or True)
    result = fly(*drone.options, "--out", tmp_path, "--duration", 0.5)
    assert result.exit_code == 0, result.output
    assert FlightLog.load(tmp_path / "flight.csv").meta["source"] == "ardupilot"


def test_the_check_leaves_the_motors_off_and_fails_on_a_bad_setting(drone):
    assert "Every check passed" in fly(*drone.options, "--check").output
    drone.world.emulator.flight.parameters["GUID_OPTIONS"] = 0
    result = fly(*drone.options, "--check")
    assert (result.exit_code, drone.world.emulator.mode()) == (1, "DISARMED")
    assert "set it to 8" in result.output


def test_a_real_flight_assumes_the_default_vehicle_not_the_policys(drone, tmp_path):
    policy = save_policy(tmp_path / "p.npz", AttitudeTask(action="attitude", vehicle="cf2x"))
    assert "another vehicle" in fly(*drone.options, "--check", "--policy", policy).output


def test_trials_compare_the_emulator_with_pybullet_in_the_same_wind(tmp_path):
    options = ("--duration", 10, "--sensors", "mocap", "--trials", 2, "--out", tmp_path)
    result = fly(*REHEARSE, *options)
    assert result.exit_code == 0, result.output
    results = pd.read_csv(tmp_path / "results.csv")
    assert results["seed"].nunique() == 2
    assert (results["true_rmse_cm"] / results["pybullet_rmse_cm"]).between(0.4, 2.5).all()


LIGHT_RUN = """
import sys
from importlib import metadata
from packaging.requirements import Requirement

allowed, todo = {"windward"}, sys.argv[1].split()
while todo:
    allowed.add(name := todo.pop().lower().replace("_", "-"))
    needs = map(Requirement, metadata.requires(name) or [])
    todo += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
for module, owners in metadata.packages_distributions().items():
    if not {owner.lower().replace("_", "-") for owner in owners} & allowed:
        sys.modules.setdefault(module, None)
assert sys.modules["torch"] is sys.modules["pybullet"] is sys.modules["scipy"] is None

from windward.cli import main
main(sys.argv[2:])
"""


def test_a_policy_flies_on_the_packages_of_a_light_install_alone(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "flying.md").read_text()
    assert f"pip install {LIGHT_INSTALL}\n" in page
    policy = save_policy(tmp_path / "policy.npz", AttitudeTask(action="attitude"))
    arguments = [
        "fly",
        *REHEARSE,
        "--policy",
        policy,
        "--duration",
        "1.5",
        "--out",
        tmp_path / "out",
    ]
    command = [sys.executable, "-c", LIGHT_RUN, LIGHT_INSTALL, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "on a full install" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_real_time_rehearsal_lands_on_ctrl_c_and_its_log_survives_a_kill(tmp_path, number):
    path = tmp_path / "flight.csv"
    command = [sys.executable, "-m", "windward", "fly", "ardupilot", "--emulate", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        while process.poll() is None and not (path.exists() and path.read_text().count("\n") > 50):
            time.sleep(0.1)
        assert process.poll() is None, process.stdout.read()
        os.killpg(process.pid, number)  # as a terminal does: the emulator gets it too
        output = process.communicate(timeout=120)[0].decode()
    log = FlightLog.load(path)
    assert len(log) >= 50
    if number == signal.SIGINT:
        assert log.meta["ending"] == "landed"
        assert "on the floor, in mode DISARMED" in output
