"""Controllers flying live and side by side in the same gusts, for `windward view`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..agents.controllers import CLASSICAL, Loaded, load_controller
from ..agents.flying import LiveFlight
from ..sim.errors import InputError
from ..sim.flight_log import Row
from ..sim.tasks.settings import Guidance, Task, task_from_dict
from ..sim.viewer import Lane, Slider, Track
from ..sim.viewer.sources import distinct_names
from ..sim.viewer.track import Sample
from ..sim.wind.settings import Wind

DEFAULT_BEAUFORT = 4
_WIND_SLIDERS = ("mean wind (m/s)", "wind from (deg)", "updraught (m/s)")
_TARGET_SLIDERS = ("target east (m)", "target north (m)", "target height (m)")
_INSIDE_FENCE_M = 0.01
_FIXED_BY_A_POLICY = ("kind", "action", "plant")


def load_side_by_side(
    specs: Sequence[str], settings: dict[str, Any], wind: Wind | None, tuned: bool
) -> list[Loaded]:
    """Load controllers, each with the task that it is to fly, all in one wind.

    A policy keeps its own task. The others take the first policy's, without its filter, or else
    the one that `settings` describes.
    """
    policies = {spec: load_controller(spec) for spec in specs if _is_policy(spec)}
    tasks = {spec: _changed(spec, each.task, settings) for spec, each in policies.items()}
    if len({task.kind for task in tasks.values()}) > 1:
        raise InputError("altitude and attitude policies cannot fly side by side")
    if tasks:
        plain = {"safety": settings.get("safety", "none"), "fallback": False, "privileged": False}
        shared = next(iter(tasks.values())).replace(guidance=Guidance(), **plain)
    else:
        shared = _new_task(settings)
    if wind is None:
        wind = shared.wind if shared.kind == "altitude" else Wind.at_beaufort(DEFAULT_BEAUFORT)
    loaded = [policies.get(spec) or load_controller(spec, shared, tuned) for spec in specs]
    names = distinct_names([each.name for each in loaded], [Path(spec) for spec in specs])
    return [
        Loaded(name, tasks.get(spec, shared).for_evaluation(wind), each.controller)
        for name, spec, each in zip(names, specs, loaded, strict=True)
    ]


def _is_policy(spec: str) -> bool:
    is_script = spec.endswith(".py") or ".py:" in spec
    return not is_script and spec.lower() not in map(str.lower, CLASSICAL)


def _new_task(settings: dict[str, Any]) -> Task:
    kind = settings.get("kind", "altitude" if "plant" in settings else "attitude")
    if (other := "action" if kind == "altitude" else "plant") in settings:
        raise InputError(f"the {kind} task has no --{other}")
    return task_from_dict({**settings, "kind": kind})


def _changed(spec: str, task: Task, settings: dict[str, Any]) -> Task:
    for key in _FIXED_BY_A_POLICY:
        if key in settings and settings[key] != getattr(task, key, None):
            option = "task" if key == "kind" else key
            raise InputError(f"{spec} was not trained for --{option} {settings[key]}")
    return task.replace(**settings)


class LiveFlights:
    """Controllers flying in PyBullet from one seed, with sliders for the wind and the target."""

    def __init__(self, controllers: Sequence[Loaded], seed: int) -> None:
        self._controllers, self._seed = controllers, seed
        self._flights: list[LiveFlight] = []
        self._moved: dict[str, float] = {}
        self.lanes: Sequence[Lane] = [Lane(each.name, each.task) for each in controllers]
        self.restart()
        self._all_sliders = self._sliders_at_start()
        has_only_height = controllers[0].task.kind == "altitude"
        self.sliders: Sequence[Slider] = [
            slider
            for slider in self._all_sliders
            if not (has_only_height and slider.name in _TARGET_SLIDERS[:2])
        ]

    @property
    def ended(self) -> bool:
        return all(track.ended for track in self._tracks)

    def advance(self, dt_s: float) -> list[Sample]:
        self._t_s += dt_s
        return [track.at(self._t_s) for track in self._tracks]

    def adjust(self, slider: str, value: float) -> None:
        self._moved[slider] = value
        values = {each.name: each.start for each in self._all_sliders} | self._moved
        speed_mps, from_deg, up_mps = (values[name] for name in _WIND_SLIDERS)
        from_rad = math.radians(from_deg)
        wind = (-speed_mps * math.sin(from_rad), -speed_mps * math.cos(from_rad), up_mps)
        for flight in self._flights:
            if slider in _WIND_SLIDERS:
                flight.fleet.mean_wind_world = wind
            else:
                with suppress(InputError):  # the target waits outside a keep-out
                    flight.set_target([values[name] for name in _TARGET_SLIDERS])

    def restart(self) -> None:
        self.close()
        self._t_s = 0.0
        self._flights = [
            LiveFlight(each.task, each.controller, self._seed) for each in self._controllers
        ]
        for slider, value in self._moved.items():
            self.adjust(slider, value)
        self._tracks = [Track(_rows(flight), crashes_at_end=True) for flight in self._flights]

    def close(self) -> None:
        while self._flights:
            self._flights.pop().close()

    def _sliders_at_start(self) -> list[Slider]:
        task = self._controllers[0].task
        east, north, up = self._flights[0].fleet.mean_wind_world[0].tolist()
        speed_mps, from_deg = math.hypot(east, north), math.degrees(math.atan2(-east, -north)) % 360
        winds = ((0, max(20, speed_mps), speed_mps), (0, 360, from_deg), (-8, 8, up))
        x, y = task.safe_set.fence_m
        spans = ((-x, x), (-y, y), (task.safe_set.floor_m, task.safe_set.ceiling_m))
        return [Slider(name, *each) for name, each in zip(_WIND_SLIDERS, winds, strict=True)] + [
            Slider(name, low + _INSIDE_FENCE_M, high - _INSIDE_FENCE_M, start)
            for name, (low, high), start in zip(_TARGET_SLIDERS, spans, task.target_m, strict=True)
        ]


def _rows(flight: LiveFlight) -> Iterator[Row]:
    while not flight.crashed:
        yield flight.step()
    yield flight.step()  # a step gives the row of the moment before it: here, of the crash
