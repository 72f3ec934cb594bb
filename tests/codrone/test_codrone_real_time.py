"""The makers' libraries as they are, threads and all, in the relay's process."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from windward.hardware.clock import Clock
from windward.hardware.codrone.target import EduTarget, ProTarget
from windward.hardware.emulation.world import Scene, World
from windward.hardware.link import LinkError
from windward.hardware.session import Request, run_flight
from windward.sim.signals import Setpoint

# Bytes that the libraries were seen to send, and a reply built by hand from their layouts.
VECTORS = {
    "codrone": {
        "ask for range": "0a 55 04 01 57 e3 c5",
        "throttle +30": "0a 55 10 04 00 00 00 1e 7d 60",
        "take off": "0a 55 11 02 22 01 d6 73",
        "1000 mm": "0a 55 57 0c" + " 00" * 10 + " e8 03 c1 3a",
    },
    "codrone-edu": {
        "ask for range": "0a 55 04 01 70 10 45 a8 3c",
        "throttle +30": "0a 55 10 04 70 10 00 00 00 1e 4b 4e",
        "take off": "0a 55 11 02 70 10 07 11 36 81",
        "1000 mm": "0a 55 45 0c 10 70" + " 00" * 10 + " e8 03 aa 16",
    },
}


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A busy computer would trip the limits on time, which the tests on simulated time cover."""
    for name in ("ANSWER", "LONGEST_ROUND_TRIP", "LIFT_OFF", "BLIND_START", "UNCONFIRMED"):
        monkeypatch.setattr(f"windward.hardware.codrone.link._{name}_S", 60.0)
    monkeypatch.setattr("windward.hardware.codrone.link._LEAST_RANGE_HZ", 0.0)
    monkeypatch.setattr("windward.hardware.codrone.link._LISTENING_S", 2.0)
    monkeypatch.setattr("windward.hardware.codrone.link.CoDroneLink.stale_after_s", 60.0)
    monkeypatch.setattr("windward.hardware.codrone.height._JUMP_M", 10.0)
    for module in ("watch", "supervisor"):
        monkeypatch.setattr(f"windward.hardware.{module}.stall_s", lambda task: 60.0)


def on_both_at_once(test):
    """They mostly sleep."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(test, (ProTarget(rehearsal=True), EduTarget(rehearsal=True))))


@contextmanager
def connected(drone, prepare=lambda firmware: None):
    task, done = drone.default_task(), threading.Event()
    world = World(Scene(drone, task))
    prepare(world.emulator)

    def run(start_s=time.monotonic()):  # noqa: B008
        while not done.wait(0.01):
            world.run_until(time.monotonic() - start_s)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        with closing(drone.link(task, world.emulator.address, Clock())) as link:
            link.connect()
            yield link, world.emulator
    finally:
        done.set()
        thread.join()
        world.close()


def wait_until(done):
    for _ in range(1200):
        if done():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def tick_until(link, done, steps=()):
    wait_until(lambda: next(iter(steps), None) or done(link.read()))


@pytest.mark.parametrize("target", [ProTarget, EduTarget])
def test_the_emulator_answers_the_recorded_request_with_the_known_reply(target):
    drone = target(rehearsal=True)
    world = World(Scene(drone, drone.default_task()))
    firmware, vectors = world.emulator, VECTORS[drone.name]
    firmware.joined, firmware.flight, firmware.range_mm = True, "flight", lambda: 1000
    request = bytes.fromhex(vectors["ask for range"])
    port = os.open(firmware.address, os.O_RDWR | os.O_NOCTTY)

    for piece in (b"\x0a\x0a\x55\x04\xff", request[:-1] + b"\x00", request[:3], request[3:]):
        os.write(port, piece)
        world.run_until(world.now_s + 0.2)

    assert os.read(port, 1000) == bytes.fromhex(vectors["1000 mm"])
    os.close(port)
    world.close()


def test_both_libraries_fly_a_whole_rehearsal_and_leave_no_file_behind(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def fly(drone):
        result = run_flight(drone, Request(emulate=True, duration_s=2, out=tmp_path / drone.name))
        assert (result.outcome.ending, result.outcome.reason) == ("landed", None)
        assert result.verdict.on_floor and not result.verdict.complaints
        assert result.summary["true"]["least_clearance_m"] > 0

    on_both_at_once(fly)
    assert not list((tmp_path / "work").iterdir())


def test_the_relay_sends_the_known_bytes_and_lands_when_its_program_is_gone(monkeypatch):
    heard, read = {}, os.read

    def tap(descriptor, size):
        data = read(descriptor, size)
        heard[descriptor] = heard.get(descriptor, b"") + data
        return data

    monkeypatch.setattr(os, "read", tap)

    def abandon(drone):
        with connected(drone) as (link, firmware):
            link.preflight()
            tick_until(link, lambda _: firmware.flight == "flight", link.take_off(0.8))
            link.send(Setpoint(climb_rate_mps=0.3))
            tick_until(link, lambda _: firmware.stick == 30)
            link.close()  # all that the relay sees of a killed program is this end of its input
            wait_until(lambda: firmware.plant.on_floor)
            for name in ("ask for range", "throttle +30", "take off"):
                assert bytes.fromhex(VECTORS[drone.name][name]) in heard[firmware._port]
            wait_until(lambda: not any(getattr(firmware, "timers", b"")))  # its own are back

    on_both_at_once(abandon)


def test_the_death_of_a_librarys_reader_is_reported():
    def poison(drone):
        with connected(drone) as (link, firmware):
            firmware.faults.add("unknown-mode")
            tick_until(link, lambda reading: "stopped reading" in (reading.problem or ""))

    on_both_at_once(poison)


def test_a_drone_that_is_switched_off_is_an_error_and_not_an_exit(monkeypatch):
    monkeypatch.setattr("windward.hardware.codrone.link._ANSWER_S", 1.0)

    def connect(drone):
        off = connected(drone, lambda firmware: firmware.faults.add("link-loss"))
        with pytest.raises(LinkError, match="switch it on"), off:
            pass

    on_both_at_once(connect)


def test_a_port_that_will_not_open_is_named(tmp_path):
    def connect(drone):
        link = drone.link(drone.default_task(), str(tmp_path / "no-port"), Clock())
        with closing(link), pytest.raises(LinkError, match=r"cannot open .*no-port"):
            link.connect()

    on_both_at_once(connect)


def test_asyncio_sleep_still_works_once_the_edu_library_is_loaded():
    program = """
import asyncio, sys
original = asyncio.sleep
from windward.hardware.codrone.sdk import EduSdk
EduSdk(print)
assert "codrone_edu.drone" in sys.modules and asyncio.sleep is original
asyncio.run(asyncio.sleep(0.01))
"""
    subprocess.run([sys.executable, "-c", program], check=True)
