"""`windward bench`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..experiments.benchmarks import GROUPS
from ._options import quick_option


def _peer_option(name: str, package: str) -> Callable[[Any], Any]:
    return click.option(
        f"--{name}",
        type=click.Path(exists=True, dir_okay=False, executable=True, path_type=Path),
        metavar="PYTHON",
        envvar=f"WINDWARD_{name.upper()}",
        show_envvar=True,
        help=f"The Python of an environment that has {package}.",
    )


@click.command("bench")
@click.option(
    "--only",
    type=click.Choice(list(GROUPS)),
    multiple=True,
    help="Time this group of rows. Repeatable.  [default: all but learning-time]",
)
@quick_option
@_peer_option("crazyflow", "crazyflow")
@_peer_option("aviary", "gym-pybullet-drones")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write the table to benchmarks.md in this folder.",
)
def command(**options: Any) -> None:
    """Time every interface against its peer, and print a Markdown table.

    A peer that is neither named nor installed here is shown as not measured. Run it on an
    otherwise idle machine.
    """
    from ..experiments.benchmark import run

    run(**options)
