"""What identification asks of a model of a flight."""

from typing import NamedTuple, Protocol

import numpy as np

from ...sim.simd import kernel
from ...sim.vehicle import Vehicle
from .estimation import Unknown, Values
from .recording import Array


class Quantity(NamedTuple):
    """An unknown that is reported. The others, such as a sensor's bias, only help the fit."""

    title: str
    unit: str
    field: str
    """Of the vehicle file, or nothing if the file has no place for it."""
    resolution: float = 0.0
    """An error that is small whatever the value, and below which no interval is claimed."""


class Model(Protocol):
    signals: dict[str, str]
    """The title and unit of each column of `measured` and of a prediction."""
    t_s: Array
    measured: Array
    unknowns: dict[str, Unknown]
    quantities: dict[str, Quantity]
    limits: list[str]
    """What this log cannot show, as sentences."""

    def predict(self, values: Values) -> Array: ...

    def doubts(self, rows: slice) -> dict[str, str]:
        """By unknown, any reason to distrust it that its interval does not show."""

    def vehicle(self, values: Values) -> Vehicle:
        """The starting vehicle with these values, which are some of the quantities."""


@kernel
def lagged(command_t_s: Array, commands: Array, lag_s: float, t_s: Array) -> Array:
    """The exact response at the rising times `t_s` of a first-order lag to held commands."""
    response = np.empty((len(t_s), commands.shape[1]))
    for column in range(commands.shape[1]):
        state, now_s, held = commands[0, column], min(command_t_s[0], t_s[0]), 0
        for row in range(len(t_s)):
            while True:
                changes = held + 1 < len(command_t_s) and command_t_s[held + 1] <= t_s[row]
                until_s = command_t_s[held + 1] if changes else t_s[row]
                left = np.exp((now_s - until_s) / max(lag_s, 1e-6))
                state = commands[held, column] + (state - commands[held, column]) * left
                now_s = until_s
                if not changes:
                    break
                held += 1
            response[row, column] = state
    return response
