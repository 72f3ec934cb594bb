"""Fly the PID in a wind of your own: any function of position and time."""

import numpy as np

from windward.agents.classical import default_gains
from windward.agents.flying import fly
from windward.sim.files import fresh_folder
from windward.sim.flight_log import POSITION, TARGET
from windward.sim.tasks.settings import AttitudeTask


def passing_downdraught(position_world: np.ndarray, t_s: float) -> tuple[float, float, float]:
    """A west wind that grows with height, and a column of sinking air that crosses at 5 s."""
    x_m, y_m, z_m = position_world
    east_mps = 3.0 * max(z_m, 0.0) ** (1 / 7)
    from_column_m = np.hypot(x_m - 3.0 * (t_s - 5.0), y_m)
    return east_mps, 0.0, -4.0 * np.exp(-((from_column_m / 2.0) ** 2))


# An environment takes the same function: gym.make("windward/Attitude-v0", wind=passing_downdraught)
task = AttitudeTask(start_spread_m=0.0)
(log,) = fly(task, default_gains(task), seed=0, wind=passing_downdraught)

error_m = np.linalg.norm(log.stack(POSITION) - log.stack(TARGET), axis=1)
lowest = log["z_m"].argmin()
print(f"lowest: {log['z_m'][lowest]:.2f} m at {log['t_s'][lowest]:.1f} s")
print(f"largest error: {error_m.max():.2f} m")

path = fresh_folder(None, "wind-field") / "flight.csv"
log.save(path)
print(f"watch it: windward view {path}")
