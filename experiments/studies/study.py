"""What every study does: train each arm on each seed, fly it, and report."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...agents.controllers import CLASSICAL
from ...agents.flying import EVALUATION_SEED, Controller
from ...safety import envelope_of
from ...sim.errors import InputError
from ...sim.files import digest_of
from ...sim.tasks.settings import Task
from ...sim.wind.settings import Wind
from ..config import Config, configured
from ..plans import Plan, bare, classical_gains
from ..report import Report, write_csv
from ..runs import Experiment, Job, Progress, RunOptions
from ..scoring import Winds, score_winds
from ..training_runs import TrainingRun, train_into

RAPTOR = "RAPTOR"
QUICK_STEPS = {"altitude": 4096, "attitude": 32_768}


@dataclass(frozen=True)
class Test:
    """Flights in some winds, on the arm's task as `changes` leaves it."""

    winds: Winds
    changes: Config = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)
    ladder: str | None = None
    """Once a controller fails a test, it skips the later ones of the same ladder."""


@dataclass(frozen=True)
class Arm:
    """One controller. Its `labels` become columns of the results."""

    labels: dict[str, Any]
    plan: Plan
    tests: Sequence[Test]
    untrained: str | None = None
    """A classical controller or RAPTOR, which flies the plan's task in place of a policy."""
    parent: int | None = None
    """The index of the arm whose policy this one fine-tunes."""


