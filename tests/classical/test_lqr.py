import numpy as np
import pytest
from scipy import linalg, signal

from windward.agents.classical.designs import design_of
from windward.agents.classical.lqr import chain_model, optimal_feedback
from windward.agents.flying import LiveFlight
from windward.sim.tasks.settings import AttitudeTask, Randomisation
from windward.sim.wind.settings import Wind


@pytest.mark.parametrize("seed", range(5))
def test_the_feedback_matches_scipys_riccati_solution(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(6, 6)) / 2, rng.normal(size=(6, 2))
    q, r = np.diag(rng.uniform(0.1, 10, 6)), np.diag(rng.uniform(0.1, 10, 2))

    cost = linalg.solve_discrete_are(a, b, q, r)

    expected = np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)
    np.testing.assert_allclose(optimal_feedback(a, b, q, r), expected, rtol=1e-6)


def test_the_chain_answers_a_step_as_its_transfer_function_does():
    a, b = chain_model(3, lag_s=0.05, delay_s=0.0, dt_s=0.01)
    states = [np.zeros(4), b[:, 0]]
    for _ in range(49):
        states.append(a @ states[-1])

    _, expected = signal.step(([1], [0.05, 1, 0, 0]), T=np.arange(51) * 0.01)

    np.testing.assert_allclose(np.array(states)[:, 0], expected, atol=1e-5)


def test_the_cascade_flies_the_linear_regulator_that_was_solved_for():
    task = AttitudeTask(
        wind=Wind(),
        sensors="exact",
        randomisation=Randomisation(),
        start_spread_m=0.0,
        start_heading_rad=0.0,
    )
    task = task.replace(vehicle=task.vehicle.replace(rotor_drag_per_s=(0, 0), ground_effect=0))
    design = design_of(task, "LQR")
    weights = design.start | {"position_filter_per_s": 1e6}
    flight = LiveFlight(task, design.gains(weights), seed=0, engine="fast")
    flight.set_target((0.01, 0.0, 1.0))
    flown_m = [flight.step()["x_m"] for _ in range(300)]

    names = (
        "integral",
        "position",
        "velocity",
        "acceleration",
        "jerk",
        "snap",
        "command",
        "change",
    )
    scales = weights["tilt_per_s"] ** np.array([0, 1, 2, 3, 4, 5, 5, 6]) * ([1] * 7 + [0.01])
    costs = (np.array([weights.get(f"tilt_{name}", 0) for name in names]) / scales) ** 2
    a, b = chain_model(6, task.vehicle.motor_lag_s, 0.01, 0.01)
    closed = a - b @ optimal_feedback(a, b, np.diag(costs[:-1]), np.diag(costs[-1:]))
    linear_m = [0.01 - 0.01 * np.linalg.matrix_power(closed, k)[1, 1] for k in range(299)]

    np.testing.assert_allclose(flown_m[1:], linear_m, atol=0.0005)
