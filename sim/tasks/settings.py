"""The two tasks, each as one frozen value that says everything about its episodes."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from ..safe_set import SafeSet
from ..sensors import PROFILES, Sensors
from ..settings import Settings, Triple
from ..vehicle import Vehicle
from ..vehicles import load_vehicle
from ..wind.settings import Gust, RandomGusts, Wind
from .parts import Faults, Gains, Guidance, Randomisation
from .reward_weights import PAPER_WEIGHTS, RewardWeights

__all__ = [
    "LONGEST_EPISODE_S",
    "AltitudeTask",
    "AttitudeTask",
    "Faults",
    "Gains",
    "Guidance",
    "Randomisation",
    "RewardWeights",
    "Task",
    "task_from_dict",
]

LONGEST_EPISODE_S = 36_000.0
_MAX_DELAY_PERIODS = 14


def _vehicle(value: Any) -> Any:
    return load_vehicle(os.fspath(value)) if isinstance(value, str | os.PathLike) else value


def _wind(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return Wind(record=str(os.fspath(value)))
    return Wind.at_beaufort(value) if hasattr(value, "__index__") else value


def _sensors(value: Any) -> Any:
    if isinstance(value, str) and value not in PROFILES:
        raise ValueError(f"unknown profile {value!r}: use {', '.join(PROFILES)}")
    return PROFILES[value] if isinstance(value, str) else value


def _span(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


_Span = Annotated[tuple[NonNegativeFloat, NonNegativeFloat], BeforeValidator(_span)]
_UNSET: Any = None  # the default depends on the plant or preset: see `_defaults`


class _Task(Settings):
    vehicle: Annotated[Vehicle, BeforeValidator(_vehicle)] = _UNSET
    """Or a shipped vehicle's name, or the path of a TOML or URDF file."""
    wind: Annotated[Wind, BeforeValidator(_wind)] = _UNSET
    """Or a Beaufort level, or the path of a wind record."""
    sensors: Annotated[Sensors, BeforeValidator(_sensors)] = _UNSET
    """Or a profile's name."""
    period_s: Annotated[float, Field(ge=0.001, le=10)] = _UNSET
    """The control period."""
    delay_s: _Span = _UNSET
    """Each episode draws its command delay from this range."""
    episode_s: Annotated[float, Field(gt=0, le=LONGEST_EPISODE_S)] = _UNSET
    scored_after_s: NonNegativeFloat = 0.0
    """Errors before this time are left out of a fleet's totals."""
    target_m: Triple = (0.0, 0.0, 1.0)
    safe_set: SafeSet = _UNSET
    randomisation: Randomisation = _UNSET
    faults: Faults = Faults()
    guidance: Guidance = Guidance()
    fallback: bool = False
    """Hand control to the demonstrator when the policy fails or keeps fighting the filter."""
    reward_scale: PositiveFloat = 1.0
    correction_penalty: NonNegativeFloat = 0.0
    """The charge for the squared change that the filter makes to an action."""
    privileged: bool = False
    """Append the truth to the observation, for a critic."""

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {}

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = {name: value for name, value in given.items() if value is not None}
        values = {**cls._defaults(given), **given}
        vehicle = values["vehicle"] = _vehicle(values["vehicle"])
        if "delay_s" not in given and getattr(vehicle, "command_delay_s", None) is not None:
            values["delay_s"] = vehicle.command_delay_s
        return values

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        self.safe_set.check_target(self.target_m)
        if self.delay_s[0] > self.delay_s[1]:
            raise ValueError(f"delay_s must be (shortest, longest), got {self.delay_s}")
        if max(*self.delay_s, self.sensors.delay_s) > _MAX_DELAY_PERIODS * self.period_s:
            raise ValueError(f"a delay_s can be at most {_MAX_DELAY_PERIODS} control periods")
        return self

    @property
    def episode_steps(self) -> int:
        return max(1, round(self.episode_s / self.period_s))


