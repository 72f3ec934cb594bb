"""One cycle of the onboard software: perceive, then act. Simulated and real flights share it."""

from .autopilot import CLIMB
from .estimator import update_estimate
from .onboard import Avionics, Onboard
from .signals import FilterStatus
from .simd import Vec4, call, clip, inline, norm, shortened, subroutine, total, where
from .tracker import start_track

_INTEGRAL_LEAK_S = 2.0
_INTEGRATED_ERROR_M = 0.02  # no more, so that flying to a far target winds nothing up
_INVALID = int(FilterStatus.INVALID_ACTION)


@inline
def start_onboard(avionics: Avionics, onboard: Onboard) -> None:
    """Prepare zeroed state that holds its first measurement, target and heading."""
    estimate = onboard.estimate
    onboard.body.rotor_speeds = avionics.actions.hover_speed
    estimate.thrust_scale = 1.0
    start_track(avionics.tracker, estimate.track, onboard.body)
    estimate.previous_rates_body = onboard.body.rates_body
    estimate.autopilot.reference = onboard.heading
    estimate.autopilot.target = onboard.body.quaternion


@subroutine
def perceive(avionics: Avionics, onboard: Onboard, block: int) -> None:
    """Take in a new measurement."""
    if avionics.actions.mode != CLIMB:
        update_estimate(avionics, onboard)
        error = shortened(onboard.target_world - onboard.body.position_world, _INTEGRATED_ERROR_M)
        leak = onboard.error_integral * (1 / _INTEGRAL_LEAK_S)
        onboard.error_integral += (error - leak) * avionics.period_s
    call(avionics.demonstrate, avionics, onboard, block)


@inline
def act(avionics: Avionics, onboard: Onboard, action: Vec4, block: int) -> None:
    """Decide what to send for a controller's action, and remember it."""
    limit = avionics.actions.policy_limit
    finite = total(action * 0.0) == 0
    onboard.proposed = where(finite, clip(action, -limit, limit), 0.0)
    onboard.action = onboard.proposed
    onboard.status = where(finite, 0, _INVALID)
    call(avionics.monitor, avionics, onboard, block)
    unfiltered = onboard.action
    call(avionics.filter, avionics, onboard, block)
    onboard.correction = norm(onboard.action - unfiltered)
    for k in range(avionics.history - 1, 0, -1):
        onboard.sent[k] = onboard.sent[k - 1]
    onboard.sent[0] = onboard.action
    onboard.steps += 1
