"""How well `identify` recovers vehicles that it is not told, flown in the ArduPilot emulator.

Run `python -m windward.experiments.identify.trial`. Each vehicle is `cq230` with its mass, motor
lag and drag drawn at random, and each link has a random extra delay.
"""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from ...hardware.ardupilot.target import ArduPilot
from ...hardware.session import Request, run_flight
from ...sim.flight_log import SPECIFIC_FORCE, FlightLog
from ...sim.plant import Plant
from ...sim.tasks.settings import Randomisation, Task
from ...sim.vehicle import GRAVITY_MPS2, Vehicle
from ...sim.vehicles import load_vehicle
from ...sim.wind.settings import Wind
from ..report import print_table
from .identification import identify
from .logs import read_flight

_FIRST_SEED = 200  # the method was developed on lower ones


@dataclass(frozen=True, kw_only=True)
class _Disguised(ArduPilot):
    """The flight software believes that it flies `cq230`. The emulator flies `truth`."""

    truth: Vehicle
    link_delay_s: float
    stopwatch: "_Stopwatch"

    def emulated(self, task: Task) -> Task:
        return super().emulated(task).replace(vehicle=self.truth, randomisation=Randomisation())

    def emulator(self, task: Task, plant: Plant) -> Any:
        copter: Any = super().emulator(task, plant)
        copter.port.lag_s = self.link_delay_s
        self.stopwatch.attach(copter)
        return copter


@dataclass
class _Stopwatch:
    """Times the loop inside the emulator: from an inertial sample to the command it led to."""

    sampled_s: dict[tuple[int, ...], float] = field(default_factory=dict)
    obeyed_s: list[float] = field(default_factory=list)

    def attach(self, copter: Any) -> None:
        send, handle = copter.send, copter.handle

        def timed_send(message: Any) -> None:
            if message.get_type() == "RAW_IMU":
                self.sampled_s[message.xacc, -message.yacc, -message.zacc] = copter.flight.now_s
            send(message)

        def timed_handle(message: Any) -> None:
            if message.get_type() == "SET_ATTITUDE_TARGET":
                self.obeyed_s.append(copter.flight.now_s)
            handle(message)

        copter.send, copter.handle = timed_send, timed_handle

    def delay_s(self, log: FlightLog) -> float:
        flown = log.select(np.isfinite(log["thrust_per_weight"]))
        milli_g = np.rint(flown.stack(SPECIFIC_FORCE) * 1000 / GRAVITY_MPS2).astype(int)
        sampled_s = [self.sampled_s[tuple(sample)] for sample in milli_g.tolist()]
        return float(np.median(np.subtract(self.obeyed_s, sampled_s)))


def trial(seed: int, duration_s: float, wind: Wind, sensors: str, policy: str) -> pd.DataFrame:
    """Fly one drawn vehicle and identify it. A row for each quantity, beside its true value."""
    start, rng = load_vehicle("cq230"), np.random.default_rng(seed)
    mass, lag, sideways, vertical, area = rng.uniform(0.7, 1.4, 5)
    truth = start.replace(
        mass_kg=start.mass_kg * mass,
        motor_lag_s=0.06 * lag,
        rotor_drag_per_s=(0.3 * sideways, 0.3 * vertical),
        drag_area_m2=(start.drag_area_m2[0] * area,) * 3,
    )
    target = _Disguised(
        truth=truth,
        link_delay_s=rng.uniform(0, 0.02),
        stopwatch=_Stopwatch(),
        origin=(0, 0, 0),
        sensors=sensors,
    )
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        rehearsal: dict[str, Any] = {"emulate": True, "lockstep": True, "wind": wind, "seed": seed}
        result = run_flight(
            target, Request(policy=policy, duration_s=duration_s, out=out, **rehearsal)
        )
        if result.outcome is None or result.outcome.reason:
            raise RuntimeError(f"the flight failed: {result.outcome or result.failed_checks}")
        found = identify(read_flight(out), start)
        true_values = {
            "hover": 1 / truth.thrust_to_weight,
            "lag": truth.motor_lag_s,
            "delay": target.stopwatch.delay_s(FlightLog.load(out / "flight.csv")),
            "sideways": truth.rotor_drag_per_s[0],
            "vertical": truth.rotor_drag_per_s[1],
            "area": truth.drag_area_m2[0] / mass,  # at the mass that the fit assumes
        }
    return pd.DataFrame(
        {
            "seed": seed,
            "quantity": finding.quantity.title,
            "status": finding.status,
            "true": true_values[name],
            "value": finding.value,
            "error_pct": 100 * (finding.value / true_values[name] - 1),
            "in_interval": abs(finding.value - true_values[name]) <= finding.half_width,
        }
        for name, finding in found.findings.items()
    )


@click.command()
@click.option("--vehicles", type=click.IntRange(1, 100), default=8, show_default=True)
@click.option("--duration", "duration_s", type=float, default=180, show_default=True)
@click.option("--wind", "level", type=click.IntRange(0, 5), default=0, help="A Beaufort level.")
@click.option("--sensors", type=click.Choice(["flow", "mocap"]), default="flow", show_default=True)
@click.option("--policy", default="excitation", show_default=True)
@click.option("--quick", is_flag=True, help="One short flight.")
def main(vehicles: int, duration_s: float, level: int, quick: bool, **flying: str) -> None:
    """Print the worst error of each quantity, by how sure `identify` said it was."""
    seeds = range(_FIRST_SEED, _FIRST_SEED + (1 if quick else vehicles))
    duration_s, wind = 15 if quick else duration_s, Wind.at_beaufort(level)
    rows = pd.concat(trial(seed, duration_s, wind, **flying) for seed in seeds)
    summary = rows.groupby(["quantity", "status"], as_index=False).agg(
        flights=("seed", "size"),
        worst_error_pct=("error_pct", lambda errors: errors.abs().max()),
        truth_in_interval=("in_interval", "sum"),
    )
    print_table(summary)


if __name__ == "__main__":
    main()
