"""Turns the state of one or more flights into a picture. Flights stand in lanes along x."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..tasks.settings import Task
from . import marks
from .picture import ALARM, LANES, WIND, Array, Colour, Label, Lines, Picture, Solid
from .shapes import DroneShape, arrow, heading_matrix, pointing_matrix
from .track import Sample

MAX_LANES = len(LANES)
_CAMERA_LAG_S = 0.35
_CAMERA_SLACK = 0.4
"""The camera holds still for moves within this many vehicle radii, so that they can be seen."""
_FILTER_SHOWN_S = 0.3
"""A correction may last one step, which would be too short to read."""
_SPIN_RAD_S = 31.0
"""Of a propeller at top speed, as drawn. The true speed would only flicker."""
_JUMP_S = 2.0
_UP = np.array([0.0, 0.0, 1.0])


class Lane(NamedTuple):
    """One flight's name, and the task that gives its vehicle and its fence."""

    name: str
    task: Task
    has_fence: bool = True


def check_lane_count(count: int) -> None:
    if not 1 <= count <= MAX_LANES:
        raise InputError(f"the viewer shows 1 to {MAX_LANES} flights side by side, got {count}")


def _radius_m(task: Task) -> float:
    return task.vehicle.arm_m + task.vehicle.propeller_radius_m


class _Drone:
    """The moving parts of one lane."""

    def __init__(self, lane: Lane, colour: Colour, origin: Array) -> None:
        self.lane, self.colour, self.origin = lane, colour, origin
        self.radius_m = _radius_m(lane.task)
        self._shape = DroneShape(lane.task.vehicle, colour)
        drift_mps = self.radius_m if lane.task.kind == "altitude" else 0.0
        self._trail = marks.Trail(colour, drift_mps)
        self._angles_rad = np.arange(4.0)
        self.restart()

    def restart(self) -> None:
        self._trail.clear()
        self._last_filtered = (-math.inf, 0)

    def solids(self, sample: Sample, dt_s: float) -> list[Solid]:
        position, rotation = sample.position_world + self.origin, sample.body_to_world
        spin = sample.rotor_speeds * self.lane.task.vehicle.rotor_yaw_signs
        self._angles_rad -= _SPIN_RAD_S * dt_s * spin
        rotors = zip(self._shape.propellers, self._shape.hubs_body, self._angles_rad, strict=True)
        return [Solid(part, position, rotation) for part in self._shape.parts] + [
            Solid(mesh, position + rotation @ hub, rotation @ heading_matrix(angle_rad))
            for mesh, hub, angle_rad in rotors
        ]

    def target(self, sample: Sample) -> list[Lines]:
        if sample.target_world is None:
            return []
        return marks.target_mark(
            sample.target_world + self.origin, 1.35 * self.radius_m, self.colour
        )

    def trail(self, sample: Sample) -> Lines:
        position = sample.position_world + self.origin
        return self._trail.extend(sample.t_s, position, sample.filter_status)

    def label(self, sample: Sample, clearance_m: float) -> Label:
        if sample.filter_status:
            self._last_filtered = (sample.t_s, sample.filter_status)
        filtered_s, status = self._last_filtered
        status = status if sample.t_s - filtered_s < _FILTER_SHOWN_S else 0
        note = (
            sample.note or ("", "filter", "no safe action", "outside", "bad action")[min(status, 4)]
        )
        readout = f"height {sample.position_world[2]:.2f} m"
        error = () if (error_m := sample.error_m) is None else (f"error {100 * error_m:.1f} cm",)
        name = self.lane.name if len(self.lane.name) <= 24 else self.lane.name[:21] + "..."
        return Label(
            (": ".join(filter(None, (name, note))), readout, *error),
            sample.position_world + self.origin + clearance_m * _UP,
            ALARM if note == "crashed" else marks.status_colour(status, self.colour),
        )


