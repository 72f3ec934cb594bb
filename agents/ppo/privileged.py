"""An actor-critic policy whose critic sees the whole observation, and its actor only the start."""

from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import MlpExtractor


class _PrivilegedExtractor(MlpExtractor):
    def __init__(self, actor_size: int, critic_size: int, *arguments: Any) -> None:
        super().__init__(actor_size, *arguments)
        critic = MlpExtractor(critic_size, *arguments)
        self.value_net, self.latent_dim_vf = critic.value_net, critic.latent_dim_vf
        self.actor_size = actor_size

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward_actor(features[:, : self.actor_size])


class PrivilegedCriticPolicy(ActorCriticPolicy):
    """The actor reads the first `actor_size` observations. Stock `PPO` takes this class too."""

    def __init__(self, *arguments: Any, actor_size: int, **keywords: Any) -> None:
        self.actor_size = actor_size
        super().__init__(*arguments, **keywords)

    def _build_mlp_extractor(self) -> None:
        if not 0 < self.actor_size <= self.features_dim:
            raise ValueError(f"actor_size must be 1 to {self.features_dim}, got {self.actor_size}")
        self.mlp_extractor = _PrivilegedExtractor(
            self.actor_size, self.features_dim, self.net_arch, self.activation_fn, self.device
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "actor_size": self.actor_size}
