import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from windward.cli import main
from windward.experiments.config import configured
from windward.experiments.plans import make_plan
from windward.experiments.report import Report
from windward.experiments.runs import RunOptions
from windward.experiments.studies import (
    ablation,
    demonstration_noise,
    fine_tuning,
    grid,
    reward_terms,
    robustness,
    study,
    vehicles,
)
from windward.experiments.studies.findings import effect
from windward.sim.errors import InputError


def findings_for(declared, error_m, folder):
    """What a study concludes from made-up errors, with a little scatter between seeds."""
    rng = np.random.default_rng(0)
    rows = [
        {"seed": seed, "wind": "w", "crashes": 0, "flights": 1, "violations": 0}
        | {"train_steps": np.nan if arm.untrained else 1}
        | dict.fromkeys(("pos_rmse_m", "learning_rmse_m"), error_m(arm) * rng.uniform(0.999, 1.001))
        | dict.fromkeys(("heading_rms_deg", "rate_rms_rad_s", "chatter"), 1.0)
        | arm.labels
        for arm in declared.arms
        for seed in range(3)
    ]
    return "\n".join(declared.conclude(Report(folder, "test"), pd.DataFrame(rows)))


def test_ablation_finds_guidance_that_helps_only_unscaled_rewards(tmp_path):
    def error_m(arm):
        task = arm.plan.task
        guided = task.guidance.observe and task.guidance.imitation_weight
        return 0.08 if task.reward_scale == 1 and not guided else 0.02

    declared = ablation.declare()
    assert len({arm.plan.task.model_dump_json() for arm in declared.arms}) == 16
    raw, scaled, *_ = findings_for(declared, error_m, tmp_path).splitlines()
    assert "test RMSE of 0.25x (0.25 to 0.25: lower)" in raw
    assert "test RMSE of 1.00x" in scaled


def test_noise_study_reports_each_demonstrator_against_the_clean_one(tmp_path):
    def error_m(arm):
        return 0.02 * (1 + arm.plan.task.guidance.noise_std)

    found = findings_for(demonstration_noise.declare(), error_m, tmp_path)
    assert "With noise 1 m/s it is 2.00x" in found
    assert "With gains x2 it is 1.00x" in found


def test_reward_study_blames_the_term_that_was_left_out(tmp_path):
    def error_m(arm):
        return 0.02 if arm.plan.task.reward.precision else 0.06

    found = findings_for(reward_terms.declare(), error_m, tmp_path)
    assert "Without precision: position RMSE 3.00x" in found
    assert "Without position: position RMSE 1.00x" in found


def test_vehicle_study_spans_the_range_and_counts_only_wins(tmp_path):
    def error_m(arm):
        return 0.02 if arm.untrained else 0.01 if arm.plan.task.vehicle.mass_kg > 0.075 else 0.03

    masses_kg = [quad.mass_kg for quad in vehicles.random_quads()]
    assert 0.025 <= masses_kg[0] < 0.075 < 1.7 < masses_kg[-1] <= 5
    assert "on 4 of 5 quads" in findings_for(vehicles.declare(), error_m, tmp_path)


def test_fine_tuning_is_compared_on_one_changed_vehicle_at_a_quarter_of_the_steps(tmp_path):
    declared = fine_tuning.declare()
    old, scratch, brief, tuned = (arm.plan for arm in declared.arms)
    assert tuned.task == scratch.task == brief.task
    assert tuned.task.vehicle.mass_kg == pytest.approx(1.3 * old.task.vehicle.mass_kg)
    assert 4 * tuned.recipe.steps == 4 * brief.recipe.steps == scratch.recipe.steps
    found = findings_for(declared, lambda arm: 0.01 if arm.parent == 0 else 0.02, tmp_path)
    assert "whole training from scratch, fine-tuning gives an RMSE of 0.50x" in found


def test_an_error_that_a_crash_cut_short_is_not_called_lower():
    held = pd.DataFrame({"seed": [0, 1, 2], "pos_rmse_m": [0.2, 0.21, 0.22], "crashes": 0})
    crashed = held.assign(pos_rmse_m=[0.1, 0.1, 0.11], crashes=[0, 1, 0])
    assert "lower" in effect(crashed.assign(crashes=0), held)
    assert effect(crashed, held).endswith("crashes: 1 against 0)")


def test_every_robustness_test_is_a_different_valid_task():
    arm = robustness.declare().arms[0]
    flown = {f"{configured(arm.plan.task, test.changes)} {test.winds}" for test in arm.tests}
    assert len(flown) == len(arm.tests)


