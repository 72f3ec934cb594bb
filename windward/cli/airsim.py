"""`windward airsim train` and `windward airsim eval`."""

from pathlib import Path
from typing import Any

import click

from ._options import out_option, quick_option
from ._task_options import configs_from, training_options

_connect_option = click.option(
    "--connect", "address", metavar="HOST[:PORT]", help="[default: 127.0.0.1:41451]"
)
_emulate_option = click.option(
    "--emulate", is_flag=True, help="Rehearse against a stand-in server, on simulated time."
)


@click.group()
def command() -> None:
    """Train or evaluate the altitude task inside AirSim. `windward fly airsim` flies it."""


@command.command()
@_connect_option
@_emulate_option
@out_option
@quick_option
@training_options(steps="102400; with --from 10240")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A TOML file of any settings, as for `windward train`.",
)
def train(address: str | None, emulate: bool, out: Path | None, quick: bool, **given: Any) -> None:
    """Train a policy, at one step for each second of AirSim's time. Resets the simulator."""
    from ..experiments.in_airsim import airsim_plan, reach, train_in_airsim

    parent = given.pop("parent")
    from_file, from_options = configs_from(given.pop("config"), given)
    plan = airsim_plan(parent, from_file | from_options, quick)
    with reach(address, emulate) as simulator:
        train_in_airsim(plan, simulator, out, parent)


@command.command("eval")
@click.argument("controller")
@_connect_option
@_emulate_option
@out_option
@quick_option
@click.option(
    "--flights", type=click.IntRange(1, 1000), help="Of 60 s each.  [default: 5; with --quick 1]"
)
def evaluate(
    controller: str,
    address: str | None,
    emulate: bool,
    out: Path | None,
    quick: bool,
    flights: int | None,
) -> None:
    """Fly the paper's test in AirSim, beside the same flights in PyBullet. Resets the simulator.

    CONTROLLER is a run folder, a policy file, PID or FILE.py[:NAME].
    """
    from ..experiments.in_airsim import evaluate_in_airsim, reach

    with reach(address, emulate) as simulator:
        report = evaluate_in_airsim(controller, simulator, flights or (1 if quick else 5), out)
    click.echo(f"Report: {report}")
