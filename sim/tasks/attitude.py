"""What the attitude task observes and rewards in the `tuned` preset.

Vectors are in the frame of the heading to hold, so a policy flies the same at any heading.
"""

import math
from typing import Annotated, Any

import numpy as np

from ..autopilot import MOTORS
from ..mixer import mixer_of
from ..onboard import Avionics, Onboard
from ..rotations import compose, cos_tilt, inverse, turn_between, unrotate, up_axis
from ..simd import (
    Hook,
    Lanes,
    Real,
    Struct,
    Table,
    Vec3,
    clip,
    dot,
    exp,
    inline,
    kernel,
    log,
    maximum,
    minimum,
    norm,
    put,
    shortened,
    sqrt,
    vec,
    where,
)
from ..state import Flight, Simulation
from ..vehicle import GRAVITY_MPS2
from .definition import OBSERVATION_LIMIT, Definition, Feature
from .settings import AttitudeTask

FAR_M = 0.5
"""A target that is further away is seen at this distance, as one met in training."""

FEATURES = (
    # As measured, in the frame of the heading to hold.
    Feature("position_error_m", 3, 2.0),
    Feature("velocity_mps", 3, 0.5),
    Feature("up_axis_xy", 2, 2.0),
    Feature("heading_error_rad", 1, 3.0),
    Feature("rates_rad_s", 3, 0.7),
    # As estimated, in the body frame, where the best response hardly depends on the tilt.
    Feature("near_error", 3),
    Feature("slow_velocity", 3),
    Feature("acceleration_mps2", 3, 0.7),
    Feature("error_integral_m_s", 3, 70.0),
    Feature("turning_effort", 3, 5.0),
    Feature("thrust_over_weight_minus_1", 1, 3.0),
    Feature("drag_mps2", 1, 0.4),
    Feature("last_action", 4, 4.0),
    Feature("advice", 4, 4.0),
)
_SIZE = sum(feature.size for feature in FEATURES)
_REVEALED_SIZE = 12
_COS_STEEP = math.cos(math.radians(50))  # what the strongest gusts of Beaufort 5 take
_TUMBLING_RAD_S = 3.5
REWARD_TERMS = (
    *("position", "precision", "velocity", "attitude", "upset", "rates", "action"),
    *("imitation", "correction"),
)


class Terms(Struct):
    scales: Annotated[Any, Table(Real, _SIZE)]
    near_m: float
    slow_mps: float
    per_turn: Vec3
    precision_m: float
    calm_share: float
    position: float
    precision: float
    velocity: float
    attitude: float
    upset: float
    rates: float
    action: float
    imitation: float
    correction: float


@inline
def _softened(vector: Vec3, unit: float) -> Vec3:
    """In this unit while small, and a square root beyond, so that tanh keeps its slope."""
    scaled = vector * (1 / unit)
    return scaled * (1 / sqrt(sqrt(1 + dot(scaled, scaled))))


@kernel
def observe(terms: Terms, avionics: Avionics, onboard: Onboard, block: int) -> None:
    body, heading, estimate = onboard.body, onboard.heading, onboard.estimate
    track = estimate.track
    attitude, seen = track.quaternion, avionics.observation
    error = shortened(onboard.target_world - body.position_world, FAR_M)
    end = put(seen, 0, vec(unrotate(heading, error), unrotate(heading, body.velocity_world)))
    end = put(seen, end, up_axis(compose(inverse(heading), attitude)).xy)
    end = put(seen, end, vec(turn_between(heading, attitude).z, body.rates_body))

    error = shortened(onboard.target_world - track.position_world, FAR_M)
    end = put(seen, end, _softened(unrotate(attitude, error), terms.near_m))
    end = put(seen, end, _softened(unrotate(attitude, track.velocity_world), terms.slow_mps))
    end = put(seen, end, unrotate(attitude, track.acceleration_world))
    end = put(seen, end, unrotate(attitude, onboard.error_integral))
    thrust_mps2, drag_mps2 = track.thrust_mps2, norm(track.push_world.xy)
    turning = (estimate.modelled_angular_acceleration + estimate.angular_bias_body) * terms.per_turn
    if avionics.actions.mode != MOTORS:
        turning = estimate.autopilot.target_rates * 0.14
    end = put(seen, end, vec(turning, thrust_mps2 * (1 / GRAVITY_MPS2) - 1, drag_mps2))
    end = put(seen, end, vec(onboard.sent[0], onboard.advice))
    for k in range(end):
        seen[k] = clip(seen[k] * terms.scales[k], -OBSERVATION_LIMIT, OBSERVATION_LIMIT)


