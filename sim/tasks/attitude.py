"""What the attitude task observes and rewards in the `tuned` preset.

Vectors are in the frame of the heading to hold, so a policy flies the same at any heading.
"""

from typing import Annotated, Any

import numpy as np

from ..dynamics import drag_body
from ..onboard import Avionics, Onboard
from ..rotations import compose, inverse, rotate, turn_between, unrotate, up_axis
from ..simd import (
    Hook,
    Real,
    Struct,
    Table,
    clip,
    dot,
    exp,
    kernel,
    minimum,
    norm,
    put,
    shortened,
    total,
    vec,
    where,
)
from ..state import Flight, Simulation
from .definition import OBSERVATION_LIMIT, Definition, Feature
from .settings import AttitudeTask

FAR_M = 0.5
"""A target that is further away is seen at this distance, as one met in training."""
NEAR_M = 0.08

FEATURES = (
    Feature("position_error_m", 3, 3.0),
    Feature("near_position_error_m", 3, 20.0),
    Feature("velocity_mps", 3, 2.0),
    Feature("up_axis_xy", 2, 3.0),
    Feature("heading_error_rad", 1, 2.0),
    Feature("rates_rad_s", 3, 0.5),
    Feature("disturbance_mps2", 3, 0.3),
    Feature("error_integral_m_s", 3, 20.0),
    Feature("rotor_speed_over_hover", 4, 4.0),
    Feature("last_action", 4, 2.0),
    Feature("advice", 4, 2.0),
)
_SIZE = sum(feature.size for feature in FEATURES)
_REVEALED_SIZE = 15
REWARD_TERMS = (
    *("position", "precision", "velocity", "attitude", "rates", "action"),
    *("imitation", "correction"),
)


class Terms(Struct):
    scales: Annotated[Any, Table(Real, _SIZE)]
    position: float
    precision: float
    velocity: float
    attitude: float
    rates: float
    action: float
    imitation: float
    correction: float


@kernel
def observe(terms: Terms, avionics: Avionics, onboard: Onboard, block: int) -> None:
    body, heading, seen = onboard.body, onboard.heading, avionics.observation
    error = unrotate(heading, onboard.target_world - body.position_world)
    end = put(seen, 0, vec(shortened(error, FAR_M), shortened(error, NEAR_M)))
    end = put(seen, end, unrotate(heading, body.velocity_world))
    end = put(seen, end, up_axis(compose(inverse(heading), body.quaternion)).xy)
    end = put(seen, end, vec(turn_between(heading, body.quaternion).z, body.rates_body))
    end = put(seen, end, unrotate(heading, onboard.estimate.disturbance_world))
    end = put(seen, end, unrotate(heading, onboard.error_integral))
    end = put(seen, end, body.rotor_speeds * (1 / avionics.actions.hover_speed) - 1)
    end = put(seen, end, vec(onboard.sent[0], onboard.advice))
    for k in range(end):
        seen[k] = clip(seen[k] * terms.scales[k], -OBSERVATION_LIMIT, OBSERVATION_LIMIT)


@kernel
def reveal(terms: Terms, sim: Simulation, flight: Flight) -> None:
    body, frame, heading = flight.body, flight.airframe, flight.onboard.heading
    error = unrotate(heading, flight.onboard.target_world - body.position_world)
    drag = drag_body(frame, body, body.rotor_speeds, flight.air.velocity_world) / frame.mass_kg
    truth = vec(
        shortened(error, NEAR_M) * 20,
        unrotate(heading, body.velocity_world) * 4,
        body.rates_body * 0.5,
        unrotate(heading, rotate(body.quaternion, drag)) * 0.3,
        minimum(norm(error), FAR_M) * 5,
        norm(flight.air.mean_world) * 0.2,
        (frame.mass_kg / sim.avionics.airframe.mass_kg - 1) * 10,
    )
    put(sim.avionics.observation, _SIZE, clip(truth, -OBSERVATION_LIMIT, OBSERVATION_LIMIT))


@kernel
def reward(terms: Terms, sim: Simulation, flight: Flight) -> None:
    body, onboard = flight.body, flight.onboard
    distance_m = norm(onboard.target_world - body.position_world)
    nearness = exp(-distance_m * (1 / 0.5))
    change = onboard.sent[0] - onboard.sent[1]
    disagreement = onboard.proposed - onboard.advice
    correction = onboard.proposed - onboard.action
    earned = vec(terms.position * nearness, terms.precision * exp(-distance_m * (1 / 0.04)))
    charged = vec(
        terms.velocity * norm(body.velocity_world),
        terms.attitude * abs(turn_between(onboard.heading, body.quaternion).z),
        terms.rates * minimum(dot(body.rates_body, body.rates_body), 10.0),
        terms.action * minimum(dot(change, change), 0.5),
        terms.imitation * nearness * dot(disagreement, disagreement),
        terms.correction * dot(correction, correction),
    )
    # A crash must never be a way to stop paying.
    excess = where(flight.crashed, 100 * total(charged), 0.0)
    put(sim.reward_terms, 0, vec(earned - vec(excess, 0.0), -charged))


def define(task: AttitudeTask) -> Definition:
    features = tuple(
        feature._replace(scale=0.0)
        if feature.name == "advice" and not task.guidance.observe
        else feature
        for feature in FEATURES
    )
    terms = Terms(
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
        revealed_size=_REVEALED_SIZE * task.privileged,
    )
