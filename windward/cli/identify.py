"""`windward identify`: fit a vehicle to a flight log."""

from pathlib import Path

import click

from ..sim.files import fresh_folder
from ..sim.vehicles import load_vehicle
from ._options import out_option


@click.command()
@click.argument("log", type=Path)
@click.option(
    "--vehicle",
    default="cq230",
    show_default=True,
    metavar="NAME_OR_FILE",
    help="Where the fit starts. Its mass and size are kept.",
)
@click.option(
    "--start", "start_s", type=float, metavar="S", help="Ignore the log before this time."
)
@click.option("--end", "end_s", type=float, metavar="S", help="Ignore the log after this time.")
@out_option
def command(
    log: Path, vehicle: str, start_s: float | None, end_s: float | None, out: Path | None
) -> None:
    """Fit hover thrust, lag, delay and drag to a flight, and write a vehicle file.

    LOG is one of our flight logs, a flight's folder, or an ArduPilot .bin or .tlog file.
    """
    from ..experiments.identify import identify, read_flight, write_results

    start = load_vehicle(vehicle)
    found = identify(read_flight(log, start_s, end_s), start)
    write_results(found, log.name, fresh_folder(out, "identify"))
