import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from windward.agents.classical import default_gains, demonstrator_hook
from windward.agents.flying import LiveFlight, score
from windward.sim.errors import InputError
from windward.sim.fleet import Fleet
from windward.sim.sensors import PROFILES
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask, Faults, Gains
from windward.sim.vehicles.datasheet import from_values
from windward.sim.wind.settings import Wind

NAMES = ("PID", "LQR", "PID-observer")
ACTIONS = ("motors", "rates", "attitude")
every_controller = pytest.mark.parametrize("name", NAMES)
every_action = pytest.mark.parametrize("action", ACTIONS)


def rmse_m(totals):
    return np.sqrt(totals["squared_error_m2"] / totals["scored_steps"])


@every_controller
@every_action
def test_steady_wind_and_a_payload_leave_no_lasting_error(name, action):
    task = AttitudeTask(
        action=action,
        sensors="exact",
        wind=Wind(steady_mps=(6, -4, 0)),
        faults=Faults(payload_fraction=0.2),
        episode_s=25.0,
        scored_after_s=22.0,
    )

    totals = score(task, default_gains(task, name), seed=0, flights=8)

    assert rmse_m(totals).max() < 0.003
    assert np.sqrt(totals["squared_heading_error_rad2"] / totals["scored_steps"]).max() < 0.01


@every_controller
@every_action
def test_it_flies_to_a_moved_target_in_pybullet_without_leaving_the_safe_set(name, action):
    task = AttitudeTask(action=action, sensors="mocap", wind=2)
    flight = LiveFlight(task, default_gains(task, name), seed=0)
    flight.set_target((1.4, -1.2, 1.5))

    rows = [flight.step() for _ in range(round(9 / task.period_s))]

    assert [rows[-1][axis] for axis in ("x_m", "y_m", "z_m")] == pytest.approx(
        (1.4, -1.2, 1.5), abs=0.06
    )
    assert flight.fleet.totals()["violations"] == 0
    flight.close()


@every_controller
def test_it_turns_back_to_its_heading_from_any_other(name):
    task = AttitudeTask(wind=3, start_heading_rad=3.14, episode_s=12.0, scored_after_s=10.0)

    totals = score(task, default_gains(task, name), seed=0, flights=16)

    assert np.sqrt(totals["squared_heading_error_rad2"] / totals["scored_steps"]).max() < 0.05


@settings(max_examples=30)
@given(
    grams=st.floats(np.log(25), np.log(5000)).map(np.exp),
    thrust_to_weight=st.floats(1.8, 8),
    name=st.sampled_from(NAMES),
    action=st.sampled_from(ACTIONS),
)
def test_default_gains_hold_any_quad_at_beaufort_3(grams, thrust_to_weight, name, action):
    diagonal_mm = 80 * (grams / 25) ** 0.42
    sheet = {
        "name": "any",
        "mass_g": grams,
        "diagonal_mm": diagonal_mm,
        "propeller_diameter_in": diagonal_mm / 48,
        "thrust_to_weight": thrust_to_weight,
    }
    task = AttitudeTask(vehicle=from_values(sheet).vehicle, action=action).for_evaluation(3)

    totals = score(task.replace(episode_s=12.0), default_gains(task, name), seed=0, flights=16)

    assert not totals["crashes"].any()
    assert rmse_m(totals).mean() < 0.3


@pytest.mark.parametrize(
    ("name", "reads_it"), [("PID", False), ("LQR", True), ("PID-observer", True)]
)
def test_only_the_plain_pid_ignores_the_accelerometer(name, reads_it):
    task = AttitudeTask(episode_s=2.0)
    shaken = task.replace(sensors=PROFILES["mocap"].replace(accelerometer_noise_mps2=3.0))
    gains = default_gains(task, name)

    errors = [score(each, gains, 0, 4)["squared_error_m2"] for each in (task, shaken)]

    assert np.allclose(*errors, rtol=1e-4) != reads_it


def test_each_vehicle_of_a_fleet_can_have_its_own_gains():
    task = AttitudeTask(episode_s=2.0)
    each = [default_gains(task, NAMES[k % 3]) for k in range(20)]
    fleet = Fleet(task, 20)
    fleet.sim.avionics.demonstrate = demonstrator_hook(task, each, 20)

    fleet.reset(0)
    for _ in range(task.episode_steps):
        fleet.step(fleet.advice)

    together = fleet.totals()["squared_error_m2"]
    for k in range(3):
        alone = score(task, each[k], 0, 20)["squared_error_m2"]
        np.testing.assert_array_equal(together[k::3], alone[k::3])


def test_gains_of_the_other_task_are_refused_by_name():
    with pytest.raises(InputError, match="no gain 'derivative' in the attitude task"):
        demonstrator_hook(AttitudeTask(), default_gains(AltitudeTask()), 1)


def test_the_wrong_number_of_gains_is_refused():
    with pytest.raises(InputError, match="3 vehicles need"):
        demonstrator_hook(AttitudeTask(), [Gains(name="PID", values={})] * 2, 3)


def test_an_unknown_controller_is_refused_with_the_choices():
    with pytest.raises(InputError, match="PID, LQR, PID-observer"):
        default_gains(AttitudeTask(), "MPC")
