"""The groups of settings that a task is made of."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from ..settings import Settings

Fraction = Annotated[float, Field(ge=0, lt=1)]


class Gains(Settings):
    """A classical controller, as data. `windward.agents.classical` makes and runs these."""

    name: Literal["PID", "LQR", "PID-observer"]
    values: dict[str, float]


class Guidance(Settings):
    """A classical controller that runs beside the policy, and what the policy learns from it."""

    demonstrator: Gains | None = None
    """Also what a fallback hands control to."""
    observe: bool = False
    """Put its action in the observation; otherwise that place holds zeros."""
    imitation_weight: NonNegativeFloat = 0.0
    """1 is the altitude paper's eq. 11."""
    noise_std: NonNegativeFloat = 0.0
    """Noise on its action, in action units."""


class Randomisation(Settings):
    """Each episode scales these by a factor drawn within 1 plus or minus the fraction."""

    mass: Fraction = 0.0
    inertia: Fraction = 0.0
    thrust: Fraction = 0.0
    lag: Fraction = 0.0
    drag: Fraction = 0.0


class Faults(Settings):
    """What is wrong with the true vehicle. No controller or filter is told."""

    payload_fraction: NonNegativeFloat = 0.0
    """Added mass, as a fraction of the vehicle's."""
    centre_of_mass_m: tuple[float, float] = (0.0, 0.0)
    """Its offset along body x and y."""
    weak_motor_fraction: Fraction = 0.0
    """The thrust that the front right rotor has lost."""
    battery_sag_fraction: Fraction = 0.0
    """The thrust that all rotors lose, steadily, over an episode."""
