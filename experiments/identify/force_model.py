"""Predicts the accelerometer and the gyros from the commands, with the simulator's own forces."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ...sim import flight_log as names
from ...sim.dynamics import Airframe, Body, airframe_of, angular_acceleration, wrench_body
from ...sim.simd import LANES, Struct, Vec3, kernel
from ...sim.vehicle import GRAVITY_MPS2, Vehicle
from .estimation import Unknown, Values
from .model import Quantity, lagged
from .recording import Array, Recording

_COARSEST_STEP_S = 0.055
_SETTLING_S = 0.5
_LEAST_MOTION_MPS = 0.15
_GAUSS_POINTS = (0.2113, 0.7887)
_FORCES = ("forward", "left", "up")


class _Moments(Struct):
    """Each lane is one moment of the flight."""

    body: Body
    wind_world: Vec3
    specific_force_body: Vec3
    angular_acceleration: Vec3


@kernel
def _feel(frame: Airframe, moments: _Moments, blocks: int) -> None:
    for block in range(blocks):
        moment = moments[block]
        body = moment.body
        force, torque = wrench_body(frame, body, body.rotor_speeds, moment.wind_world)
        moment.specific_force_body = force / frame.mass_kg
        moment.angular_acceleration = angular_acceleration(frame, body.rates_body, torque)


class ForceModel:
    """A `Model` of a flight whose commands set the thrust."""

    def __init__(self, recording: Recording, start: Vehicle) -> None:
        self._recording, self._start = recording, start
        states = recording.states
        # What the rotors did before the first command is not known.
        states = states.select(recording.t_s > recording.command_t_s[0] + _SETTLING_S)
        self._states, self._is_fine = states, recording.step_s < _COARSEST_STEP_S
        self._turns = recording.kind == "rotors" and self._is_fine
        self._knows_wind = names.WIND[0] in states
        self._turn = Rotation.from_quat(states.stack(names.QUATERNION))
        # Noise in the velocity would pass for less drag.
        samples = 0.04 / recording.step_s * (not self._knows_wind)
        self._velocity = _smoothed(states.stack(names.VELOCITY), samples)
        self._moments = _Moments(len(states))
        body = self._moments.body
        body.position_world = np.outer(states["z_m"], (0, 0, 1))
        body.velocity_world, body.quaternion = self._velocity, self._turn.as_quat()
        body.rates_body = states.stack(names.RATES)
        if self._knows_wind:
            self._moments.wind_world = states.stack(names.WIND)

        self.t_s = states["t_s"][1:]
        self.signals = {f"specific force, {axis}": "m/s²" for axis in _FORCES}
        self.measured = self._specific_force()[1:]
        if self._turns:
            self.signals |= {f"{axis} acceleration": "rad/s²" for axis in ("roll", "pitch")}
            changes = np.diff(states.stack(names.RATES[:2]), axis=0)
            self.measured = np.hstack([self.measured, changes / np.diff(states["t_s"])[:, None]])
        self.unknowns: dict[str, Unknown] = {}
        self.quantities: dict[str, Quantity] = {}
        self.limits = [
            "No log shows the mass, only thrust and drag per kilogram: weigh the vehicle and "
            f"start from a file that says so. These results assume {start.mass_kg:g} kg.",
            "The yaw torque, the top rotor speed and the ground effect are not fitted.",
            "For what is not fitted, fly for longer, in still air and with livelier commands, as "
            "`windward fly ardupilot --policy excitation` does.",
        ]
        self._declare_unknowns()

    def _specific_force(self) -> Array:
        """The accelerometer, less the upward bias that the change of velocity gives away."""
        force, t_s = self._states.stack(names.SPECIFIC_FORCE), self._states["t_s"]
        if not self._knows_wind:
            felt = np.trapezoid(self._turn.apply(force)[:, 2] - GRAVITY_MPS2, t_s)
            force[:, 2] -= (felt - self._velocity[-1, 2] + self._velocity[0, 2]) / np.ptp(t_s)
        return force

    def _declare_unknowns(self) -> None:
        start, recording = self._start, self._recording

        def add(name: str, unknown: Unknown, *quantity: Any) -> None:
            self.unknowns[name] = unknown
            if quantity:
                self.quantities[name] = Quantity(*quantity)

        hover = Unknown(1 / start.thrust_to_weight, 0.3, 0.03, 0.97)
        add("hover", hover, "hover thrust", "of full", "max_thrust_n")
        if self._is_fine:
            # Sampled outputs hide when, between two samples, each change came, and an
            # accelerometer's filter is only nearly a delay.
            timing_s = max(recording.step_s / 4 * recording.at_motors, 0.0005)
            timing_s += recording.accelerometer_delay_s / 8
            lag = Unknown(start.motor_lag_s, 0.1, 0, 0.5)
            add("lag", lag, "motor lag", "s", "motor_lag_s", timing_s)
            if recording.at_motors:
                delay = Unknown(0.0, 0.05, -recording.step_s, 0.2)
                add("delay", delay, "delay after the outputs", "s", "", timing_s)
                self.limits.append(
                    "The delay of commands is not in this log, which starts at the motor outputs."
                )
            else:
                delay = Unknown(start.command_delay_s or 0.01, 0.1, 0, 0.5)
                add("delay", delay, "command delay", "s", "command_delay_s", timing_s)
            add("curve", Unknown(1.0, 0.2, 0.3, 3.0))  # a real thrust curve's slope is not ours
        else:
            self.limits.append(
                f"Motor lag, delay and inertia need 20 samples a second, and this log has "
                f"{1 / recording.step_s:.1f}."
            )
        for name, drag in zip(("sideways", "vertical"), start.rotor_drag_per_s, strict=True):
            add(name, Unknown(drag, 0.3, 0, 5), f"rotor drag, {name}", "1/s", "rotor_drag_per_s")
        # At a walking pace only the sum of both drags shows, so this spread, that of published
        # quads, is part of the rotor drag's interval.
        area_m2 = start.drag_area_m2[0]
        spread_m2 = 0.3 * max(area_m2, 0.02 * start.mass_kg)
        add("area", Unknown(area_m2, spread_m2, 0), "drag area", "m²", "drag_area_m2")
        if self._turns:
            for axis, inertia in zip(("roll", "pitch"), start.inertia_kg_m2, strict=False):
                unknown = Unknown(inertia, 3 * inertia, inertia / 20, inertia * 50)
                add(axis, unknown, f"inertia, {axis}", "kg m²", "inertia_kg_m2")
                add(f"{axis} offset", Unknown(0.0, 30.0))  # the centre of mass is never central
            reach_m = start.arm_m
            height = Unknown(start.drag_height_m, 0.3 * reach_m, -reach_m, reach_m)
            add("height", height, "drag height", "m", "drag_height_m")
        elif self._is_fine:
            self.limits.append("Inertia needs the command of each rotor, in a known layout.")
        if not self._knows_wind:
            self.unknowns |= {f"wind {axis}": Unknown(0.0, 4.0) for axis in "xy"}
            self.unknowns |= {f"bias {axis}": Unknown(0.0, 0.3) for axis in "xy"}

    def vehicle(self, values: Values) -> Vehicle:
        start = self._start
        inertia = np.array(start.inertia_kg_m2)
        inertia[:2] = values.get("roll", inertia[0]), values.get("pitch", inertia[1])
        inertia[2] *= inertia[:2].sum() / sum(start.inertia_kg_m2[:2])
        sideways, vertical = start.rotor_drag_per_s
        area_m2 = np.array(start.drag_area_m2)
        if "area" in values:  # the shape is kept
            area_m2 = values["area"] * (area_m2 / area_m2[0] if area_m2[0] else np.ones(3))
        changes = {
            "inertia_kg_m2": tuple(inertia.tolist()),
            "motor_lag_s": values.get("lag", start.motor_lag_s),
            "rotor_drag_per_s": (
                values.get("sideways", sideways),
                values.get("vertical", vertical),
            ),
            "drag_area_m2": tuple(area_m2.tolist()),
            "drag_height_m": values.get("height", start.drag_height_m),
        }
        if "hover" in values:
            changes["max_thrust_n"] = start.mass_kg * GRAVITY_MPS2 / 4 / values["hover"]
        if "delay" in values and not self._recording.at_motors:
            changes["command_delay_s"] = values["delay"]
        return start.model_copy(update=changes)  # unchecked: a search passes through nonsense

    def predict(self, values: Values) -> Array:
        frame, moments = airframe_of(self.vehicle(values)), self._moments
        if not self._knows_wind:
            moments.wind_world = (values["wind x"], values["wind y"], 0.0)
        t_s = self._states["t_s"]
        self._evaluate(frame, values, t_s - self._recording.accelerometer_delay_s)
        force = moments.specific_force_body[1:].astype(float)
        force[:, :2] += values.get("bias x", 0.0), values.get("bias y", 0.0)
        if not self._turns:
            return np.asarray(force)
        turning = np.array([values["roll offset"], values["pitch offset"]])
        for earlier in _GAUSS_POINTS:  # the gyros give the mean over each interval
            self._evaluate(frame, values, t_s - earlier * np.diff(t_s, prepend=t_s[0]))
            turning = turning + moments.angular_acceleration[1:, :2] / 2
        return np.hstack([force, turning])

    def _evaluate(self, frame: Airframe, values: Values, t_s: Array) -> None:
        recording = self._recording
        usual = recording.commands.mean()
        commands = usual * (recording.commands / usual) ** values.get("curve", 1.0)
        lag_s = values.get("lag", self._start.motor_lag_s)
        self._moments.body.rotor_speeds = lagged(
            recording.command_t_s, commands, lag_s, t_s - values.get("delay", 0.0)
        )
        _feel(frame, self._moments, -(-len(t_s) // LANES))

    def doubts(self, rows: slice) -> dict[str, str]:
        """A vehicle that only moves when an unmeasured gust pushes it shows no drag."""
        doubts = {}
        if self._recording.kind == "thrust":  # the thrust spent on turning would pass for drag
            doubts["vertical"] = "it needs the command of each rotor"
        if self._knows_wind:
            return doubts
        velocity = self._turn.inv().apply(self._velocity)[1:][rows]
        for name, axes in (("sideways", [0, 1]), ("vertical", [2])):
            if (motion_mps := np.sqrt(velocity[:, axes].var(axis=0).sum())) < _LEAST_MOTION_MPS:
                doubts[name] = f"the {name} speed varies by only {motion_mps:.2f} m/s"
        if "sideways" in doubts:
            doubts["area"] = doubts["height"] = doubts["sideways"]
        return doubts


def _smoothed(values: Array, samples: float) -> Array:
    return np.asarray(gaussian_filter1d(values, max(samples, 0.01), axis=0, mode="nearest"))
