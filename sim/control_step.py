"""The start of an episode, and the start and end of a control period, for one vehicle."""

import math

from .actions import setpoint_of
from .autopilot import CLIMB, HOVER_CLIMB_INTEGRAL
from .cycle import act, perceive, start_onboard
from .dynamics import lag_factors, wrench_body
from .rotations import turn_between
from .sensing import measure, start_sensors
from .simd import (
    FloatRows,
    Mask,
    Real,
    Vec4,
    any_lane,
    call,
    clip,
    copy_where,
    cos_turns,
    dot,
    floor,
    inline,
    minimum,
    mix,
    normal,
    read_column,
    sqrt,
    subroutine,
    total,
    uniform,
    vec,
    where,
    write_columns,
    write_table,
    zeroed_like,
)
from .state import Flight, Simulation, Totals
from .vehicle import GRAVITY_MPS2
from .wind.model import start_wind

# Each use of randomness has a stream of its own, so that changing one leaves the others alone.
_VEHICLE, _WIND, _SENSOR_BIAS, _SENSOR_NOISE, _ADVICE = range(5)


@inline
def _draw_vehicle(sim: Simulation, flight: Flight, key: Real) -> None:
    episodes, frame, body = sim.episodes, flight.airframe, flight.body
    flight.airframe = episodes.airframe
    scale = 1 + episodes.spread * uniform(key, vec(0, 1, 2, 3), -1.0, 1.0)
    drag_scale = 1 + episodes.drag_spread * uniform(key, 4, -1.0, 1.0)
    frame.mass_kg *= scale.x
    frame.inertia_kg_m2 *= scale.y
    frame.max_thrust_n *= scale.z
    frame.motor_lag_s *= scale.w
    frame.rotor_drag_ns_m *= drag_scale
    frame.body_drag_kg_m *= drag_scale
    flight.lag_factors = lag_factors(frame.motor_lag_s, sim.dt_s)
    flight.delay_ticks = floor(
        uniform(key, 5, episodes.delay_ticks.x, episodes.delay_ticks.y) + 0.5
    )

    body.position_world = uniform(key, vec(6, 7, 8), episodes.start_low_m, episodes.start_high_m)
    half_turns = uniform(key, 9, -0.5, 0.5) * episodes.start_heading_rad / math.tau
    heading = where(half_turns == 0, vec(0.0, 1.0), cos_turns(vec(half_turns - 0.25, half_turns)))
    body.quaternion = vec(0.0, 0.0, heading)
    hover = sqrt(frame.mass_kg * GRAVITY_MPS2 / total(frame.max_thrust_n))
    body.rotor_speeds = minimum(hover, 1.0).xxxx


@subroutine
def sense(sim: Simulation, flight: Flight) -> None:
    key = mix(mix(flight.key, _SENSOR_NOISE), flight.ticks)
    felt = flight.specific_force_body
    measure(sim.sensors, flight.sensors, flight.body, felt, flight.onboard, key)


@inline
def _perceive(sim: Simulation, flight: Flight, block: int) -> None:
    perceive(sim.avionics, flight.onboard, block)
    if sim.advice_noise > 0:
        noise = normal(mix(mix(flight.key, _ADVICE), flight.ticks), vec(0, 1, 2, 3))
        flight.onboard.advice = clip(flight.onboard.advice + sim.advice_noise * noise, -1.0, 1.0)


@subroutine
def start_episode(sim: Simulation, flight: Flight, block: int, chosen: Mask) -> None:
    """Start the next episode of the chosen vehicles: level, at rest, trimmed for still air."""
    new = zeroed_like(flight)
    new.seed, new.episode = flight.seed, flight.episode + 1
    new.key = mix(mix(mix(0.0, new.seed.x), new.seed.y), new.episode)
    _draw_vehicle(sim, new, mix(new.key, _VEHICLE))
    start_wind(sim.wind, new.air, mix(new.key, _WIND), sim.dt_s)
    if sim.wind_is_given:
        new.air.velocity_world = 0.0
    start_sensors(sim.sensors, new.sensors, new.body, mix(new.key, _SENSOR_BIAS))
    force, _ = wrench_body(new.airframe, new.body, new.body.rotor_speeds, new.air.velocity_world)
    new.specific_force_body = force / new.airframe.mass_kg

    new.onboard.target_world = flight.onboard.target_world
    new.onboard.heading = new.autopilot.reference = flight.onboard.heading
    new.autopilot.target = new.body.quaternion
    new.autopilot.climb_integral = HOVER_CLIMB_INTEGRAL
    sense(sim, new)
    start_onboard(sim.avionics, new.onboard)
    _perceive(sim, new, block)
    copy_where(chosen, new, flight)


