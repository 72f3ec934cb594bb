"""Classical controllers and their tuning. See docs/controllers.md."""

from .defaults import default_gains
from .hook import demonstrator_hook
from .tuning import tune
from .ziegler_nichols import Oscillation, find_oscillation

__all__ = ["Oscillation", "default_gains", "demonstrator_hook", "find_oscillation", "tune"]