def test_a_fault_is_raised_until_the_controller_fails_and_no_further(tmp_path, capsys):
    declared = robustness.declare()
    (pid,) = (arm for arm in declared.arms if arm.untrained == "PID")
    stress = "Payload, % of mass"
    # The rotors lift 2.9 times the weight at most.
    ladder = [robustness.rung(stress, level, pid.plan.task.sensors) for level in (10, 300, 400)]
    plan = make_plan("attitude", {"demonstrator": "PID", "fallback": True}).with_gains(quick=True)
    arm = study.Arm(pid.labels, plan, [*pid.tests[:2], *ladder], "PID")
    one_arm = study.Study("robustness", "", [arm], robustness.conclude, flights=1, seeds=1)
    results = one_arm.run(RunOptions(out=tmp_path, jobs=1))
    payloads = results[results["stress"] == stress]
    assert list(zip(payloads["level"], payloads["crashes"], strict=True)) == [(10, 0), (300, 1)]
    assert f"{stress}, held on every seed: 10 by PID." in capsys.readouterr().out


def test_a_level_that_the_filter_refuses_is_not_held(tmp_path):
    plan, stress = make_plan("attitude", {"steps": 1, "validations": 0}), "Command delay, ms"
    noise = "Sensor noise, times mocap's"
    tests = [robustness.rung(*rung, plan.task.sensors) for rung in ((stress, 10), (noise, 100))]
    one_arm = study.Study("refusal", "", [study.Arm({}, plan, tests)], lambda *_: [], 1, 1)
    results = one_arm.run(RunOptions(out=tmp_path, jobs=1, quick=True))
    assert set(results["stress"]) == {stress}


def test_grid_trains_each_combination_and_resumes(tmp_path):
    path = tmp_path / "grid.toml"
    path.write_text(
        'kind = "altitude"\nsteps = 512\n[grid]\nmethod = ["PID", "PPO"]\n'
        "faults.payload_fraction = [0, 0.2]\n"
    )
    command = ["study", path, "--quick", "--seeds", 1, "--jobs", 1, "--out", tmp_path / "out"]
    for finished in (4, 0):
        result = CliRunner().invoke(main, list(map(str, command)), catch_exceptions=False)
        assert (result.exit_code, result.output.count(" done")) == (0, finished)
    results = pd.read_csv(tmp_path / "out" / "results.csv")
    assert list(results["set.method"]) == ["PID", "PID", "PPO", "PPO"]
    assert list(results["train_steps"].fillna(0)) == [0, 0, 512, 512]
    assert results["pos_rmse_m"].nunique() == 4


def test_a_grid_is_not_resumed_after_its_wind_record_has_changed(tmp_path):
    path = tmp_path / "grid.toml"
    path.write_text('kind = "altitude"\ntest_winds = ["roof.csv"]\ngrid.method = ["PID"]\n')
    command = ["study", str(path), "--quick", "--jobs", "1", "--out", str(tmp_path / "o")]
    results = []
    for speed in (3, 3, 4):
        (tmp_path / "roof.csv").write_text(f"t,u,v\n0,{speed},0\n1,{speed},0\n")
        results.append(CliRunner().invoke(main, command))
    assert [result.exit_code for result in results] == [0, 0, 1]
    assert "records" in results[2].output


def test_grid_reads_its_wind_records_before_any_training(tmp_path):
    (tmp_path / "roof.csv").write_text("t,u,v\n0,3,4\n1,3,4\n")
    path = tmp_path / "grid.toml"
    path.write_text('kind = "altitude"\ntest_winds = ["roof.csv", "no.csv"]\ngrid.gamma = [0.9]\n')
    result = CliRunner().invoke(main, ["study", str(path), "--quick", "--out", str(tmp_path / "o")])
    assert "mean 5.00 m/s" in result.output
    assert f"no wind record at {tmp_path / 'no.csv'}" in result.output
    assert result.exit_code == 1 and not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a .grid. table"),
        ("[grid]\ngamma = 0.9", "grid.gamma must be a list"),
        ("[grid]\ngamma = [0.9, 0.9]", "different values"),
        ("[grid]\ngama = [0.9]", "did you mean gamma"),
        ("[grid]\ngamma = [0.9, 7]", "got 7"),
        ("[grid]\nseed = [0, 1]", "--seeds"),
        (f"[grid]\nsteps = {list(range(1, 99))}\nn_envs = {list(range(1, 99))}", "9,604 comb"),
    ],
    ids=lambda value: value[:24],
)
def test_grid_mistakes_are_named_before_any_training(tmp_path, text, message):
    (tmp_path / "grid.toml").write_text(f'kind = "altitude"\n{text}\n')
    with pytest.raises(InputError, match=message):
        grid.declare(tmp_path / "grid.toml")
