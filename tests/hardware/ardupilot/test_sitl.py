"""The JSON physics back end, driven as ArduCopter's SITL would drive it."""

import json
import math
import socket
import struct
import threading

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from windward.hardware.ardupilot.sitl import SitlPhysics, listen, serve
from windward.sim.errors import InputError
from windward.sim.vehicles import load_vehicle
from windward.sim.wind.settings import Wind

QUAD_X = np.array([[-1, 1, 1], [1, -1, 1], [1, 1, -1], [-1, -1, -1]])
"""Roll, pitch and yaw factors of outputs 1 to 4, from ArduPilot's motor table."""
VEHICLE = load_vehicle("cq230")


def packet(count, pwm=(1000,) * 4, rate=1200, outputs=16):
    magic = {16: 18458, 32: 29569}[outputs]
    return struct.pack(f"<HHI{outputs}H", magic, rate, count, *pwm, *[0] * (outputs - 4))


def pwm_of(thrust):
    """ArduPilot's thrust linearisation, with its default expo and spin limits."""
    throttle = (-0.35 + np.sqrt(0.35**2 + 4 * 0.65 * np.clip(thrust, 0, 1))) / (2 * 0.65)
    return np.round(1000 + 1000 * (0.15 + 0.8 * throttle)).astype(int)


@pytest.fixture
def physics():
    return SitlPhysics(VEHICLE, Wind(), seed=0)


@pytest.mark.parametrize("outputs", [16, 32])
def test_a_vehicle_at_rest_is_reported_in_the_form_that_sitl_parses(physics, outputs):
    reply = [physics.answer(packet(k, (0,) * 4, outputs=outputs)) for k in range(120)][-1]
    assert reply[:2] + reply[-2:] == b"\n{}\n"
    assert b" " not in reply
    assert reply.index(b'"velocity"') < reply.index(b'"velocity_wind"')
    state = json.loads(reply)
    assert state["timestamp"] == pytest.approx(0.1)
    assert state["imu"]["accel_body"] == pytest.approx([0, 0, -9.81], abs=0.02)
    assert state["position"] == pytest.approx([0, 0, 0], abs=1e-3)


def test_resends_gaps_restarts_and_stray_packets_follow_the_protocol(physics):
    def time_s(count):
        return json.loads(physics.answer(packet(count, rate=800)))["timestamp"]

    assert [800 * time_s(k) for k in (5, 6, 6, 10, 2)] == pytest.approx([1, 2, 2, 3, 1])
    assert physics.lost_frames == 3
    for stray in (b"", b"hello", packet(3)[:-1], b"\0\0" + packet(3)[2:], packet(3, rate=0)):
        assert physics.answer(stray) is None


def test_an_autopilot_in_ardupilots_conventions_hovers_turns_and_leans_into_the_wind():
    physics = SitlPhysics(VEHICLE, Wind(steady_mps=(4, 0, 0)), seed=0)  # towards the east
    pwm, hover = (1000,) * 4, 1 / VEHICLE.thrust_to_weight
    for count in range(2400):
        state = json.loads(physics.answer(packet(count, pwm, rate=400)))
        attitude = Rotation.from_quat(state["quaternion"], scalar_first=True)
        wanted = 4 * (np.array([0.5, 0, -1]) - state["position"]) - 3 * np.array(state["velocity"])
        lean = Rotation.from_euler("YX", (-wanted[0] / 9.81, wanted[1] / 9.81))  # facing north
        error = (attitude.inv() * lean).as_rotvec()
        torque = (8 * error - state["imu"]["gyro"]) * (0.02, 0.02, 0.03)
        pwm = pwm_of(hover * (1 - wanted[2] / 9.81) + QUAD_X @ torque.clip(-0.04, 0.04))
    north, east, down = state["position"]
    assert (north, down) == pytest.approx((0.5, -1), abs=0.08)
    assert 0.1 < east < 1  # with no integrator, it hangs downwind
    roll, _, yaw = state["attitude"]
    assert roll < -0.05
    assert yaw == pytest.approx(0, abs=0.05)  # it began facing east
    assert state["velocity_wind"] == pytest.approx([0, 4, 0], abs=0.01)
    assert state["rng_1"] == pytest.approx((VEHICLE.leg_height_m - down) / math.cos(roll), abs=0.01)


def test_the_server_answers_the_sender_on_loopback_and_names_a_busy_port(physics):
    with listen(0) as server, socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sitl:
        host, port = server.getsockname()
        with pytest.raises(InputError, match=f"port {port}"):
            listen(port)
        sitl.sendto(packet(1), (host, port))
        thread = threading.Thread(target=serve, args=(server, physics, 0.3))
        thread.start()
        sitl.settimeout(30)
        assert json.loads(sitl.recv(2048))["timestamp"] > 0
        thread.join()
    assert host == "127.0.0.1"
