"""Fitting a vehicle to a flight log. docs/identify.md describes the method."""

from .identification import Identification, identify
from .logs import read_flight
from .reporting import write_results

__all__ = ["Identification", "identify", "read_flight", "write_results"]
