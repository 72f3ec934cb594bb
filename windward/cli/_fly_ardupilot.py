"""`windward fly ardupilot`, and `windward fly sitl-physics`."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from ._flight import flight_command
from ._record_options import record_format_options
from ._task_options import winds_from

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
    "--control-rate",
    "control_rate_hz",
    type=float,
    default=50.0,
    show_default=True,
    help="Setpoints a second.",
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
    help="The drone's. A policy trained with better ones is refused.",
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


@click.command("sitl-physics")
@click.option("--vehicle", default="cq230", show_default=True, metavar="NAME|FILE")
@click.option(
    "--wind", default="3", show_default=True, metavar="LEVEL|FILE", help="Beaufort, or a record."
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="Of the wind.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=9002,
    show_default=True,
    help="UDP, on loopback. Add 10 for each further SITL instance.",
)
@click.option(
    "--duration",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help="Stop after this long.  [default: at Ctrl-C]",
)
@record_format_options
def sitl_physics(vehicle: str, wind: str, seed: int, port: int, **rest: Any) -> None:
    """Be the vehicle and the wind for your own ArduCopter SITL (--model JSON:127.0.0.1)."""
    from ..hardware.ardupilot.sitl import SitlPhysics, listen, serve
    from ..sim.vehicles import load_vehicle

    airframe = load_vehicle(vehicle)
    physics = SitlPhysics(airframe, winds_from([wind], rest["record_format"], None)[0], seed)
    with listen(port) as server, suppress(KeyboardInterrupt):
        click.echo(
            f"{airframe.name} waits for SITL on UDP 127.0.0.1:{server.getsockname()[1]}. Set "
            f"FRAME_CLASS 1, FRAME_TYPE 1 and MOT_THST_HOVER {1 / airframe.thrust_to_weight:.3f}."
        )
        serve(server, physics, rest["duration"] or math.inf)
    click.echo(f"{physics.frames} frames answered, {physics.lost_frames} lost.")


COMMANDS = [ardupilot, sitl_physics]
