"""`windward fly airsim`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._flight import flight_command

if TYPE_CHECKING:
    from ..hardware.link import Target


@flight_command("airsim")
def airsim() -> Target:
    """Hold a height in AirSim, in the task's gusts.

    --connect takes HOST or HOST:PORT, and is 127.0.0.1:41451 by default.
    """
    from ..hardware.airsim.target import AirSimTarget

    return AirSimTarget()


COMMANDS = [airsim]
