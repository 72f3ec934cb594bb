"""Training and evaluating the altitude task inside AirSim."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from tqdm import tqdm

from ..agents.assembly import with_controller
from ..agents.controllers import load_controller
from ..agents.flying import EVALUATION_SEED, fly, log_flights
from ..hardware.airsim.env import AirSimEnv
from ..hardware.airsim.target import AirSimTarget
from ..hardware.clock import Clock
from ..hardware.emulation.hosts import LockstepHost
from ..hardware.emulation.world import Scene
from ..sim.errors import InputError
from ..sim.files import fresh_folder
from ..sim.flight_log import FlightLog
from .altitude.evaluation import gust_s
from .altitude.sections import FIGURES, add_traces
from .config import Config, last
from .metrics import altitude_metrics, safety_metrics
from .plans import Plan, continued, make_plan, plan_of_run
from .report import Report, print_table, summarise, write_csv
from .training_runs import save_run

if TYPE_CHECKING:
    from ..agents.training import Trained

# A step takes a second of AirSim's time, so the methods' own million would take twelve days.
FRESH_STEPS, FINE_TUNING_STEPS = 102_400, 10_240
_QUICK = {"steps": 32, "n_steps": 16, "batch_size": 16}


@dataclass(frozen=True)
class Simulator:
    address: str | None
    clock: Clock
    name: str = "AirSim"


@contextmanager
def reach(address: str | None, emulate: bool) -> Iterator[Simulator]:
    """The real simulator, or the stand-in on simulated time."""
    if not emulate:
        yield Simulator(address, Clock())
        return
    if address:
        raise InputError("--emulate makes its own server: leave out --connect")
    target = AirSimTarget()
    with LockstepHost(Scene(target, target.default_task())) as host:
        yield Simulator(host.address, host.clock, "AirSim stand-in")


def airsim_plan(parent: Path | None, config: Config, quick: bool) -> Plan:
    """What `windward train altitude` would do, with one vehicle and far fewer steps."""
    steps = FRESH_STEPS if parent is None else FINE_TUNING_STEPS
    configs = ({"steps": steps, "n_steps": 512} | (_QUICK if quick else {}), config)
    if parent is None:
        plan = make_plan("altitude", {"plant": last("plant", configs, "airsim")}, *configs)
    else:
        earlier = plan_of_run(parent)
        AirSimTarget().fit(earlier.task)
        plan = continued(earlier, *configs)
    AirSimTarget().fit(plan.task)
    # Validation flights are flown in our own simulator, so they must not choose the policy.
    return replace(plan, recipe=plan.recipe.replace(n_envs=1, keep_best=False, validations=1))


def train_in_airsim(
    plan: Plan, simulator: Simulator, out: Path | None, parent: Path | None = None
) -> Path:
    """Write a run folder, which is returned. It is also written if the training is cut short."""
    from ..agents.training import train

    task, recipe = AirSimTarget().fit(plan.with_gains().task), plan.recipe
    with closing(AirSimEnv(simulator.address, task, simulator.clock)) as env:
        folder = fresh_folder(out, "airsim")
        hours = recipe.steps * task.period_s / 3600
        print(f"Training {plan.method}: {recipe.steps:,} steps, {hours:.2g} h on AirSim's clock")

        def save(trained: "Trained") -> None:
            origin = {"method": plan.method, "seed": plan.seed, "simulator": simulator.name}
            origin |= {"overruns": env.overruns, "recipe": recipe.model_dump(mode="json")}
            save_run(folder, trained, origin)
            steps = trained.summary["steps"]
            tqdm.write(f"Wrote {folder} after {steps:,} steps, of which {env.overruns} overran.")

        with tqdm(total=recipe.steps, unit=" steps", leave=False) as bar:

            def progress(done: int) -> None:
                bar.update(done - bar.n)

            start_from = parent and parent / "model.zip"
            save(train(task, recipe, plan.seed, progress, start_from, env, rescue=save))
    return folder


def evaluate_in_airsim(spec: str, simulator: Simulator, flights: int, out: Path | None) -> Path:
    """Fly the paper's test in AirSim and, from the same starts, in PyBullet. Returns the report."""
    target = AirSimTarget()
    name, task, controller = load_controller(spec, target.default_task())
    task = target.fit(with_controller(task, controller)).for_evaluation()
    logs: dict[str, list[FlightLog]] = {simulator.name: []}
    with closing(AirSimEnv(simulator.address, task, simulator.clock)) as env:
        folder = fresh_folder(out, "airsim-eval")
        for flight in tqdm(range(flights), unit=" flights", leave=False, disable=None):
            (log,) = log_flights(
                env.fleet, controller, EVALUATION_SEED, [range(flight, flight + 1)]
            )
            log.meta["source"] = simulator.name
            log.save(folder / f"flight_{flight}.csv")
            logs[simulator.name].append(log)
        overruns = env.overruns
    logs["PyBullet"] = fly(task, controller, EVALUATION_SEED, flights)

    gust = gust_s(task)
    results = pd.DataFrame(
        {"controller": name, "simulator": where, "flight": flight}
        | altitude_metrics(log, gust)
        | safety_metrics(log)
        for where, flown in logs.items()
        for flight, log in enumerate(flown)
    )
    write_csv(results, folder / "results.csv")
    table = summarise(results, "simulator", FIGURES)
    timing = f"{overruns} steps were more than a tenth off their period on AirSim's clock."
    print_table(table, name)
    print(timing)
    report = Report(folder, f"{name} in {simulator.name}", f"The altitude test flight. {timing}")
    report.table(table, "Means over flights, with 95 % intervals.")
    add_traces(report, {where: [[log] for log in flown] for where, flown in logs.items()}, gust)
    return report.write()
