"""What `windward altitude` and `windward sweep` do around their experiment."""

from collections.abc import Callable
from typing import Any


def run_experiment(run: Callable[[Any], Any], options: dict[str, Any], gui: bool) -> None:
    """Run it, and with `gui` replay the flights that it returns."""
    from ..experiments.runs import RunOptions
    from ..sim import viewer

    if gui:
        viewer.require_display()  # before the work, not after it
    logs = run(RunOptions(**options))
    if gui:
        viewer.replay(logs)