@inline
def _read_action(sim: Simulation, block: int) -> Vec4:
    rows = sim.buffers.actions
    first = read_column(rows, block, 0)
    if rows.shape[1] == 1:
        return vec(first, 0.0, 0.0, 0.0)
    rest = vec(
        read_column(rows, block, 1), read_column(rows, block, 2), read_column(rows, block, 3)
    )
    return vec(first, rest) * (1 / sim.action_unit)


@inline
def begin_period(sim: Simulation, flight: Flight, block: int) -> None:
    """Send the action, and find the two earlier ones that the delay lets through this period."""
    avionics, onboard = sim.avionics, flight.onboard
    act(avionics, onboard, _read_action(sim, block), block)
    whole_periods = floor((flight.delay_ticks + 0.5) / sim.ticks_per_step)
    flight.switch_tick = flight.ticks + flight.delay_ticks - whole_periods * sim.ticks_per_step
    before, after = onboard.sent[1], onboard.sent[0]
    for k in range(1, avionics.history - 1):
        before = where(whole_periods == k, onboard.sent[k + 1], before)
        after = where(whole_periods == k, onboard.sent[k], after)
    flight.setpoint_before = setpoint_of(avionics.actions, before, onboard.target_world.xy)
    flight.setpoint_after = setpoint_of(avionics.actions, after, onboard.target_world.xy)
    flight.exits = flight.was_outside = 0.0
    flight.airframe.max_thrust_n *= sim.episodes.thrust_kept_per_step


@subroutine
def write_observation(sim: Simulation, flight: Flight, block: int, rows: FloatRows) -> None:
    buffers, advice = sim.buffers, flight.onboard.advice * sim.action_unit
    call(sim.avionics.observe, sim.avionics, flight.onboard, block)
    call(sim.reveal, sim, flight)
    write_table(rows, block, sim.avionics.observation)
    if buffers.advice.shape[1] == 1:
        write_columns(buffers.advice, block, 0, advice.x)
    else:
        write_columns(buffers.advice, block, 0, advice)


@inline
def _add_up(sim: Simulation, flight: Flight, totals: Totals, reward: Real, ended: Mask) -> None:
    onboard, body = flight.onboard, flight.body
    live = ~flight.over
    totals.steps += live
    totals.episodes += live & ended
    totals.crashes += live & flight.crashed
    totals.violations += where(live, flight.exits, 0.0)
    totals.outside_steps += live & flight.was_outside
    totals.interventions += live & (onboard.status > 0)
    totals.fallback_steps += live & onboard.fallback
    totals.reward += where(live, reward, 0.0)
    for k in range(sim.term_count):
        totals.reward_terms[k] += where(live, sim.reward_terms[k], 0.0)

    scored = live & (onboard.steps > sim.episodes.scored_after_steps)
    error, change = body.position_world - onboard.target_world, onboard.sent[0] - onboard.sent[1]
    if sim.autopilot_mode == CLIMB:
        error = vec(0.0, 0.0, error.z)
    heading_error = turn_between(onboard.heading, body.quaternion).z
    totals.scored_steps += scored
    totals.squared_error_m2 += where(scored, dot(error, error), 0.0)
    totals.squared_rate_rad2_s2 += where(scored, dot(body.rates_body, body.rates_body), 0.0)
    totals.squared_action_change += where(
        scored, dot(change, change) / sim.buffers.actions.shape[1], 0.0
    )
    totals.squared_heading_error_rad2 += where(scored, heading_error * heading_error, 0.0)


@inline
def finish_period(sim: Simulation, flight: Flight, block: int) -> None:
    """Reward the period, measure, and restart the episodes that it ended."""
    buffers = sim.buffers
    call(sim.reward, sim, flight)  # before `advice` moves on: the policy imitates what it saw
    reward = vec(0.0)
    for k in range(sim.term_count):
        reward += sim.reward_terms[k] * sim.reward_scale
    timed_out = (flight.onboard.steps >= sim.episodes.steps) & ~flight.crashed
    ended = timed_out | flight.crashed
    write_columns(buffers.rewards, block, 0, reward)
    write_columns(buffers.costs, block, 0, flight.was_outside)
    write_columns(buffers.terminated, block, 0, flight.crashed)
    write_columns(buffers.truncated, block, 0, timed_out)
    _add_up(sim, flight, sim.totals[block], reward, ended)
    flight.over |= ended

    sense(sim, flight)
    _perceive(sim, flight, block)
    if sim.episodes.restart and any_lane(ended):
        write_observation(sim, flight, block, buffers.final_observations)
        start_episode(sim, flight, block, ended)
