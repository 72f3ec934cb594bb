"""Quick flights of a classical controller on the fast engine, for finding its gains."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...sim.fleet import Fleet
from ...sim.signals import Vector
from ...sim.simd import call, kernel
from ...sim.state import Simulation
from ...sim.stepping import POSITION, STEP
from ...sim.tasks.settings import Gains, Guidance, Task
from .hook import demonstrator_hook


@kernel
def _follow_advice(sim: Simulation, steps: int) -> None:
    actions, advice = sim.buffers.actions, sim.buffers.advice
    for _ in range(steps):
        for row in range(actions.shape[0]):
            for column in range(actions.shape[1]):
                actions[row, column] = advice[row, column]
        call(sim.operate, STEP, sim.ticks_per_step)


class Trial:
    """One unfiltered fleet that flies one episode of a task again and again, with new gains."""

    def __init__(self, task: Task, flights: int) -> None:
        bare = task.replace(safety="none", guidance=Guidance(), fallback=False, privileged=False)
        self._fleet = Fleet(bare, flights)
        self._fleet.restart = False

    def totals(
        self, gains: Gains, seed: int, start: Vector | None = None
    ) -> dict[str, NDArray[np.float64]]:
        self._start(gains, seed, start)
        _follow_advice(self._fleet.sim, self._fleet.task.episode_steps)
        return self._fleet.totals()

    def heights_m(self, gains: Gains | Sequence[Gains], start: Vector) -> NDArray[np.float64]:
        """The true height after each step, with a column for each flight."""
        fleet = self._fleet
        self._start(gains, 0, start)
        heights = np.empty((fleet.task.episode_steps, fleet.count))
        for row in heights:
            fleet.step(fleet.advice)
            row[:] = fleet.truth[:, POSITION][:, 2]
        return heights

    def _start(self, gains: Gains | Sequence[Gains], seed: int, start: Vector | None) -> None:
        fleet = self._fleet
        fleet.sim.avionics.demonstrate = demonstrator_hook(fleet.task, gains, fleet.count)
        fleet.reset(seed, start)
