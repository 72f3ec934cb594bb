"""`windward fly airsim`, its client, and the stand-in's likeness to AirSim's own recordings."""

import asyncio
import csv
import dataclasses
import socket
import subprocess
import sys

import numpy as np
import pytest

from windward.experiments.rehearsals import run_trials
from windward.hardware.airsim.client import Client
from windward.hardware.airsim.command_lag import CommandLag
from windward.hardware.airsim.link import AirSimLink
from windward.hardware.airsim.target import AirSimTarget
from windward.hardware.link import LinkError
from windward.hardware.session import Request, run_flight
from windward.sim.errors import InputError
from windward.sim.flight_log import FlightLog
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask
from windward.sim.wind.settings import Wind

pytest.importorskip("cosysairsim")
ENDINGS = {
    "link-loss": ("unconfirmed", "stopped answering"),
    "crash": ("unconfirmed", "stopped answering"),
    "reset": ("taken over", "was reset"),
    "paused": ("unconfirmed", "stale"),
    "nan-state": ("landed", "not finite"),
    "no-wind": ("landed", "simSetWind"),
    "no-move": ("unconfirmed", "moveByVelocity"),
    "nan": ("landed", "not finite"),
    "exception": ("landed", "injected"),
    "overrun": ("landed", "overrun"),
    "interrupt": ("landed", "Ctrl-C"),
    "terminate": ("landed", "SIGTERM"),
}


def rehearse(out, seed=0, **request):
    request = Request(emulate=True, lockstep=True, out=out, seed=seed, **request)
    return run_flight(AirSimTarget(), request)


def test_the_pid_climbs_by_velocity_holds_in_the_wind_that_it_sets_and_lands(tmp_path):
    result = rehearse(tmp_path, duration_s=8, wind=Wind(steady_mps=(1, -2, -0.5)))

    truth, log = (FlightLog.load(tmp_path / f"{name}.csv") for name in ("truth", "flight"))
    assert (result.outcome.ending, result.outcome.reason) == ("landed", None)
    assert (result.verdict.mode, result.verdict.on_floor) == ("idle", True)
    assert truth["z_m"].max() < 1.1
    assert result.summary["true"]["rmse_m"] < 0.03
    assert [truth[f"wind_{axis}_mps"][100] for axis in "xyz"] == [1, -2, -0.5]
    for axis in ("x_m", "y_m", "z_m"):  # the frames agree, and heights count from the floor
        assert np.ptp(truth[axis]) > 0.002
        for extreme in (np.min, np.max):
            assert extreme(log[axis]) == pytest.approx(extreme(truth[axis]), abs=0.001)


@pytest.mark.parametrize("fault", ENDINGS)
def test_a_fault_at_a_random_moment_ends_in_a_hold_or_on_the_floor(tmp_path, monkeypatch, fault):
    if ENDINGS[fault][1] == "stopped answering":
        monkeypatch.setattr("windward.hardware.airsim.client._PATIENCE_S", 3)
    result = rehearse(tmp_path, len(fault), duration_s=3, faults=(fault,), wind=Wind.at_beaufort(2))

    ending, reason = ENDINGS[fault]
    assert result.outcome.ending == ending and reason in result.outcome.reason
    assert not result.verdict.complaints
    assert result.verdict.on_floor or result.verdict.mode == "hover" or fault == "paused"


@pytest.mark.parametrize("speed_mps", [0.0, np.nan])
def test_the_motors_are_not_stopped_in_the_air_for_want_of_a_speed(
    tmp_path, monkeypatch, speed_mps
):
    def state(client, real=Client.state):
        return dataclasses.replace(real(client), velocity_world=(0.0, 0.0, speed_mps))

    def land(link, real=AirSimLink.land):
        monkeypatch.setattr(Client, "state", state)
        return real(link)

    monkeypatch.setattr(AirSimLink, "land", land)
    result = rehearse(tmp_path, duration_s=1, wind=Wind())

    assert (result.outcome.ending, result.verdict.on_floor) == ("landed", True)
    assert FlightLog.load(tmp_path / "truth.csv")["vz_mps"].min() > -0.6


def test_a_policy_that_is_faster_than_the_link_is_refused():
    with pytest.raises(InputError, match="runs at 50 Hz"):
        AirSimTarget().fit(AltitudeTask(plant="airsim", period_s=0.02))


def test_the_flight_in_pybullet_starts_at_the_target_as_a_hand_over_does(tmp_path):
    request = Request(emulate=True, lockstep=True, out=tmp_path, duration_s=2, wind=Wind())

    results, _ = run_trials(AirSimTarget(), request, 1, print)

    assert results["pybullet_rmse_cm"][0] < 1


def test_a_slow_simulator_is_logged_and_flagged(tmp_path):
    result = rehearse(tmp_path, duration_s=6, faults=("slow@3",))

    assert AirSimTarget.emulator_faults.keys() <= {*ENDINGS, "slow"}
    assert result.summary["shortest_simulator_step_s"] == pytest.approx(0.75, abs=0.02)
    assert result.summary["longest_simulator_step_s"] == pytest.approx(1.0, abs=0.02)
    assert result.summary["simulator_overruns"] == 2


