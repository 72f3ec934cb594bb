"""How every filter says what it did."""

from ..sim.onboard import Onboard
from ..sim.signals import FilterStatus
from ..sim.simd import Mask, inline, maximum

_CORRECTED = int(FilterStatus.CORRECTED)
_NO_SAFE_ACTION = int(FilterStatus.NO_SAFE_ACTION)
_OUTSIDE = int(FilterStatus.OUTSIDE)


@inline
def report(onboard: Onboard, changed: Mask, hopeless: Mask, outside: Mask) -> None:
    """Raise the status to the gravest that applies."""
    gravest = maximum(maximum(changed * _CORRECTED, hopeless * _NO_SAFE_ACTION), outside * _OUTSIDE)
    onboard.status = maximum(onboard.status, gravest)
