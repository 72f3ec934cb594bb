"""Vehicles, wind, forces, sensors, autopilot loops, the two engines and the two tasks."""
