"""The options that say how to read a wind record, for every command that takes one."""

import functools
from collections.abc import Callable
from typing import Any, get_args

import click

from ..sim.wind.record_format import AngleUnit, RecordFormat, SpeedUnit, TimeUnit

_OPTIONS = (
    click.option(
        "--columns",
        metavar="ROLES",
        help="The wind record's columns in order, as time,-,u,v,w; or speed=NAME,direction=NAME.",
    ),
    click.option(
        "--rate",
        "rate_hz",
        type=float,
        metavar="HZ",
        help="The wind record's rows a second, in place of a time column.",
    ),
    click.option(
        "--speed-unit",
        type=click.Choice(get_args(SpeedUnit), case_sensitive=False),
        help="Of the wind record.  [default: the file's, else m/s]",
    ),
    click.option(
        "--time-unit",
        type=click.Choice(get_args(TimeUnit)),
        help="Of the wind record.  [default: the file's, else s]",
    ),
    click.option(
        "--time-format",
        metavar="PATTERN",
        help='Of the wind record\'s timestamps, as "%d/%m/%Y %H:%M:%S".',
    ),
    click.option(
        "--direction",
        type=click.Choice(["from", "to"]),
        help="What the wind record's direction means.  [default: from]",
    ),
    click.option(
        "--direction-unit",
        type=click.Choice(get_args(AngleUnit)),
        help="Of the wind record.  [default: the file's, else degrees]",
    ),
    click.option(
        "--missing",
        type=float,
        multiple=True,
        metavar="NUMBER",
        help="A further mark of a missing value in the wind record. Repeatable.",
    ),
)


def record_format_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one `record_format` argument."""

    @functools.wraps(command)
    def with_format(*args: Any, **options: Any) -> Any:
        values = {name: options.pop(name) for name in RecordFormat.model_fields}
        return command(*args, record_format=RecordFormat(**values), **options)

    for option in reversed(_OPTIONS):
        with_format = option(with_format)
    return with_format
