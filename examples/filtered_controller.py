"""Put the safety filter around a controller of your own, which chases a point beyond the fence."""

import gymnasium as gym
import numpy as np

import windward  # noqa: F401  (registers the environments)
from windward.safety import SafeSet

GOAL_M = np.array([2.5, 0.0, 1.0])
SAFE_SET = SafeSet(fence_m=(1.5, 1.5))


def controller(position_world: np.ndarray, velocity_world: np.ndarray) -> np.ndarray:
    """Return roll, pitch, yaw and throttle in [-1, 1]. It knows nothing of the fence."""
    east, north, up = 0.3 * (GOAL_M - position_world) - 0.25 * velocity_world
    return np.clip([-north, east, 0.0, up], -1, 1)


for safety in ("none", "robust"):
    settings = {"action": "attitude", "sensors": "mocap", "wind": 3, "safe_set": SAFE_SET}
    with gym.make("windward/Attitude-v0", safety=safety, **settings) as env:
        _, info = env.reset(seed=0, options={"position": (0, 0, 1)})
        east_m, corrected, ended = [], [], False
        while not ended:
            action = controller(info["position"], info["velocity"])
            _, _, terminated, truncated, info = env.step(action)
            east_m.append(info["position"][0])
            corrected.append(info["filter_status"] != 0)
            ended = terminated or truncated
    print(
        f"{safety}: reached {max(east_m):.2f} m east, with the fence at {SAFE_SET.fence_m[0]} m; "
        f"the filter changed {np.mean(corrected):.0%} of the actions"
    )
