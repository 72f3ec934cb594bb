"""RAPTOR, the pretrained four-motor policy of the `foundation-policy` package, as a controller.

It takes position, rotation matrix, velocity, body rates and its last output, in our axes and
rotor order, at 100 Hz. Each output spans a motor from off (-1) to full (1).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..sim.errors import InputError, WindwardError
from ..sim.fleet import Fleet
from .assembly import FleetController

_PERIOD_S = 0.01
# The limits that its authors' PX4 module puts on each axis.
_MAX_ERROR_M, _MAX_SPEED_MPS = 0.5, 1.0


class Raptor(FleetController):
    """Gets the same measurements, delay and range of rotor speeds as every other controller."""

    name = "RAPTOR"

    def __init__(self) -> None:
        try:
            from foundation_policy import Raptor as load_network
        except ImportError:
            raise WindwardError("RAPTOR needs an extra: pip install 'windward[raptor]'") from None
        self._network = load_network()

    def start(self, fleet: Fleet) -> Callable[[], Any]:
        task = fleet.task
        if task.action != "motors" or task.preset != "tuned" or task.period_s != _PERIOD_S:
            raise InputError("RAPTOR flies only the tuned preset's motors action, at 100 Hz")
        self._network.reset()
        measured, target_world = fleet.sim.flights.onboard.body, np.array(task.target_m)
        hover, span = fleet.sim.avionics.actions.hover_speed, fleet.sim.avionics.actions.speed_span
        output = np.zeros((fleet.count, 4))

        def act() -> Any:
            inputs = [
                (measured.position_world - target_world).clip(-_MAX_ERROR_M, _MAX_ERROR_M),
                Rotation.from_quat(measured.quaternion).as_matrix().reshape(-1, 9),
                measured.velocity_world.clip(-_MAX_SPEED_MPS, _MAX_SPEED_MPS),
                measured.rates_body,
                output,
            ]
            output[:] = self._network.evaluate_step(np.hstack(inputs)).clip(-1, 1)
            return ((output + 1) / 2 / hover - 1) / span

        return act
