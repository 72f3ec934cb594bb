"""Rehearsals on simulated time, so that many faults can be flown in a few seconds.

The makers' libraries still write and parse every byte. Only their threads and sleeps are left out,
with the relay's process: test_codrone_real_time.py covers those.
"""

import contextlib
import math
import threading
from types import SimpleNamespace
from unittest import mock

import pytest

from windward.hardware.codrone import sdk, target
from windward.hardware.codrone.link import CoDroneLink
from windward.hardware.codrone.relay import TICK_S, Relay
from windward.hardware.emulation.hosts import LockstepHost
from windward.hardware.emulation.world import Scene
from windward.hardware.session import Request, run_flight
from windward.sim.flight_log import FlightLog
from windward.sim.wind.settings import Wind

serial = pytest.importorskip("serial")


class Pro(sdk.ProSdk):
    def _open(self, port, drone_id):
        self._drone._lockState = self._drone._lockReceiving = threading.RLock()
        self.port = self._drone._serialPort = serial.Serial(port, timeout=0)
        self.parse = self._drone._check
        self._drone.send_link_connect(0)


class Edu(sdk.EduSdk):
    def _open(self, port, drone_id):
        self.port = self._drone._serialport = serial.Serial(port, timeout=0)
        self.parse = self._drone.check
        self._drone.sendModeControlFlight(self._library.ModeControlFlight.Position)


class LocalRadio:
    """Runs the relay whenever the emulator has had a tick."""

    def __init__(self, make_sdk, port, clock):
        self.make_sdk, self.port, self.world = make_sdk, port, clock._world
        self.events, self.due_s, self.reading = [], 0.0, True

    def open(self):
        with mock.patch("time.sleep"), mock.patch("colorama.init"):
            self.relay = Relay(self.make_sdk, self.events.append, lambda: self.world.now_s)
        self.relay.sdk.pair(self.port, None)
        self.relay.report("paired")
        serve = self.world.emulator.serve
        self.world.emulator.serve = lambda now_s: (serve(now_s), self.work(now_s))
        self.tell = self.relay.obey

    def work(self, now_s):
        library = self.relay.sdk
        try:
            if self.reading:
                library._drone._bufferQueue.put(library.port.read(4096))
                while library.parse().value:
                    pass
        except (ValueError, OSError):  # either kills the library's reader for good
            self.reading = False
        if now_s >= self.due_s - 1e-6:
            self.due_s = now_s + TICK_S
            self.relay.tick()

    def receive(self):
        events, self.events[:] = self.events[:], []
        return events

    def close(self):
        self.due_s, self.reading = math.inf, False
        self.relay.sdk.port.close()


def in_lockstep(base, make_sdk):
    class Stepped(base):
        runs_in_lockstep = True

        def link(self, task, address, clock):
            return CoDroneLink(LocalRadio(make_sdk, address, clock), self.calibration(), clock)

    return Stepped


TARGETS = {
    "codrone": in_lockstep(target.ProTarget, Pro),
    "codrone-edu": in_lockstep(target.EduTarget, Edu),
}


@pytest.fixture(autouse=True)
def own_calibrations(tmp_path, monkeypatch):
    """No test reads or replaces the calibration of a real drone."""
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: tmp_path / "config")
    pytest.importorskip("codrone_edu")


@pytest.fixture
def rehearse(tmp_path_factory):
    def rehearse(model, purpose="fly", out=None, **request):
        out = out or tmp_path_factory.mktemp("flight")
        drone = TARGETS[model](purpose=purpose, rehearsal=True)
        result = run_flight(drone, Request(emulate=True, lockstep=True, out=out, **request))
        result.log, result.truth = (FlightLog.load(out / f"{n}.csv") for n in ("flight", "truth"))
        return result

    return rehearse


@pytest.fixture
def bench():
    """A connected adapter in still air, with no supervisor, and the emulator behind it."""
    with contextlib.ExitStack() as stack:

        def bench(model):
            drone = TARGETS[model](rehearsal=True)
            task = drone.default_task().replace(wind=Wind())
            host = stack.enter_context(LockstepHost(Scene(drone, task)))
            link = stack.enter_context(
                contextlib.closing(drone.link(task, host.address, host.clock))
            )
            link.connect()

            def run(steps):
                """Tick through a generator of the adapter's, or for some seconds."""
                reading = link.read()
                for _ in range(round(steps / TICK_S)) if isinstance(steps, int | float) else steps:
                    host.clock.sleep(TICK_S)
                    reading = link.read()
                return reading

            firmware = host.world.emulator
            return SimpleNamespace(
                link=link,
                run=run,
                clock=host.clock,
                firmware=firmware,
                height_m=lambda: firmware.plant.truth().position_world[2],
            )

        yield bench
