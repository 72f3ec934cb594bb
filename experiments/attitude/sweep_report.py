"""The sections of the wind sweep's report, in the order in which they appear."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..comparison import Entrant, training_curves
from ..intervals import mean_interval
from ..report import Report, colour, legend, log_axis, new_figure, new_panels, summarise
from ..report.training import add_safety_curves, plot_curve
from . import claims, sections
from .results import Tables


def ranking(results: pd.DataFrame) -> str:
    """Who holds position best in the strongest wind: by crashes first, and then by RMSE."""
    level = results["beaufort"].max()
    strongest = results[results["beaufort"] == level].groupby("controller")
    order = strongest[["crashes", "pos_rmse_m"]].mean().sort_values(["crashes", "pos_rmse_m"])
    places = [
        sections.with_crashes(f"{name} {100 * rmse_m:.3g} cm", strongest.get_group(name))
        for name, rmse_m in order["pos_rmse_m"].items()
    ]
    return f"At Beaufort {level}, best first: {', '.join(places)}."


def add_accuracy(report: Report, tables: Tables) -> None:
    report.section("Who holds position best", ranking(tables.results))
    report.text(
        "PID flies on the raw measurements, without the accelerometer. LQR, PID-observer and the "
        "policies other than PPO-paper share one Kalman estimate, so PID-observer is the "
        "like-for-like rival of a policy."
    )
    sections.add_accuracy(report, tables.results, "beaufort")
    for rival in ("PID", "PID-observer"):
        sections.add_differences(report, tables.results, rival, "beaufort")


def add_verdicts(report: Report, tables: Tables) -> None:
    report.section(
        "The paper's claims",
        "A comparison is judged on the 95 % interval of the difference between paired seeds, and "
        "is inconclusive if that includes zero. A vehicle must lean to stay put, so attitude is "
        "judged on the largest excursion about the mean lean. No claim survives a crash.",
    )
    for name, role in (("PPO-paper", "the paper's own settings"), ("PPO", "our settings")):
        report.text(f"For {name}, trained with {role}:")
        report.verdicts(claims.paper_claims(tables.results, tables.conditions, name))
    columns = {
        "tilt_mean_deg": "Mean tilt, °",
        "tilt_excursion_deg": "Excursion, °",
        "tilt_peak_deg": "Peak tilt, °",
    }
    for condition, rows in tables.conditions.groupby("condition", sort=False):
        caption = f"{condition}. The peak tilt includes the first 5 s, in which the wind strikes."
        report.table(_summary(rows, ["controller"], columns), caption)
    report.section("Our targets", "Each is judged on the mean over seeds. Ratios are geometric.")
    report.verdicts(
        claims.accuracy_targets(tables.results)
        + claims.safety_targets(tables.results, tables.training)
        + claims.engine_targets(tables.engines)
    )


def add_effort(report: Report, tables: Tables) -> None:
    report.section(
        "Effort at Beaufort 5",
        f"{claims.OUTSIDE_BUDGET} has its own sensors, period and motor range. All others share "
        "theirs, and one budget, so that none wins by shaking the vehicle.",
    )
    sections.add_effort(report, tables.results[tables.results["beaufort"] == 5], claims.BUDGET)
    report.verdicts(claims.budget_targets(tables.results))


def add_safety(report: Report, tables: Tables, entrants: Sequence[Entrant]) -> None:
    report.section("Safety")
    columns = {
        "violations": "Violations",
        "cvr_pct": "CVR, %",
        "train_intervention_pct": "Steps filtered, %",
    }
    report.table(
        summarise(tables.training, ["controller", "filter"], columns), "In training, for each run."
    )
    add_safety_curves(report, training_curves(entrants))
    columns = {"intervention_pct": "Steps filtered, %", "flight_violations": "Violations a seed"}
    report.table(
        _summary(tables.filter, ["controller", "filter", "beaufort"], columns),
        "Each policy on the test flights: first as it was trained, then the other way.",
    )


def add_training(
    report: Report, tables: Tables, entrants: Sequence[Entrant], pid_validation: dict[str, float]
) -> None:
    report.section("Training")
    curves = training_curves(entrants)
    figure, grid = new_figure(1, 2, row_height_in=3.4)
    plot_curve(grid[0, 0], curves, "validation_rmse_m", log_scale=True)
    pid_m = pid_validation["validation_rmse_m"]
    grid[0, 0].axhline(pid_m, color=colour("PID"), linestyle="--", linewidth=1, label="PID")
    grid[0, 0].set_ylabel("Validation RMSE, m")
    plot_curve(grid[0, 1], curves, "episode_length")
    grid[0, 1].set(ylabel="Episode length, steps", ylim=(0, None))
    legend(figure)
    report.figure(
        "learning",
        figure,
        "Validation error of each seed, with gaps where it crashed, and episode length.",
    )
    report.table(
        _matching_table(tables.training),
        "When a run's validation flights were first as accurate as the tuned PID's on the same "
        "flights: in the training winds, and at level 5. Times leave out compiling. Hybrid-DGRL "
        "starts out repeating the tuned PID-observer, so it can match PID before it has learnt "
        "anything: its figure is then simply its first validation.",
    )
    for name in ("PPO-paper", "PPO"):
        terms = [c for c in curves[name][0] if c.startswith("reward_") and curves[name][0][c].any()]
        columns = [*terms, "episode_length"]
        figure, panels = new_panels([c.removeprefix("reward_").replace("_", " ") for c in columns])
        for axes, column in zip(panels, columns, strict=True):
            plot_curve(axes, {name: curves[name]}, column)
            axes.locator_params("x", nbins=3)
            axes.set_xlabel("Steps", fontsize=9)
        caption = f"{name}: each reward term for one step, and the episode length, over training."
        report.figure(f"reward_terms_{name}", figure, caption)
    _add_histograms(report, [e for e in entrants if e.seed == 0 and e.name in ("PPO-paper", "PPO")])


def _add_histograms(report: Report, entrants: Sequence[Entrant]) -> None:
    figure, grid = new_figure(len(entrants), 3, row_height_in=2.0)
    for row, entrant in zip(grid, entrants, strict=True):
        assert entrant.training is not None
        moments = entrant.training.adam_moments()
        weights = np.concatenate([weight.ravel() for weight, _ in entrant.training.policy.layers])
        panels = {
            "Adam's first moment": moments["exp_avg"],
            "Adam's second moment": moments["exp_avg_sq"],
            "actor's weights": weights,
        }
        for axes, (title, values) in zip(row, panels.items(), strict=True):
            axes.stairs(*np.histogram(values, 60), fill=True, color=colour(entrant.name))
            axes.set_title(f"{entrant.name}: {title}", fontsize=9)
            axes.ticklabel_format(axis="x", scilimits=(-2, 3))
            axes.set_ylim(0.5, max(len(values), 1))
            log_axis(axes)
    caption = "Histograms at the end of the first seed's training, with counts on a log scale."
    report.figure("optimiser", figure, caption)


def _summary(rows: pd.DataFrame, by: list[str], columns: dict[str, str]) -> pd.DataFrame:
    """The chosen columns, between the RMSE and the crashes."""
    rows = rows.assign(rmse_cm=100 * rows["pos_rmse_m"])
    table = summarise(rows, by, {"rmse_cm": "RMSE, cm"} | columns)
    totals = rows.groupby(by, sort=False)[["crashes", "flights"]].sum().to_numpy()
    return table.assign(Crashes=[f"{crashes} of {flights}" for crashes, flights in totals])


def _matching_table(training: pd.DataFrame) -> pd.DataFrame:
    def reached(values: pd.Series, spec: str) -> str:
        text, missing = f"{mean_interval(values):{spec}}", values.isna().sum()
        if missing == len(values):
            return "never"
        return f"{text} ({missing} of {len(values)} never)" if missing else text

    return pd.DataFrame(
        {
            "controller": name,
            "Steps trained": runs["train_steps"].mean(),
            "Training time, s": f"{mean_interval(runs['train_wall_s']):.1f}",
            "Steps to match PID": reached(runs["match_pid_steps"], ",.0f"),
            "Time to beat PID at level 5, s": reached(runs["beat_pid_level5_wall_s"], ".1f"),
        }
        for name, runs in training.groupby("controller", sort=False)
    )