@dataclass(frozen=True)
class Study:
    name: str
    question: str
    arms: Sequence[Arm]
    conclude: Callable[[Report, pd.DataFrame], list[str]]
    """Adds tables and figures, and returns the findings."""
    flights: int = 4
    seeds: int = 3

    def winds(self) -> list[Wind]:
        """Every wind that it trains or tests in."""
        tested = [wind for arm in self.arms for test in arm.tests for wind in test.winds.values()]
        return [*(arm.plan.task.wind for arm in self.arms), *tested]

    def run(self, options: RunOptions, steps: int | None = None) -> pd.DataFrame:
        """Run or resume. `steps` replaces the longest training, and scales the others with it."""
        arms, quick = self._budgeted(steps, options.quick), options.quick
        seeds, flights = options.seed_list(self.seeds), 1 if quick else self.flights
        records = {wind.record for wind in self.winds() if wind.record}
        settings = {"seeds": seeds, "flights": flights, "arms": dict(enumerate(arms))}
        settings["records"] = [digest_of(Path(record)) for record in sorted(records)]
        with Experiment(self.name, settings, options) as experiment:
            folders: dict[tuple[int, int], Path] = {}
            for children in (False, True):
                jobs = {}
                for index, arm in enumerate(arms):
                    for seed in seeds if (arm.parent is not None) == children else ():
                        model = None
                        if arm.parent is not None:
                            model = (folders[arm.parent, seed] / "model.zip").read_bytes()
                        seeded = replace(arm, plan=replace(arm.plan, seed=seed))
                        jobs[index, seed] = Job(
                            f"arm{index}-seed{seed}",
                            _train_and_fly,
                            (seeded, model, flights, quick),
                            None if arm.untrained else arm.plan.recipe.steps,
                        )
                folders |= zip(jobs, experiment.run(list(jobs.values())), strict=True)
            results = pd.concat(
                [_rows(arms[index], seed, folders[index, seed]) for index, seed in sorted(folders)],
                ignore_index=True,
            )
            write_csv(results, experiment.folder / "results.csv")
            budget = _budget(arms, len(seeds), flights, experiment)
            self._report(experiment.folder, results, budget, quick)
        return results

    def _budgeted(self, steps: int | None, quick: bool) -> list[Arm]:
        longest = max(arm.plan.recipe.steps for arm in self.arms)
        if steps is None:
            steps = min(longest, QUICK_STEPS[self.arms[0].plan.task.kind]) if quick else longest
        arms = []
        for arm in self.arms:
            recipe = arm.plan.recipe
            recipe = recipe.replace(steps=max(1, recipe.steps * steps // longest))
            tests = arm.tests
            if quick:
                recipe = recipe.replace(validations=1, validation_flights=2)
                firsts = {test.ladder: test for test in reversed(tests)}
                tests = [test for test in tests if not test.ladder or test is firsts[test.ladder]]
            arms.append(replace(arm, plan=replace(arm.plan, recipe=recipe), tests=tests))
        return arms

    def _report(self, folder: Path, results: pd.DataFrame, budget: str, quick: bool) -> None:
        report = Report(folder, f"Study: {self.name}", self.question)
        report.text(budget)
        print(budget)
        if quick:
            warning = "This is a --quick run: its policies are barely trained, so it is no result."
            report.text(warning, warning=True)
            print(warning)
        report.section("Results")
        findings = self.conclude(report, results)
        report.section("Findings")
        for finding in findings:
            report.text(finding)
            print(f"- {finding}")
        print(f"Report: {report.write()}")


def failed(rows: pd.DataFrame) -> "pd.Series[bool]":
    """A crash, or an exit from the safe set, in any flight of a row."""
    return (rows["crashes"] > 0) | (rows["flight_violations"] > 0)


def _train_and_fly(
    folder: Path, progress: Progress, arm: Arm, model: bytes | None, flights: int, quick: bool
) -> None:
    task, controller = _controller(folder, progress, arm, model, quick)
    tables, broken = [], set()
    for test in arm.tests:
        changed, seed = configured(task, test.changes), EVALUATION_SEED + arm.plan.seed
        if test.ladder in broken or (test.ladder and _filter_refuses(changed)):
            continue
        rows, _ = score_winds(changed, controller, test.winds, seed, flights)
        tables.append(rows.assign(**test.labels)[[*test.labels, *rows]])
        if test.ladder is not None and failed(rows).any():
            broken.add(test.ladder)
    pd.concat(tables).to_csv(folder / "rows.csv", index=False)


def _filter_refuses(task: Task) -> bool:
    """Whether its margins leave no room to fly. That level then counts as not held."""
    try:
        if task.safety == "robust":
            envelope_of(task)
    except InputError:
        return True
    return False


def _controller(
    folder: Path, progress: Progress, arm: Arm, model: bytes | None, quick: bool
) -> tuple[Task, Controller]:
    task = arm.plan.task
    if arm.untrained == RAPTOR:
        from ...agents.raptor import Raptor

        return bare(task), Raptor()
    if arm.untrained in CLASSICAL:
        gains = task.guidance.demonstrator
        if gains is None or gains.name != arm.untrained:
            gains = classical_gains(task, arm.untrained, quick)
        return bare(task), gains
    plan = arm.plan.with_gains(quick)
    with tempfile.TemporaryDirectory() as scratch:
        start = Path(scratch, "model.zip")
        start.write_bytes(model or b"")
        arguments = plan.task, plan.recipe, plan.seed, plan.method, start if model else None
        return plan.task, train_into(folder, progress, *arguments).policy


def _rows(arm: Arm, seed: int, folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "rows.csv", dtype={"wind": str})
    leading = arm.labels | {"seed": seed}
    rows = rows.assign(**leading)[[*leading, *rows.columns.difference(list(leading), sort=False)]]
    if arm.untrained:
        return rows
    run = TrainingRun.load(folder)
    return rows.assign(**run.figures(), learning_rmse_m=run.curves["validation_rmse_m"].median())


def _budget(arms: Sequence[Arm], seeds: int, flights: int, experiment: Experiment) -> str:
    steps = sorted({arm.plan.recipe.steps for arm in arms if not arm.untrained})
    training = f"Training steps: {' or '.join(f'{n:,}' for n in steps)}. " if steps else ""
    cpu_s = sum(cost["cpu_s"] for cost in experiment.costs())
    return (
        f"Arms: {len(arms)}. Seeds: {seeds}. {training}PyBullet flights for each seed and "
        f"condition: {flights}. CPU-minutes: {cpu_s / 60:.1f}. "
        "Within a seed, all arms meet the same gusts. "
        "Intervals are 95 %, over seeds."
    )
