import numpy as np
import pytest

from windward.agents.assembly import build_fleet
from windward.agents.classical import default_gains
from windward.safety.envelope import drift_std_m
from windward.sim.fleet import Fleet
from windward.sim.plant import Plant
from windward.sim.sensors import PROFILES, Sensors
from windward.sim.tasks.settings import AttitudeTask, Guidance


def errors(fleet, name):
    flights = fleet.sim.flights
    return getattr(flights.onboard.body, name) - getattr(flights.body, name)


def test_mocap_noise_has_its_stated_size():
    fleet = Fleet(AttitudeTask(start_heading_rad=0), 4000)
    fleet.reset(0)
    flights = fleet.sim.flights
    felt = flights.onboard.specific_force_body - flights.specific_force_body
    sizes = [
        errors(fleet, name).std() for name in ("position_world", "velocity_world", "rates_body")
    ]
    assert [*sizes, felt.std()] == pytest.approx([0.005, 0.02, 0.02, 0.3], rel=0.03)
    assert np.degrees(2 * errors(fleet, "quaternion")[:, :3].std()) == pytest.approx(0.3, rel=0.03)


def test_optical_flow_drifts_sideways_as_the_filter_expects():
    fleet = Fleet(AttitudeTask(action="attitude", wind={}, randomisation={}, episode_s=60), 512)
    fleet.restart = False
    fleet.reset(0)
    for _ in range(1500):
        fleet.step(0)
    drift = errors(fleet, "position_world").std(axis=0)
    assert drift[:2] == pytest.approx(drift_std_m(PROFILES["flow"], 30), rel=0.1)
    assert drift[2] == pytest.approx(0.01, rel=0.15)


def test_a_plants_drift_does_not_depend_on_how_often_it_is_measured():
    drifts_m = []
    for readings in (1, 100):
        plant = Plant(AttitudeTask(action="attitude", wind={}), seed=3)
        plant.measure()
        for _ in range(readings):
            plant.advance(2 / readings)
            measured = plant.measure()
        drifts_m.append(measured.position_world - plant.truth().position_world)
    assert drifts_m[0] == pytest.approx(drifts_m[1], abs=1e-6)


def test_a_delayed_sensor_reports_where_the_vehicle_was():
    fleet = Fleet(AttitudeTask(sensors=Sensors(delay_s=0.03)), 1)
    fleet.reset(0)
    true, seen = [], []
    for _ in range(20):
        fleet.step(0.5)
        true.append(fleet.truth[0, 2])
        seen.append(fleet.sim.flights.onboard.body.position_world[0, 2])
    assert seen[3:] == true[:-3]


@pytest.mark.parametrize(("action", "tolerance_mps"), [("motors", 0.6), ("attitude", 1.0)])
def test_the_estimator_finds_the_wind_and_the_payload_from_measurements(action, tolerance_mps):
    task = AttitudeTask(action=action, wind=4, randomisation={}, faults={"payload_fraction": 0.0})
    heavy = task.replace(wind={}, faults={"payload_fraction": 0.25})
    estimates = []
    for each in (task, heavy):
        guidance = Guidance(demonstrator=default_gains(each, "PID-observer"))
        fleet = build_fleet(each.replace(guidance=guidance), 64)
        fleet.reset(0)
        for _ in range(round(4 / task.period_s)):
            fleet.step(fleet.advice)
        estimates.append((fleet.sim.flights.onboard.estimate, fleet.sim.flights.air))
    (in_wind, air), (loaded, _) = estimates
    assert np.sqrt(((in_wind.wind_world - air.velocity_world)[:, :2] ** 2).mean()) < tolerance_mps
    assert loaded.thrust_scale.mean() == pytest.approx(0.8, abs=0.01)
