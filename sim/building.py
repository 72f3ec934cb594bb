"""Builds the compiled state of a simulation from a task's settings."""

import math

import numpy as np

from .actions import action_size, action_unit
from .autopilot import MODES, autopilot_gains
from .dynamics import Airframe, airframe_of
from .onboard import avionics_of
from .sensing import sensor_model
from .simd import LANES, Hook, c_address, padded_rows
from .state import Buffers, Episodes, Flight, Simulation, Totals
from .stepping import ENGINE_COLUMNS, LOG_COLUMNS, TRUTH_COLUMNS, operate
from .tasks.definition import Definition
from .tasks.settings import Task
from .wind.model import wind_model

LONGEST_PHYSICS_STEP_S = {"altitude": 0.01, "attitude": 0.005}
_START_INSIDE_M = 0.2


def simulation_of(
    task: Task, definition: Definition, count: int, physics_dt_s: float | None
) -> Simulation:
    ticks = math.ceil(task.period_s / (physics_dt_s or LONGEST_PHYSICS_STEP_S[task.kind]) - 1e-6)
    dt_s = task.period_s / ticks
    command_lag_s = task.command_lag_s if task.kind == "altitude" else 0.0
    sim = Simulation(
        flights=Flight(count),
        totals=Totals(count),
        blocks=math.ceil(count / LANES),
        dt_s=dt_s,
        ticks_per_step=ticks,
        autopilot_mode=MODES[task.action],
        action_unit=action_unit(task),
        advice_noise=task.guidance.noise_std,
        reward_scale=task.reward_scale,
        top_rotor_speed_rad_s=task.vehicle.max_rotor_speed_rad_s,
        term_count=len(definition.reward_terms),
        reward=definition.reward(),
        reveal=definition.reveal(),
        avionics=avionics_of(task),
        autopilot=autopilot_gains(task.vehicle, dt_s, command_lag_s),
        wind=wind_model(task.wind),
        sensors=sensor_model(task.sensors, task.period_s),
        episodes=_episodes(task, dt_s),
    )
    sim.operate = Hook(function=c_address(operate), context=sim._address)
    sim.avionics.observe = definition.observe()
    sim.flights.onboard.target_world = task.target_m
    sim.flights.onboard.heading = (0, 0, 0, 1)
    _allocate(sim.buffers, count, action_size(task), definition)
    return sim


def start_box_m(task: Task) -> tuple[list[float], list[float]]:
    """The corners between which episodes start, kept well inside the safe set."""
    x, y, z = task.target_m
    safe = task.safe_set
    if task.kind == "altitude":
        lowest, highest = safe.floor_m + _START_INSIDE_M, safe.ceiling_m - _START_INSIDE_M
        low, high = np.clip(task.start_height_m, min(lowest, z), max(highest, z))
        return [x, y, low], [x, y, high]
    spread = min(task.start_spread_m, 0.43 * safe.clearance_m(task.target_m))
    return [v - spread for v in task.target_m], [v + spread for v in task.target_m]


def _faulty_airframe(task: Task) -> Airframe:
    frame, faults = airframe_of(task.vehicle), task.faults
    frame.mass_kg *= 1 + faults.payload_fraction
    frame.rotor_x_m -= faults.centre_of_mass_m[0]
    frame.rotor_y_m -= faults.centre_of_mass_m[1]
    frame.max_thrust_n *= (1 - faults.weak_motor_fraction, 1, 1, 1)
    return frame


def _episodes(task: Task, dt_s: float) -> Episodes:
    spread = task.randomisation
    low, high = start_box_m(task)
    return Episodes(
        airframe=_faulty_airframe(task),
        spread=(spread.mass, spread.inertia, spread.thrust, spread.lag),
        drag_spread=spread.drag,
        thrust_kept_per_step=(1 - task.faults.battery_sag_fraction) ** (1 / task.episode_steps),
        delay_ticks=np.divide(task.delay_s, dt_s),
        start_low_m=low,
        start_high_m=high,
        start_heading_rad=task.start_heading_rad if task.kind == "attitude" else 0.0,
        steps=task.episode_steps,
        scored_after_steps=round(task.scored_after_s / task.period_s),
        end_on_crash=True,
        end_on_violation=task.kind == "altitude" and task.end_on_violation,
        restart=True,
    )


def _allocate(buffers: Buffers, count: int, actions: int, definition: Definition) -> None:
    observed = definition.actor_size + definition.revealed_size
    buffers.actions, buffers.advice = padded_rows(count, actions), padded_rows(count, actions)
    buffers.observations = padded_rows(count, observed)
    buffers.final_observations = padded_rows(count, observed)
    buffers.rewards, buffers.costs = padded_rows(count), padded_rows(count)
    buffers.terminated = padded_rows(count, dtype=bool)
    buffers.truncated = padded_rows(count, dtype=bool)
    buffers.truth, buffers.log = padded_rows(count, TRUTH_COLUMNS), padded_rows(count, LOG_COLUMNS)
    buffers.engine = padded_rows(count, ENGINE_COLUMNS)
    buffers.given_wind = padded_rows(count, 3)
