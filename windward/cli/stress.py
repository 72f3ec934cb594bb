"""`windward stress`."""

from pathlib import Path
from typing import Any

import click

from ..sim.errors import InputError
from ._options import experiment_options


@click.command("stress")
@click.argument("run_folder", metavar="[RUN]", required=False, type=click.Path(path_type=Path))
@click.option("--vehicle", metavar="NAME|FILE", help="Of the attitude scenes.  [default: cq230]")
@click.option("--only", multiple=True, metavar="SCENE", help="Such as motors, or altitude.")
@experiment_options
def command(
    run_folder: Path | None, vehicle: str | None, only: tuple[str, ...], **options: Any
) -> None:
    """Fly hostile policies against each safety filter, and count exits from the safe set.

    With RUN, a run folder or a policy file, they fly that run's vehicle, sensors and safe set.
    """
    from ..agents.policy import Policy
    from ..experiments.runs import RunOptions
    from ..experiments.stress.run import run
    from ..experiments.stress.scenes import scene_of, standard_scenes
    from ..sim.tasks.settings import Guidance
    from ..sim.vehicles import load_vehicle

    if run_folder is None:
        scenes = standard_scenes(load_vehicle(vehicle or "cq230"))
    elif vehicle or only:
        raise InputError("RUN brings its own vehicle and scene: leave out --vehicle and --only")
    else:
        task = Policy.load(run_folder).task
        scenes = [scene_of("run", task.replace(guidance=Guidance(), fallback=False))]
    names = [scene.name for scene in scenes]
    if unknown := set(only) - set(names):
        raise InputError(f"unknown scene {min(unknown)!r}: use {', '.join(names)}")
    if not only and options["quick"] and run_folder is None:
        only = ("motors", "altitude")
    run([scene for scene in scenes if scene.name in (only or names)], RunOptions(**options))
