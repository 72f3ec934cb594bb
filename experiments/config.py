"""From settings in a TOML file or on the command line to a task and a recipe.

A config is flat: each key is a field of the task or of `Recipe`, or one of `PLAN_KEYS`. Configs
are applied in order on top of a method's own settings, so what a user wrote always wins.
"""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..agents.recipes import Recipe
from ..sim.errors import InputError
from ..sim.files import read_toml
from ..sim.sensors import PROFILES
from ..sim.settings import Settings
from ..sim.tasks.settings import AltitudeTask, AttitudeTask, Task
from ..sim.vehicle import Vehicle
from ..sim.vehicles import SHIPPED, Sheet, read_vehicle
from ..sim.vehicles.datasheet import from_values
from ..sim.wind.settings import Wind

Config = Mapping[str, Any]

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000
PLAN_KEYS = ("method", "seed", "demonstrator")
TASKS: dict[str, type[Task]] = {"attitude": AttitudeTask, "altitude": AltitudeTask}
_CHOOSE_DEFAULTS = ("plant", "preset", "action")
_WIND_SOURCES = {"beaufort", "steady_mps", "record", "gusts", "vertical_spread_mps"}
_OPTIONAL_TABLES = ("random_gusts", "lagrangian")


def read_config(path: Path) -> dict[str, Any]:
    """Read a config file. The paths in it are taken from its own folder."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"over the {MAX_FILE_BYTES // 10**6} MB limit of a config file")
        if not (config := read_toml(path)):
            raise InputError("the file holds no settings")
        if (version := config.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise InputError(f"format_version is {version!r}; this Windward reads {FORMAT_VERSION}")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return anchored(config, path.parent)


def anchored(config: Config, folder: Path) -> dict[str, Any]:
    """The config with its relative paths taken from `folder`."""

    def anchor(key: str, value: Any) -> Any:
        if key == "wind" and isinstance(value, dict):
            return anchored(value, folder)
        if key not in ("vehicle", "wind", "record") or not isinstance(value, str):
            return value
        if value.lower() in SHIPPED if key == "vehicle" else levels_in(value):
            return value
        return str((folder / Path(value).expanduser()).resolve())

    return {key: anchor(key, value) for key, value in config.items()}


def levels_in(text: str) -> list[int]:
    """The Beaufort levels of `3`, `0-5` or `2,4`. Any other text has none."""
    if not re.fullmatch(r"[0-8]( ?[-,] ?[0-8])*", text):
        return []
    spans = [sorted(map(int, part.split("-"))) for part in text.split(",")]
    return [level for span in spans for level in range(span[0], span[-1] + 1)]


def check_keys(kind: str, config: Config) -> None:
    """Refuse a key that is no setting of this task, and say what may have been meant."""
    if config.get("kind", kind) != kind:
        raise InputError(f"these settings have kind = {config['kind']!r}, and the task is {kind}")
    known = [*TASKS[kind].model_fields, *Recipe.model_fields, *PLAN_KEYS]
    for key in config:
        if key in known:
            continue
        if any(key in task.model_fields for task in TASKS.values()):
            raise InputError(f"the {kind} task has no setting {key!r}")
        close = difflib.get_close_matches(key.lower(), known, n=1)
        hint = f"did you mean {close[0]}?" if close else "`windward train --dry-run` lists them all"
        raise InputError(f"unknown setting {key!r}: {hint}")


def last(key: str, configs: tuple[Config, ...], default: Any = None) -> Any:
    return next((config[key] for config in reversed(configs) if key in config), default)


def kind_in(configs: tuple[Config, ...], default: str | None = None) -> str:
    """The task that the configs name."""
    kind = last("kind", configs, default)
    if kind is None:
        raise InputError('name the task, as in kind = "attitude" or kind = "altitude"')
    if not isinstance(kind, str) or kind not in TASKS:
        raise InputError(f'kind must be "attitude" or "altitude", got {kind!r:.80}')
    return kind


def make_task(kind: str, *configs: Config) -> Task:
    """A new task, whose defaults follow the chosen plant, preset, action and vehicle."""
    for config in configs:
        check_keys(kind, config)
    chosen = {key: value for key in _CHOOSE_DEFAULTS if (value := last(key, configs)) is not None}
    task = TASKS[kind](**chosen)
    return TASKS[kind](**_changes(task, configs))


def configured(settings: Any, *configs: Config) -> Any:
    """A task or a recipe, with those settings of the configs that are its own."""
    return settings.replace(**_changes(settings, configs))


def sheet_of(vehicle: Any) -> Sheet | None:
    """What a `vehicle` setting describes, unless it is a table that only changes some values."""
    if not isinstance(vehicle, dict):
        return read_vehicle(vehicle)
    if vehicle.keys() - Vehicle.model_fields or "rotor_positions_m" in vehicle:
        return from_values({"name": "custom"} | vehicle)
    return None


def to_toml(values: Config) -> str:
    """A config file that gives exactly these values."""

    def plain(table: Config) -> dict[str, Any]:
        """TOML has no null."""
        return {
            key: plain(value) if isinstance(value, dict) else False if value is None else value
            for key, value in table.items()
            if value is not None or key in _OPTIONAL_TABLES
        }

    text = tomli_w.dumps({"format_version": FORMAT_VERSION} | plain(values))
    return re.sub(
        r",\n +(?=[^ \]])", ", ", re.sub(r"(?<=\[)\n +|,\n *(?=\])", "", text)
    )  # short lists


def _changes(settings: Settings, configs: tuple[Config, ...]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for config in configs:
        for key, value in config.items():
            if key in type(settings).model_fields:
                old = changes.get(key, getattr(settings, key))
                try:
                    changes[key] = _READERS.get(key, _merged)(key, old, value)
                except InputError as error:
                    named = str(error).startswith(key) or isinstance(value, str)
                    raise InputError(str(error) if named else f"{key}: {error}") from None
    return changes


def _merged(key: str, old: Any, new: Any) -> Any:
    """A table changes only the values that it names."""
    if isinstance(new, bool) and key in _OPTIONAL_TABLES:
        return (old or {}) if new else None
    if isinstance(new, bool) and isinstance(old, int | float) and not isinstance(old, bool):
        raise InputError(f"{key} must be a number, got {str(new).lower()}")
    if isinstance(new, dict) and isinstance(old, Settings | dict):
        old = dict(old)
        return old | {name: _merged(name, old.get(name), value) for name, value in new.items()}
    return new


def _vehicle(key: str, old: Vehicle, new: Any) -> Vehicle:
    sheet = sheet_of(new)
    return sheet.vehicle if sheet else Vehicle(**_merged(key, old, new))


def _sensors(key: str, old: Any, new: Any) -> Any:
    return _merged(key, PROFILES.get(old, old) if isinstance(old, str) else old, new)


def _wind(key: str, old: Wind, new: Any) -> Wind:
    """Naming a source of wind drops the old wind. A level brings its turbulence and gusts."""
    if isinstance(new, Wind):
        return new
    if not isinstance(new, dict):
        new = (levels_in(new) or new) if isinstance(new, str) else new
        new = {"record" if isinstance(new, str) else "beaufort": new}
    if (levels := new.get("beaufort")) is not None:
        levels = levels if isinstance(levels, list | tuple) else [levels]
        if any(isinstance(level, bool) for level in levels) or not (levels or len(new) > 1):
            raise InputError(f"wind takes Beaufort levels or a record, got {new['beaufort']}")
        new = new | {"beaufort": levels}
    if new.keys() & _WIND_SOURCES:
        old = Wind.at_beaufort(*levels) if levels else Wind()
    wind = Wind(**_merged(key, old, new))
    as_read = wind.record_beaufort is None and wind.record_format == Wind().record_format
    if wind.record is None and not as_read:
        raise InputError("wind has settings for a record, but names no record")
    return wind


_READERS: dict[str, Any] = {"vehicle": _vehicle, "sensors": _sensors, "wind": _wind}
