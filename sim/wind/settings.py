"""What wind a task blows. The parts of a `Wind` add up."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from ..errors import InputError
from ..settings import Settings, Triple
from .record_format import RecordFormat

BEAUFORT_MPS = (
    (0.0, 0.2),
    (0.3, 1.5),
    (1.6, 3.3),
    (3.4, 5.4),
    (5.5, 7.9),
    (8.0, 10.7),
    (10.8, 13.8),
    (13.9, 17.1),
    (17.2, 20.7),
)
"""The band of mean speeds of each level."""
PEAK_FACTOR = 1.7
"""A level's wind is capped at this multiple of the top of its band."""

Level = Annotated[int, Field(ge=0, lt=len(BEAUFORT_MPS))]
Shape = Literal["cosine", "square"]


class Gust(Settings):
    """One gust at a set time: a 1-cosine pulse, or a square one."""

    start_s: NonNegativeFloat
    duration_s: PositiveFloat
    peak_mps: Triple
    shape: Shape = "cosine"


class RandomGusts(Settings):
    """Gusts that keep coming, each drawn uniformly from these ranges."""

    every_s: tuple[PositiveFloat, PositiveFloat] = (5.0, 15.0)
    duration_s: tuple[PositiveFloat, PositiveFloat] = (1.0, 3.0)
    fraction_of_mean: NonNegativeFloat = 0.3
    """The largest gust along the mean wind."""
    vertical_mps: NonNegativeFloat = 0.0
    """The largest gust up or down."""
    shape: Shape = "cosine"

    @model_validator(mode="after")
    def _do_not_overlap(self) -> Self:
        if max(self.duration_s) > min(self.every_s):
            raise ValueError("a gust's duration_s cannot exceed every_s, the time between gusts")
        return self


class Wind(Settings):
    """The velocity of the air, where it blows to, in the world frame. The default is calm."""

    beaufort: tuple[Level, ...] = ()
    """Each episode draws one of these levels, a mean speed in its band and a direction."""
    steady_mps: Triple = (0.0, 0.0, 0.0)
    vertical_spread_mps: NonNegativeFloat = 0.0
    """Each episode draws a steady vertical wind within plus or minus this."""
    turbulence: bool = False
    """Dryden turbulence at its lowest height, with the horizontal mean speed as W20."""
    random_gusts: RandomGusts | None = None
    gusts: Annotated[tuple[Gust, ...], Field(max_length=1000)] = ()
    record: str | None = None
    """The path of a wind record, which each episode replays from a random moment."""
    record_format: RecordFormat = RecordFormat()
    record_beaufort: Level | None = None
    """Scale the record so that its mean speed is in the middle of this level."""

    @field_validator("beaufort", mode="before")
    @classmethod
    def _one_level_or_several(cls, levels: object) -> object:
        return (levels,) if isinstance(levels, int) else levels

    @classmethod
    def at_beaufort(cls, *levels: int) -> "Wind":
        """The attitude task's wind: a mean within a level's band, turbulence and gusts."""
        return cls(beaufort=levels, turbulence=True, random_gusts=RandomGusts())

    def __add__(self, other: "Wind") -> "Wind":
        x, y, z = (a + b for a, b in zip(self.steady_mps, other.steady_mps, strict=True))
        merged = {"steady_mps": (x, y, z), "gusts": self.gusts + other.gusts}
        calm = Wind()
        for name, value in other:
            if name in merged or value == getattr(calm, name):
                continue
            if getattr(self, name) != getattr(calm, name):
                raise InputError(f"both winds set {name}, and a sum can hold only one")
            merged[name] = value
        return self.replace(**merged)