class Scene:
    """Holds what outlasts a frame: trails, streaks, propeller angles and the camera's focus."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        check_lane_count(len(lanes))
        self._radius_m = max(_radius_m(lane.task) for lane in lanes)
        spacing_m = 3.6 * self._radius_m
        span_m = spacing_m * (len(lanes) - 1)
        self._drones = [
            _Drone(lane, LANES[index], np.array([index * spacing_m - span_m / 2, 0, 0]))
            for index, lane in enumerate(lanes)
        ]
        self.backdrop = marks.floor_grid()
        """The lines that never move."""
        for drone in self._drones:
            if drone.lane.has_fence:
                safe_set = drone.lane.task.safe_set
                self.backdrop += marks.fence(safe_set, drone.origin, drone.colour, span_m)
        self._streaks = marks.Streaks()
        self._arrow = arrow(1.0 * self._radius_m, WIND)
        self._t_s = math.inf
        self._view = np.zeros(5)

    def draw(self, samples: Sequence[Sample]) -> Picture:
        """Return the picture of one sample per lane. A jump in time starts the trails afresh."""
        dt_s = samples[0].t_s - self._t_s
        self._t_s = samples[0].t_s
        wanted = self._wanted_view(samples)
        if not 0 <= dt_s <= _JUMP_S:
            dt_s, self._view = 0.0, wanted
            for drone in self._drones:
                drone.restart()
        slack_m = _CAMERA_SLACK * self._radius_m
        behind = wanted - self._view
        behind -= np.clip(behind, -slack_m, slack_m)
        self._view = self._view + behind * (1 - math.exp(-dt_s / _CAMERA_LAG_S))
        focus, (half_width_m, half_height_m) = self._view[:3], self._view[3:]
        picture = Picture(self._t_s, [], [], [], focus, (half_width_m, half_height_m))
        flying = [sample for sample in samples if sample.note != "crashed"] or samples
        if (wind := flying[0].wind_world) is not None:
            self._add_wind(picture, wind, dt_s)
        for drone, sample in zip(self._drones, samples, strict=True):
            picture.solids.extend(drone.solids(sample, dt_s))
            picture.lines.extend([*drone.target(sample), drone.trail(sample)])
            picture.labels.append(drone.label(sample, 0.8 * self._radius_m))
        return picture

    def _add_wind(self, picture: Picture, wind_world: Array, dt_s: float) -> None:
        half_width_m, half_height_m = picture.half_view_m
        half_height_m = max(half_height_m, half_width_m / 2)
        box = np.array([2.4, 1.2, 1.2]) * half_height_m
        picture.lines.append(self._streaks.blow(wind_world, dt_s, picture.focus_world, box))
        speed_mps = float(np.linalg.norm(wind_world))
        place = picture.focus_world - 0.7 * half_height_m * _UP
        if speed_mps >= 0.05:
            picture.solids.append(Solid(self._arrow, place, pointing_matrix(wind_world)))
        beside = place + self._radius_m * np.array([1.5, 0, -0.1])
        picture.labels.append(Label((f"wind {speed_mps:.1f} m/s",), beside, WIND))

    def _wanted_view(self, samples: Sequence[Sample]) -> Array:
        """Return the focus and the half sizes that hold every flying drone and its target."""
        pairs = list(zip(self._drones, samples, strict=True))
        flying = [pair for pair in pairs if pair[1].note != "crashed"] or pairs
        points = np.array(
            [
                point + drone.origin
                for drone, sample in flying
                for point in (sample.position_world, sample.target_world)
                if point is not None
            ]
        )
        low, high = points.min(axis=0), points.max(axis=0)
        x_m, y_m, z_m = (high - low) / 2
        half_sizes = np.array([x_m + 0.5 * y_m, 1.3 * z_m + 0.5 * y_m])
        return np.concatenate(
            [(low + high) / 2, half_sizes + self._radius_m * np.array([2.2, 2.8])]
        )
