"""The line drawings of a scene: floor, fence, target, trail and wind streaks."""

from collections import deque

import numpy as np

from ..safe_set import SafeSet
from .picture import ALARM, FENCE, FILTER, GRID, WIND, Array, Colour, Lines, fade
from .shapes import circle

_TRAIL_S = 3.0
_TRAIL_POINTS = 75
_STREAKS = 40
_STREAK_SLOWDOWN = 0.25
"""At its true speed the air would cross the view in two or three frames."""


def floor_grid() -> list[Lines]:
    """Return lines half a metre apart."""
    runs = np.array([[(at, -6, 0), (at, 6, 0)] for at in np.arange(-12, 13) / 2])
    return [Lines.through(runs, GRID), Lines.through(runs[..., [1, 0, 2]], GRID)]


def fence(safe_set: SafeSet, origin: Array, colour: Colour, span_m: float) -> list[Lines]:
    """Return one lane's limits: its own ends and keep-outs, and rails that all lanes share."""
    x, y = safe_set.fence_m
    low, high = safe_set.floor_m, safe_set.ceiling_m
    end = np.array([(0, -y, low), (0, y, low), (0, y, high), (0, -y, high), (0, -y, low)])
    own = fade(colour, 0.3) if span_m else FENCE
    far = x + span_m / 2
    rails = [[(-far, side, z), (far, side, z)] for side in (-y, y) for z in (low, high)]
    posts = [[(at, y, low), (at, y, high)] for at in np.linspace(-far, far, 9)[1:-1]]
    lines = [
        Lines.through(posts, fade(FENCE, 0.4)),
        Lines.through(rails, FENCE, 1.5),
        Lines.through([end + origin + (side, 0, 0) for side in (-x, x)], own, 1.5),
    ]
    ring = circle(20)
    for ball in safe_set.spheres:
        rings = np.array([ring, ring[:, [0, 2, 1]], ring[:, [2, 0, 1]]])
        lines.append(Lines.through(rings * ball.radius_m + ball.centre_m + origin, own, 1.5))
    for post in safe_set.cylinders:
        base = ring * post.radius_m + (*post.centre_m, 0) + origin
        rings = np.array([base + np.array([0, 0, z]) for z in np.linspace(low, high, 5)])
        lines.append(Lines.through(rings, own, 1.5))
        lines.append(Lines.through(rings[[0, -1], :-1:4].swapaxes(0, 1), own))
    return lines


def target_mark(target_world: Array, radius_m: float, colour: Colour) -> list[Lines]:
    """Return a level ring with ticks, which a drone on target sits in, and a line to the floor."""
    ring = circle(24) * radius_m
    ticks = np.stack([0.85 * ring[:-1:6], 1.15 * ring[:-1:6]], axis=1)
    return [
        Lines.through([target_world, target_world * (1, 1, 0)], fade(colour, 0.25)),
        Lines.through(ring + target_world, fade(colour, 0.6), 1.5),
        Lines.through(ticks + target_world, fade(colour, 0.8), 1.5),
    ]


def status_colour(filter_status: int, otherwise: Colour) -> Colour:
    """Return orange where the filter corrected an action, and red where it found no safe one."""
    return (otherwise, FILTER, ALARM)[min(filter_status, 2)]


class Trail:
    """The last seconds of a path. With `drift_mps` it scrolls sideways, like a chart of height."""

    def __init__(self, colour: Colour, drift_mps: float) -> None:
        self._colour, self._drift_mps = colour, drift_mps
        self._points: deque[list[float]] = deque(maxlen=_TRAIL_POINTS)

    def clear(self) -> None:
        self._points.clear()

    def extend(self, t_s: float, position_world: Array, filter_status: int) -> Lines:
        points = self._points
        if len(points) > 1 and points[-1][0] - points[-2][0] < _TRAIL_S / _TRAIL_POINTS:
            filter_status = max(filter_status, int(points.pop()[4]))
        points.append([t_s, *position_world, filter_status])
        table = np.array(points)
        table = table[table[:, 0] >= t_s - _TRAIL_S]
        age_s = t_s - table[:, 0]
        palette = np.array([status_colour(status, self._colour) for status in range(3)])
        colours = palette[np.minimum(table[1:, 4], 2).astype(int)]
        path = table[:, 1:4] - np.outer(age_s, (self._drift_mps, 0, 0))
        strength = np.round(1 - 0.7 * age_s[1:] / _TRAIL_S, 1)  # in steps: few lines change a frame
        return Lines.through(path, fade(colours, strength), 2.5)


class Streaks:
    """Dashes that drift with the air through the view, longer and brighter in a stronger wind."""

    def __init__(self) -> None:
        self._places = np.random.default_rng(0).uniform(-1, 1, (_STREAKS, 3))

    def blow(self, wind_world: Array, dt_s: float, centre: Array, half_size_m: Array) -> Lines:
        moved = self._places + _STREAK_SLOWDOWN * wind_world * dt_s / half_size_m
        self._places = (moved + 1) % 2 - 1
        heads = centre + self._places * half_size_m
        tails = heads - 0.06 * half_size_m[2] * wind_world
        away_from_edge = np.minimum(1, 3 * (1 - np.abs(self._places).max(axis=1)))
        strength = away_from_edge * min(0.6, 0.15 + 0.06 * float(np.linalg.norm(wind_world)))
        return Lines.through(np.stack([tails, heads], axis=1), fade(WIND, strength))
