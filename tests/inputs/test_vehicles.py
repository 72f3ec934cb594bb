import json
import math
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from windward.cli import main
from windward.sim import vehicles
from windward.sim.errors import InputError
from windward.sim.vehicles import SHIPPED, load_vehicle, read_vehicle, save_vehicle
from windward.sim.vehicles.datasheet import from_values

SHEET = {"mass_g": 850, "diagonal_mm": 330, "propeller_diameter_in": 8, "max_thrust_g": 620}
SQUARE = [(0.028, -0.028), (-0.028, -0.028), (-0.028, 0.028), (0.028, 0.028)]


def urdf(rotors=SQUARE, rotor_kg=0.0, in_joints=False):
    """A Crazyflie in the format of gym-pybullet-drones, in an order that its own parser refuses."""
    parts = []
    for number, (x, y) in enumerate(rotors):
        origin = f'<origin xyz="{x} {y} 0"/>'
        parts.append(
            f'<joint name="j{number}" type="fixed">{origin * in_joints}<parent link="body"/>'
            f'<child link="prop{number}_link"/></joint><link name="prop{number}_link"><inertial>'
            f'{origin * (not in_joints)}<mass value="{rotor_kg}"/>'
            '<inertia ixx="0" iyy="0" izz="0"/></inertial></link>'
        )
    return (
        f'<robot name="r">{"".join(parts)}<link name="body">'
        '<visual><geometry><mesh filename="absent.dae"/></geometry></visual>'
        '<collision><geometry><cylinder length=".025" radius=".06"/></geometry></collision>'
        '<inertial><inertia izz="2.17e-5" iyy="1.4e-5" ixx="1.4e-5"/><mass value="0.027"/>'
        '</inertial></link><properties prop_radius="0.0231348" thrust2weight="2.25" km="7.94e-12" '
        'drag_coeff_z="10.311e-7" drag_coeff_xy="9.1785e-7" gnd_eff_coeff="11.36859" '
        'kf="3.16e-10"/></robot>'
    )


