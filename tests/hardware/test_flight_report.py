"""`windward fly report`, on logs whose figures are known."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from windward.cli import main
from windward.sim.flight_log import FlightLog

T_S = np.arange(0, 50, 0.05)
PHASE = np.select([T_S < 5, T_S < 45], ["take-off", "control"], "landing")


def report(*arguments):
    return CliRunner().invoke(main, ["fly", "report", *map(str, arguments)])


def test_table_4_counts_from_the_hand_over_and_leaves_out_take_off_and_landing(tmp_path):
    in_gust = (T_S >= 25) & (T_S < 27.5)
    z_m = np.where(PHASE == "control", 1.02 - 0.12 * in_gust, 0.2)
    meta = {"controller": "<b>mine</b>", "reason": "the battery is low"}
    FlightLog({"t_s": T_S, "z_m": z_m, "phase": PHASE}, meta).save(tmp_path / "flight.csv")
    result = report(tmp_path / "flight.csv", "--gust", 20, 22, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    row = pd.read_csv(tmp_path / "out" / "results.csv").iloc[0]
    share = 2.5 / 40
    assert row["rmse_cm"] == pytest.approx(np.sqrt(share * 10**2 + (1 - share) * 2**2), rel=0.02)
    assert row["jitter_cm"] == pytest.approx(12 * np.sqrt(share * (1 - share)), rel=0.02)
    assert row["ttr_s"] == pytest.approx(2.5, abs=0.06)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "the battery is low" in page
    assert "<b>mine" not in page


def test_a_position_hold_gives_the_attitude_papers_deviations(tmp_path):
    wave = np.sqrt(2) * np.sin(2 * np.pi * T_S)
    columns = {"t_s": T_S, "x_m": 0.15 * wave, "y_m": 0.3 * wave, "z_m": 1 + 0.07 * wave}
    FlightLog(columns | {"phase": PHASE}).save(tmp_path / "flight.csv")
    assert report(tmp_path, "--out", tmp_path / "out").exit_code == 0
    row = pd.read_csv(tmp_path / "out" / "results.csv").iloc[0]
    deviations = [row[f"pos_sd_{axis}_m"] for axis in "xyz"]
    assert deviations == pytest.approx([0.15, 0.3, 0.07], rel=0.01)


def test_rows_without_a_position_and_an_assumed_target_are_named(tmp_path):
    z_m = np.where(np.arange(len(T_S)) == 400, np.nan, 1.02)
    FlightLog({"t_s": T_S, "z_m": z_m}).save(tmp_path / "flight.csv")
    assert report(tmp_path, "--out", tmp_path / "out").exit_code == 0
    assert pd.read_csv(tmp_path / "out" / "results.csv")["rmse_cm"][0] == pytest.approx(2)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "left out: 1" in page and "names no target" in page


def test_a_flight_that_never_reached_the_hand_over_is_refused(tmp_path):
    FlightLog({"t_s": T_S[:9], "z_m": T_S[:9], "phase": PHASE[:9]}).save(tmp_path / "flight.csv")
    result = report(tmp_path, "--out", tmp_path / "out")
    assert (result.exit_code, (tmp_path / "out").exists()) == (1, False)
    assert "before the controller took over" in result.output


def test_a_folder_without_a_flight_is_named(tmp_path):
    assert "holds no flight.csv" in report(tmp_path, "--out", tmp_path / "out").output
