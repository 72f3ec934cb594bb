"""Both engines against recordings of simulators that we did not write."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from windward.sim.actions import SPEED_SPAN
from windward.sim.fleet import Fleet
from windward.sim.stepping import POSITION, QUATERNION
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask
from windward.sim.vehicles import load_vehicle

RECORDINGS = Path(__file__).parent / "recordings"
engines = pytest.mark.parametrize("engine", ["fast", "pybullet"])


@engines
@pytest.mark.parametrize("name", ["airsim_vz_steps", "airsim_wind_hover"])
def test_the_airsim_plant_follows_airsim_within_a_centimetre(name, engine):
    task = AltitudeTask(plant="airsim", period_s=0.01, target_m=(0, 0, 5), end_on_violation=False,
                        safe_set={"ceiling_m": 20})  # fmt: skip
    fleet, worst_m = Fleet(task, 1, engine), 0
    for _, case in pd.read_csv(RECORDINGS / f"{name}.csv").groupby("case"):
        fleet.reset(0, (0, 0, case.h_m.iloc[0]))
        times = np.arange(round(case.t_s.max() * 100) + 1) / 100
        inputs = case.iloc[np.searchsorted(case.t_s, times + 0.006, "right") - 1]
        heights = []
        for command, wind in zip(inputs.cmd_up_mps, inputs.wind_up_mps, strict=True):
            heights.append(fleet.truth[0, 2])
            fleet.set_wind((0, 0, wind))
            fleet.step(command)
        worst_m = max(worst_m, abs(np.interp(case.t_s, times, heights) - case.h_m).max())
    print(f"{name}, {engine}: {worst_m * 1000:.1f} mm")
    assert worst_m < 0.01


@engines
@pytest.mark.parametrize("name", ["climb", "roll_pitch", "yaw"])
def test_open_loop_flights_follow_gym_pybullet_drones_within_two_centimetres(name, engine):
    bare = {"rotor_drag_per_s": (0, 0), "drag_area_m2": (0, 0, 0), "ground_effect": 0}
    vehicle = load_vehicle("cf2x").replace(motor_lag_s=0, **bare)
    task = AttitudeTask(vehicle=vehicle, period_s=1 / 240, delay_s=0, randomisation={}, wind={})
    fleet = Fleet(task, 1, engine)
    fleet.restart = False
    fleet.reset(0, (0, 0, 2))
    flight = pd.read_csv(RECORDINGS / f"aviary_{name}.csv")
    hover_rpm = np.sqrt(0.027 * 9.80665 / 4 / 3.16e-10)
    states = []
    for (_, row), steps in zip(flight.iterrows(), np.diff(flight.t, append=2) * 240, strict=True):
        states.append(fleet.truth[0].copy())
        for _ in range(round(steps)):
            fleet.step((row[["rpm0", "rpm1", "rpm2", "rpm3"]] / hover_rpm - 1) / SPEED_SPAN)
    states = np.array(states)
    worst_m = np.linalg.norm(states[:, POSITION] - flight[["x", "y", "z"]], axis=1).max()
    recorded = Rotation.from_quat(flight[["qx", "qy", "qz", "qw"]].to_numpy(copy=True))
    print(f"{name}, {engine}: {worst_m * 1000:.1f} mm")
    assert worst_m < 0.02
    assert (Rotation.from_quat(states[:, QUATERNION]) * recorded.inv()).magnitude().max() < 0.01
