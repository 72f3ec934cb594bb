"""`windward wind`: what was read from a wind record."""

import json
from pathlib import Path

import click

from ..sim.files import fresh_folder
from ..sim.wind.record import read_wind_record
from ..sim.wind.record_format import RecordFormat
from ._options import out_option
from ._record_options import record_format_options


@click.command()
@click.argument("file", type=Path)
@click.option(
    "--json", "as_json", is_flag=True, help="Print the figures as JSON; plot only with --out."
)
@out_option
@record_format_options
def command(file: Path, as_json: bool, out: Path | None, record_format: RecordFormat) -> None:
    """Show what was read from a wind record (CSV or Campbell TOA5), and plot it."""
    from ..experiments import wind_summary

    record = read_wind_record(file, record_format)
    if as_json:
        click.echo(json.dumps({**record.statistics(), "notes": record.notes}))
    else:
        click.echo(wind_summary.describe(record, file.name))
    if out is not None or not as_json:
        path = fresh_folder(out, "wind") / "wind.png"
        wind_summary.plot(record, file.name, path)
        click.echo(f"Plot: {path}", err=as_json)
