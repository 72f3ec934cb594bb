"""Where a vehicle may be."""

import math
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from .errors import InputError
from .settings import Settings, Triple


class Sphere(Settings):
    centre_m: Triple
    radius_m: PositiveFloat


class Cylinder(Settings):
    """Upright, from floor to ceiling."""

    centre_m: tuple[float, float]
    radius_m: PositiveFloat


class SafeSet(Settings):
    """Limits on the centre of mass and the tilt. Add the vehicle's radius to a keep-out's."""

    floor_m: NonNegativeFloat = 0.3
    ceiling_m: PositiveFloat = 2.0
    fence_m: tuple[PositiveFloat, PositiveFloat] = (2.0, 2.0)
    """The largest distance from the origin along x, and along y."""
    max_tilt_deg: Annotated[float, Field(gt=0, lt=90)] = 60.0
    spheres: Annotated[tuple[Sphere, ...], Field(max_length=64)] = ()
    cylinders: Annotated[tuple[Cylinder, ...], Field(max_length=64)] = ()

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.floor_m >= self.ceiling_m:
            raise ValueError(
                f"the safe set is empty: floor_m = {self.floor_m:g} is not below "
                f"ceiling_m = {self.ceiling_m:g}"
            )
        x, y = self.fence_m
        spans = ((-x, x), (-y, y), (self.floor_m, self.ceiling_m))
        grid = np.stack(np.meshgrid(*(np.linspace(*span, 21)[1:-1] for span in spans)), axis=-1)
        if (self.spheres or self.cylinders) and self.clearance_m(grid).max() <= 0:
            raise ValueError("the safe set is empty: the keep-outs fill it")
        return self

    def clearance_m(self, position_world: ArrayLike) -> Any:
        """The distance to the nearest limit, negative outside, for a position or an array."""
        position = np.asarray(position_world, float)
        x, y, z = np.moveaxis(position, -1, 0) if position.ndim > 1 else position.tolist()
        distances = [
            z - self.floor_m,
            self.ceiling_m - z,
            self.fence_m[0] - abs(x),
            self.fence_m[1] - abs(y),
        ]
        keep_outs: list[Sphere | Cylinder] = [*self.spheres, *self.cylinders]
        for keep_out in keep_outs:
            offset = position[..., : len(keep_out.centre_m)] - keep_out.centre_m
            distances.append(np.linalg.norm(offset, axis=-1) - keep_out.radius_m)
        return np.minimum.reduce(distances) if position.ndim > 1 else np.float64(min(distances))

    def check_target(self, target_world: Triple) -> None:
        if len(target_world) != 3 or not all(map(math.isfinite, target_world)):
            raise InputError(f"a target is three finite numbers in metres, got {target_world}")
        if self.clearance_m(target_world) <= 0:
            where = ", ".join(f"{value:g}" for value in target_world)
            raise InputError(
                f"the target ({where}) m is outside the safe set: height {self.floor_m:g} to "
                f"{self.ceiling_m:g} m, within {self.fence_m[0]:g} m in x and "
                f"{self.fence_m[1]:g} m in y, and clear of the keep-outs"
            )
