"""Draws rows of flight-log columns, in the PyBullet window or into pictures with no display."""

from .display import require_display
from .follow import watch_log
from .playback import Flights, Replay, Slider, play, replay
from .renderer import Renderer
from .scene import Lane
from .track import Track
from .video import record

__all__ = [
    "Flights",
    "Lane",
    "Renderer",
    "Replay",
    "Slider",
    "Track",
    "play",
    "record",
    "replay",
    "require_display",
    "watch_log",
]
