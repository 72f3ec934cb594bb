"""Discrete LQR with integral action about hover, written as gains of the cascade.

Near hover each axis is a chain of integrators behind a lagging actuator. Any state feedback on a
chain factors exactly into nested loops, so the cascade flies it, and adds only its limits.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...sim.tasks.settings import AttitudeTask
from .limits import limits_of

Matrix = NDArray[np.float64]

_CHAIN = ("integral", "position", "velocity", "acceleration")
_AXIS_WEIGHTS = {
    "integral": 0.7,
    "position": 2.0,
    "velocity": 2.0,
    "acceleration": 0.3,
    "command": 0.7,
    "change": 0.4,
    "lag_factor": 1.0,
}
START_WEIGHTS = {
    f"{axis}_{name}": weight for axis in ("tilt", "lift") for name, weight in _AXIS_WEIGHTS.items()
} | {"tilt_jerk": 0.5}
"""Square roots of the diagonal costs, in units of an axis's bandwidth, and a scale on its lag."""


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
    weights: Mapping[str, float],
    axis: str,
    chain: Sequence[str],
    timing_s: tuple[float, float, float],
) -> dict[str, float]:
    """The optimal feedback on each state of a chain, and on the last `command`."""
    lag_s, delay_s, dt_s = timing_s
    names, per_s = [*chain, "command", "change"], weights[f"{axis}_per_s"]
    # Each state is the rate of the one before it, so powers of the bandwidth make them comparable.
    powers = np.array([*range(len(chain)), len(chain) - 1, len(chain)], float)
    costs = np.array([weights.get(f"{axis}_{name}", 0.0) for name in names]) / per_s**powers
    costs[-1] /= dt_s
    lag_s *= weights[f"{axis}_lag_factor"]
    a, b = chain_model(len(chain), lag_s, delay_s, dt_s)
    feedback = optimal_feedback(a, b, np.diag(costs[:-1] ** 2), np.diag(costs[-1:] ** 2))
    return dict(zip(names[:-1], feedback[0].tolist(), strict=True))


def lqr_gains(task: AttitudeTask, weights: Mapping[str, float]) -> dict[str, float]:
    """Solve the horizontal and the vertical problem, and factor each into the cascade's gains.

    `weights` holds the keys of `START_WEIGHTS`, and the bandwidths `tilt_per_s` and `lift_per_s`.
    """
    limits, motors = limits_of(task), task.action == "motors"
    sampling_s = limits.delay_s, task.period_s
    # Tilt, body rate and angular acceleration appear times g: as acceleration, jerk and snap.
    chain = (*_CHAIN, "jerk", "snap") if motors else (*_CHAIN, "jerk")
    tilt = _chain_feedback(weights, "tilt", chain, (limits.turn_lag_s, *sampling_s))
    lift = _chain_feedback(weights, "lift", _CHAIN, (limits.thrust_lag_s, *sampling_s))
    on_wanted_rate = tilt["jerk"] + (0.0 if motors else tilt["command"])
    return {
        **_position_loop("horizontal", tilt, tilt["acceleration"]),
        "horizontal_angle_per_s": tilt["acceleration"] / on_wanted_rate,
        "horizontal_rate_gain": tilt["jerk"] / tilt["command"],
        "torque_feedback": tilt.get("snap", 0.0) / tilt["command"],
        **_position_loop("vertical", lift, lift["acceleration"] + lift["command"]),
        "thrust_lead": lift["acceleration"] / lift["command"],
    }


def _position_loop(axis: str, feedback: Mapping[str, float], inner: float) -> dict[str, float]:
    """`inner` is the whole gain from a wanted acceleration to the command's change."""
    return {
        f"{axis}_integral_per_s": feedback["integral"] / feedback["position"],
        f"{axis}_position_per_s": feedback["position"] / feedback["velocity"],
        f"{axis}_velocity_per_s": feedback["velocity"] / inner,
        f"{axis}_response": feedback["command"],
    }
