"""Sensor profiles, and the settings of the estimator that reads them."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from .settings import Settings


class Sensors(Settings):
    """Standard deviations per axis. Noise is new in each sample; a bias lasts a flight."""

    position_noise_m: NonNegativeFloat = 0.0
    velocity_noise_mps: NonNegativeFloat = 0.0
    attitude_noise_deg: NonNegativeFloat = 0.0
    rate_noise_rad_s: NonNegativeFloat = 0.0
    accelerometer_noise_mps2: NonNegativeFloat = 0.0
    attitude_bias_deg: NonNegativeFloat = 0.0
    rate_bias_rad_s: NonNegativeFloat = 0.0
    accelerometer_bias_mps2: NonNegativeFloat = 0.0
    drift_mps: NonNegativeFloat = 0.0
    """A wandering error in horizontal velocity, which the position integrates."""
    drift_time_s: PositiveFloat = 30.0
    """The correlation time of that error."""
    delay_s: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The age of position and velocity, rounded to control periods."""
    estimator_time_s: PositiveFloat = 0.04
    """The time constant with which the wind estimate follows the accelerometer."""


PROFILES = {
    "exact": Sensors(),
    "mocap": Sensors(
        position_noise_m=0.005,
        velocity_noise_mps=0.02,
        attitude_noise_deg=0.3,
        rate_noise_rad_s=0.02,
        accelerometer_noise_mps2=0.3,
        rate_bias_rad_s=0.002,
        accelerometer_bias_mps2=0.03,
    ),
    # Estimates for an autopilot's fused optical flow and range finder on a vibrating frame.
    "flow": Sensors(
        position_noise_m=0.01,
        velocity_noise_mps=0.05,
        attitude_noise_deg=0.3,
        rate_noise_rad_s=0.03,
        accelerometer_noise_mps2=1.0,
        attitude_bias_deg=0.5,
        rate_bias_rad_s=0.002,
        accelerometer_bias_mps2=0.1,
        drift_mps=0.003,
        delay_s=0.02,
        estimator_time_s=0.15,
    ),
    # Estimates for a toy's range sensor, with velocity and acceleration derived from it.
    "range": Sensors(position_noise_m=0.005, velocity_noise_mps=0.03, accelerometer_noise_mps2=0.3),
}
