"""Options that several commands share, so that each is spelled and checked in one place."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

MAX_SEEDS = 100
MAX_JOBS = 256

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Folder for the results.  [default: one under runs/]",
)
quick_option = click.option("--quick", is_flag=True, help="A short version for a first look.")
seeds_option = click.option(
    "--seeds",
    type=click.IntRange(1, MAX_SEEDS),
    metavar="N",
    help="Separate runs of each condition.  [default: the experiment's own, fewer with --quick]",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    metavar="N",
    help="Worker processes on this machine.  [default: one per core]",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address instead."
)
gui_option = click.option(
    "--gui", is_flag=True, help="Afterwards, replay the flights in a PyBullet window."
)


def experiment_options(command: Command) -> Command:
    """Add the fields of `experiments.runs.RunOptions`: out, seeds, jobs, quick and scheduler."""
    for option in (scheduler_option, quick_option, jobs_option, seeds_option, out_option):
        command = option(command)
    return command
