"""The options that describe a vehicle and its wind, for `train` and `eval`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from ..sim.wind.record_format import RecordFormat
from ..sim.wind.settings import Wind
from ._record_options import record_format_options

_OPTIONS = (
    click.option(
        "--vehicle", metavar="NAME|FILE", help="A shipped vehicle, or a TOML or URDF file."
    ),
    click.option(
        "--action",
        type=click.Choice(["motors", "rates", "attitude"]),
        help="Attitude task. Stock ArduPilot flies only rates and attitude.  [default: motors]",
    ),
    click.option(
        "--sensors",
        type=click.Choice(["mocap", "flow", "range", "exact"]),
        help="[default: the action's or the plant's]",
    ),
    click.option(
        "--plant",
        type=click.Choice(["paper", "airsim", "codrone"]),
        help="Altitude task.  [default: paper]",
    ),
    click.option(
        "--command-lag",
        "command_lag_s",
        type=float,
        metavar="S",
        help="Altitude task: the lag of the climb rate.  [default: the plant's]",
    ),
    click.option("--safety", type=click.Choice(["robust", "paper", "none"]), help="The filter."),
    click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A TOML file of any settings. Options win over it.",
    ),
    click.option(
        "--beaufort",
        type=click.IntRange(0, 8),
        metavar="LEVEL",
        help="Scale the wind record to this level.",
    ),
)


def task_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `config`, `beaufort`, `record_format`, and options that are named as task settings."""
    command = record_format_options(command)
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def step_count(text: str) -> int:
    """A number of training steps, which may be written as 2e6."""
    count = float(text)
    if not (1 <= count <= 1e12 and count.is_integer()):
        raise ValueError(f"{text} is not a whole number from 1 to 1e12")
    return int(count)


def winds_from(texts: Sequence[str], record_format: RecordFormat, level: int | None) -> list[Wind]:
    """Each text is a record, or Beaufort levels as in `3`, `0-5` or `2,4`."""
    from ..experiments.config import levels_in

    winds = []
    for text in texts:
        if levels := levels_in(text):
            winds.append(Wind.at_beaufort(*levels))
        elif (path := Path(text).expanduser()).is_file():
            record = str(path.resolve())
            winds.append(Wind(record=record, record_format=record_format, record_beaufort=level))
        else:
            raise click.BadParameter(
                f"{text!r} is neither a file nor Beaufort levels up to 8, as in 3 or 0-5",
                param_hint="--wind",
            )
    if not any(wind.record for wind in winds) and (
        level is not None or record_format != RecordFormat()
    ):
        raise click.UsageError(
            "--beaufort and the record's options need --wind FILE. For a level, use --wind LEVEL"
        )
    return winds


def configs_from(path: Path | None, options: dict[str, Any]) -> list[dict[str, Any]]:
    """The config file's settings, then those of the options that were given."""
    from ..experiments.config import read_config

    given = {key: value for key, value in options.items() if value is not None}
    return [read_config(path) if path else {}, given]


def show_inputs(configs: list[dict[str, Any]], winds: list[Wind]) -> None:
    """Print what was estimated about the vehicle, and assumed about each wind record."""
    from ..experiments import wind_summary
    from ..experiments.config import sheet_of
    from ..sim.vehicles import describe
    from ..sim.wind.record import read_wind_record

    sheets = [sheet_of(config["vehicle"]) for config in configs if "vehicle" in config]
    if sheets and sheets[-1]:
        click.echo(describe(sheets[-1], only_estimates=True), err=True)
    files = ((Path(wind.record), wind.record_format) for wind in winds if wind.record is not None)
    for path, record_format in dict.fromkeys(files):
        record = read_wind_record(path, record_format)
        click.echo(wind_summary.describe(record, path.name), err=True)


def training_options(steps: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add `method`, `steps`, `seed` and `parent`. `steps` describes the default."""
    options = (
        click.option(
            "--method", metavar="NAME", help="As in the experiments.  [default: a filtered one]"
        ),
        click.option(
            "--steps", metavar="N", type=step_count, help=f"As in 2e6.  [default: {steps}]"
        ),
        click.option("--seed", type=int, help="[default: 0]"),
        click.option(
            "--from",
            "parent",
            type=click.Path(exists=True, file_okay=False, path_type=Path),
            metavar="RUN",
            help="Fine-tune this run's policy, with its settings.",
        ),
    )

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add
