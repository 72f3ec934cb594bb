"""One contract for every environment."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.spatial.transform import Rotation
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import windward  # noqa: F401

ALTITUDE, ATTITUDE = "windward/Altitude-v0", "windward/Attitude-v0"
KINDS = [
    *({"id": ALTITUDE, "plant": plant} for plant in ("paper", "airsim", "codrone")),
    *({"id": ALTITUDE, "safety": safety} for safety in ("paper", "robust")),
    *({"id": ATTITUDE, "action": action} for action in ("motors", "rates", "attitude")),
    {"id": ATTITUDE, "preset": "paper"},
    {"id": ATTITUDE, "safety": "robust", "sensors": "flow"},
]
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "-".join(kind.values()))
engines = pytest.mark.parametrize("engine", ["fast", "pybullet"])


def episode(env, seed, steps=8):
    observations = [env.reset(seed=seed)[0]]
    for action in np.random.default_rng(0).uniform(-0.05, 0.05, (steps, *env.action_space.shape)):
        observations.append(env.step(action)[0])
    return np.array(observations)


@every_kind
@engines
@pytest.mark.filterwarnings("ignore:.*(symmetric|normalized)")
def test_it_passes_both_checkers_and_a_seed_fixes_an_episode(kind, engine):
    env = gym.make(**kind, engine=engine)
    check_env(env.unwrapped, skip_render_check=True)
    check_sb3_env(env)
    first, other, again = episode(env, 1), episode(env, 2), episode(env, 1)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@every_kind
def test_a_flight_is_the_same_alone_and_in_any_batch(kind):
    observations = []
    for count in (1, 17):
        envs = gym.make_vec(**kind, num_envs=count, max_episode_steps=5)
        envs.reset(seed=3)
        observations.append([envs.step(envs.action_space.low * 0.1)[0][0] for _ in range(12)])
    np.testing.assert_array_equal(*observations)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_action_is_refused_and_changes_nothing(bad):
    env, twin = gym.make(ATTITUDE), gym.make(ATTITUDE)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="must be finite"):
        env.step(np.array([0, bad, 0, 0]))
    np.testing.assert_array_equal(env.step(np.zeros(4))[0], twin.step(np.zeros(4))[0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engine": "mujoco"}, "engine must be"),
        ({"wind": 12}, "beaufort"),
        ({"sensors": "gps"}, "mocap"),
        ({"safety": "paper"}, "robust"),
        ({"vehical": "cf2x"}, "did you mean vehicle"),
        ({"target_m": (0, 0, 3)}, "outside the safe set"),
        ({"safe_set": {"floor_m": 2.5}}, "empty"),
        ({"safe_set": {"spheres": [{"centre_m": (0, 0, 1), "radius_m": 9}]}}, "empty"),
        ({"safety": "robust", "safe_set": {"ceiling_m": 1.05}}, "widen the safe set"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ATTITUDE, **settings)


@every_kind
def test_a_given_start_is_level_at_rest_and_trimmed(kind):
    env = gym.make(**kind, wind=lambda position, t: (0, 0, 0), randomisation={})
    _, info = env.reset(seed=0, options={"position": (0, 0, 0.9)})
    state = [*info["position"], *info["velocity"], *info["quaternion"]]
    assert state == pytest.approx([0, 0, 0.9, 0, 0, 0, 0, 0, 0, 1])
    for _ in range(round(1 / env.unwrapped.dt)):
        info = env.step(np.zeros(env.action_space.shape))[4]
    assert info["position"] == pytest.approx([0, 0, 0.9], abs=0.005)


@engines
def test_a_wind_function_is_asked_at_every_physics_step_with_the_true_position(engine):
    asked = []

    def wind(position, t):
        asked.append((t, position[0]))
        return (5 + t, 0, 0)

    env = gym.make(ATTITUDE, wind=wind, engine=engine)
    env.reset(seed=0, options={"position": (0, 0, 1)})
    for _ in range(10):
        info = env.step(np.zeros(4))[4]
    times, east = np.transpose(asked)
    assert times == pytest.approx(np.arange(21) * 0.005)
    assert east[-1] == info["position"][0] > 0.005
    assert info["wind"] == pytest.approx([5.1, 0, 0])


def test_each_reset_draws_new_wind_and_forgets_past_actions():
    env = gym.make(ATTITUDE, wind=3)
    first = env.reset(seed=0)[1]["wind"]
    for _ in range(5):
        env.step(np.ones(4))
    assert not np.allclose(env.reset()[1]["wind"], first)
    assert not env.unwrapped.fleet.sim.flights.onboard.sent.any()


def test_a_perfect_hover_runs_to_the_time_limit_and_leaving_the_safe_set_terminates():
    env = gym.make(ALTITUDE, plant="airsim", wind=lambda position, t: (0, 0, 0), engine="fast")
    env.reset(seed=0, options={"position": (0, 0, 1)})
    ends = [env.step([0.0031])[1:4] for _ in range(60)]
    assert [end[1:] for end in ends] == [(False, False)] * 59 + [(False, True)]
    assert ends[-1][0] == pytest.approx(100, abs=1)
    env.reset(options={"position": (0, 0, 1)})
    *_, terminated, truncated, info = env.step([-0.9])
    assert (terminated, truncated, info["violation"]) == (True, False, True)


def test_a_violation_between_two_samples_is_counted():
    env = gym.make(
        ALTITUDE, plant="airsim", engine="fast", wind=lambda p, t: (0, 0, -6 * (t < 0.3))
    )
    env.reset(seed=0, options={"position": (0, 0, 0.305)})
    _, _, terminated, _, info = env.step([0.05])
    assert info["position"][2] > 0.3 and terminated


@pytest.mark.parametrize("steps", [30, 1200])
def test_max_episode_steps_sets_the_length_of_an_episode(steps):
    env = gym.make(ATTITUDE, max_episode_steps=steps, engine="fast", safety="robust")
    env.reset(seed=0)
    assert [env.step(np.zeros(4))[3] for _ in range(steps)].index(True) == steps - 1


def test_the_altitude_reward_is_equations_2_and_11():
    guidance = {"observe": True, "imitation_weight": 1.0}
    env = gym.make(ALTITUDE, guidance=guidance, safety="paper")
    observation, _ = env.reset(seed=0, options={"position": (0, 0, 0.7)})
    assert observation[0] == pytest.approx(0.3) and observation[3] > 0
    _, reward, _, _, info = env.step([1.7])
    nearness = 100 * np.exp(-abs(info["position"][2] - 1))
    assert reward == pytest.approx(nearness * (1 - (1 - observation[3]) ** 2), rel=1e-4)


def test_the_paper_preset_has_the_papers_observation_and_reward():
    env = gym.make(ATTITUDE, preset="paper", wind=3)
    env.reset(seed=0)
    action = np.array([0.08, -0.02, 0.01, 0.03])
    for _ in range(10):
        seen, reward, _, _, info = env.step(action)
    roll, pitch, yaw = Rotation.from_quat(info["quaternion"]).as_euler("xyz")
    error = (0, 0, 1) - info["position"]
    assert seen[:9] == pytest.approx([*error, *info["velocity"], pitch, roll, yaw], abs=1e-5)
    assert seen[12:] == pytest.approx(info["wind"])
    norms = [*abs(seen[:12]).reshape(4, 3).sum(axis=1), abs(action).sum()]
    assert reward == pytest.approx(-np.dot(norms, [0.1, 0.2, 0.3, 0.3, 0.1]), rel=1e-4)
    assert env.action_space.high == pytest.approx(0.08)


def test_the_tuned_observation_does_not_hold_the_true_wind():
    draggy = gym.make(ATTITUDE).unwrapped.task.vehicle
    slick = draggy.replace(rotor_drag_per_s=(0, 0), drag_area_m2=(0, 0, 0))
    calm, windy = (episode(gym.make(ATTITUDE, vehicle=slick, wind=level), 0) for level in (0, 5))
    np.testing.assert_array_equal(calm, windy)


@engines
def test_a_batch_restarts_only_the_ended_episodes_and_keeps_their_last_observations(engine):
    envs = gym.make_vec(ALTITUDE, num_envs=3, plant="airsim", engine=engine)
    envs.reset(seed=0, options={"position": (0, 0, 1.5)})
    observations, _, terminated, _, info = envs.step(np.array([[0], [1], [0]]))
    assert terminated.tolist() == info["_final_obs"].tolist() == [False, True, False]
    assert info["final_obs"][1][0] < -1.2 and observations[1][0] > -0.8
    after = envs.step(np.zeros((3, 1)))[0]
    assert after[:, 0] == pytest.approx(observations[:, 0], abs=0.15)


def test_memory_is_flat_over_ten_thousand_resets():
    env = gym.make(ATTITUDE)
    sizes = []
    for resets in (200, 10_000):
        for _ in range(resets):
            env.reset()
        sizes.append(psutil.Process().memory_info().rss)
    assert sizes[1] - sizes[0] < 2e6


def test_help_loads_neither_torch_nor_numba():
    script = (
        "import sys; from windward.cli import main; main(['--help'], standalone_mode=False);"
        "assert not {'torch', 'numba', 'pybullet'} & set(sys.modules)"
    )
    assert b"stress" in subprocess.check_output([sys.executable, "-c", script])
