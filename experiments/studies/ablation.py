"""Hybrid-DGRL's three parts and reward scaling, each on and off, on the altitude paper's task."""

import itertools

import pandas as pd

from ..plans import make_plan
from ..report import Report
from ..scoring import paper_gust
from .findings import add_arms, effect, where
from .study import Arm, Study, Test

STEPS = 200_000
FACTORS = {
    "observe": "The demonstrator in the observation",
    "imitate": "The imitation reward",
    "filter": "The paper's filter",
    "scale": "Scaling rewards by 0.001",
}


def declare() -> Study:
    arms = []
    for switches in itertools.product((False, True), repeat=len(FACTORS)):
        on = dict(zip(FACTORS, switches, strict=True))
        settings = {
            "method": "Hybrid-DGRL",
            "steps": STEPS,
            "guidance": {"observe": on["observe"], "imitation_weight": float(on["imitate"])},
            "safety": "paper" if on["filter"] else "none",
            "reward_scale": 0.001 if on["scale"] else 1.0,
        }
        plan = make_plan("altitude", settings)
        name = " + ".join(factor for factor in FACTORS if on[factor]) or "plain PPO"
        arms.append(Arm({"arm": name} | on, plan, [Test(paper_gust(plan.task))]))
    question = "Does demonstration guidance still help once rewards are scaled?"
    return Study("ablation", question, arms, conclude, flights=2, seeds=4)


def conclude(report: Report, results: pd.DataFrame) -> list[str]:
    add_arms(
        report,
        results,
        ["arm"],
        ["pos_rmse_m", "learning_rmse_m", "violations", "convergence_steps"],
    )
    findings = []
    for scale, rewards in ((False, "the paper's raw rewards"), (True, "scaled rewards")):
        guided, plain = (
            where(results, {"scale": scale, "observe": on, "imitate": on}) for on in (True, False)
        )
        findings.append(
            f"With {rewards}, guidance (observation and imitation) {_gives(guided, plain)}"
        )
    for factor, name in FACTORS.items():
        with_it, without = (where(results, {factor: on}) for on in (True, False))
        findings.append(f"{name}, over all the other settings, {_gives(with_it, without)}")
    return findings


def _gives(on: pd.DataFrame, off: pd.DataFrame) -> str:
    return (
        f"gives a test RMSE of {effect(on, off)}, an RMSE while learning of "
        f"{effect(on, off, 'learning_rmse_m')}, and {on['violations'].mean():,.0f} training "
        f"violations against {off['violations'].mean():,.0f}."
    )
