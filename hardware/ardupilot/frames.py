"""Between our east-north-up, forward-left-up frames and MAVLink's north-east-down ones."""

import math
from collections.abc import Sequence

from ...sim.settings import Triple

Quaternion = tuple[float, float, float, float]
_HALF_ROOT = math.sqrt(0.5)


def swap_world(vector: Sequence[float]) -> Triple:
    """East-north-up to north-east-down, or back."""
    return float(vector[1]), float(vector[0]), -float(vector[2])


def swap_body(vector: Sequence[float]) -> Triple:
    """Forward-left-up to forward-right-down, or back."""
    return float(vector[0]), -float(vector[1]), -float(vector[2])


def quaternion_to_mavlink(xyzw: Sequence[float]) -> Quaternion:
    """Returns w, x, y, z, of unit length."""
    x, y, z, w = map(float, xyzw)
    scale = _HALF_ROOT / math.hypot(x, y, z, w)
    return (w + z) * scale, (x + y) * scale, (x - y) * scale, (w - z) * scale


def quaternion_from_mavlink(w: float, x: float, y: float, z: float) -> Quaternion:
    """Returns x, y, z, w."""
    return (x + y) * _HALF_ROOT, (x - y) * _HALF_ROOT, (w - z) * _HALF_ROOT, (w + z) * _HALF_ROOT


def limit_tilt(xyzw: Sequence[float], limit_rad: float) -> Quaternion:
    """Lean the same way and keep the heading, but no further than the limit."""
    x, y, z, w = map(float, xyzw)
    lean, upright = math.hypot(x, y), math.hypot(z, w)
    if 2 * math.atan2(lean, upright) <= limit_rad:
        return x, y, z, w
    if upright == 0:  # upside down has no heading
        w = upright = 1.0
    less, more = math.sin(limit_rad / 2) / lean, math.cos(limit_rad / 2) / upright
    return x * less, y * less, z * more, w * more
