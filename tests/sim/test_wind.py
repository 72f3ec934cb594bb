import numpy as np
import pytest

from windward.sim.errors import InputError
from windward.sim.fleet import Fleet
from windward.sim.stepping import TRUTH, WIND
from windward.sim.tasks.settings import AttitudeTask
from windward.sim.wind.settings import Gust, RandomGusts, Wind


def blow(wind, count, samples, every_s, dt_s=0.005):
    """Wind by time, vehicle and axis."""
    fleet = Fleet(AttitudeTask(wind=wind, period_s=max(dt_s, 0.01)), count, physics_dt_s=dt_s)
    fleet.reset(0)
    winds = []
    for _ in range(samples):
        winds.append(fleet.truth[:, WIND].copy())
        fleet.advance(round(every_s / dt_s), after=TRUTH)
    return np.array(winds)


@pytest.mark.parametrize("dt_s", [0.002, 0.02, 0.2])
def test_dryden_turbulence_in_hover_has_the_standards_variance_and_time_scales(dt_s):
    eddies = blow(Wind(steady_mps=(8, 0, 0), turbulence=True), 2048, 31, 0.2, dt_s) - (8, 0, 0)
    variance = (8 * np.array([0.196, 0.196, 0.1])) ** 2
    scales_s = np.array([23.1, 23.1, 3.05]) / 8
    measured = (eddies**2).mean(axis=(0, 1))
    print(f"dt {dt_s}: variance ratios {measured / variance}")
    assert measured == pytest.approx(variance, rel=0.06)
    assert (eddies[0] ** 2).mean(axis=0) == pytest.approx(variance, rel=0.1)
    for axis, lag in enumerate((14, 7, 1)):
        values = eddies[..., axis]
        correlation = (values[lag:] * values[:-lag]).mean() / measured[axis]
        spans = np.linspace(0.01, 2, 2000)
        formula = np.exp(-spans) * (1 - spans / 2 if axis else 1)
        scale_s = lag * 0.2 / np.interp(-correlation, -formula, spans)
        print(f"  time scale ratio {scale_s / scales_s[axis]:.3f}")
        assert scale_s == pytest.approx(scales_s[axis], rel=0.07)


def test_a_beaufort_level_fills_its_band_from_every_direction():
    mean = blow(Wind(beaufort=3), 4000, 1, 0.01)[0]
    speeds = np.linalg.norm(mean, axis=1)
    assert np.percentile(speeds, [0, 50, 100]) == pytest.approx([3.4, 4.4, 5.4], abs=0.05)
    sectors, _ = np.histogram(np.arctan2(mean[:, 1], mean[:, 0]), 8, (-np.pi, np.pi))
    assert sectors.min() > 420


def test_peaks_are_capped_at_1_7_times_the_top_of_the_band():
    speeds = np.linalg.norm(blow(Wind.at_beaufort(5), 2048, 50, 0.2, 0.05), axis=2)
    assert speeds.max() == pytest.approx(1.7 * 10.7, abs=1e-3)


def test_winds_add_and_a_gust_is_a_one_minus_cosine_pulse():
    gust = Wind(gusts=[Gust(start_s=1, duration_s=2, peak_mps=(0, 4, 0))])
    wind = blow(Wind(steady_mps=(1, 1, 0)) + gust, 1, 9, 0.5)[:, 0]
    assert wind[:, 1] == pytest.approx([1, 1, 1, 3, 5, 3, 1, 1, 1], abs=1e-3)
    with pytest.raises(InputError, match="both winds set beaufort"):
        Wind(beaufort=1) + Wind(beaufort=2)


def test_random_gusts_come_as_often_and_last_as_long_as_asked():
    gusts = RandomGusts(duration_s=(3, 3), vertical_mps=3, shape="square")
    up = blow(Wind(random_gusts=gusts), 64, 1000, 0.1, 0.1)[..., 2]
    starts = [np.flatnonzero((each[1:] != 0) & (each[:-1] == 0)) for each in up.T]
    gaps_s = np.concatenate([np.diff(each) for each in starts]) / 10
    assert (gaps_s.min(), gaps_s.max()) == pytest.approx((5, 15), abs=0.2)
    assert (up[200:] != 0).mean() == pytest.approx(0.3, abs=0.02)
    assert (up.min(), up.max()) == pytest.approx((-3, 3), abs=0.1)


def test_a_record_is_replayed_without_jumps_and_scales_to_a_level(tmp_path):
    path = tmp_path / "ramp.csv"
    path.write_text("time,u,v,w\n" + "".join(f"{t},{1 + t / 5},0,0\n" for t in range(11)))
    east = blow(Wind(record=str(path)), 8, 200, 0.1, 0.1)[..., 0]
    assert abs(np.diff(east, axis=0)) == pytest.approx(0.02, abs=1e-4)
    assert east.mean() == pytest.approx(2, abs=1e-3)
    scaled = blow(Wind(record=str(path), record_beaufort=5), 8, 200, 0.1, 0.1)
    assert scaled[..., 0].mean() == pytest.approx(9.35, abs=0.01)
