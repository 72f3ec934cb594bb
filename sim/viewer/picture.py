"""What a scene hands to the window or the canvas: solids, lines and labels in the world frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Colour = tuple[int, int, int]

SKY: Colour = (17, 24, 39)
FLOOR: Colour = (30, 41, 59)
GRID: Colour = (47, 61, 82)
FENCE: Colour = (122, 72, 90)
WIND: Colour = (165, 196, 226)
TEXT: Colour = (226, 232, 240)
FILTER: Colour = (255, 150, 30)
ALARM: Colour = (255, 70, 70)
LANES: tuple[Colour, ...] = (
    (56, 189, 248),
    (190, 150, 255),
    (74, 222, 128),
    (250, 230, 110),
    (244, 130, 190),
    (220, 226, 235),
)
"""Orange and red are kept for the filter."""

CAMERA_PITCH_DEG = -18.0
"""The camera starts looking north, so that east is to the right."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Faces of one colour: (n, 4, 3) corners, anticlockwise seen from outside."""

    quads: Array
    colour: Colour
    opacity: float = 1.0

    @cached_property
    def normals(self) -> Array:
        quads = self.quads
        normals = np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1])
        return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))


class Solid(NamedTuple):
    """A mesh in place. A picture holds each mesh at most once."""

    mesh: Mesh
    position_world: Array
    body_to_world: Array


class Lines(NamedTuple):
    ends_world: Array
    """(n, 2, 3)."""
    colours: Array
    """(n, 3), from 0 to 255."""
    width_px: float

    @classmethod
    def through(cls, points: ArrayLike, colours: ArrayLike, width_px: float = 1.0) -> "Lines":
        """Join each run of points, given as (..., points, 3), with straight lines."""
        runs = np.asarray(points, dtype=np.float64)
        ends = np.stack([runs[..., :-1, :], runs[..., 1:, :]], axis=-2).reshape(-1, 2, 3)
        return cls(ends, np.broadcast_to(np.asarray(colours, float), (len(ends), 3)), width_px)


class Label(NamedTuple):
    """Lines of text, centred above a point."""

    lines: tuple[str, ...]
    position_world: Array
    colour: Colour


class Picture(NamedTuple):
    t_s: float
    solids: list[Solid]
    lines: list[Lines]
    labels: list[Label]
    focus_world: Array
    half_view_m: tuple[float, float]
    """How much must be in view to each side of the focus, and above and below it."""


def fade(colours: ArrayLike, strength: ArrayLike) -> Array:
    """Blend colours into the floor's as `strength` falls to 0. The window's lines are opaque."""
    return np.asarray(FLOOR + np.subtract(colours, FLOOR) * np.asarray(strength)[..., None])
