import struct

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from windward.agents.classical import default_gains
from windward.agents.controllers import load_controller
from windward.agents.flying import fly
from windward.cli import main
from windward.experiments.identify import identify, read_flight
from windward.experiments.identify.logs import recording_of
from windward.experiments.identify.trial import trial
from windward.sim import flight_log as names
from windward.sim.errors import InputError
from windward.sim.flight_log import FlightLog
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask, Randomisation
from windward.sim.vehicles import load_vehicle
from windward.sim.wind.settings import Wind

START = load_vehicle("cq230")
TRUTH = START.replace(
    mass_kg=0.8,
    inertia_kg_m2=(0.0045, 0.0055, 0.007),
    motor_lag_s=0.055,
    rotor_drag_per_s=(0.36, 0.18),
    drag_area_m2=(0.032,) * 3,
    command_delay_s=0.02,
)
# The log shows nothing but ratios to the mass, and the fit keeps the start's mass.
PER_START_MASS = START.mass_kg / TRUTH.mass_kg
EXPECTED = {
    "hover": 1 / TRUTH.thrust_to_weight,
    "lag": 0.055,
    "delay": 0.02,
    "sideways": 0.36,
    "vertical": 0.18,
    "area": 0.032 * PER_START_MASS,
    "height": 0.01,
    "roll": 0.0045 * PER_START_MASS,
    "pitch": 0.0055 * PER_START_MASS,
}


def flight(action="motors", wind=3, controller="excitation", seconds=15):
    task = AttitudeTask(vehicle=TRUTH, action=action, randomisation=Randomisation())
    task = task.for_evaluation(wind).replace(episode_s=seconds)
    _, task, controller = load_controller(controller, task)
    return fly(task, controller, seed=3, engine="fast")[0]


def without(log, *dropped):
    return FlightLog({k: v for k, v in log.columns.items() if k not in dropped}, log.meta)


def fit(log, start=START):
    return identify(recording_of(log).longest_flight(None, None), start)


def fitted_values(found):
    return {name: f.value for name, f in found.findings.items() if f.status == "fitted"}


@pytest.fixture(scope="module")
def motors_log():
    return flight()


@pytest.mark.parametrize("action", ["motors", "rates", "attitude"])
def test_a_simulated_flight_gives_back_its_vehicle_without_seeing_the_rotors(action):
    values = fitted_values(fit(without(flight(action), *names.ROTORS)))
    assert values.keys() >= {"hover", "lag", "delay", "sideways"}
    assert values == pytest.approx({name: EXPECTED[name] for name in values}, rel=0.05)
    assert ("roll" in values) == (action == "motors")


def test_the_held_out_part_has_no_say_in_the_values(motors_log):
    spoilt = without(motors_log)
    spoilt.columns["az_mps2"] = motors_log["az_mps2"] + 3.0 * (motors_log["t_s"] > 11.5)
    clean, found = fit(motors_log), fit(spoilt)
    assert found.vehicle == clean.vehicle
    assert found.rms_errors()[1][2] > 2 > 0.05 > clean.rms_errors()[1][2]


def test_a_hover_in_unmeasured_gusts_claims_no_drag():
    found = fit(without(flight(controller="PID", seconds=20), *names.WIND))
    assert found.findings["sideways"].status == "not determined"
    assert found.vehicle.rotor_drag_per_s == START.rotor_drag_per_s
    assert found.findings["hover"].value == pytest.approx(EXPECTED["hover"], rel=0.05)


def test_an_altitude_flight_gives_its_command_lag_and_delay():
    task = AltitudeTask().for_evaluation()
    found = fit(fly(task, default_gains(task), seed=0, engine="fast")[0], task.vehicle)
    values = {name: finding.value for name, finding in found.findings.items()}
    expected = {"gain": 1, "lag": task.command_lag_s, "delay": task.delay_s[0]}
    assert values == pytest.approx(expected, rel=0.1)
    assert found.vehicle == task.vehicle.replace(command_delay_s=found.findings["delay"].value)


def test_an_emulated_ardupilot_flight_gives_back_a_vehicle_that_nobody_named():
    rows = trial(0, 60, Wind.at_beaufort(0), "mocap", "excitation").set_index("quantity")
    fitted = rows[rows["status"] == "fitted"]
    assert {"hover thrust", "motor lag", "command delay", "rotor drag, sideways"} <= {*fitted.index}
    assert fitted["error_pct"].abs().max() < 10


