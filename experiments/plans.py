"""One training run, settled in full before any work starts."""

import functools
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..agents import recipes
from ..agents.classical import default_gains, tune
from ..agents.controllers import CLASSICAL
from ..agents.flying import TUNING_SEED
from ..agents.policy import Policy
from ..sim.errors import InputError
from ..sim.tasks.settings import Gains, Guidance, Task, task_from_dict
from .comparison import DEMONSTRATORS
from .config import Config, configured, last, make_task, to_toml
from .training_runs import FORMAT_VERSION

FINE_TUNING_SHARE = 0.25
"""Of a method's steps, when it starts from a trained policy."""


@dataclass(frozen=True)
class Plan:
    method: str
    task: Task
    recipe: recipes.Recipe
    seed: int
    demonstrator: str
    """The controller to tune, if the task needs a demonstrator and has no gains for it."""

    def with_gains(self, quick: bool = False) -> "Plan":
        """Tune the demonstrator, if there is one to tune. This takes seconds."""
        task, guidance = self.task, self.task.guidance
        needed = guidance.observe or guidance.imitation_weight or task.fallback
        if guidance.demonstrator is not None or not needed:
            return self
        gains = classical_gains(task, self.demonstrator, quick)
        return replace(self, task=task.replace(guidance=guidance.replace(demonstrator=gains)))

    def values(self) -> dict[str, Any]:
        """Every setting, as a config that makes this plan again."""
        own = {"method": self.method, "seed": self.seed, "demonstrator": self.demonstrator}
        return own | self.recipe.model_dump(mode="json") | self.task.model_dump(mode="json")

    def to_toml(self) -> str:
        return to_toml(self.values())


def make_plan(kind: str, *configs: Config, quick: bool = False) -> Plan:
    """The plan of the method that the configs name. With none, the filtered default method."""
    method, seed = last("method", configs), last("seed", configs, 0)
    demonstrator = last("demonstrator", configs, DEMONSTRATORS[kind])
    if type(seed) is not int or not 0 <= seed < TUNING_SEED:
        raise InputError(f"seed must be a whole number from 0 to {TUNING_SEED - 1}, got {seed!r}")
    if demonstrator not in CLASSICAL:
        raise InputError(f"demonstrator must be {' or '.join(CLASSICAL)}, got {demonstrator!r}")
    if method is None:
        configs = ({"safety": "robust"}, *configs)
    elif method == "PPO-paper" and kind == "attitude":
        if last("preset", configs, "paper") != "paper":
            raise InputError("the method PPO-paper has only preset = 'paper'")
        configs = ({"preset": "paper"}, *configs)
    base = make_task(kind, *configs)
    method = recipes.default_method(base) if method is None else method
    task, recipe = recipes.method(method, base, None, quick)
    return Plan(
        method, configured(task, *configs), configured(recipe, *configs), seed, demonstrator
    )


def continued(parent: Plan, *configs: Config, quick: bool = False) -> Plan:
    """The plan that fine-tunes `parent`'s policy, on its task as the configs change it."""
    task = moved(parent.task, *configs)
    if task.vehicle != parent.task.vehicle or last("demonstrator", configs):
        task = task.replace(guidance=task.guidance.replace(demonstrator=None))
    inherited = dict(task) | {"method": parent.method, "demonstrator": parent.demonstrator}
    inherited |= {"net_arch": parent.recipe.net_arch}
    plan = make_plan(task.kind, inherited, *configs, quick=quick)
    if plan.recipe.net_arch != parent.recipe.net_arch:
        raise InputError(f"the policy has net_arch = {list(parent.recipe.net_arch)}, and keeps it")
    if last("steps", configs) is None:
        steps = max(1, round(plan.recipe.steps * FINE_TUNING_SHARE))
        plan = replace(plan, recipe=plan.recipe.replace(steps=steps))
    return plan


def plan_of_run(folder: Path) -> Plan:
    """The plan that a run folder was trained by."""
    Policy.load(folder)  # refuses a run whose observations this release cannot reproduce
    try:
        record = json.loads((folder / "run.json").read_bytes())
        if record["format_version"] != FORMAT_VERSION:
            raise ValueError(f"format {record['format_version']}; this reads {FORMAT_VERSION}")
        task, recipe = task_from_dict(record["task"]), recipes.Recipe(**record["recipe"])
        gains = task.guidance.demonstrator
        demonstrator = gains.name if gains else DEMONSTRATORS[task.kind]
        return Plan(record["method"], task, recipe, record["seed"], demonstrator)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"cannot use {folder / 'run.json'}: {error}") from None


def moved(trained: Task, *configs: Config) -> Task:
    """A policy's task as the configs change it, if its inputs and outputs keep their meaning."""
    for key in ("kind", "preset", "plant", "action", "period_s"):
        old = getattr(trained, key, None)
        if old is not None and (new := last(key, configs, old)) != old:
            raise InputError(
                f"the policy was trained with {key} = {old!r}, and cannot take {new!r}"
            )
    task = make_task(trained.kind, dict(trained), *configs)
    measured_s = task.vehicle.command_delay_s
    if (
        measured_s is None
        or task.vehicle == trained.vehicle
        or last("delay_s", configs) is not None
    ):
        return task
    return task.replace(delay_s=measured_s)


def bare(task: Task) -> Task:
    """The task as a classical controller flies it: with nothing that is there for a learner."""
    neutral = {"safety": "none", "guidance": Guidance(), "fallback": False, "privileged": False}
    neutral |= {"reward_scale": 1.0, "correction_penalty": 0.0}
    return task.replace(**neutral)


def classical_gains(task: Task, name: str, quick: bool = False) -> Gains:
    """The altitude paper's Ziegler-Nichols PID, or an attitude controller tuned for the task."""
    return _classical_gains(bare(task).model_dump_json(), name, quick)


@functools.cache
def _classical_gains(task_json: str, name: str, quick: bool) -> Gains:
    task = task_from_dict(json.loads(task_json))
    return default_gains(task, name) if task.kind == "altitude" else tune(task, name, quick)
