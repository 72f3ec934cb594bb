"""Vectors and unit quaternions (xyzw, body to world) in compiled code."""

from .simd import Quaternion, Real, Vec3, copysign, dot, inline, norm, vec


@inline
def cross(a: Vec3, b: Vec3) -> Vec3:
    return a.yzx * b.zxy - a.zxy * b.yzx


@inline
def inverse(q: Quaternion) -> Quaternion:
    return vec(-q.xyz, q.w)


@inline
def rotate(q: Quaternion, v_body: Vec3) -> Vec3:
    twice = 2 * cross(q.xyz, v_body)
    return v_body + q.w * twice + cross(q.xyz, twice)


@inline
def unrotate(q: Quaternion, v_world: Vec3) -> Vec3:
    return rotate(inverse(q), v_world)


@inline
def compose(a: Quaternion, b: Quaternion) -> Quaternion:
    """Turn by `a`, then by `b` about the turned axes."""
    return vec(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz))


@inline
def turned(q: Quaternion, rodrigues: Vec3) -> Quaternion:
    """Turn about body axes by a vector of length tan(angle / 2)."""
    product = vec(q.xyz + q.w * rodrigues + cross(q.xyz, rodrigues), q.w - dot(q.xyz, rodrigues))
    return product * (1 / norm(product))


@inline
def turn_between(start: Quaternion, end: Quaternion) -> Vec3:
    """The shorter turn, about the axes of `start`, with length 2 sin(angle / 2)."""
    difference = compose(inverse(start), end)
    return difference.xyz * copysign(2.0, difference.w)


@inline
def up_axis(q: Quaternion) -> Vec3:
    """Body z in the world frame."""
    return vec(2 * (q.x * q.z + q.w * q.y), 2 * (q.y * q.z - q.w * q.x), cos_tilt(q))


@inline
def cos_tilt(q: Quaternion) -> Real:
    return 1 - 2 * dot(q.xy, q.xy)


@inline
def tilt_towards(direction: Vec3) -> Vec3:
    """The Rodrigues vector of the smallest turn that takes z to this upward direction."""
    return vec(-direction.y, direction.x, 0.0) * (1 / (norm(direction) + direction.z))
