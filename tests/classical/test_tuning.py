import numpy as np
import pytest

from windward.agents.budget import Effort
from windward.agents.classical import tune
from windward.agents.classical.search import minimise
from windward.agents.flying import VALIDATION_SEED, score
from windward.sim.tasks.settings import AttitudeTask


def test_the_search_finds_the_bottom_of_a_narrow_slanted_valley():
    rng = np.random.default_rng(1)
    axes, _ = np.linalg.qr(rng.normal(size=(8, 8)))
    bottom, steepness = rng.normal(size=8), np.geomspace(1, 1000, 8)

    found = minimise(lambda point, _: steepness @ (axes @ (point - bottom)) ** 2, 8, 200)

    np.testing.assert_allclose(found, bottom, atol=0.01)


@pytest.mark.parametrize(("name", "most_m"), [("PID", 0.06), ("PID-observer", 0.035)])
def test_a_tuned_baseline_is_strong_at_level_5_and_within_the_budget(name, most_m):
    task = AttitudeTask()

    totals = score(task.for_evaluation(5), tune(task, name), VALIDATION_SEED, 64)

    assert not totals["crashes"].any()
    assert np.sqrt(totals["squared_error_m2"] / totals["scored_steps"]).mean() < most_m
    assert 0.8 < Effort.of(totals).budget_used <= 1


def test_tuning_gives_the_same_gains_every_time_whatever_the_filter():
    task = AttitudeTask(action="rates")

    assert tune(task, quick=True) == tune(task.replace(safety="robust"), quick=True)
