"""From entrants to results: the flights of each one, then the tables and report of them all."""

from pathlib import Path

import pandas as pd

from ...sim.flight_log import FlightLog
from ...sim.tasks.settings import AltitudeTask, Gains
from ..comparison import Entrant, filter_toggled, gather, training_curves
from ..report import Report, legend, new_figure, summarise, write_csv
from ..report.training import add_safety_curves, plot_curve
from ..runs import Progress
from . import claims, sections
from .evaluation import evaluate, gust_s, per_seed

_CONVERGED_STD = 0.05
_TRAINING = {
    "violations": "Violations in training",
    "cvr_pct": "CVR, %",
    "train_intervention_pct": "Steps filtered in training, %",
    "convergence_steps": "Convergence steps",
    "converged_rmse_10_60_cm": "RMSE at convergence, cm",
}


def fly_entrant(folder: Path, progress: Progress, entrant: Entrant, flights: int) -> None:
    """Fly it as trained; and a policy also with its filter toggled, and as it was on converging."""
    variants = {"final": (entrant.task, entrant.controller)}
    if entrant.training is not None:
        variants["toggled"] = filter_toggled(entrant.task), entrant.controller
        if entrant.training.converged_policy is not None:
            variants["converged"] = entrant.task, entrant.training.converged_policy
    tables = []
    for variant, (task, controller) in variants.items():
        assert isinstance(task, AltitudeTask)
        table, logs = evaluate(task, controller, entrant.flight_seed, flights)
        tables.append(table.assign(variant=variant, filter=task.safety))
        if variant == "final":
            for number, log in enumerate(logs):
                log.meta["controller"] = entrant.name
                log.save(folder / f"flight{number}.csv")
    write_csv(pd.concat(tables), folder / "metrics.csv")


def load_logs(flown: dict[Entrant, Path]) -> dict[str, list[list[FlightLog]]]:
    """For each method, the flights of each seed."""
    logs: dict[str, list[list[FlightLog]]] = {}
    for entrant, folder in flown.items():
        paths = sorted(folder.glob("flight*.csv"))
        logs.setdefault(entrant.name, []).append([FlightLog.load(path) for path in paths])
    return logs


def write_tables(
    folder: Path, task: AltitudeTask, flown: dict[Entrant, Path]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write flights.csv, filter.csv and results.csv, and return the last two."""
    flights = gather(flown, "metrics.csv", "method")
    gust = gust_s(task)
    assert gust is not None
    flights["ttr_at_least_s"] = flights["ttr_s"].fillna(task.for_evaluation().episode_s - gust[0])
    seeds = per_seed(flights, ("method", "seed", "variant", "filter"))
    converged = seeds.loc[seeds["variant"] == "converged", ["method", "seed", "rmse_10_60_cm"]]
    converged = converged.rename(columns={"rmse_10_60_cm": "converged_rmse_10_60_cm"})
    training = pd.DataFrame(
        {"method": e.name, "seed": e.seed} | e.training.figures() for e in flown if e.training
    )
    results = seeds[seeds["variant"] == "final"].drop(columns="variant")
    results = results.merge(training, how="left").merge(converged, how="left")
    filters = seeds[(seeds["variant"] != "converged") & seeds["method"].isin(training["method"])]
    filters = filters.drop(columns="variant")
    for name, table in {"flights": flights, "filter": filters, "results": results}.items():
        write_csv(table, folder / f"{name}.csv")
    return results, filters


def table_3(results: pd.DataFrame) -> pd.DataFrame:
    """Our figures with a column a method, each row followed by the paper's where it has one."""
    ours = sections.accuracy_table(results).merge(summarise(results, "method", _TRAINING))
    ours = ours.set_index("method")
    rows = []
    for column, heading in (sections.FIGURES | sections.FAILURES | _TRAINING).items():
        rows.append([heading, *ours[heading]])
        paper = [claims.PAPER_TABLE_3.get(method, {}).get(column) for method in ours.index]
        if any(paper):
            rows.append(["\N{EM SPACE}in the paper", *paper])
        if column == "convergence_steps":
            runs = results.groupby("method", sort=False)[[column, "train_steps"]].count()
            counts = [f"{of - n} of {of}" if of else None for n, of in runs.to_numpy()]
            rows.append(["Runs that never converged", *counts])
    return pd.DataFrame(rows, columns=["", *ours.index], dtype=object)


def add_results(report: Report, results: pd.DataFrame, entrants: list[Entrant]) -> None:
    """Table 3 and the verdicts."""
    report.section("Table 3")
    report.table(
        table_3(results),
        "Means over seeds, with 95 % intervals. A flight that never settled or recovered, or a run "
        "that never converged, has no such figure: it is counted in its own row.",
    )
    report.section(
        "The paper's claims",
        "A comparison is judged on the 95 % interval of the difference between paired seeds, and "
        "is inconclusive if that includes zero. Accuracy is the RMSE from 10 to 60 s. A flight "
        "that never recovered counts as the 30 s that it had, and a run that never converged as "
        "its whole budget.",
    )
    report.verdicts(claims.paper_claims(results))
    report.section("Our targets", "Each is judged on the mean over seeds.")
    pid = next(entrant.controller for entrant in entrants if isinstance(entrant.controller, Gains))
    report.verdicts([*claims.targets(results), claims.plant_fit(pid)])


def add_training(report: Report, entrants: list[Entrant], filters: pd.DataFrame) -> None:
    """The paper's figure 12, safety in training, and each policy with the filter on and off."""
    report.section("Training")
    curves = training_curves(entrants)
    figure, grid = new_figure(row_height_in=3.6)
    plot_curve(grid[0, 0], curves, "policy_std")
    grid[0, 0].axhline(_CONVERGED_STD, color="k", linestyle="--", linewidth=0.8)
    grid[0, 0].set(ylabel="Policy standard deviation", ylim=(0, None))
    legend(figure)
    caption = "The paper's figure 12, with 95 % bands. Below the dashed line a run has converged."
    report.figure("policy_std", figure, caption)
    add_safety_curves(report, curves)
    report.section("With and without a filter")
    columns = {
        "rmse_10_60_cm": sections.FIGURES["rmse_10_60_cm"],
        "intervention_pct": "Steps filtered, %",
        "flight_violations": "Violations a seed",
    }
    report.table(
        summarise(filters, ["method", "filter"], columns),
        "Each policy on the test flights: first as it was trained, then the other way.",
    )
