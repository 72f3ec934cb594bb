"""The wind that a `Wind` describes, in compiled code. It depends on the seed and time alone."""

import math
from typing import Any

import numpy as np

from ..simd import (
    LANES,
    FloatRows,
    Real,
    Struct,
    Vec2,
    Vec3,
    any_lane,
    cos_turns,
    dot,
    floor,
    inline,
    lane,
    lane_numbers,
    mix,
    norm,
    shortened,
    subroutine,
    uniform,
    vec,
    where,
)
from .settings import BEAUFORT_MPS, PEAK_FACTOR, RandomGusts, Wind
from .turbulence import Turbulence, advance_turbulence, start_turbulence, turbulence_per_w20

_UNCAPPED_MPS = 1e6
_MOST_RECORD_ROWS = 8_000_000  # float32 counts rows exactly up to twice this


class WindModel(Struct):
    levels: FloatRows
    """The slowest and fastest mean of each level, and its cap."""
    steady_world: Vec3
    vertical_spread_mps: float
    turbulent: int
    gusty: int
    gust_every_s: Vec2
    gust_duration_s: Vec2
    gust_fraction: float
    gust_vertical_mps: float
    gust_square: float
    scheduled: FloatRows
    """Start, duration, peak x, y and z, and 1 for a square gust."""
    record: FloatRows
    record_rate_hz: float


class Air(Struct):
    """The wind at one vehicle."""

    velocity_world: Vec3
    key: Real
    mean_world: Vec3
    cap_mps: Real
    record_start: Real
    gust_start_s: Real
    gust_duration_s: Real
    gust_peak_world: Vec3
    turbulence: Turbulence


def wind_model(wind: Wind) -> WindModel:
    added_mps = math.hypot(*wind.steady_mps) + max(
        (math.hypot(*gust.peak_mps) for gust in wind.gusts), default=0
    )
    if wind.record or wind.vertical_spread_mps or getattr(wind.random_gusts, "vertical_mps", 0):
        added_mps = _UNCAPPED_MPS  # the cap is for a level's own peaks, not for what users add
    bands = [BEAUFORT_MPS[level] for level in wind.beaufort]
    levels = [(low, high, PEAK_FACTOR * high + added_mps) for low, high in bands]
    scheduled = [(g.start_s, g.duration_s, *g.peak_mps, g.shape == "square") for g in wind.gusts]
    gusts = wind.random_gusts or RandomGusts()
    record, record_rate_hz = _evenly_sampled_record(wind)
    return WindModel(
        levels=np.array(levels or [(0, 0, _UNCAPPED_MPS)], np.float32),
        steady_world=wind.steady_mps,
        vertical_spread_mps=wind.vertical_spread_mps,
        turbulent=wind.turbulence,
        gusty=wind.random_gusts is not None,
        gust_every_s=gusts.every_s,
        gust_duration_s=gusts.duration_s,
        gust_fraction=gusts.fraction_of_mean,
        gust_vertical_mps=gusts.vertical_mps,
        gust_square=gusts.shape == "square",
        scheduled=np.array(scheduled, np.float32).reshape(-1, 6),
        record=np.ascontiguousarray(record, np.float32),
        record_rate_hz=record_rate_hz,
    )


def _evenly_sampled_record(wind: Wind) -> tuple[Any, float]:
    if wind.record is None:
        return np.zeros((0, 3)), 0.0
    from .replay import replayed_record  # pandas is slow to load, and flying does without it

    return replayed_record(wind, _MOST_RECORD_ROWS)


@inline
def _rows_at(rows: Any, index: Real) -> Vec3:
    picked = vec(0.0, 0.0, 0.0)
    for k in range(LANES):
        row = int(lane(index, k))
        picked = where(lane_numbers() == k, vec(rows[row, 0], rows[row, 1], rows[row, 2]), picked)
    return picked


