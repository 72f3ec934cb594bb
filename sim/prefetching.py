"""Hides the wait for memory in fleets that outgrow the processor's cache. It changes no result."""

from .onboard import Onboard
from .sensing import SensorState
from .simd import LANES, FloatRows, inline, prefetch
from .state import Flight, Simulation, Totals

_CACHED_BLOCKS = 512
_NEWEST_ACTIONS_BYTES = 4 * 4 * 4 * LANES
# A step seldom reads far into the histories of actions and positions, so those are left out.
_FLIGHT_BYTES = (
    Flight._fields["onboard"].offset + Onboard._fields["sent"].offset + _NEWEST_ACTIONS_BYTES
)
_SENSOR_BYTES = SensorState._fields["past"].offset
_TOTALS_BYTES = Totals._dtype.itemsize


@inline
def _fetch_rows(rows: FloatRows, block: int) -> None:
    size = rows.strides[0] * LANES
    prefetch(rows, block * size, (block + 1) * size)


@inline
def fetch_ahead(sim: Simulation, block: int, quarter: int) -> None:
    """Ask for a quarter of the next block. Asking for all of it at once would stall."""
    ahead = block + 1
    if sim.blocks <= max(_CACHED_BLOCKS, ahead):
        return
    flight, buffers = sim.flights[ahead], sim.buffers
    prefetch(flight, quarter * _FLIGHT_BYTES // 4, (quarter + 1) * _FLIGHT_BYTES // 4)
    if quarter == 0:
        prefetch(flight.sensors, 0, _SENSOR_BYTES)
        _fetch_rows(buffers.actions, ahead)
    elif quarter == 1:
        prefetch(sim.totals[ahead], 0, _TOTALS_BYTES)
    elif quarter == 2:
        _fetch_rows(buffers.observations, ahead)
    else:
        _fetch_rows(buffers.truth, ahead)
        _fetch_rows(buffers.advice, ahead)
