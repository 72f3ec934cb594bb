import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from windward.agents.assembly import build_fleet
from windward.agents.classical import default_gains
from windward.agents.flying import fly, score
from windward.agents.hostile import SCRIPTED
from windward.agents.pilot import Pilot
from windward.safety import FilterStatus, Measurement, SafeSet, SafetyFilter, envelope_of
from windward.sim.flight_log import ACTION, POSITION, QUATERNION, RATES, SPECIFIC_FORCE, VELOCITY
from windward.sim.plant import Plant
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask, Guidance

MODES = ["motors", "rates", "attitude"]
AT_REST = Measurement((0, 0, 1), (0, 0, 0))


def attacked(task, count=16):
    """Totals, and true positions, over every scripted attack."""
    violations, positions = 0, []
    for make in SCRIPTED.values():
        fleet = build_fleet(task, count)
        attack = make(fleet, np.random.default_rng(0))
        fleet.reset(0)
        for step in range(task.episode_steps):
            fleet.step(attack(step))
            positions.append(fleet.truth[:, :3].copy())
        violations += fleet.totals()["violations"].sum()
    return violations, np.concatenate(positions)


@pytest.mark.parametrize("action", MODES)
def test_hostile_policies_get_out_only_without_the_filter(action):
    task = AttitudeTask(action=action, sensors="mocap", wind=4)
    violations, positions = attacked(task.replace(safety="robust"))
    assert violations == 0
    assert abs(positions[:, :2]).max() > 1.5
    assert attacked(task)[0] > 50


@pytest.mark.parametrize("plant", ["paper", "airsim", "codrone"])
def test_the_altitude_filter_holds_where_the_papers_does_not(plant):
    assert attacked(AltitudeTask(plant=plant, safety="robust"), 64)[0] == 0
    if plant != "airsim":  # with no lag or delay, the paper's is enough
        assert attacked(AltitudeTask(plant=plant, safety="paper"), 64)[0] > 0


def test_keep_outs_and_a_low_tilt_limit_hold():
    safe = SafeSet(
        max_tilt_deg=35,
        spheres=[{"centre_m": (1.1, 0, 1), "radius_m": 0.3}],
        cylinders=[{"centre_m": (-1.2, 0.8), "radius_m": 0.3}],
    )
    violations, positions = attacked(AttitudeTask(safe_set=safe, wind=3, safety="robust"))
    assert violations == 0
    assert 0.3 < np.linalg.norm(positions - (1.1, 0, 1), axis=1).min() < 0.6
    assert 0.3 < np.linalg.norm(positions[:, :2] - (-1.2, 0.8), axis=1).min() < 0.6


@pytest.mark.parametrize(
    "settings", [{"vehicle": "cf2x"}, {"vehicle": "codrone"}, {"preset": "paper"}], ids=str
)
def test_the_filter_scales_itself_to_the_vehicle(settings):
    assert attacked(AttitudeTask(wind=2, safety="robust", **settings))[0] == 0


@pytest.mark.parametrize("action", MODES)
def test_it_is_no_cage(action):
    task = AttitudeTask(action=action, sensors="mocap", safety="robust").for_evaluation(3)
    gains = default_gains(task, "PID-observer")
    held = score(task.replace(episode_s=10), gains, 0, 16)
    assert held["interventions"].sum() < 0.01 * held["steps"].sum()
    corners = np.array(list(itertools.product((-1.5, 1.5), (-1.5, 1.5), (0.8, 1.5))))
    fleet = build_fleet(task.replace(guidance=Guidance(demonstrator=gains)), 8)
    fleet.reset(0)
    fleet.sim.flights.onboard.target_world = corners
    nearest = np.full(8, np.inf)
    for _ in range(round(15 / task.period_s)):
        fleet.step(fleet.advice)
        nearest = np.minimum(nearest, np.linalg.norm(fleet.truth[:, :3] - corners, axis=1))
    assert nearest.max() < 0.03


