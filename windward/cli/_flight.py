"""The options and the run that every target of `windward fly` shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ._options import out_option
from ._record_options import record_format_options
from ._task_options import winds_from

if TYPE_CHECKING:
    from ..hardware.link import Target
    from ..sim.wind.record_format import RecordFormat

_OPTIONS = {
    "address": click.option(
        "--connect", "address", metavar="ADDRESS", help="The drone's port or network address."
    ),
    "policy": click.option(
        "--policy",
        metavar="SPEC",
        help="A run folder, a policy file, PID, LQR, PID-observer, excitation or FILE.py."
        "  [default: PID]",
    ),
    "tuned": click.option(
        "--tuned", is_flag=True, help="Optimise a classical controller's gains first."
    ),
    "duration_s": click.option(
        "--duration",
        "duration_s",
        type=float,
        metavar="S",
        help="Seconds from hand-over to landing.  [default: 60 for altitude, 25 for attitude]",
    ),
    "out": out_option,
    "check_only": click.option(
        "--check", "check_only", is_flag=True, help="Test link, sensors and settings, motors off."
    ),
    "yes": click.option("--yes", is_flag=True, help="Start the motors without asking."),
    "gui": click.option("--gui", is_flag=True, help="Watch the flight in a PyBullet window."),
    "emulate": click.option(
        "--emulate", is_flag=True, help="Rehearse against an emulator, with no drone."
    ),
    "wind": click.option(
        "--wind", metavar="LEVEL|FILE", help="The emulator's wind: Beaufort 0 to 8, or a record."
    ),
    "faults": click.option(
        "--fault",
        "faults",
        multiple=True,
        metavar="NAME[@S]",
        help="Inject a fault S seconds after the hand-over, or at a seeded random moment.",
    ),
    "list_faults": click.option("--list-faults", is_flag=True, help="Show what --fault takes."),
    "seed": click.option(
        "--seed",
        type=click.IntRange(0, 2**31 - 1),
        default=0,
        metavar="N",
        help="Of the emulator's wind, noise and fault times.",
    ),
    "lockstep": click.option(
        "--lockstep", is_flag=True, help="Rehearse on simulated time: repeatable and quicker."
    ),
    "trials": click.option(
        "--trials",
        type=click.IntRange(1, 100),
        metavar="N",
        help="Rehearse on N seeds and compare with PyBullet, or with `--fault each` try them all.",
    ),
    "against": click.option(
        "--against",
        metavar="SPEC",
        help="Fly this on the same trials, and give the ratio. A classical one is tuned first.",
    ),
}


def flight_command(name: str) -> Callable[[Callable[..., Target]], click.Command]:
    """Turn a function that makes a `Target` from its own click options into a subcommand."""

    def decorate(make_target: Callable[..., Target]) -> click.Command:
        @record_format_options
        def run(record_format: RecordFormat, **options: Any) -> None:
            from ._flight_console import fly

            shared = {key: options.pop(key) for key in _OPTIONS}
            texts = [] if shared["wind"] is None else [shared["wind"]]
            shared["wind"] = next(iter(winds_from(texts, record_format, None)), None)
            fly(make_target(**options), **shared)

        for option in reversed(_OPTIONS.values()):
            option(run)
        command = click.command(name)(make_target)
        command.params += click.command(name)(run).params
        command.callback = run
        return command

    return decorate
