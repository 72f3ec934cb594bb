"""Controllers flying live and side by side in the same gusts, for `windward view`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..agents.classical import default_gains
from ..agents.controllers import CLASSICAL, Loaded, load_controller
from ..agents.flying import LiveFlight
from ..agents.policy import Policy
from ..sim.errors import InputError
from ..sim.flight_log import Row
from ..sim.tasks.settings import Task
from ..sim.viewer import Lane, Slider, Track
from ..sim.viewer.sources import distinct_names
from ..sim.viewer.track import Sample
from ..sim.wind.settings import Wind
from .config import Config, kind_in, last, make_task
from .plans import bare, classical_gains, moved

DEFAULT_BEAUFORT = 4
_WIND_SLIDERS = ("mean wind (m/s)", "wind from (deg)", "updraught (m/s)")
_TARGET_SLIDERS = ("target east (m)", "target north (m)", "target height (m)")
_INSIDE_FENCE_M = 0.01
_CLASSICAL = {name.lower(): name for name in CLASSICAL}


def load_side_by_side(
    specs: Sequence[str], configs: tuple[Config, ...], wind: Wind | None, tuned: bool
) -> list[Loaded]:
    """Load controllers, each with the task that it is to fly, all in one wind.

    A policy flies its own task, and the others the first policy's without its filter, all as
    changed by `configs`.
    """
    own = {spec: load_controller(spec) for spec in specs if spec.lower() not in _CLASSICAL}
    tasks = {
        spec: moved(each.task, *configs)
        for spec, each in own.items()
        if isinstance(each.controller, Policy)
    }
    if len({task.kind for task in tasks.values()}) > 1:
        raise InputError("altitude and attitude policies cannot fly side by side")
    if tasks:
        shared = moved(bare(next(iter(tasks.values()))), *configs)
    else:
        usual = "attitude" if last("plant", configs) is None else "altitude"
        shared = make_task(kind_in(configs, usual), *configs)
    if wind is None:
        keeps_own = shared.kind == "altitude" or last("wind", configs) is not None
        wind = shared.wind if keeps_own else Wind.at_beaufort(DEFAULT_BEAUFORT)
    loaded = [own.get(spec) or _classical(spec, shared, tuned) for spec in specs]
    names = distinct_names([each.name for each in loaded], [Path(spec) for spec in specs])
    return [
        Loaded(name, tasks.get(spec, shared).for_evaluation(wind), each.controller)
        for name, spec, each in zip(names, specs, loaded, strict=True)
    ]


def _classical(spec: str, task: Task, tuned: bool) -> Loaded:
    """Return the controller that `windward eval` compares with, or else its default gains."""
    name = _CLASSICAL[spec.lower()]
    return Loaded(name, task, (classical_gains if tuned else default_gains)(task, name))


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
