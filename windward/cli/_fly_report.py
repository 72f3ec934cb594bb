"""`windward fly report`."""

import math
from pathlib import Path

import click

from ._options import out_option


@click.command()
@click.argument("logs", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--gust",
    type=(float, float),
    metavar="START END",
    help="When a fan blew, in seconds after the hand-over, for the time to recover.",
)
@out_option
def report(logs: tuple[Path, ...], gust: tuple[float, float] | None, out: Path | None) -> None:
    """Report the papers' flight figures from flight logs or flight folders."""
    from ..experiments.flight_report import read_flights, write_flight_report
    from ..sim.files import fresh_folder

    if gust and not 0 <= gust[0] < gust[1] < math.inf:
        raise click.BadParameter("it needs 0 <= START < END", param_hint="--gust")
    flights = read_flights(logs)
    click.echo(write_flight_report(flights, fresh_folder(out, "flight-report"), gust))


COMMANDS = [report]
