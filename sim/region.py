"""A safe set, in compiled code."""

import math

import numpy as np

from .dynamics import Body
from .rotations import cos_tilt
from .safe_set import SafeSet
from .simd import FloatRows, Mask, Real, Struct, Vec3, inline, minimum, norm, smallest, vec


class Region(Struct):
    low_m: Vec3
    high_m: Vec3
    cos_max_tilt: float
    keep_outs: FloatRows
    """Centre x, y, z, radius, and 1 for a sphere or 0 for a cylinder."""


def region_of(safe_set: SafeSet) -> Region:
    x, y = safe_set.fence_m
    spheres = [(*ball.centre_m, ball.radius_m, 1) for ball in safe_set.spheres]
    cylinders = [(*post.centre_m, 0, post.radius_m, 0) for post in safe_set.cylinders]
    return Region(
        low_m=(-x, -y, safe_set.floor_m),
        high_m=(x, y, safe_set.ceiling_m),
        cos_max_tilt=math.cos(math.radians(safe_set.max_tilt_deg)),
        keep_outs=np.array([*spheres, *cylinders], np.float32).reshape(-1, 5),
    )


@inline
def from_keep_out(region: Region, k: int, position_world: Vec3) -> tuple[Vec3, float]:
    """The offset from keep-out k's centre or axis, and its radius."""
    rows = region.keep_outs
    offset = position_world - vec(rows[k, 0], rows[k, 1], rows[k, 2])
    return vec(offset.xy, offset.z * rows[k, 4]), rows[k, 3]


@inline
def clearance_m(region: Region, position_world: Vec3, margin_m: Vec3) -> Real:
    """The distance to the nearest limit, each moved in by a margin; negative outside."""
    walls = minimum(position_world - region.low_m, region.high_m - position_world)
    nearest = smallest(walls - margin_m)
    for k in range(len(region.keep_outs)):
        offset, radius_m = from_keep_out(region, k, position_world)
        distance = norm(offset) + 1e-9
        nearest = minimum(distance - radius_m - norm(offset * margin_m) / distance, nearest)
    return nearest


@inline
def is_outside(region: Region, body: Body) -> Mask:
    clear = clearance_m(region, body.position_world, vec(0.0, 0.0, 0.0)) >= 0
    return ~(clear & (cos_tilt(body.quaternion) >= region.cos_max_tilt))
