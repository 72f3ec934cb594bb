"""Training by recipe: that it learns, what it records, and which checkpoint it returns."""

import math
from itertools import pairwise

import numpy as np
import pytest

from windward.agents import training
from windward.agents.assembly import build_fleet
from windward.agents.budget import Effort
from windward.agents.classical import default_gains
from windward.agents.constraints import reprice_effort
from windward.agents.ppo.twins import pair_up
from windward.agents.recipes import METHODS, Lagrangian, Recipe, method
from windward.agents.training import train, validate
from windward.agents.validation import rank
from windward.sim.errors import InputError
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask


def hybrid(steps, **settings):
    base = AttitudeTask(**settings)
    task, recipe = method("Hybrid-DGRL", base, default_gains(base, "PID-observer"))
    return task, recipe.replace(steps=steps, validations=1, validation_flights=16)


def test_the_tuned_altitude_recipe_converges_early_accurately_and_safely():
    task, recipe = method("Hybrid-DGRL-tuned", AltitudeTask())
    done = []

    trained = train(task, recipe.replace(steps=100_000, validations=2), 0, done.append)

    curves, converged = trained.curves, trained.summary["convergence_steps"]
    assert converged <= 98_000 and trained.summary["violations"] == 0
    assert curves["policy_std"][curves["steps"] < converged].min() >= 0.05
    assert validate(task, trained.converged_policy, recipe)["validation_rmse_m"] < 0.048
    assert np.isfinite(curves["validation_rmse_m"]).sum() == 2
    assert done == sorted(done) and done[-1] == 100_000


@pytest.mark.parametrize("action", ["motors", "rates", "attitude"])
def test_plain_ppo_learns_to_hold_position_in_each_action_mode(action):
    task, recipe = method("PPO", AttitudeTask(action=action, wind=2))
    recipe = recipe.replace(steps=1_500_000, validations=1, validation_flights=16)

    curves = train(task, recipe, 0).curves

    assert curves["validation_rmse_m"][-1] < 0.25
    assert curves["reward_precision"][-1] > 2 * curves["reward_precision"][10:20].mean()


def test_hybrid_starts_out_flying_like_its_demonstrator():
    task, recipe = hybrid(1)

    trained = train(task, recipe.replace(learning_rate=1e-9), 0)

    taught = validate(task, task.guidance.demonstrator, recipe)
    assert trained.curves["validation_rmse_m"][-1] == pytest.approx(
        taught["validation_rmse_m"], 0.25
    )


def test_the_checkpoint_that_validates_best_is_the_policy_and_the_model(monkeypatch):
    policies, errors = [], iter([0.3, 0.1, math.inf, 0.2])

    def scripted(task, policy, recipe):
        policies.append(policy)
        return {"validation_rmse_m": next(errors), "validation_crashes": 0}

    monkeypatch.setattr(training, "validate", scripted)
    trained = train(AltitudeTask(), Recipe(steps=256, n_steps=64, validations=4, keep_best=True), 0)

    seen = np.float32([0.2, 0.1, 0.0, 0.0])
    assert trained.summary["chosen_steps"] == 128
    assert trained.policy(seen) == policies[1](seen) != policies[3](seen)
    assert trained.model.predict(seen, deterministic=True)[0] == pytest.approx(
        trained.policy(seen), abs=1e-6
    )


def test_checkpoints_rank_by_crashes_and_then_by_error_within_the_budget():
    def scores(*values):
        names = ("rmse_m", "rate_rms_rad_s", "chatter", "crashes")
        return {f"validation_{name}": value for name, value in zip(names, values, strict=True)}

    best_first = [
        scores(0.010, 1.09, 0.049, 0),
        scores(0.011, 0.20, 0.010, 0),
        scores(0.008, 1.25, 0.040, 0),
        scores(0.005, 1.00, 0.100, 0),
        scores(math.inf, 2.0, 0.01, 1),
        scores(math.inf, 0.1, 0.01, 9),
    ]
    assert all(rank(better) < rank(worse) for better, worse in pairwise(best_first))


