"""The policy file: a NumPy archive of weights and one JSON header. See docs/formats.md."""

import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..sim.actions import MAX_ANGLES_DEG, MAX_RATES_RAD_S, SPEED_SPAN, action_limit, action_size
from ..sim.errors import InputError
from ..sim.files import atomic_path
from ..sim.tasks.definition import OBSERVATION_LIMIT
from ..sim.tasks.lookup import definition_of
from ..sim.tasks.settings import Task, task_from_dict
from ..sim.wind.settings import BEAUFORT_MPS, Wind
from .network import Layer

FORMAT = "windward-policy"
VERSION = 1
MAX_BYTES = 64 * 2**20


def describe(task: Task, info: dict[str, Any]) -> dict[str, Any]:
    """The header. It names no other file, so the policy flies wherever it is copied."""
    wind, span_mps = _without_record(task.wind)
    trained = {"trained_wind_mps": span_mps}
    if task.wind.record is not None:
        trained |= {"trained_wind_record": Path(task.wind.record).name}
    return {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"windward {__version__}",
        **_interface(task),
        "task": task.replace(wind=wind, privileged=False).model_dump(mode="json"),
        "info": trained | info,
    }


def _interface(task: Task) -> dict[str, Any]:
    """What this release feeds a policy for this task, and what it makes of the answer."""
    action = {"mode": task.action, "size": action_size(task), "limit": action_limit(task)}
    rotors = {"rotor_speed_span": min(SPEED_SPAN, action_limit(task))}
    full_throw: dict[str, dict[str, Any]] = {
        "climb": {},
        "motors": rotors,
        "rates": rotors | {"max_rates_rad_s": MAX_RATES_RAD_S},
        "attitude": rotors | {"max_angles_deg": MAX_ANGLES_DEG},
    }
    features = [feature._asdict() for feature in definition_of(task).features]
    return {
        "control_rate_hz": 1 / task.period_s,
        "observation": {"features": features, "limit": OBSERVATION_LIMIT},
        "action": action | full_throw[task.action],
    }


def _without_record(wind: Wind) -> tuple[Wind, Any]:
    """The wind with its record's Beaufort level for its record, and its range of mean speeds."""
    steady_mps = math.hypot(*wind.steady_mps[:2])
    if wind.record is not None:
        level = wind.record_beaufort
        if level is None:
            from ..sim.wind.record import read_wind_record

            air = read_wind_record(Path(wind.record), wind.record_format).velocity_world
            mean_mps = float(np.hypot(air[:, 0], air[:, 1]).mean())
            level = sum(mean_mps >= low for low, _ in BEAUFORT_MPS[1:])
        like = Wind.at_beaufort(*sorted({level, *wind.beaufort}))
        wind = like.replace(steady_mps=wind.steady_mps, gusts=wind.gusts)
    bands = [BEAUFORT_MPS[level] for level in wind.beaufort] or [(0.0, 0.0)]
    low, high = min(bands)[0], max(bands)[1]
    return wind, [max(0.0, low - steady_mps, steady_mps - high), high + steady_mps]


def write_policy_file(path: Path, header: dict[str, Any], layers: list[Layer]) -> None:
    _check_sizes(header, layers)
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    for number, (weight, bias) in enumerate(layers):
        arrays |= {f"weight_{number}": weight, f"bias_{number}": bias}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_policy_file(path: Path) -> tuple[Task, list[Layer], dict[str, Any]]:
    """The task, the layers and the notes, if this release can fly them as they were trained."""
    if not path.is_file():
        raise InputError("no such file")
    try:
        header, layers = _read_archive(path)
        task = task_from_dict(header["task"])
        for key, ours in _interface(task).items():
            if not _same(header[key], ours):
                raise InputError(
                    f"it was trained with another {key} than this release provides "
                    f"(written by {header['written_by']}): train it again, or use that release"
                )
        _check_sizes(header, layers)
        return task, layers, dict(header["info"])
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError) as error:
        raise InputError(f"not a Windward policy file, or a damaged one ({error})") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"a damaged policy file ({error!r})") from None


def _read_archive(path: Path) -> tuple[dict[str, Any], list[Layer]]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"a policy file holds at most {MAX_BYTES // 2**20} MiB")
        if "header.npy" not in archive.namelist():
            raise InputError(
                "not a Windward policy file. An SB3 model holds pickles and is never opened "
                "here: name its run folder, or use Policy.from_model"
            )
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != FORMAT:
            raise InputError("not a Windward policy file")
        if header["version"] != VERSION:
            raise InputError(
                f"policy format {header['version']}, and this release reads {VERSION}: "
                f"use the release that wrote it ({header.get('written_by')})"
            )
        layers = [
            (arrays[f"weight_{k}"].astype(np.float32), arrays[f"bias_{k}"].astype(np.float32))
            for k in range(len(arrays.files) // 2)
        ]
    return header, layers


def _same(stored: Any, ours: Any) -> bool:
    """Equal, but for the last digits of numbers, which differ between machines."""
    if isinstance(ours, dict):
        return stored.keys() == ours.keys() and all(_same(stored[k], ours[k]) for k in ours)
    if isinstance(ours, list | tuple):
        return len(stored) == len(ours) and all(map(_same, stored, ours))
    return math.isclose(stored, ours, rel_tol=1e-6) if isinstance(ours, float) else stored == ours


def _check_sizes(header: dict[str, Any], layers: list[Layer]) -> None:
    network = (layers[0][0].shape[1], len(layers[-1][1]))
    task = (sum(f["size"] for f in header["observation"]["features"]), header["action"]["size"])
    if network != task:
        raise InputError(f"the network's (inputs, outputs) are {network}, and its task's {task}")
