"""All the state of a simulation: what its vehicles share, and what each has of its own."""

from typing import Annotated, Any

from .autopilot import Autopilot, AutopilotGains
from .dynamics import Airframe, Body
from .onboard import Avionics, Onboard
from .sensing import SensorModel, SensorState
from .simd import (
    LINK,
    Flags,
    FloatRows,
    Floats,
    Hook,
    Mask,
    Real,
    Struct,
    Table,
    Vec2,
    Vec3,
    Vec4,
)
from .wind.model import Air, WindModel

MOST_REWARD_TERMS = 12


class Flight(Struct):
    """One vehicle's present episode. All but `onboard` is the simulator's truth."""

    seed: Vec2
    """Two halves of 16 bits, which a float32 holds exactly."""
    episode: Real
    key: Real
    ticks: Real
    """Physics steps so far."""
    airframe: Airframe
    lag_factors: Vec2
    body: Body
    specific_force_body: Vec3
    air: Air
    delay_ticks: Real
    switch_tick: Real
    """When, within this control period, a delayed command arrives."""
    setpoint_before: Vec4
    setpoint_after: Vec4
    outside: Mask
    exits: Real
    """Times that the vehicle has left the safe set in this control period."""
    was_outside: Mask
    """At any physics step of this control period."""
    crashed: Mask
    """Or, for altitude, ended by a violation."""
    over: Mask
    autopilot: Autopilot
    onboard: Onboard
    sensors: SensorState


class Totals(Struct):
    """Running sums for each vehicle. Those after `scored_steps` cover only such steps."""

    steps: Real
    episodes: Real
    crashes: Real
    violations: Real
    """Exits from the safe set, judged on the true state at every physics step."""
    outside_steps: Real
    interventions: Real
    """Steps whose action the filter changed."""
    fallback_steps: Real
    reward: Real
    scored_steps: Real
    squared_error_m2: Real
    squared_rate_rad2_s2: Real
    squared_action_change: Real
    """From one step to the next, averaged over the action's components."""
    squared_heading_error_rad2: Real
    reward_terms: Annotated[Any, Table(Real, MOST_REWARD_TERMS)]


class Episodes(Struct):
    """How episodes start and end."""

    airframe: Airframe
    """With its faults, before randomisation."""
    spread: Vec4
    """Of mass, inertia, thrust and lag."""
    drag_spread: float
    thrust_kept_per_step: float
    delay_ticks: Vec2
    start_low_m: Vec3
    start_high_m: Vec3
    start_heading_rad: float
    steps: int
    scored_after_steps: int
    end_on_crash: int
    end_on_violation: int
    restart: int
    """Start the next episode in the step that ends one."""


class Buffers(Struct):
    """Arrays that Python reads and writes, with a row for each vehicle."""

    actions: FloatRows
    observations: FloatRows
    final_observations: FloatRows
    advice: FloatRows
    rewards: Floats
    costs: Floats
    terminated: Flags
    truncated: Flags
    truth: FloatRows
    log: FloatRows
    engine: FloatRows
    """Position, quaternion, velocity and angular velocity, then force and torque; world frame."""
    given_wind: FloatRows


class Simulation(Struct):
    flights: Annotated[Flight, LINK]
    totals: Annotated[Totals, LINK]
    blocks: int
    dt_s: float
    ticks_per_step: int
    autopilot_mode: int
    wind_is_given: int
    action_unit: float
    advice_noise: float
    reward_scale: float
    top_rotor_speed_rad_s: float
    term_count: int
    buffers: Buffers
    operate: Hook
    reward: Hook
    """Writes `reward_terms`. This and `reveal` are `(context, simulation, flight)`."""
    reveal: Hook
    """Appends the truth to the observation."""
    avionics: Avionics
    autopilot: AutopilotGains
    wind: WindModel
    sensors: SensorModel
    episodes: Episodes
    reward_terms: Annotated[Any, Table(Real, MOST_REWARD_TERMS)]