@pytest.fixture
def load(tmp_path):
    def load_text(text, name="quad.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return load_vehicle(tmp_path / name)

    return load_text


@pytest.mark.parametrize("name", ["cq230", "codrone", "codrone-edu", "airsim", "cf2x"])
def test_a_shipped_vehicle_states_every_value_under_its_source(name):
    assert name in SHIPPED and read_vehicle(name).estimated == []
    lines = (Path(vehicles.__file__).parent / f"{name}.toml").read_text().splitlines()
    lines = lines[lines.index(f'name = "{name}"') + 1 :]
    assert all(line.startswith("# ") for line in lines[::2])
    assert not any(line.startswith("#") for line in lines[1::2])


def test_shipped_vehicles_hover_where_their_sources_say():
    def hover_rpm(vehicle):
        return vehicle.hover_speed_fraction * vehicle.max_rotor_speed_rad_s * 30 / math.pi

    assert hover_rpm(load_vehicle("cf2x")) == pytest.approx(14468.43, rel=1e-3)
    assert hover_rpm(load_vehicle("cq230")) == pytest.approx(9550, rel=1e-3)
    assert 1 / load_vehicle("airsim").thrust_to_weight == pytest.approx(0.5936, abs=1e-4)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_saved_vehicle_loads_unchanged(tmp_path, name):
    vehicle = load_vehicle(name).replace(name='a "quad"\nmass_kg = 9', command_delay_s=0.02)
    save_vehicle(vehicle, tmp_path / "v.toml", {"name": "two\nlines = 1", "mass_kg": "\0"})
    assert load_vehicle(tmp_path / "v.toml") == vehicle


def test_a_data_sheet_gives_the_same_vehicle_in_any_of_its_units(load):
    metric = load("mass_kg=0.85\narm_m=0.165\npropeller_diameter_mm=203.2\nmax_thrust_n=6.080123")
    saved_by_notepad = "\ufeff" + "".join(f"{key} = {value}\r\n" for key, value in SHEET.items())
    for key, value in load(saved_by_notepad):
        if key not in ("name", "command_delay_s"):
            np.testing.assert_allclose(value, getattr(metric, key), rtol=1e-6)
    assert metric.thrust_to_weight == pytest.approx(4 * 620 / 850)


def test_a_given_value_replaces_its_estimate():
    assert "motor_lag_s" in from_values({"name": "q", **SHEET}).estimated
    sheet = from_values({"name": "q", **SHEET, "motor_lag_s": 0.11})
    assert sheet.vehicle.motor_lag_s == 0.11 and "motor_lag_s" not in sheet.estimated


@pytest.mark.parametrize("name", ["cq230", "cf2x", "airsim"])
def test_estimates_are_within_a_factor_of_about_two_of_known_quads(name):
    known = load_vehicle(name)
    keys = ("name", "mass_kg", "arm_m", "propeller_radius_m", "max_thrust_n")
    estimate = from_values({key: getattr(known, key) for key in keys}).vehicle
    assert np.abs(np.log2(np.divide(estimate.inertia_kg_m2, known.inertia_kg_m2))).max() < 1.15
    assert estimate.max_rotor_speed_rad_s == pytest.approx(known.max_rotor_speed_rad_s, rel=0.2)


@given(st.floats(math.log(0.025), math.log(5)), st.floats(0.6, 1.8), st.floats(1.2, 12))
def test_any_ordinary_quad_from_25_g_to_5_kg_loads(log_mass, stretch, thrust_to_weight):
    mass_kg = math.exp(log_mass)
    diagonal_m = 0.36 * stretch * mass_kg**0.42
    values = {"mass_kg": mass_kg, "diagonal_m": diagonal_m, "thrust_to_weight": thrust_to_weight}
    vehicle = from_values({"name": "q", "propeller_diameter_m": 0.6 * diagonal_m, **values}).vehicle
    assert vehicle.thrust_to_weight == pytest.approx(thrust_to_weight)
    assert 2 * vehicle.arm_m == pytest.approx(diagonal_m)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_thrust_g": 200}, "cannot hover.*max_thrust_g = 200"),
        ({"mas_g": 850, "mass_g": None}, "'mas_g': did you mean mass_g"),
        ({"wheelbase_mm": 330, "diagonal_mm": None}, "did you mean diagonal_mm"),
        ({"mass": 850, "mass_g": None}, "mass_kg or mass_g"),
        ({"mass_g": None}, "mass is missing"),
        ({"mass_kg": 0.9}, "mass_kg and mass_g"),
        ({"mass_g": -850}, "mass_g must be a positive"),
        ({"mass_g": math.nan}, "mass_g must be a positive"),
        ({"mass_g": "850 g"}, "mass_g must be a plain number"),
        ({"mass_g": 0.85}, "mass_kg is 0.00085.*mass_g = 0.85"),
        ({"diagonal_mm": 0.33}, "diagonal_mm = 0.33"),
        ({"propeller_diameter_in": 12}, "hit each other.*propeller_diameter_in = 12"),
        ({"max_thrust_n": 620, "max_thrust_g": None}, "max_thrust_n"),
        ({"max_rotor_speed_rad_s": 9000}, "max_rotor_speed_rad_s is 9000"),
        ({"motor_lag_s": 40}, "motor_lag_s is 40"),
        ({"ground_effect": True}, "ground_effect"),
        ({"inertia_kg_m2": [0.004, 0.004, 0.03]}, "no body has inertia_kg_m2"),
        ({"inertia_kg_m2": [4, 4, 7]}, "inertia_kg_m2 is 4"),
        ({"rotor_yaw_signs": [1, 1, -1, -1]}, "opposite ways"),
        ({"rotor_yaw_signs": [1, 1, 1, -1]}, "rotor_yaw_signs"),
        ({"rotor_positions_m": 0.1, "diagonal_mm": None}, "rotor_positions_m must be four"),
        ({"layout": "hex"}, "layout"),
    ],
)
def test_a_wrong_data_sheet_gets_a_message_that_names_the_key(changes, message):
    values = {key: value for key, value in (SHEET | changes).items() if value is not None}
    with pytest.raises(InputError, match=message):
        from_values({"name": "q", **values})


