"""The two filters of the altitude task: the paper's, and a robust barrier."""

import math

from ..sim.onboard import Avionics, Onboard
from ..sim.simd import Hook, Struct, clip, kernel, maximum, minimum, vec, where
from ..sim.tasks.settings import AltitudeTask
from .envelope import altitude_envelope
from .status import report

_APPROACH = 0.7
"""The share of the room that is left which one period may use: the barrier's class-K rate."""
_PAPER_EDGE = 0.1


class Barrier(Struct):
    margin_m: float
    lag_s: float
    left_after_delay: float
    left_after_rest: float
    """What the command lag leaves of an error, over the two parts of a period."""


@kernel
def paper_filter(unused: Barrier, avionics: Avionics, onboard: Onboard, block: int) -> None:
    """The paper's equation 9. It knows nothing of lag, delay or wind."""
    region, height = avionics.region, onboard.body.position_world.z
    below, above = height - region.low_m.z, region.high_m.z - height
    span = below + above
    lowest = where(below / span < _PAPER_EDGE, _PAPER_EDGE, -below * below / span)
    highest = where(above / span < _PAPER_EDGE, -_PAPER_EDGE, above * above / span)
    climb = clip(onboard.action.x, lowest, highest)
    report(onboard, ~(climb == onboard.action.x), 0.0, minimum(below, above) < 0)
    onboard.action = vec(climb, 0.0, 0.0, 0.0)


@kernel
def robust_filter(barrier: Barrier, avionics: Avionics, onboard: Onboard, block: int) -> None:
    """A barrier on the height at which the vehicle would come to rest if sent zeros from now on.

    The autopilot integrates its commands, so that height is the present one plus the climb still
    in the link and in the lag. A first-order lag cannot overshoot it.
    """
    region, height, period_s = avionics.region, onboard.body.position_world.z, avionics.period_s
    whole = int(avionics.delay_periods)
    older, newer = onboard.sent[whole + 1].x, onboard.sent[whole].x
    lagged = older + (onboard.filter_memory.x - older) * barrier.left_after_delay
    lagged = newer + (lagged - newer) * barrier.left_after_rest
    onboard.filter_memory = lagged.xxx

    rest_m = height + barrier.lag_s * lagged + newer * (avionics.delay_periods - whole) * period_s
    for k in range(whole):
        rest_m += onboard.sent[k].x * period_s
    # Inside the margin, the whole shortfall is made up at once.
    below, above = rest_m - region.low_m.z, region.high_m.z - rest_m
    room = vec(below, above) - barrier.margin_m
    reach = minimum(room, room * _APPROACH) / maximum(period_s, 1.0)
    climb = clip(clip(onboard.action.x, -reach.x, reach.y), -1.0, 1.0)
    outside = (height < region.low_m.z) | (height > region.high_m.z)
    report(onboard, ~(climb == onboard.action.x), minimum(below, above) < 0, outside)
    onboard.action = vec(climb, 0.0, 0.0, 0.0)


def altitude_filter(task: AltitudeTask) -> Hook:
    if task.safety == "paper":
        return Hook.of(paper_filter, Barrier())
    delayed_s = sum(task.delay_s) / 2 % task.period_s
    lag_s = max(task.command_lag_s, 1e-9)
    barrier = Barrier(
        margin_m=altitude_envelope(task).margin_m,
        lag_s=lag_s,
        left_after_delay=math.exp(-delayed_s / lag_s),
        left_after_rest=math.exp((delayed_s - task.period_s) / lag_s),
    )
    return Hook.of(robust_filter, barrier)
