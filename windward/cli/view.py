"""`windward view`."""

import math
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from ..sim.errors import InputError
from ..sim.wind.record_format import RecordFormat
from ..sim.wind.settings import Wind
from ._record_options import record_format_options

_VIDEO_S = 10.0
_LIVE_ONLY = ("kind", "vehicle", "plant", "action", "safety", "wind", "seed", "untuned")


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
@click.option("--task", "kind", type=click.Choice(["attitude", "altitude"]))
@click.option("--vehicle", metavar="NAME|FILE", help="[default: a policy's own, else cq230]")
@click.option("--action", type=click.Choice(["motors", "rates", "attitude"]))
@click.option("--plant", type=click.Choice(["paper", "airsim", "codrone"]))
@click.option(
    "--safety",
    type=click.Choice(["none", "robust", "paper"]),
    help="The filter for all.  [default: a policy's own, else none]",
)
@click.option("--untuned", is_flag=True, help="Skip the tuning of classical controllers.")
@record_format_options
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
        if option.name in _LIVE_ONLY and source is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[0]} is for live flights: a log is shown as it flew")


def _live_flights(
    sources: tuple[str, ...],
    wind: str | None,
    record_format: RecordFormat,
    seed: int,
    untuned: bool,
    **settings: Any,
) -> Any:
    from ..experiments.watching import LiveFlights, load_side_by_side

    given = {name: value for name, value in settings.items() if value is not None}
    blowing = None if wind is None else _wind(wind, record_format)
    return LiveFlights(load_side_by_side(sources, given, blowing, not untuned), seed)


def _wind(text: str, record_format: RecordFormat) -> Wind:
    if text.isdecimal():
        return Wind.at_beaufort(int(text))
    return Wind(record=text, record_format=record_format)
