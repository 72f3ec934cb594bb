"""Discrete LQR with integral action about hover, written as gains of the cascade.

Near hover each axis is a chain of integrators behind a lagging actuator. Any state feedback on a
chain factors exactly into nested loops, so the cascade flies it, and adds only its limits.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...sim.tasks.settings import AttitudeTask
from .lags import lags_of

Matrix = NDArray[np.float64]


def optimal_feedback(a: Matrix, b: Matrix, q: Matrix, r: Matrix) -> Matrix:
    """K of u = -K x that minimises the sum of x'Qx + u'Ru, by doubling the horizon."""
    power, reach, cost = a, b @ np.linalg.solve(r, b.T), q
    for _ in range(40):
        inverse = np.linalg.inv(np.eye(len(a)) + reach @ cost)
        reach = reach + power @ inverse @ reach @ power.T
        cost = cost + power.T @ cost @ inverse @ power
        power = power @ inverse @ power
        if np.abs(power).max() < 1e-9:
            break
    return np.asarray(np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a))


def chain_model(states: int, lag_s: float, delay_s: float, dt_s: float) -> tuple[Matrix, Matrix]:
    """A and B of integrators whose last state lags a command, with the last command as a state.

    The input is the command's change. Delay beyond one period is counted as lag.
    """
    lag_s = max(lag_s + max(delay_s - dt_s, 0.0), dt_s / 10)
    slope = np.eye(states + 1, k=1)
    slope[states - 1, states - 1 :] = (-1 / lag_s, 1 / lag_s)
    a = np.linalg.matrix_power(np.eye(states + 1) + slope * (dt_s / 2**14), 2**14)
    b = a[:, -1:] * (1 - min(delay_s / dt_s, 1.0))
    b[-1] = 1.0
    return a, b


def _chain_feedback(
    tolerances: Sequence[float], lag_s: float, delay_s: float, dt_s: float
) -> list[float]:
    """Bryson's rule: `tolerances` are sizes that cost alike, of each state and then the input."""
    weights = np.power(tolerances, -2.0)
    a, b = chain_model(len(weights) - 2, lag_s, delay_s, dt_s)
    feedback = optimal_feedback(a, b, np.diag(weights[:-1]), np.diag(weights[-1:]))
    return [float(gain) for gain in feedback[0]]


def lqr_tolerances(
    task: AttitudeTask, horizontal_per_s: float, vertical_per_s: float
) -> dict[str, float]:
    """Tolerances, for 1 m of position error, that give loops of about these bandwidths."""
    tolerances = {"turn_lag_factor": 1.0, "thrust_lag_factor": 1.0}
    turn_order = 4 if task.action == "motors" else 3
    for axis, per_s, order in (("tilt", horizontal_per_s, turn_order), ("lift", vertical_per_s, 2)):
        tolerances |= {
            f"{axis}_integral": 2 / per_s,
            f"{axis}_velocity": 2 * per_s,
            f"{axis}_acceleration": 3 * per_s**2,
            f"{axis}_command": per_s**order,
            f"{axis}_change": 3 * per_s ** (order + 1) * task.period_s,
        }
    return tolerances | {"tilt_jerk": 2 * horizontal_per_s**3}


def lqr_gains(task: AttitudeTask, tolerances: Mapping[str, float]) -> dict[str, float]:
    """Solve the horizontal and the vertical problem, and factor each into the cascade's gains."""
    lags, dt_s, motors = lags_of(task), task.period_s, task.action == "motors"

    def feedback(axis: str, inner: list[float], lag_s: float) -> list[float]:
        integral, velocity, acceleration, command, change = (
            tolerances[f"{axis}_{name}"]
            for name in ("integral", "velocity", "acceleration", "command", "change")
        )
        sizes = [integral, 1.0, velocity, acceleration, *inner, command, change]
        return _chain_feedback(sizes, lag_s, lags.delay_s, dt_s)

    # Tilt, rate and angular acceleration appear times g: as acceleration, jerk and snap.
    inner = [tolerances["tilt_jerk"], np.inf] if motors else [tolerances["tilt_jerk"]]
    *outer, tilt, rate, torque, response = _with_torque(
        feedback("tilt", inner, lags.turn_s * tolerances["turn_lag_factor"]), motors
    )
    gains = _position_loop("horizontal", outer, tilt, response) | {
        "horizontal_angle_per_s": tilt / (rate if motors else rate + response),
        "horizontal_rate_gain": rate / response,
        "torque_feedback": torque / response,
    }
    *outer, thrust, response = feedback("lift", [], lags.thrust_s * tolerances["thrust_lag_factor"])
    lead = {"thrust_lead": thrust / response}
    return gains | _position_loop("vertical", outer, thrust + response, response) | lead


def _with_torque(feedback: list[float], motors: bool) -> list[float]:
    return feedback if motors else [*feedback[:-1], 0.0, feedback[-1]]


def _position_loop(
    axis: str, outer: list[float], inner: float, response: float
) -> dict[str, float]:
    integral, position, velocity = outer
    return {
        f"{axis}_integral_per_s": integral / position,
        f"{axis}_position_per_s": position / velocity,
        f"{axis}_velocity_per_s": velocity / inner,
        f"{axis}_response": response,
    }
