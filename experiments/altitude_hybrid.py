"""The altitude paper: train its methods, fly them through its gust, and rebuild its Table 3.

`python experiments/altitude_hybrid.py` and `windward altitude` are the same command.
"""

import runpy
import sys

from windward.experiments.altitude import results as tables
from windward.experiments.altitude.evaluation import gust_s
from windward.experiments.altitude.sections import add_traces
from windward.experiments.comparison import Comparison, add_provenance, fly_all
from windward.experiments.report import print_table
from windward.experiments.runs import Experiment, RunOptions
from windward.sim.flight_log import FlightLog
from windward.sim.tasks.settings import AltitudeTask

CLASSICAL = ("PID",)
LEARNED = ("PPO", "PPO-Safety", "Hybrid-DGRL", "Hybrid-DGRL-tuned")


def run(options: RunOptions) -> dict[str, FlightLog]:
    """Run or resume the experiment, and return one flight of each method."""
    task = AltitudeTask(plant="paper")
    comparison = Comparison(task, CLASSICAL, LEARNED, options.seed_list(5, quick=3), options.quick)
    flights = 2 if options.quick else 5
    settings = comparison.settings() | {"flights": flights}

    with Experiment("altitude", settings, options) as experiment:
        entrants = comparison.prepare(experiment)
        flown = fly_all(experiment, entrants, tables.fly_entrant, flights)
        results, filters = tables.write_tables(experiment.folder, task, flown)
        print_table(tables.table_3(results), "Table 3: means over seeds, with 95 % intervals")

        logs = tables.load_logs(flown)
        report = comparison.new_report(experiment, "Holding height in a gust", flights)
        tables.add_results(report, results, entrants)
        report.section("Flights", "The paper's figures 3 to 7.")
        add_traces(report, logs, gust_s(task))
        tables.add_training(report, entrants, filters)
        add_provenance(report, experiment, entrants)
        print(f"Report: {report.write()}")
    return {name: seeds[0][0] for name, seeds in logs.items()}


if __name__ == "__main__":
    sys.argv.insert(1, "altitude")
    runpy.run_module("windward", run_name="__main__")
