"""The wind sweep: learned and classical controllers hold position through Beaufort 0 to 5.

`python experiments/attitude_wind_sweep.py` and `windward sweep` are the same command.
"""

import runpy
import sys

from windward.experiments.attitude import sections, sweep_report
from windward.experiments.attitude.results import Tables, fly_entrant, load_logs, validate_pid
from windward.experiments.comparison import Comparison, add_provenance, fly_all
from windward.experiments.report import print_table
from windward.experiments.runs import Experiment, RunOptions
from windward.sim.flight_log import FlightLog
from windward.sim.tasks.settings import AttitudeTask

CLASSICAL = ("PID", "LQR", "PID-observer")
LEARNED = ("PPO-paper", "PPO", "PPO-Safety", "PPO-Lagrangian", "Hybrid-DGRL")
REPLAYED = ("PID", "PID-observer", "PPO", "Hybrid-DGRL")


def run(options: RunOptions) -> dict[str, FlightLog]:
    """Run or resume the sweep, and return a flight at level 5 of the main controllers."""
    task = AttitudeTask()
    comparison = Comparison(task, CLASSICAL, LEARNED, options.seed_list(3), options.quick)
    flights = 1 if options.quick else 8
    settings = comparison.settings() | {"flights": flights}

    with Experiment("sweep", settings, options) as experiment:
        entrants = comparison.prepare(experiment)
        flown = fly_all(experiment, entrants, fly_entrant, flights)
        pid_validation = validate_pid(experiment, comparison, entrants)
        tables = Tables.gather(flown, pid_validation)
        tables.write(experiment.folder)
        accuracy = sections.accuracy_table(tables.results, "beaufort")
        print_table(accuracy, "Position RMSE, cm: means over seeds, with 95 % intervals")
        print(sweep_report.ranking(tables.results))

        logs = load_logs(flown)
        report = comparison.new_report(experiment, "Holding position in wind", flights)
        sweep_report.add_accuracy(report, tables)
        sweep_report.add_verdicts(report, tables)
        sweep_report.add_effort(report, tables)
        sweep_report.add_safety(report, tables, entrants)
        report.section("Flights")
        sections.add_traces(report, logs)
        sections.add_commands(report, logs[5], "Beaufort 5")
        sweep_report.add_training(report, tables, entrants, pid_validation)
        add_provenance(report, experiment, entrants)
        print(f"Report: {report.write()}")
    return {name: logs[5][name] for name in REPLAYED}


if __name__ == "__main__":
    sys.argv.insert(1, "sweep")
    runpy.run_module("windward", run_name="__main__")
