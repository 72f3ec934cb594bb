"""One run of `windward fly`: from a request, through the checks and the flight, to a summary."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.controllers import Loaded, load_controller
from ..agents.pilot import Pilot
from ..agents.policy import Policy
from ..sim.errors import InputError
from ..sim.files import fresh_folder, write_atomically
from ..sim.flight_log import FlightLog, FlightLogWriter
from ..sim.tasks.settings import Gains, Task
from ..sim.wind.settings import Wind
from .clock import Clock
from .deciders import Decider, Leashed
from .emulation.faults import Saboteur, schedule_faults
from .emulation.hosts import Host, LockstepHost, RealTimeHost
from .emulation.world import Scene, Verdict
from .link import Check, Link, Target
from .rows import Row
from .summary import holding_figures, loop_figures
from .supervisor import Outcome, Supervisor
from .watch import ground_checks, stall_s

LONGEST_FLIGHT_S = 3600.0
SUMMARY_VERSION = 1
_REHEARSAL_BEAUFORT = 3


@dataclass(frozen=True, kw_only=True)
class Request:
    policy: Any = None
    """What `load_controller` takes, a `Policy`, `Gains` or a callable. None flies the PID."""
    tuned: bool = False
    """Optimise a classical controller's gains for the task first."""
    address: str | None = None
    duration_s: float | None = None
    """From hand-over to landing. The default is the length of the task's evaluation flight."""
    out: Path | None = None
    check_only: bool = False
    emulate: bool = False
    wind: Wind | None = None
    faults: tuple[str, ...] = ()
    seed: int = 0
    lockstep: bool = False

    def __post_init__(self) -> None:
        if self.duration_s is not None and not 0 < self.duration_s <= LONGEST_FLIGHT_S:
            raise InputError(f"--duration must be above 0 and at most {LONGEST_FLIGHT_S:g} s")
        if self.emulate and self.address:
            raise InputError("--emulate makes its own drone: leave out --connect")
        if not self.emulate and (self.wind or self.faults or self.lockstep):
            raise InputError("--wind, --fault and --lockstep need --emulate")


class Operator:
    """The person at the keyboard. This one sees nothing, and allows no real flight."""

    def tell(self, text: str) -> None:
        pass

    def show_checks(self, checks: list[Check]) -> None:
        pass

    def confirm(self, question: str) -> bool:
        return False

    def watch(self, log_path: Path, stack: ExitStack) -> None:
        """Start following the log of the coming flight, until `stack` closes."""


@dataclass
class Result:
    checks: list[Check] = field(default_factory=list)
    outcome: Outcome | None = None
    """None if the motors were never asked to start."""
    folder: Path | None = None
    verdict: Verdict | None = None
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]


def prepare(target: Target, policy: Any, tuned: bool = False) -> Loaded:
    """The controller and the task that it will fly on this drone, always behind the filter."""
    task = target.default_task()
    policy = policy or target.own_controller(task) or "PID"
    if isinstance(policy, Policy):
        loaded = Loaded("policy", policy.task, policy)
    elif isinstance(policy, Gains):
        loaded = Loaded(policy.name, task, policy)
    elif callable(policy):
        loaded = Loaded(getattr(policy, "__name__", type(policy).__name__), task, policy)
    else:
        loaded = load_controller(policy, task, tuned)
    if tuned and not isinstance(loaded.controller, Gains):
        raise InputError(f"--tuned is for a classical controller, which {loaded.name} is not")
    task = target.fit(loaded.task).replace(safety="robust", privileged=False)
    # Take-off is the autopilot's, and knows nothing of keep-outs.
    heights_m = np.linspace(task.safe_set.floor_m, task.target_m[2], 200)[1:]
    if any(task.safe_set.clearance_m((0, 0, height_m)) <= 0 for height_m in heights_m):
        raise InputError("a keep-out of the safe set is above the take-off spot, (0, 0)")
    return loaded._replace(task=task)


def rehearsal_task(target: Target, task: Task, wind: Wind | None) -> Task:
    """What the emulator's plant flies in."""
    usual = task.wind if task.kind == "altitude" else Wind.at_beaufort(_REHEARSAL_BEAUFORT)
    return target.emulated(task).replace(wind=wind or usual)


def validate(target: Target, request: Request) -> None:
    """Raise what `run_flight` would before it makes a folder or opens a link."""
    _Session(target, request, Operator())


def run_flight(target: Target, request: Request, operator: Operator | None = None) -> Result:
    """Check the drone and, unless a check fails or only that was asked, fly it."""
    return _Session(target, request, operator or Operator()).run()


