"""Verdicts follow the numbers, and failed flights or runs never count in a method's favour."""

import math

import pandas as pd
import pytest

from windward.experiments.altitude import claims as altitude
from windward.experiments.altitude import evaluation as altitude_evaluation
from windward.experiments.attitude import claims as attitude
from windward.experiments.attitude import evaluation, sections, sweep_report
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask
from windward.sim.wind.settings import Wind

SPREAD = (1.0, 1.02, 0.97)


def outcome(verdicts, words):
    [verdict] = [verdict for verdict in verdicts if words in verdict.claim]
    return verdict.holds


def sweep(crashing=None, **rmse_cm):
    rmse_cm = {"PID": 4, "PID-observer": 2, "PPO": 1, "Hybrid-DGRL": 3} | rmse_cm
    return pd.DataFrame(
        {"controller": name, "beaufort": level, "seed": seed, "pos_rmse_m": cm * factor / 100}
        | {"flights": 8, "crashes": int((name, level, seed) == crashing)}
        | {"rate_rms_rad_s": 1.0, "chatter": 0.06 if name == "PPO" else 0.04}
        for name, cm in rmse_cm.items()
        for level in range(6)
        for seed, factor in enumerate(SPREAD)
    )


def test_the_better_method_is_held_to_each_ratio():
    assert all(verdict.holds for verdict in attitude.accuracy_targets(sweep()))
    verdicts = attitude.accuracy_targets(sweep(PPO=1.8))
    assert outcome(verdicts, "Level 5: PPO's RMSE is at most 0.5 times PID's") is True
    assert outcome(verdicts, "Level 5: PPO's RMSE is at most 0.8 times") is False


def test_one_crash_outweighs_the_lowest_error():
    results = sweep(crashing=("PPO", 5, 1))
    assert attitude.best_of_ours(results) == "Hybrid-DGRL"
    assert outcome(attitude.accuracy_targets(results), "PPO never crashes") is False
    assert sweep_report.ranking(results).endswith("(1 of 24 crashed).")
    table = sections.accuracy_table(results, "beaufort").set_index("Controller")
    assert "1 of 24 crashed" in table.loc["PPO", "Beaufort 5"]


def test_either_half_of_the_budget_can_be_broken():
    verdicts = attitude.budget_targets(sweep())
    assert (outcome(verdicts, "PPO keeps"), outcome(verdicts, "PID keeps")) == (False, True)
    assert not any(v.holds for v in attitude.budget_targets(sweep().assign(rate_rms_rad_s=1.2)))


def table_3(convergence):
    figures = ("rmse_10_60_cm", "converged_rmse_10_60_cm", "overshoot_cm", "peak_cm", "violations")
    return pd.DataFrame(
        {"method": name, "seed": seed, "train_steps": 1e6, "ttr_at_least_s": 5}
        | dict.fromkeys(figures, size * factor)
        | {"convergence_steps": convergence.get(name, math.nan) * factor}
        for name, size in {"PID": 3, "PPO": 9, "PPO-Safety": 7, "Hybrid-DGRL": 5}.items()
        for seed, factor in enumerate(SPREAD)
    )


@pytest.mark.parametrize(
    ("convergence", "holds"),
    [({"Hybrid-DGRL": 2e5}, True), ({"PPO-Safety": 2e5}, False), ({}, None)],
)
def test_a_run_that_never_converged_is_slower_than_any_that_did(convergence, holds):
    verdicts = altitude.paper_claims(table_3(convergence))
    assert outcome(verdicts, "fewer steps than PPO-Safety") is holds
    assert outcome(verdicts, "PID holds height more accurately") is True
    assert outcome(verdicts, "guarantees safety") is False


def test_a_flight_that_crashes_at_once_is_counted_and_has_an_error():
    winds = {"calm": Wind()}
    flights, _ = evaluation.evaluate(AttitudeTask(), lambda _: [-1.0] * 4, winds, 0, 2, "fast")
    [row] = evaluation.per_seed(flights).itertuples()
    assert (row.crashes, row.flights) == (2, 2)
    assert row.pos_rmse_m > 0.1


def test_a_flight_that_never_settles_is_counted():
    flights, _ = altitude_evaluation.evaluate(AltitudeTask(), lambda _: [0.0], 0, 2, "fast")
    [row] = altitude_evaluation.per_seed(flights.assign(method="idle", seed=0)).itertuples()
    assert (row.unsettled_flights, row.unrecovered_flights, row.flights) == (2, 2, 2)
    assert math.isnan(row.rmse_cm)
    assert row.rmse_10_60_cm > 25
