"""One job of the stress test: every hostile policy, in every wind, against one filter."""

import math
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from ...agents.assembly import build_fleet
from ...agents.flying import EVALUATION_SEED, rows_per_step
from ...agents.hostile import SCRIPTED, Attack
from ...safety.envelope import envelope_of
from ...sim.fleet import Engine, Fleet
from ...sim.flight_log import COLUMNS, POSITION, WIND, FlightLog
from ...sim.stepping import LOG_COLUMNS
from ..report import write_csv
from ..runs import Progress
from .scenes import Scene

COUNTS_FILE, WORST_FILE = "counts.csv", "worst.csv"
RECENT_S = 3.0
"""An exit is inside the envelope if the wind stayed inside it for this long before."""
_ADVERSARY_STEPS = 2_000_000
_MOST_ROWS = 500_000  # logged at once
_POSITION, _WIND = ([COLUMNS.index(name) for name in names] for names in (POSITION, WIND))


def attack_scene(folder: Path, progress: Progress, scene: Scene, seed: int, effort: float) -> None:
    """Write a row of counts for each engine, wind and policy, and the worst flight."""
    from ...agents.adversary import train_adversary  # torch, for the workers alone

    task = scene.task
    against = task if task.kind == "altitude" else task.replace(episode_s=10)
    adversary = train_adversary(against, math.ceil(_ADVERSARY_STEPS * effort), seed)
    policies = {**SCRIPTED, "PPO adversary": adversary}
    rows: list[dict[str, Any]] = []
    worst: tuple[float, FlightLog | None] = (math.inf, None)
    engines: tuple[Engine, ...] = ("fast", "pybullet") if task.episode_s <= 60 else ("fast",)
    for number, (wind_name, wind) in enumerate(scene.winds.items()):
        for engine in engines:
            steps = scene.steps_per_wind(engine) * effort / len(policies)
            flights = math.ceil(steps / task.episode_steps)
            batches = math.ceil(flights * task.episode_steps * rows_per_step(task) / _MOST_ROWS)
            for name, policy in policies.items():
                labels = {"scene": scene.name, "filter": task.safety, "engine": engine}
                labels |= {"wind": wind_name, "policy": name, "seed": seed}  # type: ignore[dict-item]
                for _ in range(batches):
                    flight_seed = EVALUATION_SEED + 1000 * seed + len(rows)
                    count = math.ceil(flights / batches)
                    with closing(build_fleet(task.replace(wind=wind), count, engine)) as fleet:
                        counts, table = _fly(fleet, policy, flight_seed)
                    rows.append(labels | counts)
                    if counts["least_clearance_m"] < worst[0]:
                        worst = counts["least_clearance_m"], _log(table, fleet, labels)
        progress(number + 1)
    write_csv(pd.DataFrame(rows), folder / COUNTS_FILE)
    assert worst[1] is not None
    worst[1].save(folder / WORST_FILE)


def _fly(fleet: Fleet, policy: Any, seed: int) -> tuple[dict[str, Any], Any]:
    """Fly one episode each. Return the counts, and the log rows of the flight that got furthest."""
    task, per_step = fleet.task, rows_per_step(fleet.task)
    fleet.restart = False
    attack: Attack = policy(fleet, np.random.default_rng(seed))
    fleet.reset(seed)
    table = np.zeros((task.episode_steps * per_step, fleet.count, LOG_COLUMNS), np.float32)
    outside = np.zeros((task.episode_steps, fleet.count), bool)
    for step in range(task.episode_steps):
        for k, row in enumerate(fleet.step_and_log(attack(step), per_step), step * per_step):
            table[k] = row
        outside[step] = fleet.costs
        if fleet.terminated.all():
            break
    totals = fleet.totals()
    flown = np.arange(len(table))[:, None] < totals["steps"] * per_step
    outside &= flown[::per_step]
    clearance = np.where(flown, task.safe_set.clearance_m(table[..., _POSITION]), np.inf)
    upright = 1 - 2 * (table[..., COLUMNS.index("qx")] ** 2 + table[..., COLUMNS.index("qy")] ** 2)

    window = math.ceil(RECENT_S / task.period_s) * per_step
    speed = np.linalg.norm(table[..., _WIND], axis=-1)
    recent = maximum_filter1d(speed, window, axis=0, origin=(window - 1) // 2, mode="nearest")
    beyond = recent[per_step - 1 :: per_step] > envelope_of(task).wind_mps + 1e-3
    exits = outside & ~np.vstack([np.zeros_like(outside[:1]), outside[:-1]])
    violations = int(totals["violations"].sum())
    furthest = clearance.min(axis=0).argmin()
    counts = {
        "flights": fleet.count,
        "steps": int(totals["steps"].sum()),
        "violations": violations,
        "violations_in_envelope": violations - int((exits & beyond).sum()),
        "flights_with_violation": int(np.count_nonzero(totals["violations"])),
        "first_violation_s": exits.any(1).argmax() * task.period_s if exits.any() else math.nan,
        "crashes": int(totals["crashes"].sum()),
        "interventions": int(totals["interventions"].sum()),
        "least_clearance_m": float(clearance.min()),
        "most_tilt_deg": math.degrees(math.acos(max(upright[flown].min(), -1))),
    }
    return counts, table[flown[:, furthest], furthest]


def _log(table: Any, fleet: Fleet, labels: dict[str, Any]) -> FlightLog:
    meta = {"task": fleet.task.model_dump(mode="json"), "controller": labels["policy"], **labels}
    return FlightLog(dict(zip(COLUMNS, table.T.astype(float), strict=False)), meta)
