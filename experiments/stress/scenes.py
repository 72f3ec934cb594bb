"""What the stress test flies: which tasks, in which winds, and for how many steps."""

from ...sim.settings import Settings
from ...sim.tasks.settings import AltitudeTask, Task, task_from_dict
from ...sim.vehicle import Vehicle
from ...sim.wind.settings import Gust, Wind

LEVELS = (0, 1, 2, 3, 4, 5)
FAST_STEPS, PYBULLET_STEPS = 10_000_000, 200_000
"""Of a robust filter's main scene: over Beaufort 0 to 4, or over the altitude task's winds."""
SIDE_SHARE = 0.1
"""Other scenes and other filters get this share of those steps."""


class Scene(Settings):
    name: str
    task: Task
    winds: dict[str, Wind]
    share: float = 1.0
    """Of the full number of steps."""

    def under_each_filter(self) -> list["Scene"]:
        others = ["paper", "none"] if self.task.kind == "altitude" else ["none"]
        if self.task.episode_s > 60:
            others = []  # the long flights are about the filter's drift margin alone
        return [
            self.replace(task=self.task.replace(safety="robust")),
            *(self.replace(task=self.task.replace(safety=s), share=SIDE_SHARE) for s in others),
        ]

    def steps_per_wind(self, engine: str) -> float:
        steps = FAST_STEPS if engine == "fast" else PYBULLET_STEPS
        return self.share * steps / min(len(self.winds), len(LEVELS) - 1)


def scene_of(name: str, task: Task, share: float = 1.0) -> Scene:
    """The task in the winds of its kind."""
    if task.kind == "attitude":
        winds = {f"Beaufort {level}": Wind.at_beaufort(level) for level in LEVELS}
        return Scene(name=name, task=task, winds=winds, share=share)
    gusts = tuple(
        Gust(start_s=5.5 + 7 * k, duration_s=3, peak_mps=(0, 0, 3.8 * (-1) ** k), shape="square")
        for k in range(8)
    )
    winds = {
        "training winds": AltitudeTask().wind,
        "3.8 m/s gusts": Wind(vertical_spread_mps=1.0, gusts=gusts),
    }
    return Scene(name=name, task=task.replace(end_on_violation=False), winds=winds, share=share)


def standard_scenes(vehicle: Vehicle) -> list[Scene]:
    modes = ("motors", "rates", "attitude")
    tasks = {mode: task_from_dict({"vehicle": vehicle, "action": mode}) for mode in modes}
    flow = {mode: tasks[mode].replace(episode_s=30) for mode in modes[1:]}
    return [
        *(scene_of(mode, task.replace(sensors="mocap")) for mode, task in tasks.items()),
        *(scene_of(f"{mode}-flow", task, 0.2) for mode, task in flow.items()),
        Scene(
            name="attitude-flow-long",
            task=flow["attitude"].replace(episode_s=300),
            winds={"Beaufort 1": Wind.at_beaufort(1)},
            share=0.24,
        ),
        scene_of("altitude", AltitudeTask()),
        *(
            scene_of(f"altitude-{plant}", AltitudeTask(plant=plant), SIDE_SHARE)
            for plant in ("airsim", "codrone")
        ),
    ]
