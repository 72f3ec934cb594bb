"""The supervisor's own safeguards, on a scripted drone and a scripted clock."""

import math
import signal
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from windward.agents.pilot import Pilot
from windward.hardware.clock import Clock
from windward.hardware.deciders import Leashed
from windward.hardware.link import Link, LinkError, Reading
from windward.hardware.supervisor import LANDING_SIGNALS, Supervisor
from windward.hardware.watch import ground_checks
from windward.sim.signals import Measurement
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask

TASK = AltitudeTask(plant="airsim", safety="robust")


class Drone(Link, Clock):
    """It climbs exactly as told, and is its own clock. `tamper` may change each reading."""

    def __init__(self):
        self.time_s = self.height_m = self.climb_mps = 0.0
        self.calls, self.rows = [], []
        self.tamper = lambda values: None

    def now(self):
        return self.time_s

    def sleep(self, seconds):
        self.time_s += max(seconds, 0)
        self.height_m += self.climb_mps * max(seconds, 0)

    connect = preflight = close = None

    def read(self):
        state = Measurement((0, 0, self.height_m), (0, 0, self.climb_mps))
        values = {"measurement": state, "sampled_s": self.time_s, "battery_fraction": 0.9}
        if self.time_s > 3.2:
            self.tamper(values)
        return Reading(**values)

    def take_off(self, height_m):
        self.climb_mps = 0.5
        while self.height_m < height_m:
            yield
        self.climb_mps = 0.0

    def send(self, setpoint):
        self.calls.append(("send", self.time_s))
        self.climb_mps = setpoint.climb_rate_mps

    def hold(self):
        self.calls.append(("hold", self.time_s))

    def land(self):
        self.calls.append(("land", self.time_s))
        self.climb_mps = -0.5
        while self.height_m > 0:
            yield

    def fly(self, controller=lambda observation: [0.0], duration_s=8, record=None, task=TASK):
        pilot = Pilot(task, controller)
        return Supervisor(self, pilot, task, self, record or self.rows.append).fly(duration_s)

    def times(self, name):
        return [time_s for call, time_s in self.calls if call == name]


@pytest.fixture
def drone():
    return Drone()


def test_an_altitude_policy_decides_once_a_second_and_is_resent_twenty_times(drone):
    asked_s = []

    def slow(observation):
        asked_s.append(drone.time_s)
        drone.sleep(0.15)
        return [0.0]

    outcome = drone.fly(slow, duration_s=5)
    assert (outcome.ending, outcome.reason) == ("landed", None)
    assert np.diff(asked_s) == pytest.approx([1] * 4, abs=0.03)
    assert np.median(np.diff(drone.times("send"))) == pytest.approx(0.05)
    assert [drone.rows[k]["z_m"] for k in (0, -1)] == pytest.approx([0, 0], abs=0.03)


@pytest.mark.parametrize("push", [-1.0, 1.0])
def test_a_policy_that_heads_for_the_floor_or_the_ceiling_is_filtered(drone, push):
    assert drone.fly(lambda observation: [push]).reason is None
    flown = [row for row in drone.rows if row["phase"] == "control"]
    assert all(0.3 < row["z_m"] < 2.0 for row in flown)
    assert (flown[-1]["proposed_0"], flown[-1]["filter_status"]) == (push, 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"sampled_s": 3.2}, "stale"),
        ({"measurement": None}, "stale"),
        ({"measurement": Measurement((0, 0, math.nan), (0, 0, 0))}, "not finite"),
        ({"measurement": Measurement((0, 0, 1), (0, 0, 0), (0, 0, 0, 0))}, "not a rotation"),
        ({"measurement": Measurement((0, 0, 1), (0, 0, 80))}, "not plausible"),
        (
            {"measurement": Measurement((0, 0, 1), (0, 0, 0), (0.64, 0, 0, 0.768))},
            "tilt is over 75",
        ),
        ({"measurement": Measurement((0, 0, 1.8), (0, 0, 0))}, "jumped by 0.8 m"),
        ({"measurement": Measurement((0, 0, 9.999), (0, 0, 0))}, "8.0 m outside"),
        ({"battery_fraction": 0.19}, "battery is low"),
        ({"problem": "a rotor is gone"}, "a rotor is gone"),
    ],
)
def test_a_bad_reading_stops_the_policy_within_half_a_second(drone, change, reason):
    drone.tamper = lambda values: values.update(change)
    outcome = drone.fly()
    assert outcome.ending == "landed"
    assert reason in outcome.reason
    assert [call for call, _ in drone.calls[-3:]] == ["send", "hold", "land"]
    assert drone.times("land")[0] < 3.8


