"""Dryden turbulence near the ground (MIL-F-8785C at 10 ft), exact at any time step.

A hovering vehicle meets the frozen field at the mean wind speed, so that speed sets the time scale.
"""

import math

from ..simd import Real, Struct, Vec2, Vec3, Vec4, exp, inline, maximum, normal, sqrt, vec, where

_HEIGHT_FT = 10.0
_SHAPE = 0.177 + 0.000823 * _HEIGHT_FT
VERTICAL_LENGTH_M = 0.3048 * _HEIGHT_FT
HORIZONTAL_LENGTH_M = VERTICAL_LENGTH_M / _SHAPE**1.2
VERTICAL_INTENSITY = 0.1
HORIZONTAL_INTENSITY = VERTICAL_INTENSITY / _SHAPE**0.4
_SLOWEST_MPS = 0.5
_ROOT_3 = math.sqrt(3)


class Turbulence(Struct):
    """Unit-variance noise through one lag (along, across, up), and a second (across, up)."""

    once: Vec3
    twice: Vec2
    decay: Vec2
    """This and the rest are one step's coefficients, each horizontal then vertical."""
    carry: Vec2
    noise_once: Vec2
    noise_twice: Vec4
    """The part shared with the first lag, then the independent part."""


@inline
def start_turbulence(state: Turbulence, key: Real, speed_mps: Real, dt_s: float) -> None:
    """Set the step's coefficients, and draw the state from its stationary distribution."""
    lengths_m = vec(HORIZONTAL_LENGTH_M, VERTICAL_LENGTH_M)
    r = maximum(speed_mps, _SLOWEST_MPS) * dt_s / lengths_m
    state.decay = exp(-r)
    state.carry = r * state.decay
    # The noise covariance needs exp(-x) (exp(x) - 1 - x - x^2/2); a series keeps its digits.
    x, left = 2 * r, state.decay * state.decay
    series = x * x * x / 6 * (1 + x / 4 * (1 + x / 5 * (1 + x / 6 * (1 + x / 7))))
    tail = where(x < 0.5, left * series, 1 - left * (1 + x + x * x / 2))
    state.noise_once = sqrt(tail + left * (x + x * x / 2))
    shared = (tail + left * x * x / 2) / 2 / state.noise_once
    state.noise_twice = vec(shared, sqrt(maximum(tail / 2 - shared * shared, 0.0)))
    state.once = normal(key, vec(0, 1, 2))
    state.twice = (state.once.yz + normal(key, vec(3, 4))) / 2


@inline
def advance_turbulence(state: Turbulence, key: Real) -> None:
    first, second = normal(key, vec(0, 1, 2)), normal(key, vec(3, 4))
    noise = state.noise_twice.xy * first.yz + state.noise_twice.zw * second
    state.twice = state.decay * state.twice + state.carry * state.once.yz + noise
    state.once = state.decay.xxy * state.once + state.noise_once.xxy * first


@inline
def turbulence_per_w20(state: Turbulence) -> Vec3:
    """Along the wind, across it and up, as fractions of the mean speed."""
    sideways = (_ROOT_3 * state.once.yz + (1 - _ROOT_3) * state.twice) * math.sqrt(0.5)
    intensity = vec(HORIZONTAL_INTENSITY, HORIZONTAL_INTENSITY, VERTICAL_INTENSITY)
    return vec(state.once.x, sideways) * intensity
