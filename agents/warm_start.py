"""Starting a policy from something better than random weights."""

from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.save_util import load_from_zip_file

from ..sim.errors import InputError
from ..sim.tasks.definition import Definition

_LINEAR_RANGE = 0.5  # tanh bends a full-throw action by a few percent at this gain


def load_weights(model: PPO, path: Path) -> None:
    """Take the actor, critic and exploration noise of a saved model. Only tensors are read."""
    try:
        saved: Any = load_from_zip_file(path, load_data=False, device="cpu")[1]
        model.policy.load_state_dict(saved["policy"])
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is not a run's model.zip: {error}") from None
    except RuntimeError:
        raise InputError(f"{path} was trained for another task or another net_arch") from None


def pass_advice_through(model: PPO, definition: Definition) -> None:
    """Wire a few units of each layer so that the actor starts out repeating the demonstrator.

    The other units keep their random weights, and all of them go on to learn.
    """
    advice = definition.features[-1]
    assert advice.name == "advice"
    size, head = advice.size, model.policy.action_net
    source, gain = slice(-size, None), _LINEAR_RANGE / advice.scale
    hidden = [m for m in model.policy.mlp_extractor.policy_net if isinstance(m, torch.nn.Linear)]
    with torch.no_grad():
        for layer in hidden:
            if layer.out_features < size:
                raise InputError(f"start_as_demonstrator needs layers of at least {size} units")
            layer.weight[:size] = 0
            layer.weight[:size, source] = gain * torch.eye(size)
            source, gain = slice(size), 1.0
        head.get_parameter("weight")[:, source] = gain / _LINEAR_RANGE * torch.eye(size)
