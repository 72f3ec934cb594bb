"""Controllers, their tuning and training, and policy files."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .ppo.model import FastPPO

__all__ = ["FastPPO"]


def __getattr__(name: str) -> Any:
    if name == "FastPPO":  # loads torch, which flying must not
        from .ppo.model import FastPPO

        return FastPPO
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