@inline
def _pulse(since_s: Real, duration_s: Real, square: float) -> Real:
    phase = since_s / duration_s
    blowing = (phase >= 0) & (phase < 1)
    return blowing if square else where(blowing, (1 - cos_turns(phase)) * 0.5, 0.0)


@inline
def _draw_gust(model: WindModel, air: Air, key: Real, due: Real, wait_fraction: Real) -> None:
    wait_s = uniform(key, 10, model.gust_every_s.x, model.gust_every_s.y) * wait_fraction
    duration_s = uniform(key, 11, model.gust_duration_s.x, model.gust_duration_s.y)
    peak = vec(
        air.mean_world.xy * uniform(key, 12, 0.0, model.gust_fraction),
        uniform(key, 13, -model.gust_vertical_mps, model.gust_vertical_mps),
    )
    air.gust_start_s += where(due, wait_s, 0.0)
    air.gust_duration_s = where(due, duration_s, air.gust_duration_s)
    air.gust_peak_world = where(due, peak, air.gust_peak_world)


@inline
def start_wind(model: WindModel, air: Air, key: Real, dt_s: float) -> None:
    """Draw an episode's wind into a zeroed `Air`."""
    air.key = key
    start = mix(key, -1)
    level = _rows_at(model.levels, floor(uniform(start, 20, 0.0, len(model.levels) - 1e-4)))
    turns = uniform(start, 21, 0.0, 1.0)
    horizontal = uniform(start, 22, level.x, level.y) * cos_turns(vec(turns, turns - 0.25))
    vertical = uniform(start, 23, -model.vertical_spread_mps, model.vertical_spread_mps)
    air.mean_world = model.steady_world + vec(horizontal, vertical)
    air.cap_mps = level.z
    air.record_start = floor(uniform(start, 24, 0.0, len(model.record)))
    start_turbulence(air.turbulence, start, norm(air.mean_world.xy), dt_s)
    _draw_gust(model, air, start, vec(1.0), uniform(start, 25, 0.0, 1.0))
    advance_wind(model, air, vec(0.0), dt_s)


@subroutine
def advance_wind(model: WindModel, air: Air, ticks: Real, dt_s: float) -> None:
    """Move on to physics step number `ticks`."""
    t_s = ticks * dt_s
    key = mix(air.key, ticks)
    velocity = air.mean_world
    if model.turbulent:
        advance_turbulence(air.turbulence, key)
        eddy, mean = turbulence_per_w20(air.turbulence), air.mean_world.xy
        velocity += vec(mean * eddy.x + vec(-mean.y, mean.x) * eddy.y, norm(mean) * eddy.z)
    if model.gusty:
        over = t_s >= air.gust_start_s + air.gust_duration_s
        if any_lane(over):
            _draw_gust(model, air, key, over, vec(1.0))
        strength = _pulse(t_s - air.gust_start_s, air.gust_duration_s, model.gust_square)
        velocity += air.gust_peak_world * strength
    for k in range(len(model.scheduled)):
        row = model.scheduled[k]
        velocity += vec(row[2], row[3], row[4]) * _pulse(t_s - row[0] + 1e-5, vec(row[1]), row[5])
    if len(model.record):
        velocity += _replay(model, air.record_start + t_s * model.record_rate_hz)
    too_strong = dot(velocity, velocity) > air.cap_mps * air.cap_mps
    if any_lane(too_strong):
        velocity = where(too_strong, shortened(velocity, air.cap_mps), velocity)
    air.velocity_world = velocity


@inline
def _replay(model: WindModel, position: Real) -> Vec3:
    """The record between two rows. At its end it plays backwards, so the wind never jumps."""
    last = len(model.record) - 1
    folded = abs(position - 2 * last * floor(position / (2 * last) + 0.5))
    row = where(folded >= last, last - 1, floor(folded))
    before = _rows_at(model.record, row)
    return before + (_rows_at(model.record, row + 1) - before) * (folded - row)
