"""`windward vehicle`: what was read from a vehicle file, and what was estimated."""

import json
from pathlib import Path

import click

from ..sim.files import fresh_folder
from ..sim.vehicles import SHIPPED, describe, read_vehicle, save_vehicle


@click.command()
@click.argument("source", metavar="[NAME_OR_FILE]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the values as JSON.")
@click.option("--out", type=Path, metavar="DIR", help="Write a full vehicle.toml there, to edit.")
def command(source: str | None, as_json: bool, out: Path | None) -> None:
    """Show a vehicle's values and which of them are estimates.

    NAME_OR_FILE is a shipped vehicle, a TOML file or a gym-pybullet-drones URDF file.
    With none, list the shipped vehicles.
    """
    if source is None:
        if as_json or out:
            raise click.UsageError("--json and --out need a NAME_OR_FILE")
        for name in SHIPPED:
            click.echo(describe(read_vehicle(name), only_estimates=True))
        return
    sheet = read_vehicle(source)
    if as_json:
        click.echo(json.dumps({**sheet.vehicle.model_dump(), "estimated": sheet.estimated}))
    else:
        click.echo(describe(sheet))
    if out is not None:
        path = fresh_folder(out, "vehicle") / "vehicle.toml"
        save_vehicle(sheet.vehicle, path, sheet.notes)
        click.echo(f"Wrote {path}", err=True)
