"""The firmware's frames, by rotation matrices: north-east-down, and forward-right-down."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

WORLD = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
"""Takes east-north-up to north-east-down, and back."""
BODY = np.diag([1.0, -1, -1])
"""Takes forward-left-up to forward-right-down, and back."""


def _matrix(w: float, x: float, y: float, z: float) -> Array:
    return np.array(
        [
            [w * w + x * x - y * y - z * z, 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), w * w - x * x + y * y - z * z, 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z],
        ]
    )


def _euler(matrix: Array) -> tuple[float, float, float]:
    roll, yaw = math.atan2(matrix[2, 1], matrix[2, 2]), math.atan2(matrix[1, 0], matrix[0, 0])
    return roll, math.atan2(-matrix[2, 0], math.hypot(matrix[2, 1], matrix[2, 2])), yaw


def wxyz_of(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    cr, cp, cy = (math.cos(angle / 2) for angle in (roll, pitch, yaw))
    sr, sp, sy = (math.sin(angle / 2) for angle in (roll, pitch, yaw))
    return (
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    )


def firmware_euler(plant_xyzw: Sequence[float]) -> tuple[float, float, float]:
    """Roll, pitch and yaw as ArduPilot counts them."""
    x, y, z, w = map(float, plant_xyzw)
    return _euler(WORLD @ _matrix(w, x, y, z) @ BODY)


def plant_quaternion(firmware_wxyz: Sequence[float]) -> tuple[float, float, float, float]:
    w, x, y, z = wxyz_of(*_euler(WORLD @ _matrix(*firmware_wxyz) @ BODY))
    return x, y, z, w
