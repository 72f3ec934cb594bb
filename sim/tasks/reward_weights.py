"""The weights of the attitude task's reward terms."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from ..settings import Settings


class RewardWeights(Settings):
    """The defaults are the `tuned` preset's. docs/tasks.md defines each term."""

    position: NonNegativeFloat = 1.0
    precision: NonNegativeFloat = 1.0
    precision_m: PositiveFloat = 0.003
    """Errors well below this earn no more."""
    velocity: NonNegativeFloat = 0.0
    attitude: NonNegativeFloat = 0.1
    upset: NonNegativeFloat = 12.0
    rates: NonNegativeFloat = 0.04
    action: NonNegativeFloat = 5.0
    calm_share: Annotated[float, Field(ge=0, le=1)] = 0.08
    """Scales the last two down in still air. They are charged in full from Beaufort 5."""


PAPER_WEIGHTS = RewardWeights(
    position=0.1, precision=0.0, velocity=0.2, attitude=0.3, rates=0.3, action=0.1
)