def test_a_drone_that_stays_outside_the_safe_set_is_landed(drone):
    drone.send = lambda setpoint: setattr(drone, "climb_mps", 0.5 * (drone.height_m < 2.2))
    assert drone.fly(duration_s=20).reason == "outside the safe set for 3 s"


@pytest.mark.parametrize(
    ("controller", "reason"),
    [
        (lambda observation: [math.nan], "not finite"),
        (lambda observation: 1 / 0, "ZeroDivisionError"),
        (lambda observation: sys.exit(), "SystemExit"),
        (lambda observation: [0.0, 0.0], "has 1 values"),
    ],
)
def test_a_broken_controller_is_never_obeyed(drone, controller, reason):
    outcome = drone.fly(controller)
    assert reason in outcome.reason
    assert (outcome.ending, drone.times("send")) == ("landed", [])


def test_a_controller_that_hangs_does_not_keep_the_drone_up(drone):
    release = threading.Event()
    pilot = Pilot(TASK, lambda observation: [release.wait() * 0.0])
    with closing(Leashed(pilot, drone, patience_s=0.05)) as leashed:
        outcome = Supervisor(drone, leashed, TASK, drone, drone.rows.append).fly(5)
        release.set()
    assert outcome.ending == "landed"
    assert "overrun" in outcome.reason


def test_a_computer_that_cannot_keep_the_rate_lands(drone):
    drone.send = lambda setpoint: drone.sleep(0.03)
    task = AttitudeTask(action="attitude", safety="robust")
    outcome = drone.fly(lambda observation: np.zeros(4), task=task)
    assert outcome.reason == "overrun: this computer cannot keep 50 Hz"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP"])
def test_a_signal_lands_the_drone_and_more_of_them_do_not_stop_the_landing(drone, name):
    number = getattr(signal, name)
    assert number in LANDING_SIGNALS  # or it would stop the tests
    before = signal.getsignal(number)
    drone.tamper = lambda values: signal.raise_signal(number)
    outcome = drone.fly()
    assert outcome.ending == "landed"
    assert outcome.reason.startswith("stopped by")
    assert signal.getsignal(number) == before


def test_a_full_disk_or_a_failing_reader_does_not_stop_the_landing(drone):
    def fail(_):
        if drone.time_s > 3:
            raise OSError("no space left")

    drone.tamper = fail
    outcome = drone.fly(record=fail)
    assert (outcome.ending, outcome.reason) == ("landed", "OSError: no space left")
    assert drone.height_m <= 0


def test_after_a_takeover_the_drone_is_left_alone(drone):
    drone.tamper = lambda values: values.update(taken_over="the pilot")
    outcome = drone.fly()
    assert (outcome.ending, outcome.reason) == ("taken over", "the pilot")
    assert max(time_s for _, time_s in drone.calls) < 3.21


def test_a_take_off_or_a_landing_that_never_ends_is_given_up(drone):
    drone.take_off = drone.land = lambda *_: iter(int, 1)
    outcome = drone.fly()
    assert outcome.ending == "unconfirmed"
    assert outcome.reason == "take-off took over 30 s; then no touchdown was reported in 30 s"


def test_a_refused_take_off_is_followed_by_a_landing(drone):
    def refuse(height_m):
        raise LinkError("it will not arm")

    drone.take_off = refuse
    assert drone.fly().reason == "it will not arm"
    assert drone.times("land")


def test_a_weak_battery_or_no_state_fails_the_ground_checks(drone):
    state = Measurement((0, 0, 0), (0, 0, 0))

    def failed(reading):
        return [check.name for check in ground_checks(drone, reading, 10.0) if not check.passed]

    assert failed(Reading(state, 10.0, 0.9)) == failed(Reading(state, 10.0)) == []
    assert failed(Reading(state, 10.0, 0.3)) == ["battery"]
    assert failed(Reading(state, 5.0)) == failed(Reading(None, 10.0)) == ["state"]
