"""`windward fly codrone` and `windward fly codrone-edu`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ._flight import flight_command

if TYPE_CHECKING:
    from ..hardware.link import Target

_SHORTEST_PATTERN_S = 15  # each stick value, both ways
_calibrate_option = click.option(
    "--calibrate",
    is_flag=True,
    help="Fly a pattern that measures the climb rate per stick, and store it for later flights.",
)
_calibration_option = click.option(
    "--calibration",
    "calibration_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A calibration.json to use.  [default: the one stored last]",
)


def _settings(calibrate: bool, **options: Any) -> dict[str, Any]:
    shared = click.get_current_context().params
    if calibrate and shared["policy"]:
        raise click.UsageError("--calibrate flies its own pattern: leave out --policy")
    if calibrate and (shared["duration_s"] or _SHORTEST_PATTERN_S) < _SHORTEST_PATTERN_S:
        raise click.UsageError(
            f"--calibrate needs a --duration of at least {_SHORTEST_PATTERN_S} s"
        )
    purpose = "calibrate" if calibrate else "check" if shared["check_only"] else "fly"
    return options | {"purpose": purpose, "rehearsal": shared["emulate"]}


@flight_command("codrone")
@click.option(
    "--drone",
    "drone_id",
    metavar="NNNN",
    help="The four digits of the drone to pair with.  [default: the strongest signal]",
)
@_calibrate_option
@_calibration_option
def pro(**options: Any) -> Target:
    """Hold a height with a CoDrone Pro or Lite.

    --connect takes the serial port of its Bluetooth board.
    """
    from ..hardware.codrone.target import ProTarget

    return ProTarget(**_settings(**options))


@flight_command("codrone-edu")
@_calibrate_option
@_calibration_option
def edu(**options: Any) -> Target:
    """Hold a height with a CoDrone EDU.

    --connect takes the serial port of its handset.
    """
    from ..hardware.codrone.target import EduTarget

    return EduTarget(**_settings(**options))


COMMANDS = [pro, edu]
