"""`windward eval`: a user's controller against the classical ones, in the same gusts."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..agents.budget import BUDGET_BEAUFORT, CHATTER_BUDGET, RATE_BUDGET_RAD_S
from ..agents.classical import tune
from ..agents.controllers import CLASSICAL
from ..agents.flying import Controller, fly
from ..agents.policy import Policy
from ..sim.files import digest_of
from ..sim.flight_log import ACTION, FlightLog
from ..sim.tasks.settings import AttitudeTask, Gains, Task
from .altitude import sections as altitude_sections
from .attitude import sections
from .comparison import Comparison, Entrant, add_provenance, fly_all, gather
from .plans import bare
from .report import Report, Verdict, lower_than, print_table, write_csv
from .runs import Experiment, Progress, RunOptions
from .scoring import Winds, score_winds

OWN = "policy"
"""What the user's controller is called in the results."""


@dataclass(frozen=True)
class Assessment:
    name: str
    task: Task
    controller: Controller
    winds: Winds

    def run(self, options: RunOptions) -> None:
        """Write results.csv and report.html, or finish doing so."""
        seeds, flights = options.seed_list(3), 1 if options.quick else 4
        classical = CLASSICAL if self.task.kind == "attitude" else ("PID",)
        rivals = Comparison(self._rivals_task(), classical, (), seeds, options.quick)
        settings: dict[str, Any] = {"own_task": self.task, "winds": self.winds}
        files = [getattr(self.controller, "file", None), *(w.record for w in self.winds.values())]
        settings["files"] = [digest_of(Path(file)) for file in files if file]
        settings["controller"] = self._fingerprint()
        if not isinstance(self.controller, Gains | Policy):
            options = options.replace(jobs=1)  # a script's objects need not survive pickling

        with Experiment("eval", settings | rivals.settings(), options) as experiment:
            entrants = rivals.prepare(experiment)
            if self.task.kind == "altitude":  # where `PID` has only Ziegler and Nichols's gains
                gains = tune(rivals.task, "PID", options.quick)
                entrants += [Entrant("PID-optimised", seed, rivals.task, gains) for seed in seeds]
            if not isinstance(self.controller, Gains):
                entrants += [Entrant(OWN, seed, self.task, self.controller) for seed in seeds]
            flown = fly_all(experiment, entrants, _fly, self.winds, flights)
            results = gather(flown, "rows.csv", "controller")
            write_csv(results, experiment.folder / "results.csv")
            title = "Position RMSE, cm: means over seeds, with 95 % intervals"
            print_table(sections.accuracy_table(results), title)

            summary = (
                f"{self.task.vehicle.name}, action {self.task.action}; '{OWN}' is {self.name}, "
                f"with filter {self.task.safety}. The classical controllers fly unfiltered. Seeds: "
                f"{len(seeds)}, each {flights} PyBullet flights a wind. Within a seed, every "
                "controller meets the same gusts. The intervals cover gusts, not training runs."
            )
            report = Report(experiment.folder, f"Evaluation of {self.name}", summary)
            if options.quick:
                report.text("--quick: the classical controllers are barely tuned.", warning=True)
            self._add_results(report, results)
            self._add_flights(report, flown)
            add_provenance(report, experiment, entrants)
            print(f"Report: {report.write()}")

    def _rivals_task(self) -> Task:
        """They are tuned in the wind that the policy trained in, and get the whole motor range."""
        task = bare(self.task)
        if task.kind == "attitude" and task.preset == "paper":
            shared = ("vehicle", "wind", "safe_set", "target_m", "faults")
            return AttitudeTask(**{key: getattr(task, key) for key in shared})
        return task

    def _fingerprint(self) -> str:
        """Tells controllers apart by what they do. It also shows a script's mistakes early."""
        brief = self.task.for_evaluation().replace(episode_s=50 * self.task.period_s)
        (log,) = fly(brief, self.controller, 0, engine="fast")
        actions = log.stack([name for name in ACTION if name in log])
        return hashlib.sha256(actions.tobytes()).hexdigest()[:16]

    def _add_results(self, report: Report, results: pd.DataFrame) -> None:
        report.section("Accuracy")
        sections.add_accuracy(report, results)
        sections.add_differences(report, results, "PID")
        if (results["controller"] == OWN).any():
            report.section("Verdicts")
            report.verdicts(_verdicts(results))
        label = list(self.winds)[-1]
        last = results[results["wind"] == label]
        if self.task.kind == "attitude":
            report.section("Effort", f"In {label}.")
            budget = {"rate_rms_rad_s": RATE_BUDGET_RAD_S, "chatter": CHATTER_BUDGET}
            sections.add_effort(
                report, last, budget if BUDGET_BEAUFORT in last["beaufort"].values else {}
            )
        else:
            report.section("The altitude paper's figures", f"In {label}.")
            altitude_sections.add_accuracy(report, last.rename(columns={"controller": "method"}))

    def _add_flights(self, report: Report, flown: dict[Entrant, Path]) -> None:
        first = {entrant.name: folder for entrant, folder in flown.items() if entrant.seed == 0}
        logs = {
            label: {
                name: FlightLog.load(folder / f"flight{k}.csv") for name, folder in first.items()
            }
            for k, label in enumerate(self.winds)
        }
        label, last = list(logs.items())[-1]
        if self.task.kind == "attitude":
            report.section("Flights")
            sections.add_traces(report, logs)
            sections.add_commands(report, last, label)
        else:
            report.section("Flights", f"In {label}.")
            altitude_sections.add_traces(report, {name: [[log]] for name, log in last.items()})


def _fly(folder: Path, progress: Progress, entrant: Entrant, winds: Winds, flights: int) -> None:
    rows, logs = score_winds(entrant.task, entrant.controller, winds, entrant.flight_seed, flights)
    rows.to_csv(folder / "rows.csv", index=False)
    for k, log in enumerate(logs.values() if entrant.seed == 0 else ()):
        log.meta["controller"] = entrant.name
        log.save(folder / f"flight{k}.csv")


def _verdicts(results: pd.DataFrame) -> list[Verdict]:
    own = results[results["controller"] == OWN]
    flights = own["flights"].sum()
    crashes, exits = own["crashes"].sum(), own["flight_violations"].sum()
    verdicts = [
        Verdict(f"{OWN} never crashes", f"{crashes} of {flights} flights", crashes == 0),
        Verdict(f"{OWN} stays in the safe set", f"{exits} exits in {flights} flights", exits == 0),
    ]
    for label, rows in results.groupby("wind", sort=False):
        ours, pid = (rows[rows["controller"] == name] for name in (OWN, "PID"))
        claim = f"{OWN} beats PID in {label}"
        if ours["crashes"].any():
            verdicts.append(Verdict(claim, "it crashed", False))
        else:
            verdicts.append(
                lower_than(claim, 100 * ours["pos_rmse_m"], 100 * pid["pos_rmse_m"], "cm")
            )
    return verdicts
