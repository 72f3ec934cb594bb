"""Turning states into the columns of a flight log."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..agents.pilot import Decision
    from ..sim.signals import Measurement

Row = dict[str, Any]


@cache
def _names(pattern: str, axes: str) -> tuple[str, ...]:
    return tuple(pattern.format(axis) for axis in axes)


def vector_columns(pattern: str, values: Iterable[float], axes: str = "xyz") -> Row:
    """Name each value by putting its axis into `pattern`."""
    return dict(zip(_names(pattern, axes), map(float, values), strict=False))


def state_columns(state: Measurement) -> Row:
    return (
        vector_columns("{}_m", state.position_world)
        | vector_columns("v{}_mps", state.velocity_world)
        | vector_columns("q{}", state.quaternion, "xyzw")
        | vector_columns("{}_rad_s", state.rates_body, "pqr")
        | vector_columns("a{}_mps2", state.specific_force_body)
    )


def decision_columns(decision: Decision) -> Row:
    return {
        **vector_columns("proposed_{}", decision.proposed, "0123"),
        **vector_columns("action_{}", decision.action, "0123"),
        "filter_status": int(decision.status),
        "fallback": int(decision.fallback),
        "thrust_per_weight": decision.setpoint.thrust_per_weight,
        "climb_rate_mps": decision.setpoint.climb_rate_mps,
    }
