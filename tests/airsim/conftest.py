"""The stand-in on simulated time, reached by the real client over loopback."""

import contextlib
from types import SimpleNamespace

import pytest

from windward.hardware.airsim.client import Client
from windward.hardware.airsim.env import AirSimEnv
from windward.hardware.airsim.target import AirSimTarget
from windward.hardware.emulation.hosts import LockstepHost
from windward.hardware.emulation.world import Scene


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """The client's timeout is on the wall clock, which a busy computer must not run out."""
    monkeypatch.setattr("windward.hardware.airsim.client._PATIENCE_S", 60)


@pytest.fixture
def server():
    pytest.importorskip("cosysairsim")
    target = AirSimTarget()
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(LockstepHost(Scene(target, target.default_task())))

        def closed_later(thing):
            return stack.enter_context(contextlib.closing(thing))

        yield SimpleNamespace(
            address=host.address,
            clock=host.clock,
            stand_in=host.world.emulator,
            plant=host.world.emulator.plant,
            client=lambda: closed_later(Client(host.address)),
            env=lambda **task: closed_later(AirSimEnv(host.address, clock=host.clock, **task)),
        )