class _Session:
    def __init__(self, target: Target, request: Request, operator: Operator) -> None:
        if request.lockstep and not target.runs_in_lockstep:
            raise InputError(f"{target.name}'s library keeps its own time: drop --lockstep")
        self.target, self.request, self.operator = target.with_seed(request.seed), request, operator
        self.name, self.task, self.controller = prepare(target, request.policy, request.tuned)
        self.duration_s = request.duration_s or self.task.for_evaluation().episode_s
        self.schedule = schedule_faults(request.faults, target, self.duration_s, request.seed)
        self.result = Result()
        self.host: Host | None = None
        self.clock = Clock()

    def run(self) -> Result:
        request, result = self.request, self.result
        pilot = Pilot(self.task, self.controller)
        with ExitStack() as stack:
            if not request.check_only:
                result.folder = fresh_folder(request.out, "flight")
                if request.out is None:
                    stack.callback(_remove_if_empty, result.folder)
            link = self._connect(stack)
            if self._passes(link) and result.folder and self._is_allowed(link):
                self.operator.watch(result.folder / "flight.csv", stack)
                result.outcome = self._fly(link, pilot, result.folder, stack)
        result.verdict = self.host.verdict if self.host else None
        if result.folder and result.outcome:
            try:
                self._summarise(result.folder, result.outcome)
            finally:
                _write_through(result.folder)
        return result

    def _connect(self, stack: ExitStack) -> Link:
        request, folder, address = self.request, self.result.folder, self.request.address
        flown = self.task
        if request.emulate:
            task = rehearsal_task(self.target, self.task, request.wind)
            flown = flown.replace(wind=task.wind)  # AirSim's adapter is what blows it
            truth_path = folder / "truth.csv" if folder else None
            scene = Scene(self.target, task, request.seed, truth_path, self.name)
            host = LockstepHost(scene) if request.lockstep else RealTimeHost(scene)
            self.host = stack.enter_context(host)
            self.clock, address = host.clock, host.address
        link = stack.enter_context(closing(self.target.link(flown, address, self.clock)))
        link.connect()
        return link

    def _passes(self, link: Link, quietly: bool = False) -> bool:
        checks = link.preflight()
        self.result.checks = checks + ground_checks(link, link.read(), self.clock.now())
        self.operator.show_checks(self.result.failed_checks if quietly else self.result.checks)
        return not self.result.failed_checks

    def _is_allowed(self, link: Link) -> bool:
        if self.request.emulate:
            return True
        vehicle, limits = self.task.vehicle, self.task.safe_set
        question = (
            f"{self.name} will fly a {vehicle.name} of {vehicle.mass_kg * 1000:.0f} g at "
            f"{self.task.target_m[2]:g} m for {self.duration_s:g} s. It may climb to "
            f"{limits.ceiling_m:g} m and stray {max(limits.fence_m):g} m. Start the motors?"
        )
        # The operator may take minutes, and move the drone meanwhile.
        return self.operator.confirm(question) and self._passes(link, quietly=True)

    def _fly(self, link: Link, pilot: Decider, folder: Path, stack: ExitStack) -> Outcome:
        if not isinstance(self.controller, Gains | Policy):
            pilot = stack.enter_context(closing(Leashed(pilot, self.clock, stall_s(self.task))))
        saboteur = Saboteur(self.schedule, self.host, pilot) if self.host else None
        meta = {
            "task": self.task.model_dump(mode="json"),
            "controller": self.name,
            "source": f"{self.target.name} emulator" if self.host else self.target.name,
        }
        writer = FlightLogWriter(folder / "flight.csv", meta | link.facts())
        phase = ""
        # A terminal that is closed, or frozen by Ctrl-S, must not stop the loop.
        terminal = ThreadPoolExecutor(1)

        def record(row: Row) -> None:
            nonlocal phase
            if saboteur:
                saboteur.follow(row)
            writer.append(row)
            if row["phase"] != phase:
                phase = row["phase"]
                terminal.submit(self.operator.tell, f"{row['t_s']:6.1f} s  {phase}")

        supervisor = Supervisor(link, saboteur or pilot, self.task, self.clock, record)
        with terminal:
            outcome = supervisor.fly(self.duration_s)
            # At once: the drone may still be up, and what follows takes time and can fail.
            terminal.submit(self.operator.tell, str(outcome))
            writer.close(**asdict(outcome))
        return outcome

    def _summarise(self, folder: Path, outcome: Outcome) -> None:
        summary = self.result.summary
        summary |= {"version": SUMMARY_VERSION, "controller": self.name, **asdict(outcome)}
        if log := _load_if_flown(folder / "flight.csv"):
            summary["measured"] = holding_figures(log, self.task) | loop_figures(log, self.task)
        if truth := _load_if_flown(folder / "truth.csv"):
            summary["true"] = holding_figures(truth, self.task)
        if self.result.verdict:
            summary["emulator"] = asdict(self.result.verdict)
            summary["faults_s"] = [[name, time_s] for time_s, name in self.schedule]
        summary["checks"] = [asdict(check) for check in self.result.checks]
        try:
            if log and outcome.reason is None:
                summary |= self.target.after_flight(log, folder)
        finally:
            write_atomically(folder / "summary.json", json.dumps(summary, indent=1) + "\n")


def _write_through(folder: Path) -> None:
    """A companion computer loses its power with the drone's battery, soon after the landing."""
    for path in folder.iterdir():
        with suppress(OSError), path.open("r+b") as file:
            os.fsync(file.fileno())


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()


def _load_if_flown(path: Path) -> FlightLog | None:
    return FlightLog.load(path) if path.exists() and path.stat().st_size else None
