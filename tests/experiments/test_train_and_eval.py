import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from stable_baselines3 import PPO

from windward.agents.policy import Policy
from windward.cli import main

SHEET = "mass_g = 1200\ndiagonal_mm = 450\npropeller_diameter_in = 10\nmax_thrust_g = 850\n"
BRIEF = ["--quick", "--seeds", 1, "--jobs", 1]


def windward(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A short training on a data sheet and a wind record, both of which are then deleted."""
    folder = tmp_path_factory.mktemp("own")
    sheet, record = folder / "quad.toml", folder / "roof.csv"
    sheet.write_text(SHEET)
    record.write_text("t,speed,direction\n" + "".join(f"{t},{4 + t % 2},270\n" for t in range(99)))
    inputs = ["--vehicle", sheet, "--wind", record, "--action", "attitude"]
    printed = windward(
        "train", "attitude", *inputs, "--quick", "--steps", 3e4, "--out", folder / "a"
    )
    assert "estimated" in printed
    assert "assumed" in printed
    sheet.unlink()
    record.unlink()
    return folder / "a"


def test_exported_policies_match_the_model_that_stock_sb3_loads(run, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    windward("export", run, "--out", tmp_path)
    model, policy = PPO.load(run / "model.zip"), Policy.load(tmp_path / "policy.npz")
    observations = np.random.default_rng(0).normal(0, 2, (300, *model.observation_space.shape))
    expected, _ = model.predict(observations, deterministic=True)
    seen = observations[:, : policy.observation_size].astype(np.float32)
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    assert expected.std() > 1e-3
    np.testing.assert_allclose(policy(seen), expected, atol=1e-5)
    np.testing.assert_allclose(session.run(None, {"observation": seen})[0], expected, atol=1e-5)
    assert (policy.task.vehicle.mass_kg, policy.task.safety) == (1.2, "robust")


def test_fine_tuning_starts_from_the_runs_weights(run, tmp_path):
    (tmp_path / "still.toml").write_text("learning_rate = 1e-12\nvehicle.mass_kg = 1.4\nwind = 2\n")
    options = ["--config", tmp_path / "still.toml", "--quick", "--steps", 1, "--seed", 5]
    windward("train", "--from", run, *options, "--out", tmp_path / "b")
    before, after = Policy.load(run), Policy.load(tmp_path / "b")
    np.testing.assert_allclose(after.layers[0][0], before.layers[0][0], atol=1e-6)
    assert (after.task.vehicle.mass_kg, after.task.action) == (1.4, "attitude")


def test_training_never_replaces_a_run(run):
    before = (run / "policy.npz").read_bytes()
    assert "--out" in windward("train", "altitude", "--quick", "--out", run, exit_code=1)
    assert (run / "policy.npz").read_bytes() == before


def test_policy_file_alone_is_compared_with_the_classical_controllers(run, tmp_path):
    windward("eval", run / "policy.npz", "--wind", 3, *BRIEF, "--out", tmp_path)
    results = pd.read_csv(tmp_path / "results.csv").set_index("controller")
    assert list(results.index) == ["PID", "LQR", "PID-observer", "policy"]
    assert set(results["beaufort"]) == {3}
    assert results.loc["PID", "pos_rmse_m"] < 0.3
    assert "policy beats PID in Beaufort 3" in (tmp_path / "report.html").read_text()


def test_script_that_copies_the_demonstrator_scores_as_the_pid(tmp_path):
    script, config = tmp_path / "copycat.py", tmp_path / "c.toml"
    script.write_text("def controller(observation):\n    return observation[3]\n")
    config.write_text('kind = "altitude"\nguidance.observe = true\nwind = 4\n')
    command = ["eval", script, "--config", config, *BRIEF, "--out", tmp_path / "out"]
    windward(*command)
    errors_m = pd.read_csv(tmp_path / "out" / "results.csv").set_index("controller")["pos_rmse_m"]
    assert errors_m["PID"] > 0.005
    assert errors_m["policy"] == pytest.approx(errors_m["PID"], rel=1e-4)

    script.write_text("def controller(observation):\n    return 0.5 * observation[0]\n")
    assert "other settings" in windward(*command, exit_code=1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 0, 0", "must return 4 numbers"),
        ("return [0, 0, 0, 0], None", "list of numbers, got ([0, 0, 0, 0], None)"),
        ("return observation[999]", "line 2: IndexError"),
        ("raise SystemExit(0)", "line 2: SystemExit"),
    ],
)
def test_faulty_script_is_refused_before_anything_is_written(tmp_path, body, message):
    (tmp_path / "bad.py").write_text(f"def controller(observation):\n    {body}\n")
    assert message in windward("eval", tmp_path / "bad.py", "--out", tmp_path / "o", exit_code=1)
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize("kind", ["'Altitude'", "['altitude']"])
@pytest.mark.parametrize(
    "command", ["train --config", "eval PID --config", "view --video a.gif --config", "study"]
)
def test_a_wrong_kind_in_a_file_is_quoted(tmp_path, monkeypatch, command, kind):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.toml").write_text(f"kind = {kind}\n")
    assert f'or "altitude", got {kind}' in windward(*command.split(), "c.toml", exit_code=1)


def test_policy_is_not_flown_in_another_action_mode(run):
    assert "action = 'attitude'" in windward("eval", run, "--action", "motors", exit_code=1)
