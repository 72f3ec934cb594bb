"""`windward view`."""

import math
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from ..sim.errors import InputError
from ._task_options import configs_from, show_inputs, task_options, winds_from

_VIDEO_S = 10.0
_ALSO_FOR_LOGS = ("sources", "video", "seconds", "speed")


class _Positive(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail("nan is not a number", param, ctx) if math.isnan(number) else number


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option(
    "--video",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write an .mp4 or .gif in place of opening the window. Needs no display.",
)
@click.option(
    "--seconds",
    type=_Positive(0, 1e6, min_open=True),
    metavar="S",
    help=f"Stop after this much flight.  [default: for a video, the log or {_VIDEO_S:g} s]",
)
@click.option("--speed", type=_Positive(0.01, 100), default=1.0, help="1 is real time.")
@click.option(
    "--wind",
    metavar="LEVEL|FILE",
    help="A Beaufort level or a wind record.  [default: 4; for altitude, vertical gusts]",
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="Chooses the gusts.")
@click.option(
    "--task",
    "kind",
    type=click.Choice(["attitude", "altitude"]),
    help="[default: a policy's, else attitude]",
)
@click.option("--untuned", is_flag=True, help="Skip the tuning of classical controllers.")
@task_options
def command(
    sources: tuple[str, ...], video: Path | None, seconds: float | None, speed: float, **live: Any
) -> None:
    """Watch flights, in the PyBullet window or as a video.

    A SOURCE is PID, LQR, PID-observer, a run's folder, a policy file or FILE.py[:NAME], which fly
    live, side by side in the same gusts. Or the sources are flight logs, or the folders of
    `windward fly`, which are replayed. With none, the PID flies.
    """
    from ..sim import viewer
    from ..sim.viewer.scene import check_lane_count
    from ..sim.viewer.sources import load_logs, log_named
    from ..sim.viewer.video import check_video

    def show(flights: viewer.Flights, length_s: float) -> None:
        if video is None:
            click.echo("Space pauses, Ctrl-drag turns the camera, the wheel zooms, Esc closes.")
            viewer.play(flights, speed, seconds)
        else:
            viewer.record(flights, video, length_s, speed)
            click.echo(f"Wrote {video}")

    sources = sources or ("PID",)
    check_lane_count(len(sources))
    paths = [path for source in sources if (path := log_named(source))]
    if video is None:
        viewer.require_display()
    else:
        check_video(video, 0.0 if paths else (seconds or _VIDEO_S) / speed)
    if paths:
        _refuse_live_flight(len(paths) < len(sources))
        replay = viewer.Replay(load_logs(paths))
        show(replay, min(seconds or math.inf, replay.duration_s))
    else:
        with closing(_live_flights(sources, **live)) as flights:
            show(flights, seconds or _VIDEO_S)


def _refuse_live_flight(has_controllers: bool) -> None:
    if has_controllers:
        raise InputError("give logs or controllers, not both: they would not meet the same gusts")
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(str(option.name))
        if option.name not in _ALSO_FOR_LOGS and source is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[0]} is for live flights: a log is shown as it flew")


def _live_flights(
    sources: tuple[str, ...], wind: str | None, seed: int, untuned: bool, **options: Any
) -> Any:
    from ..experiments.watching import LiveFlights, load_side_by_side

    texts = [wind] if wind else []
    winds = winds_from(texts, options.pop("record_format"), options.pop("beaufort"))
    configs = configs_from(options.pop("config"), options)
    show_inputs(configs, winds)
    controllers = load_side_by_side(sources, (*configs,), next(iter(winds), None), not untuned)
    return LiveFlights(controllers, seed)
