"""Elementary functions, random numbers and row output on lanes, to float32 accuracy."""

import math
from typing import Any

from .compiling import inline, subroutine
from .lanes import Lanes, Real, vec
from .primitives import (
    binary_exponent,
    clip,
    copysign,
    floor,
    key_to_uniform,
    minimum,
    mix,
    power_of_two,
    sqrt,
    total,
    where,
    write_columns,
)

_LN2 = math.log(2)


@inline
def exp(x: Lanes) -> Lanes:
    x = clip(x, -80.0, 80.0)
    octaves = floor(x * (1 / _LN2) + 0.5)
    r = x - octaves * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * power_of_two(octaves)


@inline
def log(positive: Lanes) -> Lanes:
    octaves = binary_exponent(positive * math.sqrt(2))
    mantissa = positive * power_of_two(-octaves)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    return octaves * _LN2 + s * (2 + s2 * (2 / 3 + s2 * (2 / 5 + s2 * (2 / 7))))


@inline
def cos_turns(turns: Lanes) -> Lanes:
    """The cosine of an angle given in whole turns."""
    a = (0.25 - abs(turns - floor(turns + 0.5))) * math.tau
    a2 = a * a
    tail = 1 / 120 - a2 * (1 / 5040 - a2 * (1 / 362880 - a2 * (1 / 39916800)))
    return a * (1 - a2 * (1 / 6 - a2 * tail))


@inline
def atan2(y: Lanes, x: Lanes) -> Lanes:
    t = y / (sqrt(x * x + y * y) + abs(x) + 1e-30)  # the tangent of half the angle to the x axis
    t = t / (1 + sqrt(1 + t * t))
    t2 = t * t
    tail = 1 / 7 - t2 * (1 / 9 - t2 * (1 / 11 - t2 * (1 / 13)))
    angle = 4 * t * (1 - t2 * (1 / 3 - t2 * (1 / 5 - t2 * tail)))
    return where(x < 0, copysign(math.pi, y) - angle, angle)


@inline
def dot(a: Lanes, b: Lanes) -> Real:
    return total(a * b)


@inline
def norm(a: Lanes) -> Real:
    return sqrt(total(a * a))


@inline
def shortened(a: Lanes, length: Real) -> Lanes:
    """The vector, scaled down if it is longer than `length`."""
    return a * minimum(length / (norm(a) + 1e-12), 1.0)


@inline
def uniform(key: Real, channel: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Random numbers that depend only on the key and the channel's whole numbers."""
    return low + (high - low) * key_to_uniform(mix(key, channel))


@inline
def normal(key: Real, channel: Lanes) -> Lanes:
    """Standard normal numbers, by Box and Muller's method. See `uniform`."""
    first = mix(key, channel)
    return sqrt(-2 * log(key_to_uniform(first))) * cos_turns(key_to_uniform(mix(first, 0)))


@subroutine
def write_table(rows: Any, block: int, table: Any) -> None:
    """Fill a block's rows, of four columns or more, from a table of `Real`."""
    columns = rows.shape[1]
    for start in range(0, columns, 4):
        k = min(start, columns - 4)
        write_columns(rows, block, k, vec(table[k], table[k + 1], table[k + 2], table[k + 3]))
