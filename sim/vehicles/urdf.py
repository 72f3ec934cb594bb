"""Reads the URDF files of gym-pybullet-drones, by name rather than by position in the file."""

import math
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..vehicle import RAD_S_PER_RPM
from .datasheet import from_values
from .sheet import Sheet

_AVIARY_GRAVITY_MPS2 = 9.8  # what its thrust2weight refers to


def from_urdf(content: bytes, name: str) -> Sheet:
    """Build the vehicle that a URDF describes. Its meshes are never opened."""
    try:
        robot = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from None
    properties = robot.find("properties")
    if properties is None:
        raise InputError(
            "no <properties kf=... km=... thrust2weight=... prop_radius=...> element, "
            "which is where a gym-pybullet-drones URDF describes its rotors"
        )
    places = _link_centres(robot)
    mass_kg, centre, inertia = _rigid_body(robot, places)
    kf, km = _number(properties, "kf"), _number(properties, "km")
    weight_n = mass_kg * _AVIARY_GRAVITY_MPS2
    max_thrust_n = _number(properties, "thrust2weight") * weight_n / 4
    positions, yaw_signs = _rotors(places, centre)
    values: dict[str, Any] = {
        "name": name,
        "mass_kg": mass_kg,
        "inertia_kg_m2": inertia,
        "rotor_positions_m": positions,
        "rotor_yaw_signs": yaw_signs,
        "max_thrust_n": max_thrust_n,
        "max_rotor_speed_rad_s": math.sqrt(max_thrust_n / kf) * RAD_S_PER_RPM,
        "torque_per_thrust_m": km / kf,
        "propeller_radius_m": _number(properties, "prop_radius"),
    }
    notes = {
        "max_thrust_n": "from thrust2weight",
        "max_rotor_speed_rad_s": "from thrust2weight and kf",
        "torque_per_thrust_m": "from km and kf",
    }
    if {"drag_coeff_xy", "drag_coeff_z"} & properties.attrib.keys():
        summed_hover_rad_s = 4 * math.sqrt(weight_n / 4 / kf) * RAD_S_PER_RPM
        values["rotor_drag_per_s"] = [
            _number(properties, key, zero_allowed=True) * summed_hover_rad_s / mass_kg
            for key in ("drag_coeff_xy", "drag_coeff_z")
        ]
        values |= {"drag_area_m2": (0.0, 0.0, 0.0), "drag_height_m": 0.0}
        notes["rotor_drag_per_s"] = "from drag_coeff_xy and drag_coeff_z"
        notes["drag_area_m2"] = "this format has no body drag"
    if "gnd_eff_coeff" in properties.attrib:
        values["ground_effect"] = _number(properties, "gnd_eff_coeff", zero_allowed=True)
    if (cylinder := robot.find("link/collision/geometry/cylinder")) is not None:
        values["leg_height_m"] = _number(cylinder, "length") / 2
    sheet = from_values(values)
    return Sheet(sheet.vehicle, notes | sheet.notes)


def _link_centres(robot: Element) -> dict[str, NDArray[np.float64]]:
    """Where each link's centre of mass is in the root's frame. PyBullet applies thrust there."""
    joints = {_child(joint, "child").get("link"): joint for joint in robot.findall("joint")}
    centres = {}
    for link in robot.findall("link"):
        name = link.get("name", "")
        centres[name] = _offset(link.find("inertial"))
        joint, remaining = joints.get(name), len(joints)
        while joint is not None:
            if (remaining := remaining - 1) < 0:
                raise InputError(f"the joints above {name} form a loop")
            centres[name] = centres[name] + _offset(joint)
            joint = joints.get(_child(joint, "parent").get("link"))
    return centres


def _rigid_body(
    robot: Element, places: dict[str, NDArray[np.float64]]
) -> tuple[float, NDArray[np.float64], list[float]]:
    """The mass, centre of mass and moments of inertia of all links together."""
    masses, centres, inertia = [], [], np.zeros(3)
    for link in robot.findall("link"):
        if (inertial := link.find("inertial")) is not None:
            masses.append(_number(_child(inertial, "mass"), "value", zero_allowed=True))
            centres.append(places[link.get("name", "")])
            moments = _child(inertial, "inertia")
            inertia += [_number(moments, key, zero_allowed=True) for key in ("ixx", "iyy", "izz")]
    if not sum(masses) > 0:
        raise InputError("no link has a <mass value=...> above zero")
    centre = np.average(centres, axis=0, weights=masses)
    squares = np.array(masses) @ (centres - centre) ** 2
    return sum(masses), centre, (inertia + squares.sum() - squares).tolist()


def _rotors(
    places: dict[str, NDArray[np.float64]], centre: NDArray[np.float64]
) -> tuple[list[list[float]], list[int]]:
    """Positions and yaw signs, renumbered clockwise from the front right."""
    names = [f"prop{rotor}_link" for rotor in range(4)]
    if "prop4_link" in places:
        raise InputError("there is a prop4_link, but only quadrotors are modelled")
    if missing := [name for name in names if name not in places]:
        raise InputError(f"no link called {missing[0]}, so the rotors cannot be placed")
    xy = np.array([places[name] - centre for name in names])[:, :2]
    # The file does not say which way rotors turn. The aviary flips the signs for its racer,
    # which is also the one model whose first rotor is at the front left.
    signs = np.array([-1, 1, -1, 1]) * (-1 if xy[0].min() > 0.2 * xy[0].max() else 1)
    order = np.argsort((0.2 - np.arctan2(xy[:, 1], xy[:, 0])) % (2 * np.pi))
    return xy[order].tolist(), signs[order].tolist()


def _offset(owner: Element | None) -> NDArray[np.float64]:
    origin = None if owner is None else owner.find("origin")
    if origin is None:
        return np.zeros(3)
    try:
        xyz, rpy = np.array([origin.get(key, "0 0 0").split() for key in ("xyz", "rpy")], float)
        (_, _, _) = xyz
    except ValueError:
        raise InputError(f"<origin> needs three numbers each, got {origin.attrib}") from None
    if rpy.any():
        raise InputError(f"a joint or <inertial> is turned by rpy={origin.get('rpy')!r}: use 0 0 0")
    return np.asarray(xyz)


def _child(parent: Element, tag: str) -> Element:
    child = parent.find(tag)
    if child is None:
        raise InputError(f"<{parent.tag}> has no <{tag}>")
    return child


def _number(element: Element, key: str, zero_allowed: bool = False) -> float:
    text = element.get(key)
    if text is None:
        raise InputError(f"<{element.tag}> has no {key}")
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not (0 < number < 1e9 or (zero_allowed and number == 0)):
        raise InputError(f"{key}={text!r:.40} in <{element.tag}> is not a positive number")
    return number
