"""Both experiments, end to end in their quick form."""

import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from windward import experiments
from windward.agents.flying import fly
from windward.agents.policy import Policy
from windward.cli import main
from windward.sim.flight_log import POSITION, WIND, FlightLog

SCRIPTS = Path(experiments.__file__).parent


def windward(name, out, *options):
    return CliRunner().invoke(main, [name, "--quick", "--out", str(out), *options])


def check_altitude(folder, printed):
    results = pd.read_csv(folder / "results.csv").set_index("method")
    methods = ["PID", "PPO", "PPO-Safety", "Hybrid-DGRL", "Hybrid-DGRL-tuned"]
    assert list(results.index) == methods
    assert {"rmse_cm", "jitter_cm", "ttr_s", "cvr_pct", "convergence_steps"} <= set(results)
    assert results.loc["PPO", "violations"] > results.loc["Hybrid-DGRL-tuned", "violations"] == 0
    assert "382,980" in printed  # the paper's figures stand beside ours
    logs = [FlightLog.load(path) for path in folder.glob("runs/fly-PID-seed0/flight?.csv")]
    logs = [log for log in logs if log.meta["source"] == "pybullet"]
    errors_cm = [100 * np.sqrt(np.mean((log["z_m"][100:] - 1) ** 2)) for log in logs]
    assert results.loc["PID", "rmse_10_60_cm"] == pytest.approx(np.mean(errors_cm), rel=1e-4)
    assert (folder / "report.html").read_text(encoding="utf-8").count("<img") == 8
    return results.drop(columns="train_wall_s")


def test_altitude_makes_table_3_and_resumes_on_a_cluster_to_the_same_figures(tmp_path):
    done = windward("altitude", tmp_path, "--seeds", "1", "--jobs", "1")
    assert done.exit_code == 0, done.output
    local = check_altitude(tmp_path, done.stdout)

    refused = windward("altitude", tmp_path, "--seeds", "2")
    assert refused.exit_code == 1
    assert "other settings (seeds is [0] there" in refused.stderr

    distributed = pytest.importorskip("distributed")
    lost = ["Hybrid-DGRL-tuned-seed0", "fly-Hybrid-DGRL-tuned-seed0"]
    for name in lost:
        shutil.rmtree(tmp_path / "runs" / name)
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        done = windward(
            "altitude", tmp_path, "--seeds", "1", "--scheduler", cluster.scheduler_address
        )
    assert done.exit_code == 0, done.output
    assert [line.split()[1] for line in done.stderr.splitlines() if line.endswith(" done")] == lost
    pd.testing.assert_frame_equal(check_altitude(tmp_path, done.stdout), local, check_exact=True)


def test_the_sweep_flies_every_controller_through_the_same_winds(tmp_path):
    done = windward("sweep", tmp_path, "--seeds", "1", "--jobs", "1")
    assert done.exit_code == 0, done.output
    results = pd.read_csv(tmp_path / "results.csv").set_index(["controller", "beaufort"])
    assert results.index.is_unique
    assert len(results) == 8 * 6
    assert results[["pos_rmse_m", "rate_rms_rad_s", "chatter", "power_w"]].notna().all(axis=None)
    pid = results.loc["PID"]
    assert pid["tilt_mean_deg"][1:].is_monotonic_increasing
    assert pid["crashes"].sum() == 0 < results.loc["PPO-paper", "crashes"].sum()

    def logged(name):
        return FlightLog.load(tmp_path / f"runs/fly-{name}-seed0/beaufort5.csv")

    first, second = logged("PID"), logged("Hybrid-DGRL")
    np.testing.assert_allclose(first.stack(WIND)[:100], second.stack(WIND)[:100], atol=1e-4)
    errors_m = np.linalg.norm(first.stack(POSITION)[500:] - (0, 0, 1), axis=1)
    assert pid.loc[5, "pos_rmse_m"] == pytest.approx(np.sqrt(np.mean(errors_m**2)), rel=1e-3)

    policy = Policy.load(tmp_path / "runs/Hybrid-DGRL-seed0")
    [again] = fly(policy.task.for_evaluation(5), policy, second.meta["seed"], 1)
    np.testing.assert_allclose(again["z_m"], second["z_m"], atol=1e-5)

    filters = pd.read_csv(tmp_path / "filter.csv").groupby("controller")["filter"].agg(set)
    assert list(filters) == [{"none", "robust"}] * 5
    assert "no result" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options", [["--seeds", "0"], ["--jobs", "0"], ["--jobs", "2", "--scheduler", "unused"]]
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options):
    done = windward("altitude", tmp_path / "out", *options)
    assert done.exit_code != 0
    assert options[0] in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("script", "about"),
    [("altitude_hybrid", "altitude paper"), ("attitude_wind_sweep", "Beaufort")],
)
def test_a_script_is_its_command(script, about):
    command = [sys.executable, str(SCRIPTS / f"{script}.py"), "--help"]
    assert about in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_no_module_beside_the_scripts_shadows_another():

    beside = {path.stem for path in SCRIPTS.iterdir() if not path.name.startswith("_")}
    assert not beside & {*sys.stdlib_module_names, *packages_distributions()}
