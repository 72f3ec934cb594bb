"""Turning what a user names on the command line into a controller."""

import importlib.util
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from ..sim.errors import InputError
from ..sim.tasks.settings import AttitudeTask, Gains, Task
from .excitation import Excitation
from .policy import Policy

CLASSICAL: tuple[str, ...] = get_args(Gains.model_fields["name"].annotation)
_DEFAULT_NAMES = ("controller", "Controller", "policy", "act")


class Loaded(NamedTuple):
    name: str
    """For a legend: a classical controller's name, or that of the folder, file or function."""
    task: Task
    controller: Gains | Policy | Callable[..., Any]


def load_controller(
    spec: str | os.PathLike[str], task: Task | None = None, tuned: bool = False
) -> Loaded:
    """Load a classical controller by name, a run folder, a policy file or `file.py[:name]`.

    A policy brings the task that it was trained for. The others take `task`, by default the
    attitude task. With `tuned`, a classical controller's gains are optimised for that task.
    """
    text = os.fspath(spec)
    if name := next((name for name in CLASSICAL if name.lower() == text.lower()), None):
        from .classical import default_gains, tune

        task = task or AttitudeTask()
        return Loaded(name, task, tune(task, name) if tuned else default_gains(task, name))
    if text.lower() == Excitation.name:
        excitation = Excitation(task or AttitudeTask())
        return Loaded(excitation.name, excitation.task, excitation)
    if script := re.fullmatch(r"(.+\.py)(?::(\w+))?", text):
        file = Path(script[1]).expanduser()
        return Loaded(script[2] or file.stem, task or AttitudeTask(), _from_script(file, script[2]))
    path = Path(text).expanduser()
    if not path.exists():
        raise InputError(
            f"{text} does not exist. A controller is {', '.join(CLASSICAL)}, a run folder, "
            "a policy file or FILE.py[:NAME]"
        )
    policy = Policy.load(path)
    return Loaded(path.resolve().name if path.is_dir() else path.stem, policy.task, policy)


def _from_script(file: Path, name: str | None) -> Callable[..., Any]:
    if not file.is_file():
        raise InputError(f"{file} does not exist")
    members = _run_script(file)
    own = [
        key
        for key, value in members.items()
        if callable(value) and key[0] != "_" and inspect.getmodule(value) is members["__self__"]
    ]
    if name is None:
        usual = [key for key in _DEFAULT_NAMES if callable(members.get(key))][:1]
        if len(usual or own) != 1:
            raise InputError(
                f"name the controller, as in {file}:NAME, or call it `controller`. "
                f"The file defines {', '.join(own) or 'no function or class'}"
            )
        name = (usual or own)[0]
    if name not in members:
        raise InputError(f"{file} has no {name!r}. It defines {', '.join(own) or 'nothing'}")
    controller = members[name]
    if inspect.isclass(controller):
        with _errors_of(file):
            controller = controller()
    if not callable(controller):
        raise InputError(f"{name} in {file} cannot be called with an observation")
    return _Script(file, controller)


class _Script:
    """A user's controller, whose exceptions become messages that name the line."""

    def __init__(self, file: Path, controller: Callable[..., Any]) -> None:
        self.file, self._controller = file, controller

    def __call__(self, observation: Any) -> Any:
        with _errors_of(self.file):
            action = self._controller(observation)
            try:
                return np.asarray(action)
            except ValueError:  # such as the pair that SB3's `predict` gives
                raise TypeError(f"an action is a list of numbers, got {action!r:.80}") from None

    def reset(self) -> None:
        with _errors_of(self.file):
            getattr(self._controller, "reset", lambda: None)()


def _run_script(file: Path) -> dict[str, Any]:
    spec = importlib.util.spec_from_file_location(f"windward_user_{file.stem}", file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    folder = str(file.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    with _errors_of(file):
        spec.loader.exec_module(module)
    return {**vars(module), "__self__": module}


@contextmanager
def _errors_of(file: Path) -> Iterator[None]:
    """Turn what a user's script raises into a message, with the last line of theirs it passed."""
    try:
        yield
    except (Exception, SystemExit) as error:  # its `sys.exit()` would look like our success
        frames = traceback.extract_tb(error.__traceback__)
        lines = [each.lineno for each in frames if Path(each.filename).resolve() == file.resolve()]
        where = f"{file}, line {lines[-1]}" if lines else str(file)
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
