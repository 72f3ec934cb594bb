"""The emulated autopilot's parameters: the factory's, with the changes of docs/ardupilot.md."""

from ....sim.vehicle import Vehicle

FACTORY = {
    "ANGLE_MAX": 3000.0,
    "ARMING_CHECK": 1.0,
    "ATC_ACCEL_P_MAX": 110_000.0,
    "ATC_ACCEL_R_MAX": 110_000.0,
    "ATC_ANGLE_BOOST": 1.0,
    "ATC_INPUT_TC": 0.15,
    "ATC_RATE_FF_ENAB": 1.0,
    "DISARM_DELAY": 10.0,
    "EK3_SRC1_POSXY": 3.0,
    "FS_EKF_ACTION": 1.0,
    "FS_GCS_ENABLE": 0.0,
    "FS_GCS_TIMEOUT": 5.0,
    "FS_OPTIONS": 16.0,
    "FS_THR_ENABLE": 1.0,
    "GUID_OPTIONS": 0.0,
    "GUID_TIMEOUT": 3.0,
    "INS_ACCEL_FILTER": 20.0,
    "MOT_THST_HOVER": 0.35,
    "RTL_ALT": 1500.0,
    "SYSID_MYGCS": 255.0,
}


def prepared_parameters(vehicle: Vehicle, companion_id: int) -> dict[str, float]:
    return FACTORY | {
        "EK3_SRC1_POSXY": 0.0,
        "FS_GCS_ENABLE": 5.0,
        "FS_GCS_TIMEOUT": 2.0,
        "FS_THR_ENABLE": 3.0,
        "GUID_OPTIONS": 8.0,
        "GUID_TIMEOUT": 0.3,
        # A learned value is never exact.
        "MOT_THST_HOVER": min(max(1.01 / vehicle.thrust_to_weight, 0.125), 0.6875),
        "SYSID_MYGCS": float(companion_id),
    }