def test_effort_over_its_budget_grows_dearer_and_effort_under_it_cheaper():
    task = AttitudeTask()
    charges = []
    for effort in (None, Effort(rate_rms_rad_s=2.0, chatter=0.01)):
        fleet = build_fleet(task, 1)
        if effort:
            reprice_effort(fleet.definition.terms, task.reward, effort)
        fleet.reset(0)
        for _ in range(5):
            fleet.step([0.1, 0, 0, 0])
        charges.append({name: -value[0] for name, value in fleet.totals().items()})

    assert charges[1]["reward_rates"] > charges[0]["reward_rates"] > 0
    assert charges[0]["reward_action"] > charges[1]["reward_action"] > 0


def test_twins_meet_the_same_wind_again_after_one_of_them_crashes():
    fleet = build_fleet(AttitudeTask(wind=4), 4)
    fleet.reset(0)
    actions = np.zeros((4, 4))
    for crash in (False, True):
        actions[1] = -crash
        for _ in range(80 * crash):
            fleet.step(actions)
        assert (fleet.observations[0] != fleet.observations[1]).any()
        pair_up(fleet)
        fleet.step(0 * actions)
        assert (fleet.observations[::2] == fleet.observations[1::2]).all()
        assert (fleet.observations[0] != fleet.observations[2]).any()


def test_an_entropy_bonus_cannot_lift_the_noise_past_its_ceiling():
    recipe = Recipe(steps=2048, n_steps=128, ent_coef=5, learning_rate=0.01, validations=0)
    free, capped = (train(AltitudeTask(), recipe.replace(max_std=s), 0) for s in (None, 1.2))
    assert free.curves["policy_std"][-1] > 5
    assert capped.curves["policy_std"][:-1].max() == pytest.approx(1.2)


def test_the_lagrangian_price_rises_only_while_the_limit_is_broken():
    recipe = Recipe(steps=4096, n_steps=512, n_epochs=1, validations=0)
    strict, lax = (
        train(AltitudeTask(), recipe.replace(lagrangian=Lagrangian(allowed_fraction=share)), 0)
        for share in (0.0, 1.0)
    )
    assert strict.model.env.cost_weight > lax.model.env.cost_weight == 0


def test_fine_tuning_starts_from_the_saved_weights_and_refuses_other_files(tmp_path):
    task, recipe = hybrid(1)
    first = train(task, recipe.replace(validations=0), 0)
    first.model.save(tmp_path / "model.zip")
    (tmp_path / "notes.zip").write_text("not a model")
    still = recipe.replace(learning_rate=1e-12, validations=0)

    second = train(task, still, 1, start_from=tmp_path / "model.zip")

    np.testing.assert_allclose(second.policy.layers[0][0], first.policy.layers[0][0], atol=1e-6)
    with pytest.raises(InputError, match="another task"):
        train(AltitudeTask(), Recipe(), 0, start_from=tmp_path / "model.zip")
    for name in ("notes.zip", "absent.zip"):
        with pytest.raises(InputError, match=f"{name} is not a run's"):
            train(task, still, 0, start_from=tmp_path / name)


def test_the_papers_methods_differ_only_as_the_paper_says():
    (plain, recipe), (safe, second), (guided, third) = (
        method(name, AltitudeTask()) for name in METHODS["altitude"][:3]
    )
    assert recipe == second == third == Recipe(steps=1_000_000, n_steps=512, batch_size=64)
    assert plain == AltitudeTask() == safe.replace(safety="none")
    assert guided.replace(guidance=plain.guidance) == safe


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: method("PPO-Lagrangian", AltitudeTask()), "use PPO, PPO-Safety"),
        (lambda: Recipe(n_envs=10**6), "at most 4,000,000"),
        (lambda: Recipe(n_envs=3, twins=True), "even n_envs"),
        (lambda: Recipe(learning_rate=0), "learning_rate"),
        (lambda: train(AltitudeTask(), Recipe(), 3_000_000), "training seed"),
    ],
)
def test_unusable_settings_are_refused_by_name(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
