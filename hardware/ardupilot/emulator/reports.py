"""The emulated firmware's telemetry messages."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ....sim.plant import Plant
from . import ned
from .flight import Flight, Guided, Mode

_GRAVITY_MSS = 9.80665
_FLOW, _RANGE_FINDER, _PRE_ARM = 64, 256, 1 << 28
_FLIGHT_TIME_S = 900.0


class Reports:
    """Each builder returns a message, or None when the firmware would send nothing."""

    def __init__(self, plant: Plant, flight: Flight, faults: set[str]) -> None:
        self._plant, self._flight, self._faults = plant, flight, faults
        self.boot_s = -30.0
        self.origin: tuple[int, int, int] | None = None
        self.offset_ned = np.array([3.0, -2.0, 0.4])
        """The estimator's origin is not where the drone stands."""
        self._measured = plant.measure()
        self._measured_s = 0.0
        self._noise = np.zeros(3)
        self._used = 0.0
        self._filtered = np.array([0.0, 0.0, _GRAVITY_MSS])
        self._filter_rate = np.zeros(3)
        self.builders: dict[int, Callable[[], Any]] = {
            0: self._heartbeat,
            1: self._sys_status,
            27: self._raw_imu,
            31: self._attitude_quaternion,
            32: self._local_position_ned,
            49: lambda: self.origin and mavlink.MAVLink_gps_global_origin_message(*self.origin),
            83: self._attitude_target,
            193: self._ekf_status_report,
            245: self._extended_sys_state,
        }

    def update(self, dt_s: float) -> None:
        """Run the accelerometer's two-pole Butterworth filter, by an implicit midpoint step."""
        omega = math.tau * self._flight.parameters["INS_ACCEL_FILTER"]
        error = self._plant.truth().specific_force_body - self._filtered
        loss = math.sqrt(0.5) * omega * dt_s + (omega * dt_s / 2) ** 2
        rate = (self._filter_rate * (1 - loss) + omega**2 * dt_s * error) / (1 + loss)
        self._filtered = self._filtered + (self._filter_rate + rate) * (dt_s / 2)
        self._filter_rate = rate
        self._used += dt_s / _FLIGHT_TIME_S * (not self._flight.landed)
        # The sensors keep sampling while no one asks, or a delayed reading would not be old.
        if self._flight.now_s - self._measured_s > self._plant.task.period_s - 1e-6:
            self._measure()

    def _measure(self) -> Any:
        if self._measured_s != self._flight.now_s:
            measured, plant = self._plant.measure(), self._plant
            felt = measured.specific_force_body
            # A sample lasts a period, so its noise is taken when it is new.
            if not np.array_equal(felt, self._measured.specific_force_body):
                self._noise = np.subtract(felt, plant.truth().specific_force_body)
            self._measured, self._measured_s = measured, self._flight.now_s
        return self._measured

    def _boot_ms(self) -> int:
        return round((self._flight.now_s - self.boot_s) * 1000)

    def _heartbeat(self) -> Any:
        flight = self._flight
        status = 5 if flight.failsafes else 3 if flight.landed else 4
        base_mode = (
            1 + 16 + 64 + 8 * (flight.mode in (Mode.GUIDED, Mode.LOITER)) + 128 * flight.armed
        )
        return mavlink.MAVLink_heartbeat_message(2, 3, base_mode, int(flight.mode), status, 3)

    def _sys_status(self) -> Any:
        present = _FLOW | _RANGE_FINDER | _PRE_ARM
        healthy = _RANGE_FINDER | _FLOW * ("flow-loss" not in self._faults)
        healthy |= _PRE_ARM * (not self._flight.arming_refusals())
        percent = 12 if "low-battery" in self._faults else max(0, round(96 - 100 * self._used))
        return mavlink.MAVLink_sys_status_message(
            present, present, healthy, 400, 10_500 + 21 * percent, 900, percent, *[0] * 6
        )

    def _raw_imu(self) -> Any:
        measured = self._measure()
        milli_g = ned.BODY @ (self._filtered + self._noise) * 1000 / _GRAVITY_MSS
        counts = np.concatenate([milli_g, ned.BODY @ measured.rates_body * 1000])
        values = counts.clip(-32_000, 32_000).astype(int).tolist()
        return mavlink.MAVLink_raw_imu_message(
            self._boot_ms() * 1000, *values, 210, 0, 420, 0, 4200
        )

    def _attitude_quaternion(self) -> Any:
        measured = self._measure()
        return mavlink.MAVLink_attitude_quaternion_message(
            self._boot_ms(),
            *ned.wxyz_of(*ned.firmware_euler(measured.quaternion)),
            *(ned.BODY @ measured.rates_body),
        )

    def _local_position_ned(self) -> Any:
        if not self._flight.has_position:
            return None
        measured = self._measure()
        position = ned.WORLD @ measured.position_world + self.offset_ned
        position[0] += "position-jump" in self._faults
        velocity = ned.WORLD @ measured.velocity_world
        if "nan-state" in self._faults:
            velocity[1] = math.nan
        return mavlink.MAVLink_local_position_ned_message(self._boot_ms(), *position, *velocity)

    def _attitude_target(self) -> Any:
        wxyz = ned.wxyz_of(*ned.firmware_euler(self._plant.truth().quaternion))
        return mavlink.MAVLink_attitude_target_message(
            self._boot_ms(), 0, wxyz, 0, 0, 0, self._flight.throttle
        )

    def _ekf_status_report(self) -> Any:
        """As on optical flow: never an absolute position, and only a predicted one disarmed."""
        flags = 1 + 4 + 32 + 64
        if self._flight.has_position:
            flags += 2 + 256 + 8 * self._flight.armed
        else:
            flags += 128
        return mavlink.MAVLink_ekf_status_report_message(flags, 0.05, 0.02, 0.03, 0.04, 0.02)

    def _extended_sys_state(self) -> Any:
        flight = self._flight
        state = 4 if flight.mode == Mode.LAND else 3 if flight.guided == Guided.TAKE_OFF else 2
        return mavlink.MAVLink_extended_sys_state_message(3, 1 if flight.landed else state)
