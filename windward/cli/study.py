"""`windward study`."""

import importlib
from pathlib import Path
from typing import Any

import click

from ._options import experiment_options
from ._task_options import show_inputs, step_count

NAMES = ("ablation", "demonstration-noise", "reward-terms", "robustness", "vehicles", "fine-tuning")


@click.command("study")
@click.argument("name")
@click.option(
    "--steps",
    type=step_count,
    metavar="N",
    help="Of the longest training run, as in 2e6; shorter ones keep their share.",
)
@experiment_options
def command(name: str, steps: int | None, **options: Any) -> None:
    """Answer a question by training and flying many variants. The same command resumes.

    \b
    ablation             guidance, filter and reward scaling, each on and off
    demonstration-noise  a noisy demonstrator, and a mistuned one
    reward-terms         the attitude reward with each term left out
    robustness           faults and strong wind, raised until each controller fails
    vehicles             the default training on five random quads, against their PIDs
    fine-tuning          against training from scratch, after the vehicle changes
    FILE.toml            your own grid over any settings
    """
    if name not in NAMES and not Path(name).is_file():
        raise click.BadParameter(f"{name!r} is neither a file nor one of {', '.join(NAMES)}")
    from ..experiments.runs import RunOptions
    from ..experiments.studies import grid

    if name in NAMES:
        module = f"..experiments.studies.{name.replace('-', '_')}"
        study = importlib.import_module(module, __package__).declare()
    else:
        study = grid.declare(Path(name))
        show_inputs([], study.winds())  # a record's fault shows now, not after the training
    study.run(RunOptions(**options), steps)
