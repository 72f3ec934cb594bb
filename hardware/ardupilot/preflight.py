"""The motors-off checks of an ArduCopter: parameters, origin, rates, delay and sensors."""

import math
import statistics

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from ...sim.settings import Triple
from ...sim.tasks.settings import Task
from ...sim.vehicle import GRAVITY_MPS2
from ..link import Check
from .parameters import GPS_SOURCE, SPELLINGS, check_parameters
from .telemetry import STATE_MESSAGES
from .wire import Exchange, Wire

_HEALTH_RATES_HZ = {
    "HEARTBEAT": 10.0,  # a takeover is seen only in a heartbeat
    "ATTITUDE_TARGET": 10.0,
    "EXTENDED_SYS_STATE": 5.0,
    "EKF_STATUS_REPORT": 5.0,
    "SYS_STATUS": 2.0,
}
_COUNTING_S = 1.0
_ESTIMATOR_START_S = 10.0


def interval_request(kind: str, rate_hz: float) -> tuple[int, int, float]:
    """The command and values that ask for a message at a rate."""
    message_id = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
    return mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, 1e6 / rate_hz


def run_checks(wire: Wire, task: Task, origin: Triple | None) -> Exchange[list[Check]]:
    telemetry = wire.telemetry
    rates_hz = dict.fromkeys(STATE_MESSAGES, 1 / task.period_s) | _HEALTH_RATES_HZ
    values = yield from wire.read_parameters(SPELLINGS)
    checks = check_parameters(values, task, wire.system_id)
    checks.append((yield from _origin(wire, origin, values.get("EK3_SRC1_POSXY") == GPS_SOURCE)))
    wire.round_trips_s.clear()
    for kind, rate_hz in rates_hz.items():
        if (yield from wire.command(*interval_request(kind, rate_hz))) is None:
            silent = "no answer to a command: check the wire to the autopilot's RX pin, and --baud"
            return [Check("commands", False, silent), *checks]
    if checks[-1].passed:
        yield from wire.until(lambda: not telemetry.estimator_trouble(), _ESTIMATOR_START_S)
    checks += [(yield from _rates(wire, rates_hz)), _delay(wire, task), _sensors(wire)]
    checks.append((yield from _pre_arm(wire)))
    return [_identity(wire), *checks]


def _identity(wire: Wire) -> Check:
    telemetry = wire.telemetry
    frame = telemetry.field("HEARTBEAT", "type")
    ids = {telemetry.system, *(system for system, _ in telemetry.other_senders)}
    if frame == mavlink.MAV_TYPE_GENERIC:
        trouble = "its frame is not configured: set FRAME_CLASS and FRAME_TYPE"
    elif frame != mavlink.MAV_TYPE_QUADROTOR:
        trouble = f"it is no quadrotor (MAV_TYPE {frame})"
    elif telemetry.armed:
        trouble = "it is armed already: land and disarm it first"
    elif wire.system_id in ids:
        trouble = (
            f"another device uses our id {wire.system_id} and would keep the failsafe quiet: "
            "choose another --system-id"
        )
    else:
        return Check("autopilot", True, f"ArduCopter, system {telemetry.system}, disarmed")
    return Check("autopilot", False, trouble)


def _origin(wire: Wire, origin: Triple | None, uses_gps: bool) -> Exchange[Check]:
    """Without an origin there is no GUIDED, and no estimator failsafe either."""

    def is_set() -> Exchange[bool]:
        latest = wire.telemetry.latest
        latest.pop("GPS_GLOBAL_ORIGIN", None)
        wanted = mavlink.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN
        yield from wire.command(mavlink.MAV_CMD_REQUEST_MESSAGE, wanted)
        return (yield from wire.until(lambda: "GPS_GLOBAL_ORIGIN" in latest, 0.3))

    if (yield from is_set()):
        return Check("origin", True, "already set")
    if uses_gps:
        return Check("origin", False, "not set: wait for a GPS fix")
    if origin is None:
        return Check("origin", False, "not set: say roughly where you are, --origin LAT LON ALT")
    latitude, longitude, height_m = origin
    for _ in range(3):
        wire.codec.set_gps_global_origin_send(
            wire.telemetry.system,
            round(latitude * 1e7),
            round(longitude * 1e7),
            round(height_m * 1e3),
        )
        if (yield from is_set()):
            return Check("origin", True, f"set to {latitude:g}, {longitude:g}")
    return Check("origin", False, "the autopilot did not take it: let it finish starting")


def _rates(wire: Wire, wanted_hz: dict[str, float]) -> Exchange[Check]:
    """An accepted request does not promise delivery, so count what comes."""
    before, start_s = wire.telemetry.counts.copy(), wire.clock.now()
    yield from wire.pause(_COUNTING_S)
    counts, elapsed_s = wire.telemetry.counts - before, wire.clock.now() - start_s
    slow = [
        f"{kind} comes at {counts[kind] / elapsed_s:.0f} Hz of {rate_hz:g}"
        for kind, rate_hz in wanted_hz.items()
        if counts[kind] + 1 < 0.85 * rate_hz * elapsed_s
    ]
    if slow:
        advice = "Use 921600 baud, and keep ground stations from setting rates on this port"
        return Check("rates", False, f"{'; '.join(slow)}. {advice}")
    slowest_hz = min(counts[kind] for kind in STATE_MESSAGES) / elapsed_s
    return Check("rates", True, f"attitude, position and accelerometer at {slowest_hz:.0f} Hz")


def _delay(wire: Wire, task: Task) -> Check:
    """A state is on average half a period old when read, and its answer takes a round trip."""
    round_trip_s = statistics.quantiles(wire.round_trips_s)[0]
    delay_s, allowed_s = round_trip_s + task.period_s / 2, task.delay_s[1] + task.period_s / 2
    detail = (
        f"round trip {1e3 * round_trip_s:.0f} ms, so {1e3 * delay_s:.0f} ms in the loop; "
        f"the controller is made for up to {1e3 * task.delay_s[1]:.0f} ms"
    )
    return Check("latency", delay_s <= allowed_s, detail)


def _sensors(wire: Wire) -> Check:
    telemetry = wire.telemetry
    if trouble := telemetry.sensor_trouble() or telemetry.estimator_trouble():
        return Check("sensors", False, trouble)
    if "RAW_IMU" not in telemetry.latest:
        return Check("sensors", False, "no accelerometer reading")
    if math.dist(force := telemetry.specific_force_body(), (0, 0, GRAVITY_MPS2)) > GRAVITY_MPS2 / 2:
        reading = ", ".join(f"{value:.1f}" for value in force)
        detail = f"the accelerometer reads ({reading}) m/s^2: stand the drone upright and still"
        return Check("sensors", False, detail)
    return Check("sensors", True, "the estimator has a position, and the accelerometer reads 1 g")


def _pre_arm(wire: Wire) -> Exchange[Check]:
    """The reasons come only as text, whose wording varies, so it is shown and not interpreted."""
    telemetry = wire.telemetry
    telemetry.texts.clear()
    yield from wire.command(mavlink.MAV_CMD_RUN_PREARM_CHECKS)

    def passes() -> bool:
        health = telemetry.field("SYS_STATUS", "onboard_control_sensors_health", 0)
        return bool(health & mavlink.MAV_SYS_STATUS_PREARM_CHECK)

    if (yield from wire.until(passes, 1.5)):
        return Check("arming checks", True, "the autopilot's own pass")
    return Check("arming checks", False, "; ".join(dict.fromkeys(telemetry.texts)) or "they fail")
