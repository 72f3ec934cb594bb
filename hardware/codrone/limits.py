"""What the adapter takes to be true of both CoDrones."""

LOWEST_RANGE_MM, HIGHEST_RANGE_MM = 20, 1500
CEILING_M = 1.4
"""The highest that a safe set may reach, which leaves room to notice an overshoot."""
FULL_STICK = 100
DOWN_MODES = ("ready", "stop", "accident")
"""The flight modes in which the motors are off."""


def is_height(range_mm: int) -> bool:
    """False for the sensor's codes: 9999 for too far or a timeout, 0 or less for an error."""
    return LOWEST_RANGE_MM <= range_mm <= HIGHEST_RANGE_MM
