import itertools
import json
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from windward.agents.controllers import load_controller
from windward.agents.policy import Policy
from windward.cli import main
from windward.sim.errors import InputError
from windward.sim.safe_set import SafeSet
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask, Gains, Guidance


def random_layers(widths, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    return [
        (rng.normal(0, scale / np.sqrt(inputs), (outputs, inputs)), rng.normal(0, 0.1, outputs))
        for inputs, outputs in itertools.pairwise(widths)
    ]


def altitude_policy(**changes):
    return Policy(AltitudeTask(**changes), random_layers([4, 64, 64, 1]), {"seed": 3})


def rewrite(path, edit):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    edit(header, arrays)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(path, **arrays)


@given(st.lists(st.integers(1, 70), min_size=2, max_size=4), st.sampled_from([0.1, 1, 30]))
def test_compiled_network_agrees_with_numpy_in_double_precision(widths, input_scale):
    layers = random_layers(widths)
    observations = np.random.default_rng(1).normal(0, input_scale, (9, widths[0]))
    expected = observations
    for weight, bias in layers[:-1]:
        expected = np.tanh(expected @ weight.T + bias)
    expected = np.clip(expected @ layers[-1][0].T + layers[-1][1], -1, 1)
    policy = Policy(AltitudeTask(), layers)
    np.testing.assert_allclose(policy(observations), expected, atol=1e-5)
    np.testing.assert_array_equal(policy(observations[2]), policy(observations)[2])


def test_nan_observation_gives_nan_and_not_a_plausible_action():
    assert np.isnan(altitude_policy()([0, np.nan, 0, 0])).all()


def test_short_observation_is_refused():
    with pytest.raises(InputError, match="observes 4 values"):
        altitude_policy()([0, 0, 0])


def test_file_restores_the_task_and_the_exact_actions(tmp_path):
    gains = Gains(name="PID", values={"kp": 1.0, "ki": 0.4, "kd": 0.6})
    policy = altitude_policy(
        plant="codrone",
        safety="robust",
        safe_set=SafeSet(ceiling_m=1.3),
        guidance=Guidance(demonstrator=gains, observe=True),
    )
    policy.save(tmp_path / "policy.npz")
    loaded = Policy.load(tmp_path)
    observations = np.random.default_rng(0).normal(size=(20, 4))
    assert loaded.task == policy.task
    assert loaded.info["seed"] == 3
    np.testing.assert_array_equal(loaded(observations), policy(observations))


def test_policy_trained_on_a_record_needs_only_its_level_afterwards(tmp_path):
    record = tmp_path / "roof.csv"
    record.write_text("t,u,v,w\n" + "".join(f"{t},3,{3 + t % 2},0\n" for t in range(60)))
    altitude_policy(wind=record).save(tmp_path / "p.npz")
    record.unlink()
    loaded = Policy.load(tmp_path / "p.npz")
    assert (loaded.task.wind.record, loaded.task.wind.beaufort) == (None, (3,))
    assert loaded.info["trained_wind_record"] == "roof.csv"
    assert loaded.info["trained_wind_mps"] == [3.4, 5.4]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda header, _: header.update(version=2), "policy format 2"),
        (lambda header, _: header["action"].update(limit=2.0), "another action"),
        (lambda header, _: header["observation"]["features"].reverse(), "another observation"),
        (lambda header, _: header["observation"]["features"][0].update(scale=2), "another observ"),
        (lambda _, arrays: arrays.update(weight_0=np.ones((64, 3))), r"are \(3, 1\)"),
        (lambda header, _: header["task"].update(colour=1), "colour"),
        (lambda header, _: header.pop("task"), "damaged"),
        (lambda _, arrays: arrays.pop("bias_1"), "damaged"),
        (lambda _, arrays: arrays.update(weight_1=np.ones((64, 63))), "layer 1 does not fit"),
        (lambda _, arrays: arrays["bias_0"].fill(np.nan), "not finite"),
    ],
)
def test_file_that_cannot_fly_as_trained_is_refused(tmp_path, edit, message):
    path = tmp_path / "p.npz"
    altitude_policy().save(path)
    rewrite(path, edit)
    with pytest.raises(InputError, match=message):
        Policy.load(path)


@pytest.mark.parametrize("kept", [0, 10, 5000, -30])
def test_truncated_file_is_refused(tmp_path, kept):
    path = tmp_path / "p.npz"
    altitude_policy().save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        Policy.load(path)


def test_pickles_are_never_opened(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    altitude_policy().save(tmp_path / "a.npz")
    rewrite(tmp_path / "a.npz", lambda _, arrays: arrays.update(bias_0=np.array([MakesAFolder()])))
    (tmp_path / "b.pkl").write_bytes(pickle.dumps(MakesAFolder()))
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", pickle.dumps(MakesAFolder()))
    for name in ("a.npz", "b.pkl", "model.zip"):
        with pytest.raises(InputError):
            load_controller(tmp_path / name)
    assert not (tmp_path / "unpickled").exists()


def test_policy_file_runs_without_torch_sb3_or_pybullet(tmp_path):
    policy = altitude_policy()
    policy.save(tmp_path / "p.npz")
    script = (
        "import sys; sys.modules.update(torch=None, stable_baselines3=None, pybullet=None)\n"
        "from windward.agents.policy import Policy\n"
        "print(Policy.load(sys.argv[1])([0.1, 0.2, 0.3, 0.4])[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "p.npz"])
    assert float(printed) == pytest.approx(policy([0.1, 0.2, 0.3, 0.4])[0])


def test_export_writes_onnx_that_onnxruntime_runs_to_the_same_actions(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    policy = altitude_policy()
    policy.save(tmp_path / "run" / "policy.npz")
    for _ in range(2):
        assert CliRunner().invoke(main, ["export", str(tmp_path / "run")]).exit_code == 0
    session = onnxruntime.InferenceSession(tmp_path / "run" / "policy.onnx")
    observations = np.random.default_rng(0).normal(0, 3, (500, 4)).astype(np.float32)
    (actions,) = session.run(None, {"observation": observations})
    np.testing.assert_allclose(actions, policy(observations), atol=1e-5)
    assert json.loads(session.get_modelmeta().custom_metadata_map["windward"])["version"] == 1


def test_export_never_replaces_another_policy(tmp_path):
    altitude_policy().save(tmp_path / "a" / "policy.npz")
    altitude_policy(plant="airsim").save(tmp_path / "b" / "policy.npz")
    result = CliRunner().invoke(main, ["export", str(tmp_path / "a"), "--out", str(tmp_path / "b")])
    assert result.exit_code == 1
    assert Policy.load(tmp_path / "b").task.plant == "airsim"


def test_script_gives_a_function_or_an_instance_of_a_class(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        "def controller(observation): return 1\n"
        "class Other:\n    def __call__(self, observation): return 2\n"
    )
    task = AttitudeTask(action="rates")
    name, loaded_task, controller = load_controller(script, task)
    assert (name, loaded_task, controller(None)) == ("mine", task, 1)
    assert load_controller(f"{script}:Other").controller(None) == 2


@pytest.mark.parametrize(
    ("source", "suffix", "message"),
    [
        ("def a(o): ...\ndef b(o): ...\n", "", "defines a, b"),
        ("def a(o): ...\n", ":c", "has no 'c'"),
        ("x = 1\ny = 1 / 0\n", "", "line 2: ZeroDivisionError"),
        ("gain = 3\n", ":gain", "cannot be called"),
    ],
)
def test_script_mistakes_are_named(tmp_path, source, suffix, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_controller(f"{tmp_path / 'mine.py'}{suffix}")
