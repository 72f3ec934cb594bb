"""Fly an exported `cf2x` policy inside gym-pybullet-drones' `CtrlAviary`, another simulator."""

import argparse
import sys

import numpy as np
from gym_pybullet_drones.envs.CtrlAviary import CtrlAviary
from scipy.spatial.transform import Rotation

from windward.agents.pilot import Pilot
from windward.agents.policy import Policy
from windward.sim.signals import Measurement

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("policy", help="from `windward train attitude --vehicle cf2x`")
parser.add_argument("--gui", action="store_true")
arguments = parser.parse_args()

policy = Policy.load(arguments.policy)
task = policy.task
if (task.vehicle.name, task.action) != ("cf2x", "motors"):
    sys.exit(f"this needs a cf2x motors policy, got {task.vehicle.name} {task.action}")
pilot = Pilot(task, policy)  # the estimator, observation and filter that the policy learnt with
pilot.reset()

rate_hz = round(1 / task.period_s)
start = np.array([[0.3, -0.2, 0.7]])
aviary = CtrlAviary(initial_xyzs=start, pyb_freq=5 * rate_hz, ctrl_freq=rate_hz, gui=arguments.gui)
(state,), _ = aviary.reset()
last_velocity, errors_m = state[10:13], []
for _ in range(10 * rate_hz):
    position, quaternion, velocity, rates_world = state[:3], state[3:7], state[10:13], state[13:16]
    # The aviary has no accelerometer, and gives its rates in the world frame.
    specific_force_world = (velocity - last_velocity) * rate_hz + (0, 0, aviary.G)
    to_body = Rotation.from_quat(quaternion).inv().apply
    seen = Measurement(
        position, velocity, quaternion, to_body(rates_world), to_body(specific_force_world)
    )
    rotor_speeds = pilot.step(seen).setpoint.rotor_speeds  # in the aviary's order of motors
    (state,), *_ = aviary.step(aviary.MAX_RPM * np.array([rotor_speeds]))
    last_velocity = velocity
    errors_m.append(np.linalg.norm(state[:3] - task.target_m))
aviary.close()

held_m = np.sqrt(np.mean(np.square(errors_m[5 * rate_hz :])))
print(f"from {errors_m[0]:.2f} m away, held the target to {held_m:.4f} m RMS over the last 5 s")