def test_rotors_all_on_one_side_cannot_hover():
    with pytest.raises(InputError, match="cannot hover level"):
        load_vehicle("cf2x").replace(rotor_positions_m=[(x + 0.03, y) for x, y in SQUARE])


def test_unusable_files_and_names_are_refused_with_the_cause(load):
    with pytest.raises(InputError, match=r"quad\.toml.*line 2.*0,85"):
        load("name = 'q'\nmass_kg = 0,85\n")
    with pytest.raises(InputError, match="format_version is 2"):
        load("format_version = 2")
    with pytest.raises(InputError, match="limit"):
        load("#" * 1_000_001)
    with pytest.raises(InputError, match="did you mean cq230"):
        load_vehicle("cq23")


@pytest.mark.parametrize("in_joints", [False, True])
def test_a_urdf_in_any_order_and_without_its_mesh_gives_the_shipped_crazyflie(load, in_joints):
    vehicle = load(urdf(in_joints=in_joints), "cf.urdf")
    for key, value in load_vehicle("cf2x"):
        if key not in ("name", "motor_lag_s", "command_delay_s"):
            np.testing.assert_allclose(getattr(vehicle, key), value, rtol=1e-4, err_msg=key)


@pytest.mark.parametrize(
    ("rotors", "expected"),
    [
        (SQUARE[::-1], SQUARE),  # as its racer
        (
            [(0.04, 0), (0, 0.04), (-0.04, 0), (0, -0.04)],
            [(0.04, 0), (0, -0.04), (-0.04, 0), (0, 0.04)],
        ),
    ],
)
def test_urdf_rotors_are_renumbered_clockwise(load, rotors, expected):
    vehicle = load(urdf(rotors), "quad.urdf")
    assert list(vehicle.rotor_positions_m) == expected
    assert vehicle.rotor_yaw_signs == (-1, 1, -1, 1)


def test_the_masses_of_a_urdfs_links_add_to_its_inertia(load):
    vehicle = load(urdf(rotor_kg=0.002), "quad.urdf")
    assert vehicle.mass_kg == pytest.approx(0.035)
    assert vehicle.inertia_kg_m2[2] == pytest.approx(2.17e-5 + 0.008 * 2 * 0.028**2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (' kf="3.16e-10"', "", "has no kf"),
        ('"2.25"', '"2,25"', "thrust2weight='2,25'"),
        ('"2.25"', '"0.9"', "cannot hover"),
        ("prop3_link", "other", "prop3_link"),
        ("<properties", "<other", "no <properties"),
        ("</robot>", "", "not valid XML"),
        ('<parent link="body"/>', '<parent link="prop0_link"/>', "loop"),
    ],
)
def test_a_wrong_urdf_gets_a_message_that_names_the_cause(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(urdf().replace(old, new), "quad.urdf")


def test_the_command_shows_the_estimates_and_writes_them_out_to_edit(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("".join(f"{key} = {value}\n" for key, value in SHEET.items()))
    shown = CliRunner().invoke(main, ["vehicle", str(path), "--out", str(tmp_path / "out")]).output
    assert "estimated" in next(line for line in shown.splitlines() if "inertia_kg_m2" in line)
    assert load_vehicle(tmp_path / "out" / "vehicle.toml") == load_vehicle(path)
    values = json.loads(CliRunner().invoke(main, ["vehicle", str(path), "--json"]).stdout)
    assert values["mass_kg"] == 0.85 and "mass_kg" not in values["estimated"]
