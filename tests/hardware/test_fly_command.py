"""`windward fly` as an operator uses it, with ArduPilot as the drone."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from windward.agents.policy import Policy
from windward.cli import main
from windward.experiments.rehearsals import error_table
from windward.hardware.ardupilot.target import ArduPilot
from windward.hardware.emulation.hosts import LockstepHost, RealTimeHost
from windward.hardware.emulation.world import Scene
from windward.hardware.session import Operator, Request, run_flight
from windward.sim.flight_log import FlightLog, FlightLogWriter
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
        (AttitudeTask(action="attitude", sensors="mocap"), (), "better sensors than `flow`"),
        (AttitudeTask(action="attitude", sensors="exact"), ("--sensors", "mocap"), "than `mocap`"),
        (AttitudeTask(action="attitude"), ("--tuned",), "is for a classical controller"),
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
        (("--emulate", "--fault", "each"), "needs --trials"),
        (("--emulate", "--trials", "2", "--fault", "meteor"), "link-loss"),
        (("--emulate", "--against", "PID"), "needs --trials"),
        (("--emulate", "--trials", "2", "--against", "missing.npz"), "missing.npz"),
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


def test_a_rival_flies_the_policys_vehicle_on_the_same_seeds(tmp_path):
    task = AttitudeTask(action="attitude", vehicle="cf2x")
    policy, rival = save_policy(tmp_path / "p.npz", task), tmp_path / "level.py"
    rival.write_text("def controller(observation):\n    return [0.0] * 4\n")
    options = ("--duration", 1, "--wind", 0, "--trials", 2, "--out", tmp_path / "out")
    result = fly(*REHEARSE, "--policy", policy, "--against", rival, *options)
    assert result.exit_code == 0, result.output
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    assert list(results["Controller"]) == ["p", "p", "level", "level"]
    assert FlightLog.load(tmp_path / "out/004/truth.csv").meta["task"]["vehicle"]["name"] == "cf2x"
    assert np.allclose(results["cycle_p99_pct"], 100 * results["cycle_p99_ms"] / 20)
    results.loc[2:, "true_rmse_cm"] *= 4  # both controllers do nothing, so they flew alike
    assert error_table(results)["First / second, true"][0][0] == pytest.approx(0.25, rel=1e-3)


def test_trials_fail_if_a_flight_with_no_fault_is_cut_short(tmp_path):
    script = tmp_path / "broken.py"
    script.write_text("def controller(observation):\n    return [float('nan')] * 4\n")
    options = ("--policy", script, "--duration", 1, "--trials", 1, "--out", tmp_path / "out")
    result = fly(*REHEARSE, *options)
    assert result.exit_code == 1
    assert "1 of 1 flights were cut short" in result.output


def test_the_ending_is_told_even_if_the_log_cannot_be_closed(tmp_path, monkeypatch):
    def close(self, **meta):
        self._file.close()
        if meta:
            raise OSError("no space left")

    monkeypatch.setattr(FlightLogWriter, "close", close)
    result = fly(*REHEARSE, "--duration", 1, "--fault", "link-loss@0", "--out", tmp_path)
    assert result.exit_code == 1
    assert result.output.index("NOT confirmed") < result.output.index("no space left")


def rehearse(out, operator=None):
    request = Request(emulate=True, lockstep=True, duration_s=0.5, out=out)
    return run_flight(ArduPilot(origin=(47, 8, 400)), request, operator)


def test_a_frozen_terminal_does_not_hold_up_the_flight(tmp_path, monkeypatch):
    flown, close, in_time = threading.Event(), FlightLogWriter.close, []
    monkeypatch.setattr(FlightLogWriter, "close", lambda *a, **k: (flown.set(), close(*a, **k)))

    class Frozen(Operator):
        def tell(self, text):
            in_time.append(flown.is_set() or flown.wait(120) or flown.set())

    assert rehearse(tmp_path, Frozen()).outcome.reason is None
    assert in_time and all(in_time)


def test_a_flights_files_are_on_the_disk_before_the_battery_is_pulled(tmp_path, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    rehearse(tmp_path)
    names = ("flight.csv", "flight.meta.json", "summary.json")
    assert {(tmp_path / name).stat().st_ino for name in names} <= synced


def test_ctrl_c_while_the_emulator_starts_leaves_no_process(monkeypatch):
    monkeypatch.setattr(RealTimeHost, "_await_address", mock.Mock(side_effect=KeyboardInterrupt))
    before, target = set(multiprocessing.active_children()), ArduPilot()
    with pytest.raises(KeyboardInterrupt):
        RealTimeHost(Scene(target, target.default_task()))
    assert set(multiprocessing.active_children()) <= before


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


PATIENT_RUN = """
import sys
from windward.cli import main
from windward.hardware.ardupilot import adapter, preflight, wire
from windward.hardware.ardupilot.emulator import parameters
from windward.hardware.link import Check

# A busy computer would trip the limits on time, which the tests on simulated time cover.
prepared = parameters.prepared_parameters
parameters.prepared_parameters = lambda *given: prepared(*given) | {"FS_GCS_TIMEOUT": 5.0}
adapter.ArduPilotLink.stale_after_s = adapter._CONNECT_TIMEOUT_S = adapter._GIVE_UP_DEAF_S = 60
wire._DEAF_AFTER_S = wire._ACK_TIMEOUT_S = 60
preflight.Check = lambda name, ok, text: Check(name, ok or name in ("rates", "latency"), text)
if __name__ == "__main__":
    main(sys.argv[1:])
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_real_time_rehearsal_lands_on_ctrl_c_and_its_log_survives_a_kill(tmp_path, number):
    out, path = tmp_path / "out", tmp_path / "out" / "flight.csv"
    (tmp_path / "run.py").write_text(PATIENT_RUN)  # a file, which the emulator's process loads too
    command = [sys.executable, tmp_path / "run.py", "fly", "ardupilot", "--emulate", "--out", out]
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