@given(height=st.floats(0.31, 1.99), action=st.floats(-1, 1))
def test_the_papers_filter_is_equation_9(height, action):
    pilot = Pilot(AltitudeTask(safety="paper"), lambda observation: action)
    below, above = np.float32(height) - 0.3, 2 - np.float32(height)
    low = 0.1 if below / 1.7 < 0.1 else -(below**2) / 1.7
    high = -0.1 if above / 1.7 < 0.1 else above**2 / 1.7
    decision = pilot.step(Measurement((0, 0, height), (0, 0, 0)))
    assert decision.action == pytest.approx(np.clip(action, low, high), abs=1e-5)


@pytest.mark.parametrize(
    "task",
    [AltitudeTask(), *(AttitudeTask(action=a) for a in MODES)],
    ids=str.split("altitude motors rates attitude"),
)
def test_it_always_returns_a_usable_action_and_says_what_happened(task):
    guard, size = SafetyFilter(task), 1 if task.kind == "altitude" else 4

    def first(measurement, action):
        guard.reset()
        safe, status = guard(measurement, np.full(size, action))
        assert abs(safe).max() <= 1
        return safe[-1], status

    assert first(AT_REST, 0.0625) == (0.0625, FilterStatus.UNCHANGED)
    assert first(AT_REST, np.nan) == (pytest.approx(0, abs=0.02), FilterStatus.INVALID_ACTION)
    envelope = guard.envelope
    margin_m = envelope.margin_m if task.kind == "altitude" else envelope.calm_margin_m[1]
    margin_m += task.randomisation.mass + task.randomisation.thrust  # as the flight has just begun
    lift, status = first(Measurement((0, 0, 2.01 - margin_m), (0, 0, 0)), 1)
    assert lift <= 0 and status == FilterStatus.CORRECTED
    lift, status = first(Measurement((0, 0, 0.2), (0, 0, 0)), -1)
    assert lift > 0 and status == FilterStatus.OUTSIDE
    if task.kind == "attitude":
        lift, status = first(Measurement((0, 0, 0.5), (0, 0, -5)), -1)
        assert lift > 0.3 and status == FilterStatus.NO_SAFE_ACTION


@given(st.lists(st.floats(-50, 50), min_size=16, max_size=16), st.sampled_from(MODES))
def test_no_finite_measurement_gives_a_wild_action(numbers, action):
    guard = SafetyFilter(AttitudeTask(action=action))
    quaternion = (*numbers[6:9], abs(numbers[9]) + 1e-3)
    sample = Measurement(numbers[:3], numbers[3:6], quaternion, numbers[10:13], numbers[13:])
    for _ in range(3):
        assert abs(guard(sample, (1, -1, 1, -1))[0]).max() <= 1


def test_a_broken_measurement_is_refused_and_does_not_poison_the_filter():
    guard = SafetyFilter(AttitudeTask())
    with pytest.raises(ValueError, match="finite"):
        guard(Measurement((0, 0, np.nan), (0, 0, 0)), np.zeros(4))
    assert guard(AT_REST, np.zeros(4))[1] == FilterStatus.UNCHANGED


@pytest.mark.parametrize("action", MODES)
def test_it_brings_a_vehicle_back_from_outside(action):
    env = gym.make("windward/Attitude-v0", action=action, safety="robust", wind=3)
    env.reset(seed=0, options={"position": (2.6, 0, 2.4)})
    for _ in range(round(4 / env.unwrapped.dt)):
        info = env.step(np.full(4, np.nan))[4]
    assert SafeSet().clearance_m(info["position"]) > 0.1


@pytest.mark.parametrize("action", MODES)
def test_what_flies_is_what_was_simulated(action):
    task = AttitudeTask(action=action, sensors="exact", safety="robust", wind=4, episode_s=1)

    def controller(observation):
        return np.tanh(observation[:4]) + 0.4

    log = fly(task, controller, 0, engine="fast")[0]
    pilot = Pilot(task, controller)
    groups = [log.stack(names) for names in (POSITION, VELOCITY, QUATERNION, RATES, SPECIFIC_FORCE)]
    sent = [pilot.step(Measurement(*sample)).action for sample in zip(*groups, strict=True)]
    assert log["filter_status"].any()
    np.testing.assert_allclose(sent[:-1], log.stack(ACTION)[:-1], atol=1e-3)


