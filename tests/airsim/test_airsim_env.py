"""Evaluating and training in AirSim."""

import itertools

import gymnasium
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from windward.agents.policy import Policy
from windward.cli import main
from windward.experiments.in_airsim import Simulator, airsim_plan, train_in_airsim
from windward.hardware.link import LinkError
from windward.sim.tasks.settings import Guidance
from windward.sim.wind.settings import Gust, Wind

ACTIONS = np.float32([0.3, -0.2, 0.0, 0.1, -0.4, 0.0, 0.2, 0.0])[:, None]
GUST = Wind(gusts=(Gust(start_s=2, duration_s=3, peak_mps=(0, 0, -3.8), shape="square"),))


@pytest.mark.parametrize("plant", ["airsim", "paper"])
def test_an_episode_matches_the_simulators_own_with_the_same_seed(server, plant):
    guidance = Guidance(observe=True, imitation_weight=1.0)
    task = {"plant": plant, "wind": GUST, "safety": "robust", "guidance": guidance}
    pair = server.env(**task), gymnasium.make("windward/Altitude-v0", engine="fast", **task)

    assert np.array_equal(*(env.reset(seed=3)[0] for env in pair))
    for action in ACTIONS:
        ours, own = (env.step(action) for env in pair)
        assert ours[0] == pytest.approx(own[0], abs=0.04)
        assert ours[1] == pytest.approx(own[1], abs=3.0)  # of 100
        assert ours[4]["position"] == pytest.approx(own[4]["position"], abs=0.015)
        assert ours[4]["position"][2] == pytest.approx(
            server.plant.truth().position_world[2], abs=1e-3
        )
        assert (ours[4]["dt_s"], ours[4]["overrun"]) == (pytest.approx(1.0, abs=0.011), False)


def test_the_observed_velocity_is_measured_and_a_reset_stops_it(server):
    env = server.env(wind=Wind(), start_height_m=0.6)
    env.reset(seed=0)
    env.step([0.5])
    server.plant.set_wind((0, 0, -7))  # more than the rotors can climb against

    observation = env.step([0.9])[0]
    assert observation[1] == pytest.approx(server.plant.truth().velocity_world[2], abs=1e-3)
    assert abs(observation[1]) > 0.1 and observation[1] < 0.5
    env.reset()
    server.clock.sleep(0.02)

    assert server.plant.truth().position_world[2] == pytest.approx(0.6, abs=0.002)
    assert server.plant.truth().velocity_world == pytest.approx([0, 0, 0], abs=0.002)
    assert env.step([0.0])[4]["position"][2] == pytest.approx(0.6, abs=0.01)


def test_a_second_episode_flies_and_inherits_no_wind(server):
    env = server.env(wind=GUST, start_height_m=1.0)
    for _ in range(2):
        env.reset(seed=0)
        assert not server.plant.wind_world.any()
        assert env.step([0.4])[4]["position"][2] == pytest.approx(1.4, abs=0.03)
        env.step([0.0]), env.step([0.0])
        assert server.plant.wind_world[2] == pytest.approx(-3.8)


def test_leaving_the_safe_set_between_two_observations_ends_the_episode(server):
    env = server.env(wind=Wind(), start_height_m=1.8)
    env.reset(seed=0)

    _, _, terminated, _, info = env.step([0.5])

    assert terminated and info["violation"]


def test_the_simulator_waits_for_a_slow_learner_and_sees_no_gap(server):
    env = server.env(wind=Wind(), start_height_m=1.0)
    env.reset(seed=0)
    env.step([0.3])

    server.clock.sleep(30)

    assert env.step([0.0])[4]["position"][2] == pytest.approx(1.3, abs=0.03)
    assert server.stand_in.watchdog_trips == 0


def test_a_step_that_a_busy_computer_stretches_is_timed_and_flagged(server, monkeypatch):
    env = server.env(wind=Wind(), start_height_m=1.0)
    env.reset(seed=0)
    sleep, calls = server.clock.sleep, itertools.count()
    monkeypatch.setattr(server.clock, "sleep", lambda s: sleep(s + 0.35 * (next(calls) == 18)))

    infos = [env.step([0.0])[4] for _ in range(2)]

    assert [info["dt_s"] for info in infos] == pytest.approx([1.3, 1.0], abs=0.02)
    assert [info["overrun"] for info in infos] == [True, False] and env.overruns == 1


def test_steps_keep_their_length_at_a_clock_speed_of_five(server, monkeypatch):
    sleep, now = server.clock.sleep, server.clock.now
    monkeypatch.setattr(server.clock, "sleep", lambda seconds: sleep(5 * seconds))
    monkeypatch.setattr(server.clock, "now", lambda: now() / 5)
    env = server.env(wind=Wind(), start_height_m=1.0)
    env.reset(seed=0)

    assert [env.step([0.0])[4]["dt_s"] for _ in range(3)] == pytest.approx([1] * 3, abs=0.03)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("no-wind", "simSetWind"),
        ("no-move", "moveByVelocity"),
        ("reset", "was reset"),
        ("paused", "stands still"),
        ("nan-state", "not finite"),
    ],
)
def test_a_failing_server_stops_the_episode_by_name(server, fault, complaint):
    env = server.env(wind=GUST, start_height_m=1.0)
    env.reset(seed=0)
    server.stand_in.faults.add(fault)

    with pytest.raises(LinkError, match=complaint):
        for _ in range(3):
            env.step([0.0])


def test_the_command_line_trains_in_airsim_and_evaluates_there(tmp_path, monkeypatch):
    pytest.importorskip("cosysairsim")
    monkeypatch.chdir(tmp_path)

    for line in (
        "airsim train --emulate --quick --out run",
        "airsim eval run --emulate --flights 1 --out scores",
    ):
        run = CliRunner().invoke(main, line.split())
        assert run.exit_code == 0, run.output

    assert Policy.load(tmp_path / "run").task.plant == "airsim"
    errors_cm = pd.read_csv(tmp_path / "scores" / "results.csv")["rmse_10_60_cm"]
    assert len(errors_cm) == 2 and errors_cm[0] == pytest.approx(errors_cm[1], rel=0.25)


def test_what_was_learnt_is_kept_when_the_simulator_fails(server, tmp_path):
    plan = airsim_plan(None, {"steps": 64, "n_steps": 8, "batch_size": 8}, quick=False)
    serve = server.stand_in.serve
    server.stand_in.serve = lambda now_s: (
        serve(now_s),
        now_s > 25 and server.stand_in.faults.add("no-move"),
    )

    with pytest.raises(LinkError, match="moveByVelocity"):
        train_in_airsim(plan, Simulator(server.address, server.clock), tmp_path)

    assert Policy.load(tmp_path).task == plan.with_gains().task
    assert airsim_plan(tmp_path, {}, quick=False).method == plan.method
