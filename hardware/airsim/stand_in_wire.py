"""The stand-in's structures, in AirSim's north-east-down frame. The client has its own."""

from typing import Any

import numpy as np

_SWAP = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])  # its own inverse
_AXES = ("x_val", "y_val", "z_val")
# Half turns: from our world to north-east-down, and from forward-right-down to our body.
_WORLD_TURN = (0.5**0.5, 0.5**0.5, 0.0, 0.0)
_BODY_TURN = (1.0, 0.0, 0.0, 0.0)


def _product(first: Any, second: Any) -> tuple[float, float, float, float]:
    x, y, z, w = first
    a, b, c, d = second
    return (
        w * a + x * d + y * c - z * b,
        w * b - x * c + y * d + z * a,
        w * c + x * b - y * a + z * d,
        w * d - x * a - y * b - z * c,
    )


def to_world(attitude: Any, vector_body: Any) -> Any:
    x, y, z, w = attitude
    return np.array(_product(_product(attitude, (*vector_body, 0.0)), (-x, -y, -z, w))[:3])


def _named(values: Any, names: tuple[str, ...] = _AXES) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=True))


def vector_from(fields: dict[str, float]) -> Any:
    values = np.array([fields[axis] for axis in _AXES], float)
    if not np.isfinite(values).all():
        raise ValueError(f"{values} is not finite")
    return _SWAP @ values


def _other_frame(quaternion: Any) -> tuple[float, float, float, float]:
    return _product(_product(_WORLD_TURN, quaternion), _BODY_TURN)


def attitude_from(fields: dict[str, float]) -> tuple[float, float, float, float]:
    return _other_frame([fields[name] for name in (*_AXES, "w_val")])


def kinematics(
    position: Any, velocity: Any, acceleration: Any, attitude: Any, rates_body: Any
) -> dict[str, Any]:
    return {
        "position": _named(_SWAP @ position),
        "orientation": _named(_other_frame(attitude), (*_AXES, "w_val")),
        "linear_velocity": _named(_SWAP @ velocity),
        "angular_velocity": _named(rates_body * (1, -1, -1)),
        "linear_acceleration": _named(_SWAP @ acceleration),
        "angular_acceleration": _named((0, 0, 0)),
    }


def state(motion: dict[str, Any], timestamp_ns: int, landed: bool) -> dict[str, Any]:
    nowhere = _named((0, 0, 0))
    sticks = dict.fromkeys(("pitch", "roll", "throttle", "yaw", "left_z", "right_z"), 0.0)
    return {
        "collision": {"has_collided": False, "penetration_depth": 0.0, "time_stamp": 0}
        | dict.fromkeys(("normal", "impact_point", "position"), nowhere)
        | {"object_name": "", "object_id": -1},
        "kinematics_estimated": motion,
        "gps_location": {"latitude": 47.641468, "longitude": -122.140165, "altitude": 122.0},
        "timestamp": timestamp_ns,
        "landed_state": 0 if landed else 1,
        "rc_data": {"timestamp": 0, "switches": 0, "vendor_id": ""}
        | sticks
        | {"is_initialized": False, "is_valid": False},
    }