@pytest.mark.parametrize(
    ("fault", "check", "detail"),
    [
        ("no-wind", "methods", "simSetWind"),
        ("no-move", "methods", "moveByVelocity"),
        ("slow", "clock", "ClockSpeed"),
    ],
)
def test_the_checks_name_what_is_wrong_with_the_server(server, fault, check, detail):
    server.stand_in.faults.add(fault)
    link = AirSimTarget().link(AltitudeTask(), server.address, server.clock)
    link.connect()

    failed = {each.name: each.detail for each in link.preflight() if not each.passed}
    link.close()

    assert list(failed) == [check] and detail in failed[check]
    assert not server.stand_in.armed


def test_a_policy_that_takes_150_ms_leaves_no_gap_between_commands(tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(
        AirSimTarget,
        "link",
        lambda self, task, address, clock, link=AirSimTarget.link: (
            started.append(clock) or link(self, task, address, clock)
        ),
    )

    def slow(observation):
        started[0].sleep(0.15)
        return [0.5 * observation[0]]

    result = rehearse(tmp_path, policy=slow, duration_s=6)

    assert result.outcome.reason is None
    assert "hover" not in FlightLog.load(tmp_path / "truth.csv")["mode"]
    assert started[0]._world.emulator.watchdog_trips == 0


def test_gaps_between_commands_cost_the_height_that_they_cost_in_airsim(server, shared_data):
    with (shared_data / "airsim" / "airsim_watchdog.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["case"].endswith("x10")]
    recorded_m = float(rows[-1]["h_m"]) - float(rows[0]["h_m"])
    client = server.client()
    client.take_control()
    client.place((0, 0, 2))
    client.move((0, 0, 0), 10)
    server.clock.sleep(8)
    before_m = client.state().position_world[2]

    for _ in range(10):
        client.move((0, 0, 0), 1.0)
        server.clock.sleep(1.1)

    assert client.state().position_world[2] - before_m == pytest.approx(recorded_m, rel=0.1)


def test_the_wire_is_north_east_down(server):
    """Read with the library alone, so that the client's own conversions play no part."""
    client = server.client()
    client.take_control()
    client.place((1, 2, 3))
    client.move((0.2, 0.4, np.float32(0.6)), 10)
    server.clock.sleep(6)

    motion = client._call("", client._api.simGetGroundTruthKinematics)

    speed, attitude = motion.linear_velocity, motion.orientation
    assert (speed.x_val, speed.y_val, speed.z_val) == pytest.approx((0.4, 0.2, -0.6), abs=0.03)
    assert server.plant.truth().velocity_world == pytest.approx((0.2, 0.4, 0.6), abs=0.03)
    assert abs(attitude.w_val) == pytest.approx(1, abs=1e-3)  # level, facing north


def test_a_nan_is_refused_by_the_stand_in_and_the_refusal_is_not_swallowed(server):
    with pytest.raises(LinkError, match="moveByVelocity"):
        server.client().move((0, 0, np.nan), 1)

    assert server.stand_in.complaints


def test_the_client_works_inside_a_running_event_loop(server):
    async def in_a_notebook():
        return server.client().state().landed

    assert asyncio.run(in_a_notebook())


def test_the_client_needs_neither_the_airsim_package_nor_an_old_tornado(server):
    program = f"""
import sys
sys.modules["airsim"] = None
from windward.hardware.airsim.client import Client
import tornado
client = Client({server.address!r})
assert client.state().landed and tornado.version_info >= (6,)
client.close()
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert (run.returncode, run.stderr) == (0, "")


def test_a_port_where_nothing_listens_is_an_error_that_names_it():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(LinkError, match=f"does not answer at {address}"):
            Client(address)


@pytest.mark.parametrize("address", ["127.0.0.1:port", "127.0.0.1:99999", "/dev/x", ":1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        Client(address)


@pytest.mark.parametrize("task", [AttitudeTask(), AltitudeTask(plant="codrone")], ids=range(2))
def test_a_policy_for_another_vehicle_is_refused_with_the_command_that_trains_one(task):
    with pytest.raises(InputError, match="windward train altitude --plant airsim"):
        AirSimTarget().fit(task)


def test_the_command_lag_follows_a_first_order_lag_behind_a_delay():
    task = AltitudeTask(plant="paper")
    lag, rate_mps, climbs_m = CommandLag(task), 0.0, np.zeros(2)
    for ms in range(12_000):
        wanted = [(0.0, 0.8, -0.3)[sum(at >= t for t in (0, 1000))] for at in (ms, ms - 270)]
        rate_mps += (wanted[1] - rate_mps) * 0.001 / task.command_lag_s
        climbs_m[0] += rate_mps * 0.001
        if ms % 50 == 0:
            lag.command(wanted[0], ms / 1000)
            climbs_m[1] += lag.mean_mps(ms / 1000, 0.05) * 0.05
        if ms % 50 == 49:
            assert climbs_m[1] == pytest.approx(climbs_m[0], abs=0.002)
