import numpy as np
import pytest

from windward.agents.classical import default_gains, find_oscillation, tune
from windward.agents.flying import VALIDATION_SEED, fly, score
from windward.sim.errors import InputError
from windward.sim.tasks.settings import AltitudeTask, Gains
from windward.sim.wind.settings import Wind

PLANTS = ("paper", "airsim", "codrone")


def test_the_paper_plant_swings_at_the_papers_gain_and_period():
    found = find_oscillation(AltitudeTask(plant="paper"))

    assert found == pytest.approx((1.64, 5.1), rel=0.1)


@pytest.mark.parametrize(
    ("latency_s", "recorded"), [(0.0, (2.16, 2.0)), (0.5, (1.75, 4.23)), (1.0, (0.98, 6.11))]
)
def test_the_airsim_plant_swings_as_airsims_own_physics_does(latency_s, recorded):
    found = find_oscillation(AltitudeTask(plant="airsim", delay_s=latency_s))

    assert found == pytest.approx(recorded, rel=0.05)


@pytest.mark.parametrize(("factor", "grows"), [(0.9, False), (1.1, True)])
def test_the_ultimate_gain_parts_dying_swings_from_growing_ones_in_pybullet(factor, grows):
    task = AltitudeTask(wind=Wind(), start_height_m=0.98, episode_s=40.0)
    gain = factor * find_oscillation(task).gain_per_s

    [log] = fly(task, Gains(name="PID", values={"proportional_per_s": gain}), seed=0)

    assert (np.ptp(log["z_m"][-100:]) > np.ptp(log["z_m"][50:150])) == grows


def test_the_paper_plant_gets_the_classic_rule_which_gives_the_papers_gains():
    gains = default_gains(AltitudeTask()).values

    paper = {"proportional_per_s": 0.984, "integral_per_s2": 0.384, "derivative": 0.631}
    assert gains == pytest.approx(paper, rel=0.1)


@pytest.mark.parametrize("plant", PLANTS)
def test_the_default_settles_again_after_the_evaluation_gust(plant):
    task = AltitudeTask(plant=plant).for_evaluation()

    for log in fly(task, default_gains(task), seed=0, flights=4, engine="fast"):
        assert np.abs(log["z_m"][-50:] - 1).max() < 0.05


def test_the_action_is_the_discrete_pid_of_the_measured_error():
    task = AltitudeTask(episode_s=20.0, start_height_m=0.7)
    values = {"proportional_per_s": 0.5, "integral_per_s2": 0.1, "derivative": 0.3}

    [log] = fly(task, Gains(name="PID", values=values), seed=1, engine="fast")

    error = 1 - log["z_m"][:-1:10]
    expected = 0.5 * error + 0.1 * np.cumsum(error) + 0.3 * np.diff(error, prepend=error[0])
    np.testing.assert_allclose(log["action_0"][:-1:10], expected, atol=1e-5)


def test_the_optimiser_improves_on_the_rule_in_winds_that_it_has_not_met():
    task = AltitudeTask()
    rule, tuned = (
        score(task, gains, VALIDATION_SEED, 32)["squared_error_m2"].sum()
        for gains in (default_gains(task), tune(task, quick=True))
    )

    assert tuned < rule


def test_altitude_has_no_lqr():
    with pytest.raises(InputError, match="is PID, not 'LQR'"):
        default_gains(AltitudeTask(), "LQR")
