import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from windward.agents.classical import default_gains
from windward.agents.policy import Policy
from windward.sim.flight_log import FlightLog
from windward.sim.tasks.lookup import definition_of
from windward.sim.tasks.settings import AttitudeTask, Guidance

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run an example as a script, and return its globals and the decimal numbers it printed."""
    monkeypatch.chdir(tmp_path)

    def run_example(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        members = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return members, [float(text) for text in re.findall(r"\d+\.\d+", capsys.readouterr().out)]

    return run_example


def test_stock_sac_trains_on_the_altitude_task(run):
    members, (before_m, after_m) = run("stock_sac.py", "--steps", "130")

    assert members["model"].replay_buffer.size() == 130
    assert after_m != before_m


def test_the_filter_keeps_a_users_controller_inside_the_fence(run):
    _, (unfiltered_m, fence_m, filtered_m, _) = run("filtered_controller.py")

    assert fence_m / 2 < filtered_m < fence_m < unfiltered_m


def test_the_custom_wind_blows_and_pushes_the_drone_down(run, tmp_path):
    run("wind_field.py")

    log = FlightLog.load(tmp_path / "runs" / "wind-field-1" / "flight.csv")
    passing = log.select(abs(log["t_s"] - 5) < 0.5)
    assert log["wind_z_mps"].min() == passing["wind_z_mps"].min() == pytest.approx(-4, abs=0.1)
    assert passing["z_m"].min() < log["z_m"][log["t_s"] < 4][-1] - 0.01


def test_a_policy_file_flies_in_gym_pybullet_drones(run, tmp_path):
    pytest.importorskip("gym_pybullet_drones")
    # A policy that repeats its demonstrator's advice stands in for a trained one.
    task = AttitudeTask(vehicle="cf2x", safety="robust")
    task = task.replace(guidance=Guidance(demonstrator=default_gains(task), observe=True))
    features = definition_of(task).features
    weight = np.hstack(
        [np.eye(4) / f.scale if f.name == "advice" else np.zeros((4, f.size)) for f in features]
    )
    Policy(task, [(weight, np.zeros(4))], {}).save(tmp_path / "policy.npz")

    _, (*_, start_m, held_m) = run("aviary_flight.py", "policy.npz")

    assert held_m < start_m / 10
