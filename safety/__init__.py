"""Safe sets, and the filters that keep a vehicle inside them."""

from ..sim.safe_set import Cylinder, SafeSet, Sphere
from ..sim.signals import FilterStatus, Measurement
from .envelope import envelope_of
from .filters import SafetyFilter

__all__ = [
    "Cylinder",
    "FilterStatus",
    "Measurement",
    "SafeSet",
    "SafetyFilter",
    "Sphere",
    "envelope_of",
]
