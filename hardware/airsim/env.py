"""The altitude task in AirSim, as a Gymnasium environment."""

from typing import Any, ClassVar

from ...sim.envs import FleetEnv
from ...sim.tasks.settings import AltitudeTask
from ..clock import Clock
from .fleet import AirSimFleet
from .target import AirSimTarget, is_overrun


class AirSimEnv(FleetEnv):
    """`info` also holds `dt_s`, the step's length on AirSim's clock, and `overrun`.

    Other keywords are the task's settings. The default plant is `airsim`: AirSim as it is.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": []}  # type: ignore[misc]

    def __init__(
        self,
        address: str | None = None,
        task: AltitudeTask | None = None,
        clock: Clock | None = None,
        **settings: Any,
    ) -> None:
        task = task.replace(**settings) if task else AltitudeTask(**{"plant": "airsim", **settings})
        self._airsim = AirSimFleet(AirSimTarget().fit(task), address, clock)
        super().__init__(self._airsim)

    @property
    def overruns(self) -> int:
        """How many steps so far were more than a tenth off the period."""
        return self._airsim.overruns

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        info["dt_s"] = self._airsim.step_s
        info["overrun"] = is_overrun(self._airsim.step_s, self.dt)
        return observation, reward, terminated, truncated, info
