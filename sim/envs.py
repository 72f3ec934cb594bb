"""Gymnasium's single and vector interfaces to a fleet."""

import math
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .actions import action_limit
from .errors import InputError
from .fleet import Fleet
from .flight_log import COLUMNS
from .signals import Vector
from .stepping import FALLBACK, POSITION, QUATERNION, STATUS, VELOCITY, WIND
from .tasks.definition import OBSERVATION_LIMIT

RENDER_MODES = ["human", "rgb_array"]


def spaces_of(fleet: Fleet) -> tuple[Box, Box]:
    """One vehicle's observation space and action space."""
    limit = action_limit(fleet.task)
    return (
        Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, fleet.observations.shape[1:], np.float32),
        Box(-limit, limit, fleet.actions.shape[1:], np.float32),
    )


class _OverFleet:
    """What the two interfaces share."""

    np_random: np.random.Generator

    def _attach(self, fleet: Fleet, render_mode: str | None) -> tuple[Box, Box]:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be 'human' or 'rgb_array', got {render_mode!r}")
        self.fleet, self.task, self.render_mode = fleet, fleet.task, render_mode
        self.dt = fleet.task.period_s
        """The control period, s."""
        self._renderer: Any = None
        self._takes_any_action = fleet.task.safety == "robust"
        self._seeded = False
        return spaces_of(fleet)

    def set_target(self, target_world: Vector) -> None:
        """Move the target, which must be inside the safe set."""
        self.fleet.set_target(target_world)

    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> None:
        options = options or {}
        if unknown := options.keys() - {"position", "target"}:
            raise InputError(f"unknown reset option {min(unknown)!r}: use position or target")
        if "target" in options:
            self.fleet.set_target(options["target"])
        if seed is None and not self._seeded:
            seed = int(self.np_random.integers(2**62))
        self.fleet.reset(seed, options.get("position"))
        self._seeded = True

    def _step(self, actions: Any) -> None:
        fleet = self.fleet
        if not self._seeded:
            raise InputError("call reset before step")
        actions = np.asarray(actions, np.float32)
        if actions.size != fleet.actions.size or actions.shape[-1:] not in self._widths:
            raise InputError(f"actions must have shape {self._shape}, got {actions.shape}")
        flat = actions.ravel()
        suspect = not self._takes_any_action and not math.isfinite(flat.dot(flat))
        if suspect and not np.isfinite(flat).all():
            raise InputError(f"an action must be finite, got {actions}")
        fleet.step(actions.reshape(fleet.actions.shape))

    def _expect(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._widths = {shape[-1:], *(((), shape[:1]) if shape[-1] == 1 else ())}

    def _draw(self) -> Any:
        if self.render_mode is None:
            return None
        if self._renderer is None:
            from .viewer import Renderer

            self._renderer = Renderer(self.task, self.render_mode)
        row = self.fleet.read_log_row()[0].tolist()
        return self._renderer.render(dict(zip(COLUMNS, row, strict=False)))

    def _close(self) -> None:
        self.fleet.close()
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None


class FleetEnv(_OverFleet, gymnasium.Env[Any, Any]):
    """One vehicle. `info` holds its true state, and what the filter did."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": RENDER_MODES}  # type: ignore[misc]

    def __init__(self, fleet: Fleet, render_mode: str | None = None) -> None:
        self.observation_space, self.action_space = self._attach(fleet, render_mode)
        self._expect(fleet.actions.shape[1:])
        self.metadata = {**self.metadata, "render_fps": 1 / self.dt}  # type: ignore[misc]
        fleet.restart = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._reset(seed, options)
        return self._observe(False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._step(action)
        fleet = self.fleet
        observation, info = self._observe(fleet.costs.item() > 0)
        ends = fleet.terminated.item(), fleet.truncated.item()
        return observation, fleet.rewards.item(), *ends, info

    def _observe(self, violation: bool) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self._draw()
        truth = self.fleet.truth[0].astype(float)
        return self.fleet.observations[0].copy(), {
            "position": truth[POSITION],
            "velocity": truth[VELOCITY],
            "quaternion": truth[QUATERNION],
            "wind": truth[WIND],
            "violation": violation,
            "filter_status": int(truth[STATUS]),
            "fallback": bool(truth[FALLBACK]),
        }

    def render(self) -> Any:
        return self._draw()

    def close(self) -> None:
        self._close()


class FleetVectorEnv(_OverFleet, VectorEnv[Any, Any, Any]):
    """Many vehicles. An episode restarts in the step that ends it, with `final_obs` in `info`."""

    def __init__(self, fleet: Fleet, render_mode: str | None = None) -> None:
        self.single_observation_space, self.single_action_space = self._attach(fleet, render_mode)
        self._expect(fleet.actions.shape)
        self.num_envs = fleet.count
        self.observation_space = batch_space(self.single_observation_space, fleet.count)
        self.action_space = batch_space(self.single_action_space, fleet.count)
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": 1 / self.dt,
            "autoreset_mode": AutoresetMode.SAME_STEP,
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._reset(seed, options)
        return self.fleet.observations.copy(), self._info()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._step(actions)
        fleet, info = self.fleet, self._info()
        info["violation"] = fleet.costs > 0
        terminated, truncated = fleet.terminated.copy(), fleet.truncated.copy()
        ended = terminated | truncated
        if np.count_nonzero(ended):
            rows = np.flatnonzero(ended)
            # As in Gymnasium's own vector environments: an array for each that ended, else None.
            info["final_obs"], info["_final_obs"] = np.empty(fleet.count, object), ended
            info["final_obs"][rows] = np.fromiter(fleet.final_observations[rows], object, len(rows))
        return fleet.observations.copy(), fleet.rewards.copy(), terminated, truncated, info

    def _info(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self._draw()
        truth = self.fleet.truth.copy()
        return {
            "position": truth[:, POSITION],
            "velocity": truth[:, VELOCITY],
            "quaternion": truth[:, QUATERNION],
            "wind": truth[:, WIND],
            "filter_status": truth[:, STATUS],
        }

    def render(self) -> Any:
        """A picture of the first vehicle."""
        frame = self._draw()
        return None if frame is None else (frame,)

    def close_extras(self, **_: Any) -> None:
        self._close()
