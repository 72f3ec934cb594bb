"""Each attitude controller as positive numbers that tuning may scale, and the gains they give.

The numbers start from the vehicle's lags, so they suit a quad of any size. Mass, inertia and
thrust are the mixer's business.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

from ...sim.errors import InputError
from ...sim.tasks.settings import AttitudeTask, Gains
from .limits import limits_of
from .lqr import START_WEIGHTS, lqr_gains

NAMES: tuple[str, ...] = get_args(Gains.model_fields["name"].annotation)
Numbers = dict[str, float]
_QUICK_ROTOR_S = 0.015


class Design(NamedTuple):
    start: Numbers
    gains: Callable[[Mapping[str, float]], Gains]


class _Bandwidths(NamedTuple):
    """In 1/s: how fast torque or body rate, then tilt, then thrust can follow a command."""

    turn: float
    tilt: float
    lift: float
    lead: float
    """The feedback that shortens the rotors' lag by a factor of one plus this."""


def _bandwidths(task: AttitudeTask) -> _Bandwidths:
    limits = limits_of(task)
    waiting_s = limits.delay_s + task.period_s / 2 + task.sensors.delay_s
    # Overdriving the rotors hides part of their lag, at a price in chatter.
    rotors_s = max(math.sqrt(limits.thrust_lag_s * _QUICK_ROTOR_S), _QUICK_ROTOR_S)
    lift = 1 / (rotors_s + waiting_s)
    lead = max(limits.thrust_lag_s / rotors_s - 1, 0.1)
    turn, ratio = (
        (lift, 0.35) if task.action == "motors" else (1 / (limits.turn_lag_s + waiting_s), 0.5)
    )
    # A faster loop would ask for more torque than there is, after a tilt error of a radian.
    tilt = min(ratio * turn, 1.1 * math.sqrt(limits.tilt_acceleration_rad_s2))
    return _Bandwidths(tilt / ratio, tilt, lift, lead)


def design_of(task: AttitudeTask, name: Any) -> Design:
    if name not in NAMES:
        raise InputError(f"unknown classical controller {name!r}: use {', '.join(NAMES)}")
    per_s, motors = _bandwidths(task), task.action == "motors"
    # The tracker observes the wind's push, so a PID on it would be a second PID-observer.
    fixed = _heading_loop(per_s, motors) | {"uses_tracker": float(name != "PID")}
    shared = {"thrust_sharing": 0.8, "position_filter_per_s": 15.0}

    if name == "LQR":

        def solve(numbers: Mapping[str, float]) -> Gains:
            chosen = {key: numbers[key] for key in shared}
            return Gains(name=name, values=lqr_gains(task, numbers) | chosen | fixed)

        # One lag is a poor model of an autopilot's loops, so leave them more margin.
        tilt_per_s = per_s.tilt * (0.95 if motors else 0.55)
        bandwidths = {"tilt_per_s": tilt_per_s, "lift_per_s": 0.3 * per_s.lift}
        return Design(START_WEIGHTS | bandwidths | shared, solve)

    start = _cascade(per_s, motors) | shared
    start |= _derivatives(per_s, motors) if name == "PID" else _observer(per_s, motors)
    return Design(start, lambda numbers: Gains(name=name, values={**numbers, **fixed}))


def _heading_loop(per_s: _Bandwidths, motors: bool) -> Numbers:
    """Never tuned: heading does not show in the position error, so tuning would give it up."""
    rate_per_s = min(6.0, 0.4 * per_s.turn / (1 + per_s.lead * motors))
    loop = {"vertical_angle_per_s": rate_per_s / 3}
    if motors:
        loop |= {"vertical_rate_gain": rate_per_s, "vertical_rate_integral_per_s": rate_per_s / 10}
    return loop


def _cascade(per_s: _Bandwidths, motors: bool) -> Numbers:
    return {
        "horizontal_position_per_s": 0.33 * per_s.tilt,
        "horizontal_velocity_per_s": 0.75 * per_s.tilt,
        "horizontal_integral_per_s": 0.13 * per_s.tilt,
        "horizontal_angle_per_s": per_s.tilt,
        "horizontal_rate_gain": per_s.turn * (1 + per_s.lead) if motors else 0.4,
        "horizontal_response": 0.6 if motors else 0.8,
        "vertical_position_per_s": 0.16 * per_s.lift,
        "vertical_velocity_per_s": 0.45 * per_s.lift,
        "vertical_integral_per_s": 0.06 * per_s.lift,
        "vertical_response": 0.7,
    }


def _derivatives(per_s: _Bandwidths, motors: bool) -> Numbers:
    """A PID has no model and no accelerometer: it differentiates what it measures."""
    terms = {
        "horizontal_velocity_derivative": 0.25,
        "vertical_velocity_derivative": 0.25,
        "velocity_derivative_per_s": 15.0,
    }
    if motors:
        terms |= {
            "rate_derivative": per_s.lead,
            "rate_derivative_per_s": 200.0,
            "horizontal_rate_integral_per_s": 0.03 * per_s.turn,
        }
    return terms


def _observer(per_s: _Bandwidths, motors: bool) -> Numbers:
    """The observer cancels most of the wind, which leaves the horizontal integral little to do."""
    terms = {
        "horizontal_response": 0.9,
        "thrust_lead": per_s.lead,
        "horizontal_integral_per_s": 0.08 * per_s.tilt,
        "horizontal_observer_weight": 0.85,
        "vertical_observer_weight": 0.65,
        "horizontal_observer_per_s": 2.5 * per_s.lift,
        "vertical_observer_per_s": per_s.lift,
    }
    if motors:
        terms |= {"torque_feedback": 1.3 * per_s.lead, "torque_observer_weight": 0.7}
    return terms
