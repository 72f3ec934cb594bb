"""`windward altitude`."""

from typing import Any

import click

from ._experiment import run_experiment
from ._options import experiment_options, gui_option


@click.command("altitude")
@experiment_options
@gui_option
def command(gui: bool, **options: Any) -> None:
    """Train and test every method of the altitude paper.

    Five seeds by default. Writes results.csv and report.html. The same command resumes.
    """
    from ..experiments.altitude_hybrid import run

    run_experiment(run, options, gui)