def dataflash(log, frame_class=1):
    """The flight as ArduCopter 4 would log it, with motors 1 and 2 on each other's outputs."""
    layouts = {
        "PARM": ("QNf", "TimeUS,Name,Value"),
        "IMU": ("QBffffff", "TimeUS,I,GyrX,GyrY,GyrZ,AccX,AccY,AccZ"),
        "ATT": ("Qfff", "TimeUS,Roll,Pitch,Yaw"),
        "XKF1": ("QBffff", "TimeUS,C,VN,VE,VD,PD"),
        "RCOU": ("QHHHH", "TimeUS,C1,C2,C3,C4"),
    }
    records = []

    def add(name, *values):
        form = "<BBB" + layouts[name][0].replace("N", "16s")
        records.append(struct.pack(form, 0xA3, 0x95, list(layouts).index(name), *values))

    for kind, (name, (form, labels)) in enumerate(layouts.items()):
        size = 3 + struct.calcsize("<" + form.replace("N", "16s"))
        texts = (text.encode() for text in (name, form, labels))
        records.append(struct.pack("<BBBBB4s16s64s", 0xA3, 0x95, 128, kind, size, *texts))
    parameters = {"FRAME_CLASS": frame_class, "FRAME_TYPE": 1, "MOT_THST_EXPO": 1}
    parameters |= {"MOT_SPIN_MIN": 0.1, "MOT_SPIN_MAX": 0.9, "MOT_PWM_MIN": 1000}
    parameters |= {"MOT_PWM_MAX": 2000, "SERVO1_FUNCTION": 34, "SERVO2_FUNCTION": 33}
    for name, value in parameters.items():
        add("PARM", 0, name.encode(), value)
    to_ned, to_frd = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]), np.diag([1, -1, -1])
    turns = to_ned @ Rotation.from_quat(log.stack(names.QUATERNION)).as_matrix() @ to_frd
    angles = Rotation.from_matrix(turns).as_euler("ZYX", degrees=True)[:, ::-1]
    imu = np.hstack([log.stack(names.RATES) @ to_frd, log.stack(names.SPECIFIC_FORCE) @ to_frd])
    speeds = TRUTH.hover_speed_fraction * (1 + 0.7 * log.stack(names.ACTION))
    pulses = np.rint(1100 + 800 * speeds[:, [2, 0, 3, 1]]).astype(int)
    for k, velocity in enumerate(log.stack(names.VELOCITY) @ to_ned):
        time_us = 60_000_000 + 10_000 * k
        add("IMU", time_us, 0, *imu[k])
        add("IMU", time_us + 1, 1, *(0.0,) * 6)
        add("ATT", time_us, *angles[k])
        add("XKF1", time_us, 0, *velocity, -log["z_m"][k])
        add("RCOU", time_us, *pulses[k])
    return b"".join(records)


def test_a_modern_onboard_log_is_read_in_its_own_frames_and_motor_order(tmp_path):
    log = flight(wind=Wind())
    (tmp_path / "LOG.BIN").write_bytes(dataflash(log)[:-7])  # power was cut
    found = identify(read_flight(tmp_path / "LOG.BIN"), START)
    for name in ("hover", "lag", "sideways", "roll", "pitch"):
        assert found.findings[name].value == pytest.approx(EXPECTED[name], rel=0.1), name
    assert found.vehicle.command_delay_s is None  # that log starts at the motors

    (tmp_path / "hexa.bin").write_bytes(dataflash(log, frame_class=2))
    with pytest.raises(InputError, match="only quads"):
        read_flight(tmp_path / "hexa.bin")


def test_a_real_onboard_log_is_predicted_better_after_the_fit(shared_data):
    found = identify(read_flight(shared_data / "flights" / "copter_log171.bin"), START)
    before, after, _ = found.rms_errors()
    assert found.t_s[0] > found.fitted_s[1]
    assert after[2] < before[2] / 4 and (after < 1.05 * before).all()


def test_a_slow_telemetry_log_gives_hover_thrust_and_says_why_not_lag(shared_data):
    found = identify(read_flight(shared_data / "flights" / "copter_flights.tlog"), START)
    assert found.findings["hover"].status == "fitted"
    assert found.vehicle.motor_lag_s == START.motor_lag_s
    assert any("20 samples a second" in note for note in found.notes)


def test_the_command_writes_a_vehicle_that_loads_and_a_report(tmp_path, motors_log):
    motors_log.save(tmp_path / "flight.csv")
    out = tmp_path / "out"
    result = CliRunner().invoke(main, ["identify", str(tmp_path), "--out", str(out)])
    assert result.exit_code == 0, result.output
    vehicle = load_vehicle(out / "vehicle.toml")
    assert vehicle.thrust_to_weight == pytest.approx(TRUTH.thrust_to_weight, rel=0.01)
    assert AttitudeTask(vehicle=vehicle).delay_s == pytest.approx((0.02, 0.02), rel=0.05)
    assert pd.read_csv(out / "results.csv")["half_width_95"].gt(0).all()
    assert "data:image/png" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.select(slice(300)), "the longest is 3.0 s"),
        (lambda log: without(log, "az_mps2"), "az_mps2"),
        (lambda log: FlightLog(log.columns), "meta.json"),
    ],
)
def test_a_log_that_cannot_be_fitted_is_refused_with_the_cause(
    tmp_path, motors_log, change, message
):
    change(motors_log).save(tmp_path / "f.csv")
    with pytest.raises(InputError, match=message):
        read_flight(tmp_path / "f.csv")


@pytest.mark.parametrize("name", ["a.bin", "a.tlog"])
@pytest.mark.parametrize("content", [b"", b"\xa3\x95" + bytes(range(256)) * 8, b"just text\n" * 50])
def test_a_file_that_is_no_ardupilot_log_gets_a_message(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_flight(tmp_path / name)
