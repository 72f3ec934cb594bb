import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from windward.sim.fleet import Fleet
from windward.sim.plant import Plant
from windward.sim.stepping import POSITION, QUATERNION, VELOCITY
from windward.sim.tasks.settings import AttitudeTask
from windward.sim.vehicles import load_vehicle

G = 9.80665
CQ230 = load_vehicle("cq230")
engines = pytest.mark.parametrize("engine", ["fast", "pybullet"])
vectors = st.tuples(*[st.floats(-10, 10)] * 3)


def ideal(**changes):
    return AttitudeTask(**{"wind": {}, "randomisation": {}, "sensors": "exact"} | changes)


def started(task, engine="fast", position=(0, 0, 1)):
    fleet = Fleet(task, 1, engine)
    fleet.restart = False
    fleet.reset(0, position)
    return fleet


def hovering(task):
    plant = Plant(task, 0)
    plant.place((0, 0, 3))
    plant.command_climb_rate(0)
    plant.advance(25)
    return plant


@engines
def test_with_no_thrust_and_no_drag_it_falls_as_galileo_says(engine):
    bare = CQ230.replace(rotor_drag_per_s=(0, 0), drag_area_m2=(0, 0, 0), motor_lag_s=0)
    fleet = started(ideal(vehicle=bare, delay_s=0), engine, (0, 0, 100))
    for _ in range(200):
        fleet.step(-1)
    # Full throw down leaves 0.3 of hover speed. PyBullet's default damping would cost 0.8 m/s.
    assert fleet.truth[0, VELOCITY] == pytest.approx([0, 0, -G * 0.91 * 2], abs=2e-3)


@given(wind=vectors, velocity=vectors, turn=vectors)
def test_drag_opposes_motion_through_the_air_whatever_the_ground_speed(wind, velocity, turn):
    plant = Plant(ideal(vehicle=CQ230.replace(drag_height_m=0)), 0)
    attitude = Rotation.from_rotvec(turn)
    plant.set_wind(wind)
    plant.place((0, 0, 50), velocity, attitude.as_quat())
    plant.advance(plant.dt_s)
    airspeed = np.subtract(velocity, wind)
    expected = -0.5 * 1.225 * 0.02 / 0.612 * np.linalg.norm(airspeed) * airspeed
    assert attitude.apply(plant.truth().specific_force_body) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize(("wind_mps", "tilt_deg"), [(3.3, 6.1), (8.0, 18.5), (10.7, 26.9)])
def test_holding_position_takes_the_tilt_that_a_force_balance_gives(wind_mps, tilt_deg):
    truth = hovering(ideal(wind={"steady_mps": (0, wind_mps, 0)})).truth()
    up = Rotation.from_quat(truth.quaternion).apply((0, 0, 1))
    # The balance leaves out that tilted rotors spin faster, and so drag a little more.
    assert np.degrees(np.arctan2(-up[1], up[2])) == pytest.approx(tilt_deg, rel=0.03)
    assert truth.position_world[:2] == pytest.approx([0, 0], abs=0.01)


def test_wind_tips_the_frame_downwind():
    fleet = started(ideal(wind={"steady_mps": (5, 0, 0)}))
    for _ in range(10):
        fleet.step(0)
    assert Rotation.from_quat(fleet.truth[0, QUATERNION]).apply((0, 0, 1))[0] > 0.01


def test_the_floor_adds_cheeseman_and_bennetts_thrust():
    def lift(height_m):
        return started(ideal(), position=(0, 0, height_m)).sim.flights.specific_force_body[0, 2]

    assert lift(0.1) / lift(50) == pytest.approx(1 / (1 - (0.0635 / 0.4) ** 2), abs=1e-3)


def test_rotors_answer_after_the_delay_with_their_time_constant():
    fleet = started(ideal(delay_s=0.025))
    hover, speeds = CQ230.hover_speed_fraction, []
    for _ in range(12):
        fleet.step(0.5)
        speeds.append(fleet.sim.flights.body.rotor_speeds[0, 0] / hover - 1)
    since_s = np.maximum(np.arange(1, 13) * 0.01 - 0.025, 0)
    assert speeds == pytest.approx(0.35 * (1 - np.exp(-since_s / 0.04)), abs=1e-4)


def test_no_action_spins_a_rotor_past_its_top_speed():
    fleet = started(ideal(vehicle="codrone"))
    for _ in range(80):
        fleet.step(1e6)
    assert fleet.sim.flights.body.rotor_speeds[0] == pytest.approx(1, abs=1e-3)


@engines
def test_the_floor_stops_a_fall_and_counts_as_a_crash(engine):
    fleet = started(ideal(), engine)
    for _ in range(150):
        fleet.step(-1)
    assert fleet.truth[0, 2] == pytest.approx(CQ230.leg_height_m, abs=0.005)
    assert fleet.terminated[0] and not fleet.truncated[0]
    assert fleet.sim.flights.specific_force_body[0] == pytest.approx([0, 0, G], abs=0.1)


@pytest.mark.parametrize("action", ["motors", "rates", "attitude"])
def test_the_engines_agree_in_gusts_and_vehicles_pass_through_each_other(action):
    task = AttitudeTask(action=action, wind=4, start_spread_m=0.0)
    actions = np.random.default_rng(0).uniform(-0.1, 0.1, (30, 3, 4))
    ends = []
    for engine in ("fast", "pybullet"):
        fleet = Fleet(task, 3, engine)
        fleet.reset(5)
        for each in actions:
            fleet.step(each)
        ends.append(fleet.truth[:, POSITION])
    np.testing.assert_allclose(*ends, atol=1e-3)


@pytest.mark.parametrize("boost", [True, False])
def test_the_autopilot_smooths_an_attitude_step_and_boosts_the_thrust(boost):
    plant = hovering(ideal(vehicle=CQ230.replace(rotor_drag_per_s=(0, 0), drag_area_m2=(0, 0, 0))))
    plant.angle_boost = boost
    plant.command_attitude(Rotation.from_euler("x", 20, degrees=True).as_quat(), 1.0)

    def roll_after(seconds):
        plant.advance(seconds)
        return Rotation.from_quat(plant.truth().quaternion).as_euler("xyz", degrees=True)[0]

    assert 5 < roll_after(0.15) < 0.63 * 20
    assert roll_after(1.35) == pytest.approx(20, abs=0.2)
    lift = plant.truth().specific_force_body[2] / G
    assert lift == pytest.approx(1 / np.cos(np.radians(20)) if boost else 1, abs=0.005)


def test_the_autopilot_limits_angular_acceleration_on_its_way_to_a_rate():
    plant = hovering(ideal())
    plant.command_rates((0, 0, 2), 1.0)
    plant.advance(0.2)
    assert plant.truth().rates_body[2] < np.radians(270) * 0.2
    plant.advance(2)
    assert plant.truth().rates_body == pytest.approx([0, 0, 2], abs=0.03)


def test_randomisation_and_faults_change_the_true_vehicle_alone():
    fleet = Fleet(AttitudeTask(faults={"payload_fraction": 0.5, "weak_motor_fraction": 0.2}), 2000)
    fleet.reset(0)
    true = fleet.sim.flights.airframe
    assert np.percentile(true.mass_kg / 0.918, [0, 50, 100]) == pytest.approx(
        [0.9, 1, 1.1], abs=0.01
    )
    assert true.max_thrust_n[:, 0] / true.max_thrust_n[:, 1] == pytest.approx(0.8)
    assert fleet.sim.avionics.airframe.mass_kg == pytest.approx(0.612)
