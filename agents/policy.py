"""A trained policy, with all that a flight needs. It runs without torch, SB3 or PyBullet."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..sim.actions import action_limit
from ..sim.errors import InputError
from ..sim.tasks.settings import Task
from .network import Floats, Layer, forward, pack
from .policy_file import describe, read_policy_file, write_policy_file

POLICY_FILE = "policy.npz"
"""Its name in a run folder."""


class Policy:
    """A tanh network that maps its task's observation to an action, without exploration noise."""

    def __init__(self, task: Task, layers: list[Layer], info: dict[str, Any] | None = None) -> None:
        self.task = task
        self.layers = [(np.array(w, np.float32), np.array(b, np.float32)) for w, b in layers]
        self.info = dict(info or {})
        """Where it came from: any JSON values."""
        _check(self.layers)
        self._parameters, self._widths = pack(self.layers)
        self.observation_size, self.action_size = int(self._widths[0]), int(self._widths[-1])
        self.action_limit = action_limit(task)

    def __call__(self, observation: ArrayLike) -> Floats:
        """The action for one observation, or for each row. A critic's extra columns are ignored."""
        given = np.ascontiguousarray(observation, np.float32)
        if given.ndim > 2 or given.shape[-1] < self.observation_size:
            raise InputError(
                f"this policy observes {self.observation_size} values, got shape {given.shape}"
            )
        rows = given if given.ndim == 2 else given[None]
        actions = np.empty((len(rows), self.action_size), np.float32)
        forward(self._parameters, self._widths, self.action_limit, rows, actions)
        return actions if given.ndim == 2 else actions[0]

    def describe(self) -> dict[str, Any]:
        """Everything but the weights, as the policy file's header holds it."""
        return describe(self.task, self.info)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_policy_file(Path(path), self.describe(), self.layers)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read a policy file, or the one in a run folder. Nothing is unpickled."""
        file = Path(path)
        if file.is_dir():
            file = file / POLICY_FILE
            if not file.exists():
                raise InputError(
                    f"{path} holds no {POLICY_FILE}: name a folder that `windward train` "
                    "finished, or a policy file"
                )
        try:
            return cls(*read_policy_file(file))
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    @classmethod
    def from_model(cls, model: Any, task: Task, actor_size: int | None = None) -> "Policy":
        """Copy the actor of an SB3 PPO or A2C, which reads the first `actor_size` observations."""
        actor = model.policy
        if not hasattr(actor, "mlp_extractor"):
            raise InputError(f"only a PPO or A2C MlpPolicy exports, got {type(model).__name__}")
        modules = [*actor.mlp_extractor.policy_net, actor.action_net]
        others = {type(module).__name__ for module in modules} - {"Linear", "Tanh"}
        if others or actor.squash_output or list(actor.pi_features_extractor.parameters()):
            raise InputError("only a plain MlpPolicy of Linear and Tanh layers exports")
        layers = [
            (module.weight.detach().cpu().numpy(), module.bias.detach().cpu().numpy())
            for module in modules
            if type(module).__name__ == "Linear"
        ]
        weight, bias = layers[0]
        if actor_size is not None and weight[:, actor_size:].any():
            raise InputError("this actor reads the truth that is meant for its critic")
        return cls(task, [(weight[:, :actor_size], bias), *layers[1:]])


def _check(layers: list[Layer]) -> None:
    """The compiled pass checks no bounds, so the shapes must chain."""
    if not layers:
        raise InputError("a policy needs at least one layer")
    for number, (weight, bias) in enumerate(layers):
        fits = weight.ndim == 2 and weight.size > 0 and bias.shape == weight.shape[:1]
        if not fits or (number > 0 and weight.shape[1] != len(layers[number - 1][1])):
            raise InputError(
                f"layer {number} does not fit: weights {weight.shape}, bias {bias.shape}"
            )
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise InputError(f"layer {number} holds weights that are not finite")
