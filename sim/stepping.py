"""The simulator's compiled entry point: any of its stages, in order, for each block of vehicles."""

from .control_step import begin_period, finish_period, sense, start_episode, write_observation
from .dynamics import integrate, rest_on_floor
from .physics_step import push, settle
from .prefetching import fetch_ahead
from .rotations import rotate, unrotate
from .simd import (
    FloatRows,
    Vec3,
    call,
    dot,
    inline,
    kernel,
    put,
    read_column,
    vec,
    write_columns,
    write_table,
)
from .state import Flight, Simulation

RESET = 1
PULL = 2  # take the state that PyBullet has reached
BEGIN = 4
ADVANCE = 8  # physics steps on the fast engine
PUSH = 16  # leave a force and a torque for PyBullet
FINISH = 32
TRUTH = 64
LOG = 128
OBSERVE = 256  # RESET and FINISH do this too
SENSE = 512  # and this
STEP = BEGIN | ADVANCE | FINISH

# The columns of the `truth` buffer.
POSITION, VELOCITY, QUATERNION, WIND = slice(0, 3), slice(3, 6), slice(6, 10), slice(10, 13)
STATUS, FALLBACK, TIME = 13, 14, 15
TRUTH_COLUMNS = 16
ENGINE_COLUMNS = 19
LOG_COLUMNS = 38


@inline
def _read_vector(rows: FloatRows, block: int, at: int) -> Vec3:
    x, y = read_column(rows, block, at), read_column(rows, block, at + 1)
    return vec(x, y, read_column(rows, block, at + 2))


@inline
def _pull(rows: FloatRows, flight: Flight, block: int) -> None:
    body = flight.body
    body.position_world = _read_vector(rows, block, 0)
    body.quaternion = vec(_read_vector(rows, block, 3), read_column(rows, block, 6))
    body.velocity_world = _read_vector(rows, block, 7)
    body.rates_body = unrotate(body.quaternion, _read_vector(rows, block, 10))


@inline
def _write_truth(sim: Simulation, flight: Flight, block: int) -> None:
    body, onboard, table = flight.body, flight.onboard, sim.avionics.observation
    end = put(table, 0, vec(body.position_world, body.velocity_world, body.quaternion))
    t_s = flight.ticks * sim.dt_s
    put(table, end, vec(flight.air.velocity_world, onboard.status, onboard.fallback, t_s))
    write_table(sim.buffers.truth, block, table)


@inline
def _write_log(sim: Simulation, flight: Flight, block: int) -> None:
    """A row in the order of `flight_log.COLUMNS`."""
    body, onboard, table = flight.body, flight.onboard, sim.avionics.observation
    speeds = body.rotor_speeds
    torques = flight.airframe.max_thrust_n * abs(flight.airframe.yaw_torque_per_thrust_m)
    power_w = dot(torques * speeds * speeds, speeds) * sim.top_rotor_speed_rad_s
    end = put(table, 0, vec(flight.ticks * sim.dt_s, body.position_world, body.velocity_world))
    end = put(table, end, vec(body.quaternion, body.rates_body, flight.specific_force_body))
    end = put(table, end, vec(flight.air.velocity_world, onboard.target_world))
    end = put(table, end, vec(onboard.proposed, onboard.action) * sim.action_unit)
    put(table, end, vec(speeds, power_w, onboard.status, onboard.fallback))
    write_table(sim.buffers.log, block, table)


@kernel
def operate(sim: Simulation, stages: int, ticks: int) -> None:
    """Run the chosen stages. `ticks` is the number of physics steps of ADVANCE or PUSH."""
    buffers = sim.buffers
    for block in range(sim.blocks):
        flight = sim.flights[block]
        body = flight.body
        if stages & RESET:
            start_episode(sim, flight, block, vec(1.0))
        if stages & PULL:
            velocity, quaternion = body.velocity_world, body.quaternion
            _pull(buffers.engine, flight, block)
            settle(sim, flight, velocity, quaternion)
        if sim.wind_is_given:
            flight.air.velocity_world = _read_vector(buffers.given_wind, block, 0)
        fetch_ahead(sim, block, 0)
        if stages & BEGIN:
            begin_period(sim, flight, block)
        fetch_ahead(sim, block, 1)
        if stages & LOG:
            _write_log(sim, flight, block)
        for _ in range(ticks):
            force, torque = push(sim, flight)
            if stages & PUSH:
                write_columns(buffers.engine, block, 13, rotate(body.quaternion, force))
                write_columns(buffers.engine, block, 16, rotate(body.quaternion, torque))
                break
            velocity, quaternion = body.velocity_world, body.quaternion
            integrate(flight.airframe, body, force, torque, sim.dt_s)
            rest_on_floor(flight.airframe, body)
            settle(sim, flight, velocity, quaternion)
        fetch_ahead(sim, block, 2)
        if stages & SENSE:
            sense(sim, flight)
        if stages & FINISH:
            finish_period(sim, flight, block)
        fetch_ahead(sim, block, 3)
        if stages & (RESET | FINISH | OBSERVE):
            write_observation(sim, flight, block, buffers.observations)
        if stages & TRUTH:
            _write_truth(sim, flight, block)


@kernel
def step(sim: Simulation) -> None:
    """A whole control period on the fast engine, for other compiled code to call."""
    call(sim.operate, STEP, sim.ticks_per_step)
