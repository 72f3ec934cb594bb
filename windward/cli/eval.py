"""`windward eval`."""

from pathlib import Path
from typing import Any

import click

from ._options import jobs_option, out_option, quick_option, seeds_option
from ._task_options import configs_from, show_inputs, task_options, winds_from


@click.command("eval")
@click.argument("controller")
@out_option
@quick_option
@seeds_option
@jobs_option
@click.option(
    "--task",
    "kind",
    type=click.Choice(["attitude", "altitude"]),
    help="For a Python controller.  [default: attitude]",
)
@click.option(
    "--wind",
    multiple=True,
    metavar="LEVELS|FILE",
    help="Beaufort levels, as in 3 or 0-5, or a wind record. Repeatable.  [default: 0-5]",
)
@task_options
def command(controller: str, out: Path | None, quick: bool, **options: Any) -> None:
    """Compare a controller with the tuned classical ones, in PyBullet.

    CONTROLLER is a run folder, a policy file, or FILE.py[:NAME], a function or class that maps an
    observation to an action. It is called `policy` in results.csv and report.html. A policy flies
    the task that it was trained for, as changed by the options.
    """
    from ..agents.controllers import load_controller
    from ..agents.policy import Policy
    from ..experiments.assessment import Assessment
    from ..experiments.config import kind_in, make_task
    from ..experiments.plans import moved
    from ..experiments.runs import RunOptions
    from ..experiments.scoring import labelled, paper_gust
    from ..sim.wind.settings import Wind

    run = RunOptions(out=out, quick=quick, seeds=options.pop("seeds"), jobs=options.pop("jobs"))
    given = options.pop("wind"), options.pop("record_format"), options.pop("beaufort")
    winds = winds_from(*given)
    configs = configs_from(options.pop("config"), options)
    name, task, loaded = load_controller(controller)
    if isinstance(loaded, Policy):
        task = moved(task, *configs)
    else:
        task = make_task(kind_in(tuple(configs), "attitude"), *configs)
    if not winds and "wind" in configs[0]:
        winds = [task.wind]
    show_inputs(configs, winds)
    tests = labelled(*winds) or labelled(Wind.at_beaufort(*range(6))) | paper_gust(task)
    Assessment(name, task, loaded, tests).run(run)