class AltitudeTask(_Task):
    """Hold a height in vertical gusts, by giving an autopilot a climb rate once a second."""

    kind: Literal["altitude"] = "altitude"
    plant: Literal["paper", "airsim", "codrone"] = "paper"
    safety: Literal["none", "paper", "robust"] = "none"
    command_lag_s: NonNegativeFloat = _UNSET
    """The time constant with which the autopilot takes up a new climb rate."""
    start_height_m: _Span = _UNSET
    end_on_violation: bool = True

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        gusts = RandomGusts(duration_s=(3, 3), fraction_of_mean=0, vertical_mps=3, shape="square")
        airsim = {
            "vehicle": "airsim",
            "wind": Wind(vertical_spread_mps=1.0, random_gusts=gusts),
            "sensors": "exact",
            "period_s": 1.0,
            "delay_s": 0.01,  # AirSim's rotors act two or three of its 3 ms steps late
            "command_lag_s": 0.0,
            "episode_s": 60.0,
            "safe_set": SafeSet(),
            "randomisation": Randomisation(),
            "start_height_m": (0.5, 1.8),
        }
        differences: dict[str, dict[str, Any]] = {
            # Fitted so that Ziegler-Nichols finds the paper's ultimate gain and period.
            "paper": {"delay_s": 0.27, "command_lag_s": 0.5},
            # Estimates. The range sensor ends at 1.5 m.
            "codrone": {
                "vehicle": "codrone",
                "sensors": "range",
                "delay_s": (0.05, 0.15),
                "command_lag_s": 0.2,
                "safe_set": SafeSet(ceiling_m=1.4),
                "start_height_m": (0.6, 1.1),
            },
        }
        return {**airsim, **differences.get(str(given.get("plant", "paper")), {})}

    @property
    def action(self) -> Literal["climb"]:
        return "climb"

    def for_evaluation(self, wind: Wind | None = None) -> Self:
        """The paper's test flight: start low, and meet a 3.8 m/s downward gust at 30 s."""
        gust = Gust(start_s=30, duration_s=3, peak_mps=(0, 0, -3.8), shape="square")
        return self.replace(
            wind=wind or Wind(gusts=(gust,)),
            start_height_m=(0.6, 0.7),
            episode_s=60.0,
            scored_after_s=10.0,
            end_on_violation=False,
            privileged=False,
        )


class AttitudeTask(_Task):
    """Hold a position and a heading in wind."""

    kind: Literal["attitude"] = "attitude"
    preset: Literal["tuned", "paper"] = "tuned"
    action: Literal["motors", "rates", "attitude"] = "motors"
    safety: Literal["none", "robust"] = "none"
    reward: RewardWeights = _UNSET
    start_spread_m: NonNegativeFloat = 0.3
    """Episodes start up to this far from the target along each axis."""
    start_heading_rad: NonNegativeFloat = _UNSET
    """Episodes start up to this far from the heading to hold."""

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        defaults = {
            "vehicle": "cq230",
            "wind": Wind.at_beaufort(0, 1, 2, 3, 4, 5),
            "sensors": "mocap",
            "period_s": 0.01,
            "delay_s": 0.01,
            "episode_s": 10.0,
            "safe_set": SafeSet(),
            "randomisation": Randomisation(mass=0.1, inertia=0.1, thrust=0.05, lag=0.2, drag=0.2),
            "reward": RewardWeights(),
            "start_heading_rad": 0.5,
        }
        if given.get("preset") == "paper":
            return defaults | {
                "sensors": "exact",
                "period_s": 0.02,
                "delay_s": 0.0,
                "randomisation": Randomisation(),
                "reward": PAPER_WEIGHTS,
                "start_heading_rad": 0.0,
            }
        if given.get("action", "motors") != "motors":
            return defaults | {
                "sensors": "flow",
                "period_s": 0.02,
                "delay_s": (0.01, 0.06),
                # Drift sets the error in calm air, so effort spent there buys nothing.
                "reward": RewardWeights(calm_share=0.5),
            }
        return defaults

    @model_validator(mode="after")
    def _paper_preset_is_the_papers(self) -> Self:
        if self.preset == "paper" and self.action != "motors":
            raise ValueError("preset 'paper' has only action 'motors': use preset 'tuned'")
        return self

    def for_evaluation(self, wind: Wind | int | None = None) -> Self:
        """Flights of 25 s that start at the target and are scored after the first 5 s."""
        return self.replace(
            wind=self.wind if wind is None else wind,
            start_spread_m=0.0,
            start_heading_rad=0.0,
            episode_s=25.0,
            scored_after_s=5.0,
            privileged=False,
        )


Task: TypeAlias = AltitudeTask | AttitudeTask


def task_from_dict(values: dict[str, Any]) -> Task:
    """The inverse of `task.model_dump()`."""
    build: Callable[..., Task] = AltitudeTask if values.get("kind") == "altitude" else AttitudeTask
    return build(**values)
