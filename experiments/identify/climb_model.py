"""Predicts the height of a vehicle that is flown by climb rate, with the simulator's autopilot."""

import numpy as np
from scipy.signal import fftconvolve

from ...sim.plant import Plant
from ...sim.tasks.settings import AltitudeTask
from ...sim.vehicle import Vehicle
from ...sim.wind.settings import Wind
from .estimation import Unknown, Values
from .model import Quantity, lagged
from .recording import Array, Recording

_GRID_S = 0.01
_RESPONSE_S = 6.0
_SMALL_STEP_MPS = 0.1
_SETTLING_S = 2.0


class ClimbModel:
    """A `Model` of an altitude flight. The vehicle's own autopilot hides its thrust and drag."""

    def __init__(self, recording: Recording, start: Vehicle) -> None:
        self._recording, self._start = recording, start
        states = recording.states.select(recording.t_s > recording.command_t_s[0] + _SETTLING_S)
        self._t_s = states["t_s"]
        self._grid_s = np.arange(recording.command_t_s[0], self._t_s[-1] + _GRID_S, _GRID_S)
        self._impulse = np.diff(_climb_rates(start, _SMALL_STEP_MPS) - _climb_rates(start, 0.0))
        self._impulse /= _SMALL_STEP_MPS
        self.t_s = self._t_s[1:]
        self.signals = {"climb rate": "m/s"}
        self.measured = (np.diff(states["z_m"]) / np.diff(self._t_s))[:, None]
        self.unknowns = {
            "gain": Unknown(1.0, 0.5, 0.05, 5),
            "lag": Unknown(0.2, 0.5, 0, 3),
            "delay": Unknown(start.command_delay_s or 0.1, 0.3, 0, 1),
            "drift": Unknown(0.0, 0.1),
        }
        self.quantities = {
            "gain": Quantity("climb rate over its command", "", ""),
            "lag": Quantity("command lag", "s", "", _GRID_S),
            "delay": Quantity("command delay", "s", "command_delay_s", _GRID_S),
        }
        self.limits = [
            "This flight was flown by climb rate, so the autopilot hides the hover thrust, the "
            "motor lag, the drag and the inertia.",
            "The command lag belongs to the task: give it to `windward train` as --command-lag. "
            "A CoDrone's calibration flight stirs it more than a hover does.",
        ]

    def predict(self, values: Values) -> Array:
        recording = self._recording
        middles_s = self._grid_s + _GRID_S / 2
        asked = lagged(recording.command_t_s, recording.commands, values["lag"], middles_s)[:, 0]
        rates = values["gain"] * fftconvolve(asked, self._impulse)[: len(asked)] + values["drift"]
        heights_m = np.interp(self._t_s - values["delay"], self._grid_s, np.cumsum(rates) * _GRID_S)
        return np.asarray(np.diff(heights_m) / np.diff(self._t_s))[:, None]

    def doubts(self, rows: slice) -> dict[str, str]:
        return {}

    def vehicle(self, values: Values) -> Vehicle:
        return self._start.replace(command_delay_s=values.get("delay", self._start.command_delay_s))


def _climb_rates(vehicle: Vehicle, command_mps: float) -> Array:
    """The simulated autopilot's answer to a step of the command, from a settled hover."""
    plant = Plant(AltitudeTask(plant="airsim", vehicle=vehicle, wind=Wind()), seed=0)
    plant.place((0, 0, 3))
    plant.command_climb_rate(0.0)
    plant.advance(_RESPONSE_S)
    plant.command_climb_rate(command_mps)
    rates = []
    for _ in range(round(_RESPONSE_S / _GRID_S)):
        rates.append(plant.truth().velocity_world[2])
        plant.advance(_GRID_S)
    return np.array(rates)
