"""`windward fly ardupilot`, and `windward fly sitl-physics`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from ._flight import flight_command

if TYPE_CHECKING:
    from ..hardware.link import Target

_GREENWICH = (51.4779, -0.0015, 46.0)


@flight_command("ardupilot")
@click.option(
    "--vehicle",
    metavar="NAME|FILE",
    help="The drone on the link.  [default: cq230, or in a rehearsal the policy's own]",
)
@click.option(
    "--action",
    type=click.Choice(["attitude", "rates"]),
    help="What is sent with the thrust.  [default: the policy's own, or attitude]",
)
@click.option("--baud", type=int, default=921_600, show_default=True, help="Of a serial port.")
@click.option(
    "--rate", "rate_hz", type=float, default=50.0, show_default=True, help="Setpoints a second."
)
@click.option(
    "--system-id", type=int, default=245, show_default=True, help="This computer's MAVLink id."
)
@click.option(
    "--origin",
    type=(float, float, float),
    metavar="LAT LON ALT",
    help="Roughly where you are, in degrees and metres, for a drone without GPS.",
)
@click.option(
    "--sensors",
    type=click.Choice(["flow", "mocap"]),
    default="flow",
    show_default=True,
    help="Of the emulated drone.",
)
@click.option(
    "--transport",
    type=click.Choice(["udp", "tcp", "serial"]),
    default="udp",
    show_default=True,
    help="How the emulator is reached: over loopback, or a pseudo-terminal.",
)
def ardupilot(**options: Any) -> Target:
    """Hold a position with an ArduCopter in GUIDED mode.

    --connect takes a serial port, udpin:HOST:PORT, udpout:HOST:PORT or tcp:HOST:PORT.
    """
    from ..hardware.ardupilot.target import ArduPilot

    if click.get_current_context().params["emulate"]:
        options["origin"] = options["origin"] or _GREENWICH
    else:
        options["vehicle"] = options["vehicle"] or "cq230"
    return ArduPilot(**options)


COMMANDS = [ardupilot]
