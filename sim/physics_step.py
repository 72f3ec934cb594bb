"""One physics step of one vehicle, in the two halves that lie around either engine."""

from .autopilot import rotor_commands
from .dynamics import spin_rotors, touches_floor, wrench_body
from .region import is_outside
from .rotations import cos_tilt, unrotate
from .simd import Quaternion, Vec3, dot, inline, vec, where
from .state import Flight, Simulation
from .vehicle import GRAVITY_MPS2
from .wind.model import advance_wind

_STRAY_M = 5.0


@inline
def push(sim: Simulation, flight: Flight) -> tuple[Vec3, Vec3]:
    """Run the autopilot and the rotors, and return the body-frame force and torque."""
    arrived = flight.ticks >= flight.switch_tick
    setpoint = where(arrived, flight.setpoint_after, flight.setpoint_before)
    body = flight.body
    commanded = rotor_commands(
        sim.autopilot, sim.autopilot_mode, flight.autopilot, body, setpoint, sim.dt_s
    )
    speeds = spin_rotors(body, commanded, flight.lag_factors)
    return wrench_body(flight.airframe, body, speeds, flight.air.velocity_world)


@inline
def settle(
    sim: Simulation, flight: Flight, previous_velocity_world: Vec3, previous: Quaternion
) -> None:
    """After the engine has moved the body: feel it, judge it, and move the wind on."""
    body, episodes = flight.body, sim.episodes
    acceleration = (body.velocity_world - previous_velocity_world) * (1 / sim.dt_s)
    felt_world = vec(acceleration.xy, acceleration.z + GRAVITY_MPS2)
    flight.specific_force_body = unrotate(previous, felt_world)  # the attitude that was pushed

    outside = is_outside(sim.avionics.region, body)
    flight.exits += outside & ~flight.outside & ~flight.crashed
    flight.outside = outside
    flight.was_outside |= outside
    if episodes.end_on_violation:
        flight.crashed |= outside
    if episodes.end_on_crash:
        error = body.position_world - flight.onboard.target_world
        flying = (cos_tilt(body.quaternion) > 0) & (dot(error, error) < _STRAY_M**2)
        flight.crashed |= ~flying | touches_floor(flight.airframe, body)

    flight.ticks += 1
    if not sim.wind_is_given:
        advance_wind(sim.wind, flight.air, flight.ticks, sim.dt_s)
