"""The onboard software of one real vehicle: the simulator's own cycle, on outside measurements."""

import math
from typing import Any

import numpy as np

from .actions import action_size, action_unit, setpoint_of
from .autopilot import angle_boost
from .cycle import act, perceive, start_onboard
from .errors import InputError
from .onboard import Avionics, Onboard, avionics_of
from .rotations import turned
from .signals import Measurement, Setpoint, Vector
from .simd import (
    Floats,
    Struct,
    Vec3,
    call,
    inline,
    kernel,
    lane,
    norm,
    put,
    vec,
)
from .tasks.lookup import definition_of
from .tasks.settings import Task

_START, _PERCEIVE, _OBSERVE, _ACT = 1, 2, 4, 8
_MEASURED, _PROPOSED = slice(0, 16), slice(16, 20)
_STATUS, _FALLBACK, _WIND = 4, 5, slice(6, 9)
_SETPOINT, _QUATERNION, _BOOST = slice(9, 13), slice(13, 17), 17


class Computer(Struct):
    inputs: Floats
    outputs: Floats
    observation: Floats
    advice: Floats
    action_unit: float
    avionics: Avionics
    onboard: Onboard


@inline
def _vector(numbers: Floats, at: int) -> Vec3:
    return vec(numbers[at], numbers[at + 1], numbers[at + 2])


@inline
def _copy_out(table: Any, numbers: Floats) -> None:
    for k in range(len(numbers)):
        numbers[k] = lane(table[k], 0)


@kernel
def _run(computer: Computer, stages: int) -> None:
    avionics, onboard, inputs = computer.avionics, computer.onboard, computer.inputs
    body, table = onboard.body, avionics.observation
    if stages & _PERCEIVE:
        quaternion = vec(_vector(inputs, 6), inputs[9])
        body.position_world, body.velocity_world = _vector(inputs, 0), _vector(inputs, 3)
        body.quaternion, body.rates_body = quaternion / norm(quaternion), _vector(inputs, 10)
        onboard.specific_force_body = _vector(inputs, 13)
        if stages & _START:
            start_onboard(avionics, onboard)
        perceive(avionics, onboard, 0)
    if stages & _OBSERVE:
        call(avionics.observe, avionics, onboard, 0)
        _copy_out(table, computer.observation)
        put(table, 0, onboard.advice * computer.action_unit)
        _copy_out(table, computer.advice)
    if stages & _ACT:
        act(avionics, onboard, vec(_vector(inputs, 16), inputs[19]) / computer.action_unit, 0)
        setpoint = setpoint_of(avionics.actions, onboard.action, onboard.target_world.xy)
        sent = onboard.action * computer.action_unit
        end = put(
            table, 0, vec(sent, onboard.status, onboard.fallback, onboard.estimate.wind_world)
        )
        attitude = turned(onboard.heading, setpoint.xyz)
        put(table, end, vec(setpoint, attitude, angle_boost(body.quaternion)))
        _copy_out(table, computer.outputs)


class OnboardComputer:
    """Call `reset` once, then `perceive` and `act` once each control period."""

    def __init__(self, task: Task) -> None:
        definition = definition_of(task)
        self.task, self._actions = task, action_size(task)
        self._inputs, self._outputs = np.zeros(20, np.float32), np.zeros(18, np.float32)
        self.observation = np.zeros(definition.actor_size, np.float32)
        self.advice = np.zeros(self._actions, np.float32)
        self._state = Computer(
            inputs=self._inputs,
            outputs=self._outputs,
            observation=self.observation,
            advice=self.advice,
            action_unit=action_unit(task),
            avionics=avionics_of(task),
        )
        self.avionics = self._state.avionics
        self.avionics.observe = definition.observe()
        self._proposed = self._inputs[_PROPOSED][: self._actions]
        self._starting = 0
        self.reset()
        _run(self._state, 0)  # compile now, not in flight

    def reset(self, target_world: Vector | None = None, heading_rad: float = 0.0) -> None:
        """Forget the last flight. The next measurement is the first of a new one."""
        onboard = self._state.onboard
        onboard._blocks[:] = 0
        onboard.heading = (0, 0, math.sin(heading_rad / 2), math.cos(heading_rad / 2))
        self.set_target(self.task.target_m if target_world is None else target_world)
        self._starting = _START

    def set_target(self, target_world: Vector) -> None:
        self.task.safe_set.check_target(tuple(target_world))
        self._state.onboard.target_world = target_world

    def perceive(self, measurement: Measurement) -> None:
        """Update the estimate, `observation` and `advice`."""
        _run(self._state, self._take(measurement) | _OBSERVE)

    def act(self, action: Any, measurement: Measurement | None = None) -> tuple[Any, int]:
        """Return the action to send and its `FilterStatus`, perceiving first if given a sample."""
        action = np.asarray(action)
        if action.size != self._actions:
            raise InputError(f"an action has {self._actions} values, got {action.size}")
        self._proposed[:] = action
        _run(self._state, _ACT | (0 if measurement is None else self._take(measurement)))
        return self._outputs[: self._actions].copy(), int(self._outputs[_STATUS])

    def _take(self, sample: Measurement) -> int:
        inputs = self._inputs
        inputs[0:3], inputs[3:6] = sample.position_world, sample.velocity_world
        inputs[6:10], inputs[10:13] = sample.quaternion, sample.rates_body
        inputs[13:16] = sample.specific_force_body
        values = inputs[_MEASURED].tolist()
        # One such sample would poison the estimate for the rest of the flight.
        if not math.isfinite(sum(values)) or not any(values[6:10]):
            raise InputError(f"a measurement needs finite numbers and an attitude, got {sample}")
        stages, self._starting = _PERCEIVE | self._starting, 0
        return stages

    @property
    def in_fallback(self) -> bool:
        return bool(self._outputs[_FALLBACK])

    @property
    def wind_world(self) -> list[float]:
        """The estimate, as of the last action."""
        return list(self._outputs[_WIND].tolist())

    @property
    def setpoint(self) -> Setpoint:
        """The last action, in physical units."""
        outputs = self._outputs.tolist()
        numbers = outputs[_SETPOINT]
        if self.task.action == "climb":
            return Setpoint(climb_rate_mps=numbers[0])
        if self.task.action == "motors":
            return Setpoint(rotor_speeds=numbers)
        thrust = numbers[3] * outputs[_BOOST]
        if self.task.action == "rates":
            return Setpoint(rates_body=numbers[:3], thrust_per_weight=thrust)
        return Setpoint(quaternion=outputs[_QUATERNION], thrust_per_weight=thrust)
