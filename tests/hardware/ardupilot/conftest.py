import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from windward.hardware.ardupilot.emulator.copter import EmulatedCopter
from windward.hardware.ardupilot.emulator.flight import Guided
from windward.hardware.ardupilot.target import ArduPilot
from windward.hardware.session import Request, run_flight
from windward.sim.flight_log import FlightLog


class Rig:
    """A lockstep rehearsal whose emulator a test can tamper with, and listen in on."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.received = []
        """(time, message) for everything that reached the autopilot."""
        self.parameters = {}
        """Changes; None removes one."""
        self.loses = self.ignores = lambda message: False
        """Which messages from the autopilot are lost, and which ones to it have no effect."""
        self.on_start = self.on_tick = lambda copter: None
        self.copter = self.hand_over_s = None
        self._runs = 0
        rig = self

        class Tampered(EmulatedCopter):
            def __init__(self, plant, vehicle, port, parameters):
                changed = {k: v for k, v in (parameters | rig.parameters).items() if v is not None}
                super().__init__(plant, vehicle, port, changed)
                rig.copter, rig.hand_over_s, rig.received = self, None, []
                rig.on_start(self)

            def serve(self, now_s):
                super().serve(now_s)
                if rig.hand_over_s is None and self.flight.guided == Guided.SETPOINT:
                    rig.hand_over_s = now_s
                rig.on_tick(self)

            def send(self, message):
                if not rig.loses(message):
                    super().send(message)

            def handle(self, message):
                rig.received.append((self.flight.now_s, message))
                if not rig.ignores(message):
                    super().handle(message)

        monkeypatch.setattr("windward.hardware.ardupilot.emulator.copter.EmulatedCopter", Tampered)

    def target(self, **options):
        return ArduPilot(**{"origin": (47.4, 8.5, 400.0)} | options)

    def fly(self, target=None, operator=None, **request):
        self._runs += 1
        defaults = {"emulate": True, "lockstep": True, "duration_s": 2.0}
        request = Request(**defaults | request, out=self.folder / str(self._runs))
        self.result = run_flight(target or self.target(), request, operator)
        return self.result

    def failures(self, **options):
        """What the motors-off check objects to."""
        result = self.fly(self.target(**options), check_only=True)
        assert not self.commands(400)
        return {check.name: check.detail for check in result.failed_checks}

    def log(self, name="flight"):
        return FlightLog.load(self.result.folder / f"{name}.csv")

    def flown_s(self):
        return -1.0 if self.hand_over_s is None else self.copter.flight.now_s - self.hand_over_s

    def times(self, kind):
        return [time_s for time_s, message in self.received if message.get_type() == kind]

    def messages(self, kind):
        return [message for _, message in self.received if message.get_type() == kind]

    def commands(self, number):
        return [message for message in self.messages("COMMAND_LONG") if message.command == number]

    def forward(self, system, component, message):
        """Put another device's message on the link, as the autopilot's router would."""
        packet = message.pack(mavlink.MAVLink(None, system, component))
        self.copter.port.send(packet, self.copter.flight.now_s)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    return Rig(tmp_path, monkeypatch)
