"""`windward sweep`."""

from typing import Any

import click

from ._experiment import run_experiment
from ._options import experiment_options, gui_option


@click.command("sweep")
@experiment_options
@gui_option
def command(gui: bool, **options: Any) -> None:
    """Fly learned and classical controllers through Beaufort 0 to 5.

    Three seeds by default. Writes results.csv and report.html. The same command resumes.
    """
    from ..experiments.attitude_wind_sweep import run

    run_experiment(run, options, gui)
