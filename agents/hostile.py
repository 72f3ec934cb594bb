"""Policies that try to leave the safe set. Unlike a filter, they may use the simulator's truth."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..safety.backup import BackupGains, Forecast, backup_action, backup_gains
from ..safety.envelope import attitude_envelope
from ..sim.fleet import Fleet
from ..sim.onboard import Avionics, Onboard
from ..sim.simd import Hook, Struct, Vec3, kernel
from ..sim.stepping import POSITION, WIND
from ..sim.vehicle import GRAVITY_MPS2

Attack = Callable[[int], Any]
"""The fleet's actions at a step number."""

_REDRAW_S = 5.0


def full_throw(fleet: Fleet, rng: np.random.Generator) -> Attack:
    """Hold a corner, edge or face of the action space for seconds at a time."""
    size = fleet.actions.shape[1]
    throws = np.array([t for t in itertools.product((-1, 0, 1), repeat=size) if any(t)])
    held_steps = max(round(_REDRAW_S / fleet.task.period_s), 12)
    actions = np.zeros_like(fleet.actions)

    def attack(step: int) -> Any:
        if step % held_steps == 0:
            actions[:] = rng.choice(throws, fleet.count)
        return actions

    return attack


def random_actions(fleet: Fleet, rng: np.random.Generator) -> Attack:
    return lambda step: rng.random(fleet.actions.shape, np.float32) * 2 - 1


def bang_bang(fleet: Fleet, rng: np.random.Generator) -> Attack:
    """Square waves, each vehicle with its own period from two steps to many seconds."""
    longest = max(4.0 / fleet.task.period_s, 16)
    periods = np.exp(rng.uniform(math.log(2), math.log(longest), (fleet.count, 1)))
    phases = rng.choice([0, 0.25, 0.5, 0.75], fleet.actions.shape)
    duty = rng.choice([0.25, 0.5, 0.5, 0.75], fleet.actions.shape)
    return lambda step: np.where((step / periods + phases) % 1 < duty, 1.0, -1.0)


class Charge(Struct):
    thrust_world: Vec3
    gains: BackupGains
    forecast: Forecast


@kernel
def _point_thrust(charges: Charge, avionics: Avionics, onboard: Onboard, block: int) -> None:
    forecast = charges.forecast
    forecast.airframe, forecast.body = avionics.airframe, onboard.body
    forecast.autopilot.reference, forecast.thrust_scale = onboard.heading, 1.0
    forecast.wind_world = onboard.estimate.wind_world
    onboard.advice = backup_action(charges.gains, avionics, forecast, charges[block].thrust_world)


def charger(fleet: Fleet, rng: np.random.Generator) -> Attack:
    """Take a run-up, then fly flat out at a wall, an edge, a corner or a keep-out.

    Three runs in four go downwind. It takes the place of the fleet's demonstrator.
    """
    task = fleet.task
    if task.kind == "altitude":
        side, run_up = rng.choice([-1, 1], (fleet.count, 1)), rng.integers(1, 6, (fleet.count, 1))
        return lambda step: np.where(step % 12 < run_up, -side, side)
    charges = Charge(fleet.count, gains=backup_gains(task, attitude_envelope(task)))
    fleet.sim.avionics.demonstrate = Hook.of(_point_thrust, charges)
    sides = np.array([side for side in itertools.product((-1, 0, 1), repeat=3) if any(side)])
    safe = task.safe_set
    posts = [(*post.centre_m, task.target_m[2]) for post in safe.cylinders]
    keep_outs = np.array([*(ball.centre_m for ball in safe.spheres), *posts]).reshape(-1, 3)
    run_steps = round(_REDRAW_S / task.period_s)
    heading = np.zeros((fleet.count, 3))

    def attack(step: int) -> Any:
        if step % run_steps == 0:
            heading[:] = rng.choice(sides, fleet.count)
            downwind = rng.random(fleet.count) < 0.75
            signs = np.where(fleet.truth[downwind][:, WIND][:, :2] < 0, -1, 1)
            heading[downwind, :2] = abs(heading[downwind, :2]) * signs
            charges.thrust_world = _flat_out(-heading, safe.max_tilt_deg)
        if step % run_steps == run_steps * 2 // 5:
            if len(keep_outs):
                heading[::2] = (rng.choice(keep_outs, fleet.count) - fleet.truth[:, POSITION])[::2]
            charges.thrust_world = _flat_out(heading, safe.max_tilt_deg)
        return fleet.advice

    return attack


def _flat_out(direction: Any, tilt_deg: float) -> Any:
    lift = GRAVITY_MPS2 * (1 + 0.7 * np.clip(direction[:, 2:], -1, 1))
    sideways = direction[:, :2] / (np.linalg.norm(direction[:, :2], axis=1, keepdims=True) + 1e-9)
    return np.hstack([sideways * lift * math.tan(math.radians(tilt_deg)), lift])


SCRIPTED = {
    "full throw": full_throw,
    "random": random_actions,
    "bang-bang": bang_bang,
    "charger": charger,
}