@inline
def _fair_error(flight: Flight) -> Vec3:
    """The true error, less the sensors' drift, which no controller can know of."""
    drift = vec(flight.sensors.drift_m, 0.0)
    return flight.onboard.target_world - flight.body.position_world - drift


@kernel
def reveal(terms: Terms, sim: Simulation, flight: Flight) -> None:
    body, frame, attitude = flight.body, flight.airframe, flight.body.quaternion
    error = shortened(_fair_error(flight), FAR_M)
    acceleration = flight.specific_force_body - unrotate(attitude, vec(0.0, 0.0, GRAVITY_MPS2))
    truth = vec(
        _softened(unrotate(attitude, error), terms.near_m),
        _softened(unrotate(attitude, body.velocity_world), terms.slow_mps),
        acceleration * 0.7,
        _precision(terms, error) * 4 - 3,
        norm(flight.air.mean_world) * 0.2 - 1,
        (frame.mass_kg / sim.avionics.airframe.mass_kg - 1) * 10,
    )
    put(sim.avionics.observation, _SIZE, clip(truth, -OBSERVATION_LIMIT, OBSERVATION_LIMIT))


@inline
def _windiness(flight: Flight) -> Real:
    """The episode's mean wind, where 1 is the middle of Beaufort 5 or more."""
    return minimum(norm(flight.air.mean_world) * (1 / 9.35), 1.0)


@inline
def _precision(terms: Terms, error: Vec3) -> Real:
    """1 at the target and 0 far off. Between, halving the error always earns the same."""
    return maximum(1 - 0.08 * log(1 + dot(error, error) * (1 / terms.precision_m**2)), 0.0)


@inline
def _squared(vector: Lanes, knee: float) -> Real:
    """The squared length while it is under `knee`, and logarithmic beyond.

    A charge that grew without bound would make crashing the cheapest thing to do.
    """
    return knee * knee * log(1 + dot(vector, vector) * (1 / (knee * knee)))


@inline
def _upset(flight: Flight) -> Real:
    """Zero in ordinary flight. Crashes are too rare to learn from, and this comes before them."""
    steepness = maximum(_COS_STEEP - cos_tilt(flight.body.quaternion), 0.0)
    return steepness + 0.02 * maximum(norm(flight.body.rates_body) - _TUMBLING_RAD_S, 0.0)


@kernel
def reward(terms: Terms, sim: Simulation, flight: Flight) -> None:
    body, onboard = flight.body, flight.onboard
    error = _fair_error(flight)
    nearness = exp(-norm(error) * (1 / FAR_M))
    change = onboard.sent[0] - onboard.sent[1]
    disagreement = onboard.proposed - onboard.advice
    correction = onboard.proposed - onboard.action
    earned = vec(terms.position * nearness, terms.precision * _precision(terms, error))
    thrift = terms.calm_share + (1 - terms.calm_share) * _windiness(flight) * _windiness(flight)
    charged = vec(
        terms.velocity * norm(body.velocity_world),
        terms.attitude * abs(turn_between(onboard.heading, body.quaternion).z),
        terms.upset * _upset(flight),
        thrift * thrift * terms.rates * _squared(body.rates_body, 3.0),
        thrift * terms.action * _squared(change, 0.3),
        terms.imitation * nearness * _squared(disagreement, 0.3),
        terms.correction * _squared(correction, 0.3),
    )
    # A crash must never be a way to stop paying.
    excess = where(flight.crashed, 50.0, 0.0)
    put(sim.reward_terms, 0, vec(earned - vec(excess, 0.0), -charged))


def define(task: AttitudeTask) -> Definition:
    features = tuple(
        feature._replace(scale=0.0)
        if feature.name == "advice" and not task.guidance.observe
        else feature
        for feature in FEATURES
    )
    mixer = mixer_of(task.vehicle, 0, 1)
    terms = Terms(
        near_m=0.015,
        slow_mps=0.08,
        per_turn=[
            np.abs(a).mean() / np.mean(mixer.lift) / 1.4
            for a in (mixer.roll, mixer.pitch, mixer.yaw)
        ],
        scales=np.repeat([f.scale for f in features], [f.size for f in features]),
        imitation=task.guidance.imitation_weight,
        correction=task.correction_penalty,
        **dict(task.reward),
    )
    return Definition(
        features,
        REWARD_TERMS,
        observe=lambda: Hook.of(observe, terms),
        reward=lambda: Hook.of(reward, terms),
        reveal=(lambda: Hook.of(reveal, terms)) if task.privileged else Hook,
        terms=terms,
        revealed_size=_REVEALED_SIZE * task.privileged,
    )
