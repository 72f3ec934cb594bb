"""The reasons to stop a flight that hold for every drone."""

import math
from collections import deque

from ..sim.signals import Measurement, Setpoint, Vector
from ..sim.tasks.settings import Task
from .link import LONGEST_TICK_S, Check, Link, Reading

TAKE_OFF_BATTERY = 0.35
LANDING_BATTERY = 0.2
_TOP_SPEED_MPS = 30.0
_JUMP_M = 0.3
_UNSEEN_SPEED_MPS = 2.0
_FARTHEST_OUTSIDE_M = 0.5
_LONGEST_OUTSIDE_S = 3.0
_EXCESS_TILT_DEG = 15.0
_TIMING_WINDOW = 50


class AbortError(Exception):
    """The controller must stop. The message is the reason."""


def tick_s(task: Task) -> float:
    """The time between two readings, a whole fraction of the control period."""
    return task.period_s / math.ceil(task.period_s / LONGEST_TICK_S - 1e-9)


def stall_s(task: Task) -> float:
    """The longest that one cycle may take."""
    return min(0.5, 15 * task.period_s)


def cos_tilt(xyzw: Vector) -> float:
    return float(1 - 2 * (xyzw[0] ** 2 + xyzw[1] ** 2))


def nonsense_in(state: Measurement) -> str | None:
    """Say why no drone can be in this state."""
    values = (
        *(*state.position_world, *state.velocity_world, *state.quaternion),
        *(*state.rates_body, *state.specific_force_body),
    )
    if not math.isfinite(sum(values)):
        return "the state is not finite"
    if abs(math.hypot(*state.quaternion) - 1) > 0.05:
        return "the attitude is not a rotation"
    if (speed_mps := math.hypot(*state.velocity_world)) > _TOP_SPEED_MPS:
        return f"a speed of {speed_mps:.0f} m/s is not plausible"
    return None


def check_setpoint(setpoint: Setpoint) -> None:
    values = [setpoint.climb_rate_mps or 0.0, setpoint.thrust_per_weight or 0.0]
    for vector in (setpoint.quaternion, setpoint.rates_body):
        if vector is not None:
            values.extend(vector)
    if not math.isfinite(sum(values)):
        raise AbortError("the command is not finite")


def ground_checks(link: Link, reading: Reading, now_s: float) -> list[Check]:
    """The preflight checks that do not depend on the kind of drone."""
    age_s = now_s - reading.sampled_s
    if reading.measurement is None:
        trouble: str | None = "none has arrived"
    elif age_s > link.stale_after_s:
        trouble = f"the newest is {age_s:.1f} s old"
    else:
        trouble = nonsense_in(reading.measurement)
    trouble = reading.taken_over or reading.problem or trouble
    charge = reading.battery_fraction
    if charge is None:
        battery = Check("battery", True, "not reported, so not watched: keep the flight short")
    else:
        detail = f"{charge:.0%}; take-off needs {TAKE_OFF_BATTERY:.0%}"
        battery = Check("battery", charge >= TAKE_OFF_BATTERY, detail)
    return [Check("state", trouble is None, trouble or "fresh and plausible"), battery]


class Watch:
    """Raises `AbortError` when the readings, or the loop's timing, no longer allow flying."""

    def __init__(self, link: Link, task: Task) -> None:
        self._stale_after_s = link.stale_after_s
        self._task = task
        self._previous: tuple[float, Measurement] | None = None
        self._inside_s = math.inf
        self._outside_m = 0.0
        self._missed: deque[bool] = deque(maxlen=_TIMING_WINDOW)

    def airborne(self, reading: Reading, now_s: float) -> Measurement:
        """What must hold from arming on. Returns the state that passed."""
        state, charge = reading.measurement, reading.battery_fraction
        if reading.problem:
            raise AbortError(reading.problem)
        if state is None or now_s - reading.sampled_s > self._stale_after_s:
            raise AbortError(f"the state is stale: none for over {self._stale_after_s:g} s")
        if nonsense := nonsense_in(state):
            raise AbortError(nonsense)
        if charge is not None and charge < LANDING_BATTERY:
            raise AbortError(f"the battery is low: {charge:.0%}")
        x, y, z = state.position_world
        safe_set = self._task.safe_set
        # Being low is no reason to come down faster, and every flight starts below the floor.
        self._outside_m = -safe_set.clearance_m((x, y, max(z, safe_set.floor_m)))
        if self._outside_m > _FARTHEST_OUTSIDE_M:
            raise AbortError(f"the position is {self._outside_m:.1f} m outside the safe set")
        # Body rates, unlike an attitude, have no tilt that an adapter could cap.
        steepest_deg = safe_set.max_tilt_deg + _EXCESS_TILT_DEG
        if cos_tilt(state.quaternion) < math.cos(math.radians(steepest_deg)):
            raise AbortError(f"the tilt is over {steepest_deg:g} degrees")
        return state

    def controlled(self, reading: Reading, now_s: float) -> Measurement:
        """What must also hold after the hand-over."""
        state = self.airborne(reading, now_s)
        if self._previous is not None:
            then_s, before = self._previous
            moved_m = math.dist(state.position_world, before.position_world)
            speed_mps = math.hypot(*before.velocity_world) + _UNSEEN_SPEED_MPS
            if moved_m > _JUMP_M + speed_mps * max(reading.sampled_s - then_s, 0.0):
                raise AbortError(f"the position jumped by {moved_m:.1f} m")
        self._previous = reading.sampled_s, state
        self._inside_s = now_s if self._outside_m < 0 else min(self._inside_s, now_s)
        if now_s - self._inside_s > _LONGEST_OUTSIDE_S:
            raise AbortError(f"outside the safe set for {_LONGEST_OUTSIDE_S:g} s")
        return state

    def timing(self, late_s: float) -> None:
        """Judge a cycle that ended this long after the next was due."""
        if late_s > stall_s(self._task):
            raise AbortError(f"overrun: a cycle ran {late_s:.2f} s late")
        self._missed.append(late_s > 0.25 * self._task.period_s)
        if sum(self._missed) > _TIMING_WINDOW / 2:
            raise AbortError(f"overrun: this computer cannot keep {1 / self._task.period_s:g} Hz")
