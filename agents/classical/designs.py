"""Each attitude controller as positive numbers that tuning may scale, and the gains they give.

The numbers start from the vehicle's lags, so they suit a quad of any size. Mass, inertia and
thrust are the mixer's business.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

from ...sim.errors import InputError
from ...sim.tasks.settings import AttitudeTask, Gains
from .lags import lags_of
from .lqr import lqr_gains, lqr_tolerances

NAMES: tuple[str, ...] = get_args(Gains.model_fields["name"].annotation)
Numbers = dict[str, float]


class Design(NamedTuple):
    start: Numbers
    gains: Callable[[Mapping[str, float]], Gains]


def design_of(task: AttitudeTask, name: Any) -> Design:
    if name not in NAMES:
        raise InputError(f"unknown classical controller {name!r}: use {', '.join(NAMES)}")
    lags = lags_of(task)
    waiting_s = lags.delay_s + task.period_s / 2 + task.sensors.delay_s
    turn_per_s, lift_per_s = (1 / max(lag_s + waiting_s, 0.04) for lag_s in lags[1:])
    tilt_per_s = turn_per_s * (0.45 if task.action == "motors" else 0.6)
    heading = _heading_loop(task, turn_per_s)
    shared = {"thrust_sharing": 0.5, "position_filter_per_s": 10.0}

    if name == "LQR":

        def solve(numbers: Mapping[str, float]) -> Gains:
            chosen = {key: numbers[key] for key in shared}
            return Gains(name=name, values=lqr_gains(task, numbers) | chosen | heading)

        return Design(lqr_tolerances(task, 0.6 * tilt_per_s, 0.3 * lift_per_s) | shared, solve)

    start = _cascade(task, turn_per_s, tilt_per_s, lift_per_s) | shared
    start |= _derivatives(task, turn_per_s) if name == "PID" else _observer(task, start)
    return Design(start, lambda numbers: Gains(name=name, values={**numbers, **heading}))


def _heading_loop(task: AttitudeTask, turn_per_s: float) -> Numbers:
    """Never tuned: heading does not show in the position error, so tuning would give it up."""
    rate_per_s = min(6.0, 0.4 * turn_per_s)
    loop = {"vertical_angle_per_s": rate_per_s / 3}
    if task.action == "motors":
        loop |= {"vertical_rate_gain": rate_per_s, "vertical_rate_integral_per_s": rate_per_s / 10}
    return loop


def _cascade(
    task: AttitudeTask, turn_per_s: float, tilt_per_s: float, lift_per_s: float
) -> Numbers:
    """Each loop is about half as fast as the one inside it."""
    return {
        "horizontal_position_per_s": 0.25 * tilt_per_s,
        "horizontal_velocity_per_s": 0.55 * tilt_per_s,
        "horizontal_integral_per_s": 0.12 * tilt_per_s,
        "horizontal_angle_per_s": tilt_per_s,
        "horizontal_rate_gain": 1.4 * turn_per_s if task.action == "motors" else 0.3,
        "horizontal_response": 0.8,
        "vertical_position_per_s": 0.2 * lift_per_s,
        "vertical_velocity_per_s": 0.5 * lift_per_s,
        "vertical_integral_per_s": 0.08 * lift_per_s,
        "vertical_response": 0.8,
    }


def _derivatives(task: AttitudeTask, turn_per_s: float) -> Numbers:
    """A PID has no model and no accelerometer: it differentiates what it measures."""
    terms = {
        "horizontal_velocity_derivative": 0.15,
        "vertical_velocity_derivative": 0.15,
        "velocity_derivative_per_s": turn_per_s,
    }
    if task.action == "motors":
        terms |= {
            "rate_derivative": 0.7,
            "rate_derivative_per_s": 6 * turn_per_s,
            "horizontal_rate_integral_per_s": 0.04 * turn_per_s,
        }
    return terms


def _observer(task: AttitudeTask, cascade: Numbers) -> Numbers:
    """The observer cancels the wind, which leaves the integrals only the sensors' biases."""
    terms = {"velocity_filter_per_s": 15.0, "thrust_lead": 0.5}
    for axis in ("horizontal", "vertical"):
        terms |= {
            f"{axis}_observer_weight": 1.0,
            f"{axis}_observer_per_s": 0.7 / task.sensors.estimator_time_s,
            f"{axis}_integral_per_s": cascade[f"{axis}_integral_per_s"] / 2,
        }
    if task.action == "motors":
        terms |= {"torque_feedback": 0.8, "torque_observer_weight": 0.7}
    return terms
