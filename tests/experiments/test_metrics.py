"""Metrics of flights whose answers are known in closed form, and intervals against SciPy."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.transform import Rotation

from windward.experiments import intervals, metrics
from windward.sim.flight_log import QUATERNION, FlightLog

T_S = np.arange(600) / 10
GUST_S = (30.0, 33.0)


def altitude(*excursions):
    """Metrics of a flight at 1.01 m, except for each (from, to, height)."""
    z_m = np.full(len(T_S), 1.01)
    for from_s, to_s, height_m in excursions:
        z_m[round(10 * from_s) : round(10 * to_s)] = height_m
    return metrics.altitude_metrics(FlightLog({"t_s": T_S, "z_m": z_m}), GUST_S)


def test_the_window_opens_on_settling_and_includes_the_gust():
    found = altitude((0, 2, 0.7), (4, 6, 1.2), (31, 35, 0.9))
    assert found["settle_s"] == 6  # the pass through the band at 2 s was too short
    assert found["rmse_cm"] == pytest.approx(math.sqrt((4 * 10**2 + 50 * 1**2) / 54))
    assert found["rmse_10_60_cm"] == pytest.approx(math.sqrt((4 * 10**2 + 46 * 1**2) / 50))
    assert found["jitter_cm"] == pytest.approx(np.std([-10] * 4 + [1] * 50))


@pytest.mark.parametrize(
    ("excursions", "ttr_s"),
    [
        ([], 0),
        ([(31, 35, 0.9)], 5),
        ([(31, 33, 0.9), (35, 37, 1.1)], 7),
        ([(34, 36, 1.1)], 6),
        ([(31, 58, 0.9)], math.nan),
    ],
)
def test_recovery_ends_when_the_height_stays_in_the_band(excursions, ttr_s):
    assert altitude(*excursions)["ttr_s"] == pytest.approx(ttr_s, nan_ok=True)


def test_settling_late_cannot_hide_the_gust_from_the_fixed_window():
    found = altitude((0, 40, 0.8))
    assert found["rmse_cm"] == pytest.approx(1)
    assert found["rmse_10_60_cm"] > 15


def test_a_flight_that_never_settles_has_no_paper_rmse():
    found = altitude((0, 60, 0.8))
    assert math.isnan(found["rmse_cm"])
    assert found["rmse_10_60_cm"] == pytest.approx(20)


def test_a_log_that_ends_before_the_gust_did_not_recover():
    log = FlightLog({"t_s": T_S[:200], "z_m": np.ones(200)})
    assert math.isnan(metrics.altitude_metrics(log, GUST_S)["ttr_s"])


@settings(derandomize=True, max_examples=15, deadline=None)
@given(heading=st.floats(-170, 170), lean=st.floats(5, 50), radius=st.floats(0.01, 2))
def test_a_circle_flown_with_a_wobbling_lean(heading, lean, radius):
    t_s = np.arange(2500) / 100
    phase = 2 * np.pi * t_s
    angles = np.stack([0 * t_s + heading, lean + 3 * np.sin(phase), 0 * t_s + 1e-9], axis=1)
    quaternions = Rotation.from_euler("ZYX", angles, degrees=True).as_quat()
    log = FlightLog(
        {"t_s": t_s, "x_m": radius * np.cos(phase), "y_m": radius * np.sin(phase)}
        | {"z_m": np.where(t_s < 5, 9.0, 1.0), "action_0": 0.1 * (-1.0) ** np.arange(2500)}
        | dict(zip(QUATERNION, quaternions.T, strict=True))
    )
    found = metrics.hold_metrics(log)
    assert found["pos_rmse_m"] == pytest.approx(radius)
    assert found["pos_sd_x_m"] == pytest.approx(radius / math.sqrt(2))
    assert found["tilt_mean_deg"] == pytest.approx(lean)
    assert found["tilt_excursion_deg"] == pytest.approx(3)
    assert found["chatter"] == pytest.approx(0.2)
    assert math.isnan(found["power_w"])
    np.testing.assert_allclose(metrics.euler_deg(log), angles[:, ::-1], atol=1e-6)


def test_the_mean_interval_is_students():
    samples = [1.0, 4.0, 2.5, 3.0, 9.0]
    found = intervals.mean_interval([*samples, math.nan])
    assert found[1:3] == pytest.approx(stats.ttest_1samp(samples, 0).confidence_interval())
    assert found.samples == 5


def test_pairing_finds_a_difference_that_the_spread_would_hide():
    first, second = np.array([1.0, 10, 20]), np.array([1.5, 10.6, 20.4])
    found = intervals.paired_difference(first, second)
    assert found[1:3] == pytest.approx(stats.ttest_rel(first, second).confidence_interval())
    assert found.high < 0
    assert intervals.paired_ratio(first, 2 * first)[:3] == pytest.approx([0.5] * 3)


def test_one_sample_claims_no_spread():
    assert str(intervals.mean_interval([2.0])) == "2"
    assert str(intervals.mean_interval([])) == "-"


@pytest.mark.parametrize("events", [0, 3, 1000])
def test_the_rate_bound_is_the_exact_binomial_one(events):
    exact = stats.binomtest(events, 1000, alternative="less").proportion_ci().high
    assert intervals.rate_upper_bound(events, 1000) == pytest.approx(exact)
