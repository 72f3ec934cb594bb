"""The adapter and the emulator against things that were written elsewhere."""

import json
import math
import socket
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink import mavutil
from scipy.spatial.transform import Rotation

from windward.hardware.ardupilot import frames
from windward.hardware.ardupilot.emulator import ned
from windward.hardware.ardupilot.telemetry import Telemetry
from windward.hardware.emulation.world import Scene, World
from windward.sim.vehicle import GRAVITY_MPS2

angles = st.tuples(st.floats(-179, 179), st.floats(-80, 80), st.floats(-179, 179))


@given(angles)
def test_both_sides_read_a_compass_attitude_as_a_pilot_would(degrees):
    heading, pitch, roll = np.radians(degrees)
    wxyz = Rotation.from_euler("ZYX", (heading, pitch, roll)).as_quat(scalar_first=True)
    nose = (
        math.sin(heading) * math.cos(pitch),
        math.cos(heading) * math.cos(pitch),
        math.sin(pitch),
    )
    for xyzw in (frames.quaternion_from_mavlink(*wxyz), ned.plant_quaternion(wxyz)):
        ours = Rotation.from_quat(xyzw)
        assert ours.apply((1, 0, 0)) == pytest.approx(nose, abs=1e-9)
        left_wing_height = ours.apply((0, 1, 0))[2]  # rolling right raises it
        assert left_wing_height == pytest.approx(math.sin(roll) * math.cos(pitch), abs=1e-9)
        assert abs(np.dot(frames.quaternion_to_mavlink(xyzw), wxyz)) == pytest.approx(1)
        assert ned.firmware_euler(xyzw) == pytest.approx((roll, pitch, heading), abs=1e-9)


@given(angles)
def test_limiting_the_tilt_keeps_its_direction(degrees):
    before = Rotation.from_euler("ZYX", degrees, degrees=True)
    after = Rotation.from_quat(frames.limit_tilt(before.as_quat(), 0.5))
    up, limited = before.apply((0, 0, 1)), after.apply((0, 0, 1))
    assert limited[2] == pytest.approx(max(up[2], math.cos(0.5)))
    assert up[:2] @ limited[:2] == pytest.approx(math.hypot(*up[:2]) * math.hypot(*limited[:2]))


def test_a_real_telemetry_log_is_followed_through_its_known_events(shared_data):
    telemetry, modes_armed, at_rest, first = Telemetry(), set(), [], {}
    log = mavutil.mavlogfile(str(shared_data / "flights" / "copter_flights.tlog"))
    with closing(log):
        start_s = None
        while message := log.recv_msg():
            if message.get_type() == "BAD_DATA":
                continue
            start_s = start_s or message._timestamp
            now_s = message._timestamp - start_s
            telemetry.feed(message, now_s)
            if telemetry.armed:
                first.setdefault("armed", now_s)
                modes_armed.add(telemetry.mode)
            if telemetry.reboots:
                first.setdefault("reboot", now_s)
            if telemetry.texts:
                first.setdefault(telemetry.texts[-1], now_s)
            if message.get_type() == "RAW_IMU" and now_s < 100:
                at_rest.append(telemetry.specific_force_body())
    assert (telemetry.system, telemetry.other_senders) == (1, {(255, 0)})
    assert first["armed"] == pytest.approx(462.0, abs=0.2)
    assert 235 < first["reboot"] < 255
    assert first["Arm: Throttle too high"] == pytest.approx(333.7, abs=0.2)
    assert modes_armed == {0, 5, 6}
    assert telemetry.parameters["ANGLE_MAX"] == 4500
    assert np.median(at_rest, axis=0) == pytest.approx((0, 0, GRAVITY_MPS2), abs=1.0)
    assert now_s - telemetry.heard_s > 300  # the ground station talks on; the vehicle is gone


@pytest.fixture
def mavsdk(request):
    library = pytest.importorskip("mavsdk")
    kind = getattr(library.ComponentType, request.param)
    client = library.Mavsdk(library.Configuration.create_with_component_type(kind))
    yield client
    client.destroy()


def wait_for(condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


@pytest.mark.parametrize("mavsdk", ["GROUND_STATION"], indirect=True)
def test_mavsdk_recognises_arms_and_lands_the_emulator(rig, mavsdk):
    from mavsdk.plugins.action.action import Action
    from mavsdk.plugins.telemetry.telemetry import Telemetry as Theirs

    target = rig.target()
    world, stop = World(Scene(target, target.default_task())), threading.Event()
    copter = world.emulator
    copter.handle(mavutil.mavlink.MAVLink_set_gps_global_origin_message(1, 1, 2, 3))
    copter.intervals_s |= {31: 0.05, 245: 0.05}
    copter.plant.place(
        (0, 0, 0.05), quaternion=Rotation.from_euler("z", 60, degrees=True).as_quat()
    )
    world.run_until(0.5)

    def run():
        while not stop.wait(0.01):
            world.run_until(world.now_s + 0.02)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        mavsdk.add_any_connection(world.emulator.address.replace(":", "://", 1))
        system = mavsdk.first_autopilot(30.0)
        action, theirs = Action(system), Theirs(system)
        wait_for(lambda: math.isfinite(theirs.attitude_quaternion().w))
        seen = theirs.attitude_quaternion()
        assert math.degrees(2 * math.atan2(seen.z, seen.w)) == pytest.approx(30, abs=3)
        action.arm()
        assert copter.flight.armed
        action.land()
        wait_for(lambda: not copter.flight.armed)
    finally:
        stop.set()
        thread.join()
        world.close()
    assert rig.commands(21)


@pytest.mark.parametrize("mavsdk", ["AUTOPILOT"], indirect=True)
def test_mavsdk_decodes_our_setpoints(rig, mavsdk):
    from mavsdk.plugins.mavlink_direct.mavlink_direct import MavlinkDirect

    rig.fly(duration_s=0.2)
    heartbeat, setpoint = rig.messages("HEARTBEAT")[0], rig.messages("SET_ATTITUDE_TARGET")[0]
    decoded = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as wire:
        wire.bind(("127.0.0.1", 0))
        wire.settimeout(30)
        mavsdk.add_any_connection(f"udpout://127.0.0.1:{wire.getsockname()[1]}")
        _, address = wire.recvfrom(512)
        wait_for(lambda: wire.sendto(heartbeat.get_msgbuf(), address) and mavsdk.get_systems())
        direct = MavlinkDirect(mavsdk.get_systems()[0])
        direct.subscribe_message("SET_ATTITUDE_TARGET", lambda m, *_: decoded.append(m.fields_json))
        wait_for(lambda: wire.sendto(setpoint.get_msgbuf(), address) and decoded)
    fields = json.loads(decoded[0])
    assert (fields["type_mask"], fields["target_system"], fields["target_component"]) == (7, 1, 1)
    assert 0.1 < fields["thrust"] < 0.3  # a cq230 hovers at 0.18
    heading = Rotation.from_quat(fields["q"], scalar_first=True).as_euler("ZYX", degrees=True)[0]
    assert heading == pytest.approx(90, abs=5)  # it stands facing east
