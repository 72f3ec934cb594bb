"""The weights of the attitude task's reward terms."""

from pydantic import NonNegativeFloat, PositiveFloat

from ..settings import Settings


class RewardWeights(Settings):
    """The defaults are the `tuned` preset's. docs/tasks.md defines each term."""

    position: NonNegativeFloat = 0.2
    precision: NonNegativeFloat = 1.0
    precision_m: PositiveFloat = 0.003
    """Errors well below this earn no more."""
    velocity: NonNegativeFloat = 0.0
    attitude: NonNegativeFloat = 0.1
    rates: NonNegativeFloat = 0.03
    action: NonNegativeFloat = 1.4


PAPER_WEIGHTS = RewardWeights(
    position=0.1, precision=0.0, velocity=0.2, attitude=0.3, rates=0.3, action=0.1
)
