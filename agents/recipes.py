"""The named training methods: what each changes in a task, and how PPO is run on it."""

from typing import Annotated, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ..sim.errors import InputError
from ..sim.settings import Settings
from ..sim.tasks.settings import AltitudeTask, AttitudeTask, Gains, Guidance, Task

Share = Annotated[float, Field(ge=0, le=1)]

METHODS = {
    "altitude": ("PPO", "PPO-Safety", "Hybrid-DGRL", "Hybrid-DGRL-tuned"),
    "attitude": ("PPO-paper", "PPO", "PPO-Safety", "PPO-Lagrangian", "Hybrid-DGRL"),
}
MOST_ROLLOUT_STEPS = 4_000_000


class Lagrangian(Settings):
    """Charges each step outside the safe set a multiplier that is learnt by dual ascent."""

    allowed_fraction: Share = 1e-4
    """The share of steps that may be outside."""
    learning_rate: PositiveFloat = 0.5


class Recipe(Settings):
    """How to run PPO. The defaults, and the names that it has, are Stable-Baselines3's."""

    steps: PositiveInt = 1_000_000
    """Rounded up to whole rollouts."""
    n_envs: PositiveInt = 1
    n_steps: Annotated[int, Field(ge=2)] = 2048
    batch_size: Annotated[int, Field(ge=2)] = 64
    n_epochs: Annotated[int, Field(ge=1, le=100)] = 10
    learning_rate: PositiveFloat = 3e-4
    final_rate_fraction: Share = 1.0
    """The learning rate falls in a straight line to this share of itself."""
    warm_up_fraction: Share = 0.0
    """It first rises from zero over this share of the run."""
    gamma: Share = 0.99
    gae_lambda: Share = 0.95
    clip_range: PositiveFloat = 0.2
    target_kl: PositiveFloat | None = None
    ent_coef: float = 0.0
    vf_coef: NonNegativeFloat = 0.5
    max_grad_norm: PositiveFloat = 0.5
    net_arch: Annotated[tuple[Annotated[int, Field(ge=1, le=1024)], ...], Field(max_length=8)] = (
        64,
        64,
    )
    log_std_init: float = 0.0
    max_std: PositiveFloat | None = None
    """A ceiling on the standard deviation of the exploration noise."""
    validations: NonNegativeInt = 20
    """How many times in a run the policy flies the validation flights."""
    validation_flights: Annotated[int, Field(ge=1, le=4096)] = 16
    keep_best: bool = False
    """Return the policy that did best on those flights, not the last."""
    twins: bool = False
    """Fly vehicles in pairs that meet the same wind, with opposite exploration noise."""
    keep_to_budget: bool = False
    """After each validation, adjust the charges on body rate and chatter to meet the budget."""
    start_as_demonstrator: bool = False
    """If the policy observes the demonstrator's action, start it out repeating that action."""
    lagrangian: Lagrangian | None = None

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if self.n_envs * self.n_steps > MOST_ROLLOUT_STEPS:
            raise ValueError(f"n_envs times n_steps can be at most {MOST_ROLLOUT_STEPS:,}")
        if self.twins and self.n_envs % 2:
            raise ValueError(f"twins need an even n_envs, got {self.n_envs}")
        return self

    def learning_rate_at(self, remaining: float) -> float:
        """The schedule, by the share of the run that is left."""
        risen = min((1 - remaining) / self.warm_up_fraction, 1) if self.warm_up_fraction else 1
        fallen = self.final_rate_fraction + (1 - self.final_rate_fraction) * remaining
        return self.learning_rate * risen * fallen


def default_method(task: Task) -> str:
    if task.kind == "altitude":
        return "Hybrid-DGRL-tuned"
    return "PPO-paper" if task.preset == "paper" else "Hybrid-DGRL"


def method(
    name: str, base_task: Task, demonstrator: Gains | None = None, quick: bool = False
) -> tuple[Task, Recipe]:
    """The task and recipe of a named method. `quick` cuts it to a second or two."""
    if name not in METHODS[base_task.kind]:
        choices = ", ".join(METHODS[base_task.kind])
        raise InputError(f"unknown method {name!r} for the {base_task.kind} task: use {choices}")
    if base_task.kind == "altitude":
        task, recipe = _altitude(name, base_task, demonstrator)
        quick_steps = 30_720
    else:
        task, recipe = _attitude(name, base_task, demonstrator)
        quick_steps = 10_240 if name == "PPO-paper" else 400_000
    return task, recipe.replace(steps=quick_steps, validations=2) if quick else recipe


def _altitude(name: str, task: AltitudeTask, demonstrator: Gains | None) -> tuple[Task, Recipe]:
    paper = Recipe(n_steps=512)
    if name in ("PPO", "PPO-Safety"):
        return task.replace(safety="none" if name == "PPO" else "paper"), paper
    guidance = Guidance(demonstrator=demonstrator, observe=True, imitation_weight=1.0)
    if name == "Hybrid-DGRL":
        return task.replace(safety="paper", guidance=guidance), paper
    task = task.replace(
        safety="robust", guidance=guidance, reward_scale=0.001, correction_penalty=20
    )
    return task, paper.replace(keep_best=True)


def _attitude(name: str, task: AttitudeTask, demonstrator: Gains | None) -> tuple[Task, Recipe]:
    if name == "PPO-paper":
        if task.preset != "paper":
            shared = {
                key: getattr(task, key) for key in ("vehicle", "wind", "safe_set", "target_m")
            }
            task = AttitudeTask(preset="paper", **shared)
        return task, Recipe(steps=95_000, validations=5)
    recipe = Recipe(
        steps=24_000_000,
        n_envs=256,
        n_steps=64,
        batch_size=1024,
        n_epochs=3,
        learning_rate=1e-3,
        final_rate_fraction=0.0,
        warm_up_fraction=0.05,
        target_kl=0.05,
        gae_lambda=0.97,
        ent_coef=0.025,
        log_std_init=-2.0,
        max_std=0.15,
        validations=24,
        validation_flights=48,
        keep_best=True,
        twins=True,
        keep_to_budget=True,
    )
    # Short episodes practise the start in a strong wind, which is where new policies crash.
    task = task.replace(privileged=True, episode_s=5.0, reward_scale=0.02)
    if name == "PPO":
        return task.replace(safety="none"), recipe
    if name == "PPO-Lagrangian":
        return task.replace(safety="none"), recipe.replace(lagrangian=Lagrangian())
    task = task.replace(safety="robust", correction_penalty=1.0)
    if name == "PPO-Safety":
        return task, recipe
    guidance = Guidance(demonstrator=demonstrator, observe=True, imitation_weight=0.005)
    return task.replace(guidance=guidance, episode_s=20.0), recipe.replace(
        start_as_demonstrator=True, log_std_init=-2.7, learning_rate=8e-4, ent_coef=0.04
    )