def test_a_pilot_holds_the_heading_that_it_starts_with():
    task = AttitudeTask(action="attitude", safety="robust", wind=3, sensors="mocap")
    plant, pilot = Plant(task, 0), Pilot(task, default_gains(task, "PID-observer"))
    heading = (0, 0, np.sin(1.05), np.cos(1.05))
    plant.place((0.5, 0, 1), quaternion=heading)
    plant.command_climb_rate(0)
    plant.advance(1)
    pilot.reset(plant.measure())
    plant.angle_boost = False
    for _ in range(400):
        setpoint = pilot.step(plant.measure()).setpoint
        plant.command_attitude(setpoint.quaternion, setpoint.thrust_per_weight)
        plant.advance(task.period_s)
    assert plant.truth().position_world == pytest.approx((0, 0, 1), abs=0.1)
    assert plant.truth().quaternion[2:] == pytest.approx(heading[2:], abs=0.03)


@pytest.mark.parametrize("action", [np.nan, 1.0, 0.0], ids=["invalid", "fighting", "adrift"])
def test_the_fallback_takes_over_from_a_failing_policy_and_flies_home(action):
    task = AttitudeTask(safety="robust", fallback=True, wind=2, episode_s=20)
    log = fly(task, lambda observation: np.full(4, action), 0, engine="fast")[0]
    assert log["fallback"][-1] and not log.meta["violations"]
    assert log.stack(POSITION)[-1] == pytest.approx((0, 0, 1), abs=0.1)


def test_the_fallback_leaves_a_good_controller_alone_even_on_its_way_to_a_far_target():
    task = AttitudeTask(safety="robust", fallback=True, wind=3)
    fleet = build_fleet(task, 16)
    fleet.reset(0)
    fleet.set_target((1.4, -1.4, 1.4))
    for _ in range(900):
        fleet.step(fleet.advice)
    assert not fleet.totals()["fallback_steps"].any()


def test_the_envelope_shrinks_for_a_weaker_vehicle_and_its_margins_widen_for_flow():
    strong, weak = (envelope_of(AttitudeTask(vehicle=name)) for name in ("cq230", "codrone"))
    assert weak.wind_mps < 1.7 * 7.9 < strong.wind_mps < 1.7 * 10.7
    assert (
        envelope_of(AttitudeTask(sensors="flow")).calm_margin_m[0] > strong.calm_margin_m[0] + 0.2
    )


def test_full_thrust_from_the_first_step_stays_well_under_the_ceiling():
    task = AttitudeTask(action="rates", safety="robust", wind=0, delay_s=(0.01, 0.06))
    fleet, highest_m = build_fleet(task, 1024), 0.0
    fleet.reset(0, (0, 0, 1.2))
    for _ in range(60):
        fleet.step([0, 0, 0, 1])
        highest_m = max(highest_m, fleet.truth[:, 2].max())
    assert 1.7 < highest_m < 1.93


@pytest.mark.parametrize("action", ["rates", "attitude"])
def test_commands_that_rock_the_autopilot_at_its_resonance_do_not_get_out(action):
    task = AttitudeTask(action=action, sensors="mocap", safety="robust", wind=1, episode_s=8)
    fleet, rng = build_fleet(task, 1024), np.random.default_rng(1)
    periods = rng.uniform(25, 45, (fleet.count, 1))
    phases, duty = rng.choice([0.25, 0.5, 0.75, 1], (2, fleet.count, 4)) * [[[1]], [[0.75]]]
    fleet.reset(1)
    gaps = []
    for step in range(task.episode_steps - 1):
        fleet.step(np.where((step / periods + phases) % 1 < duty, 1.0, -1.0))
        flights = fleet.sim.flights
        agreement = (flights.autopilot.target * flights.onboard.estimate.autopilot.target).sum(1)
        gaps.append(np.degrees(2 * np.arccos(np.minimum(abs(agreement), 1))))

    assert not fleet.totals()["violations"].any()
    assert np.quantile(gaps, 0.999) < 12  # the filter's copy of the autopilot keeps up with it
