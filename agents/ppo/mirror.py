"""A flat copy of a torch policy and its Adam state, in the layout that the compiled loops use.

Torch's tensors stay the truth: they are read before each loop and written after each update, so
callbacks, `save` and `set_parameters` need know nothing of the copy.
"""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from .matmul import Floats, aligned_zeros, padded
from .network import CHUNK, Network
from .privileged import PrivilegedCriticPolicy

_MOMENTS = ("exp_avg", "exp_avg_sq")


def why_not_mirrored(policy: ActorCriticPolicy) -> str | None:
    """Name the feature of this policy that the compiled networks lack, if there is one."""
    if type(policy) not in (ActorCriticPolicy, PrivilegedCriticPolicy):
        return f"the policy is a {type(policy).__name__}"
    for space in (policy.observation_space, policy.action_space):
        if not isinstance(space, spaces.Box) or len(space.shape) != 1:
            return "a space is not a flat Box"
    if not (policy.mlp_extractor.policy_net and policy.mlp_extractor.value_net):
        return "a network has no hidden layer"
    if policy.use_sde:
        return "use_sde is set"
    if policy.activation_fn is not nn.Tanh:
        return "the activation is not tanh"
    if policy.features_extractor_class is not FlattenExtractor:
        return "the policy has its own features extractor"
    if not policy.log_std.is_cpu or policy.log_std.dtype != torch.float32:
        return "the weights are not float32 on the CPU"
    return None


class Mirror:
    """`state` holds three rows: the parameters (log std first), and Adam's two moments."""

    def __init__(self, policy: ActorCriticPolicy) -> None:
        self.policy = policy
        self._arrays: dict[int, Any] = {}
        self._size = padded(len(policy.log_std))
        chains = [
            [module for module in (*hidden, head) if isinstance(module, nn.Linear)]
            for hidden, head in (
                (policy.mlp_extractor.policy_net, policy.action_net),
                (policy.mlp_extractor.value_net, policy.value_net),
            )
        ]
        self.actor, self.critic = (self._lay_out(chain) for chain in chains)
        self.state = aligned_zeros(3, self._size)
        self.gradient = aligned_zeros(self._size)
        self._views: list[tuple[torch.Tensor, Floats]] = [
            (policy.log_std, self.state[:, : len(policy.log_std)])
        ]
        for chain, network in zip(chains, (self.actor, self.critic), strict=True):
            for linear, (offset, rows, columns) in zip(chain, network.layers, strict=True):
                end, units = offset + rows * columns, linear.out_features
                weights = self.state[:, offset:end].reshape(3, rows, columns)
                weights = weights if linear is chain[-1] else weights.swapaxes(1, 2)
                self._views.append((linear.weight, weights[:, :units, : linear.in_features]))
                self._views.append((linear.bias, self.state[:, end : end + units]))

    def _lay_out(self, chain: list[nn.Linear]) -> Network:
        layers, inputs = [], chain[0].in_features
        for linear in chain:
            outputs = padded(linear.out_features)
            rows, columns = (
                (linear.out_features, inputs) if linear is chain[-1] else (inputs, outputs)
            )
            layers.append((self._size, rows, columns))
            self._size += rows * columns + outputs
            inputs = outputs
        width = max(padded(linear.out_features) for linear in chain)
        return Network(
            layers=np.array(layers, np.int64),
            activations=aligned_zeros(len(chain), CHUNK, width),
            slopes=aligned_zeros(len(chain), CHUNK, width),
            transposed=aligned_zeros(len(chain), width, width),
            ones=np.ones((1, CHUNK), np.float32),
        )

    def why_not_trainable(self) -> str | None:
        """Name the feature of the optimiser that the compiled Adam lacks, if there is one."""
        optimizer = self.policy.optimizer
        if type(optimizer) is not torch.optim.Adam or len(optimizer.param_groups) != 1:
            return "the optimiser is not plain Adam"
        group = optimizer.param_groups[0]
        if group["weight_decay"] or group["amsgrad"] or group["maximize"]:
            return "the optimiser is not plain Adam"
        trained = {id(tensor) for tensor in group["params"] if tensor.requires_grad}
        if trained != {id(tensor) for tensor, _ in self._views}:
            return "some parameters are frozen or were replaced"
        return None

    def read_weights(self) -> None:
        for tensor, view in self._views:
            view[0] = self._array(tensor)

    def read_adam(self) -> int:
        """Copy the moments in, and return how many steps Adam has taken."""
        for tensor, view in self._views:
            state = self._adam_state(tensor)
            for row, moment in enumerate(_MOMENTS, 1):
                view[row] = self._array(state[moment])
        return int(state["step"])

    def write(self, adam_steps: int) -> None:
        for tensor, view in self._views:
            self._array(tensor)[:] = view[0]
            state = self._adam_state(tensor)
            self._array(state["step"]).fill(adam_steps)
            for row, moment in enumerate(_MOMENTS, 1):
                self._array(state[moment])[:] = view[row]

    def _array(self, tensor: torch.Tensor) -> Any:
        """Its memory. Making the view anew would cost more than copying through it."""
        address = tensor.data_ptr()
        if address not in self._arrays:
            self._arrays[address] = tensor.detach().numpy()
        return self._arrays[address]

    def _adam_state(self, tensor: torch.Tensor) -> dict[str, Any]:
        state: dict[str, Any] = self.policy.optimizer.state[tensor]
        if not state:
            state.update({moment: torch.zeros_like(tensor) for moment in _MOMENTS})
            state["step"] = torch.tensor(0.0)
        return state
