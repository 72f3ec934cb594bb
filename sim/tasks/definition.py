"""What a task's module tells the simulator and the pilot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..simd import Hook

OBSERVATION_LIMIT = 100.0
"""Observations are clipped to plus or minus this."""


class Feature(NamedTuple):
    """A run of the observation: the named quantity, times `scale`."""

    name: str
    size: int
    scale: float = 1.0


@dataclass(frozen=True)
class Definition:
    """Hooks are made on demand, since a real flight needs only `observe` compiled."""

    features: tuple[Feature, ...]
    reward_terms: tuple[str, ...]
    observe: Callable[[], Hook]
    reward: Callable[[], Hook]
    reveal: Callable[[], Hook] = Hook
    revealed_size: int = 0
    terms: Any = None
    """The struct that the hooks read, if training may adjust its weights."""

    @property
    def actor_size(self) -> int:
        return sum(feature.size for feature in self.features)
