"""Vehicles as files: the shipped ones, data sheets in TOML, and gym-pybullet-drones URDFs."""

from .files import SHIPPED, load_vehicle, read_vehicle, save_vehicle
from .sheet import Sheet, describe

__all__ = ["SHIPPED", "Sheet", "describe", "load_vehicle", "read_vehicle", "save_vehicle"]
