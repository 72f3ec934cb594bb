"""The altitude paper's discrete PID (its eq. 10), from height error to a climb rate."""

from ...sim.onboard import Avionics, Onboard
from ...sim.simd import Real, Struct, clip, kernel, vec, where


class AltitudeGains(Struct):
    """Climb rate in m/s, for an error in m. The paper's, for an error in cm, are a hundredth."""

    proportional_per_s: Real
    integral_per_s2: Real
    derivative: Real


@kernel
def advise_climb(fleet: AltitudeGains, avionics: Avionics, onboard: Onboard, block: int) -> None:
    gains, dt_s, memory = fleet[block], avionics.period_s, onboard.controller_memory[0]
    error_m = onboard.target_world.z - onboard.body.position_world.z
    # Beside a policy that ignores it, an unbounded sum would grow for the whole episode.
    integral_mps = clip(memory.x + gains.integral_per_s2 * error_m * dt_s, -1.0, 1.0)
    slope_mps = where(onboard.steps == 0, 0.0, (error_m - memory.y) * (1 / dt_s))
    climb_mps = gains.proportional_per_s * error_m + integral_mps + gains.derivative * slope_mps
    onboard.controller_memory[0] = vec(integral_mps, error_m, 0.0, 0.0)
    onboard.advice = vec(clip(climb_mps, -1.0, 1.0), 0.0, 0.0, 0.0)
