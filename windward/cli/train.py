"""`windward train`."""

import shlex
from pathlib import Path
from typing import Any

import click

from ._options import out_option, quick_option
from ._task_options import configs_from, show_inputs, task_options, training_options, winds_from


@click.command("train")
@click.argument("kind", type=click.Choice(["attitude", "altitude"]), required=False)
@out_option
@quick_option
@training_options(steps="the method's; with --from a quarter")
@click.option("--dry-run", is_flag=True, help="Print every setting as a config file, and stop.")
@click.option(
    "--wind",
    metavar="LEVELS|FILE",
    help="Beaufort levels, as in 3 or 0-5, or a wind record.  [default: 0-5; altitude: gusts]",
)
@task_options
def command(
    kind: str | None, out: Path | None, quick: bool, parent: Path | None, **options: Any
) -> None:
    """Train a policy for your own vehicle and wind, behind the robust filter.

    The attitude task holds a position with four commands, and the altitude task a height with a
    climb rate. Writes a run folder for `windward eval`, `view`, `export` and `fly`.
    """
    from ..experiments.config import kind_in
    from ..experiments.plans import continued, make_plan, plan_of_run

    dry_run, path, wind = (options.pop(key) for key in ("dry_run", "config", "wind"))
    winds = winds_from(
        [wind] if wind else [], options.pop("record_format"), options.pop("beaufort")
    )
    configs = configs_from(path, options | {"wind": winds[0] if winds else None})
    if parent is not None:
        plan = continued(plan_of_run(parent), *configs, {"kind": kind} if kind else {}, quick=quick)
    elif kind or "kind" in configs[0]:
        plan = make_plan(kind or kind_in(tuple(configs)), *configs, quick=quick)
    else:
        raise click.UsageError("name the task: `windward train attitude` or `altitude`")
    show_inputs(configs, [plan.task.wind])
    if dry_run:
        click.echo(plan.to_toml(), nl=False)
        return

    from ..experiments.single_run import train_alone

    folder = shlex.quote(str(train_alone(plan, out, quick, parent)))
    click.echo(f"Next: windward eval {folder}, windward view {folder}, windward export {folder}")
