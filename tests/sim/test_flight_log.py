import csv

import numpy as np
import pytest

from windward.sim import flight_log
from windward.sim.errors import InputError
from windward.sim.flight_log import FlightLog, FlightLogWriter, sidecar_path

CLEAN = "t_s,z_m,vz_mps\n0,0.5,-0.25\n0.1,0.75,1.5e-05\n"


def load(tmp_path, text):
    path = tmp_path / "flight.csv"
    path.write_bytes(text.encode())
    return FlightLog.load(path)


def test_a_saved_log_loads_with_its_numbers_text_and_meta(tmp_path):
    z_m = np.random.default_rng(0).normal(size=3).astype(np.float32)
    phase = np.array(["control", 'stop, "now"', "=1+1"])
    columns = {"t_s": 1.8e9 + np.arange(3) / 100, "z_m": z_m, "fallback": z_m > 0, "phase": phase}
    FlightLog(columns, {"seed": np.int64(3), "crashed": np.False_}).save(tmp_path / "a.csv")

    log = FlightLog.load(tmp_path / "a.csv")

    np.testing.assert_allclose(log["t_s"] - 1.8e9, [0, 0.01, 0.02], atol=1e-6)
    np.testing.assert_allclose(log["z_m"], z_m, rtol=1e-6)
    assert log["fallback"].tolist() == (z_m > 0).tolist()
    assert log["phase"].tolist() == phase.tolist()
    assert log.meta == {"seed": 3, "crashed": False}
    cells = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [row["phase"] for row in cells][-1] == "'=1+1"


def test_a_log_cut_at_any_byte_keeps_exactly_its_whole_rows(tmp_path):
    path = tmp_path / "flight.csv"
    writer = FlightLogWriter(path, {"source": "test"})
    for step in range(3):
        writer.append({"t_s": step / 10, "z_m": 1.0, "phase": "control", "volts": 12.345})
    written = path.read_bytes()  # before closing, as after a kill
    first_row_end = written.index(b"12.345\n") + 7

    for size in range(first_row_end, len(written) + 1):
        path.write_bytes(written[:size])
        rows = written[:size].count(b"\n") - 1
        assert FlightLog.load(path)["volts"].tolist() == [12.345] * rows
    writer.close()


def test_rows_may_bring_standard_columns_late_and_meta_may_come_last(tmp_path):
    with FlightLogWriter(tmp_path / "flight.csv", {"seed": 1}) as writer:
        writer.append({"t_s": 0.0, "z_m": 0.0})
        writer.append({"t_s": 0.1, "z_m": 0.2, "action_0": 0.5})
        writer.close(crashed=True)

    log = FlightLog.load(tmp_path / "flight.csv")

    assert list(log.columns) == ["t_s", "z_m", "action_0"]
    np.testing.assert_array_equal(log["action_0"], [np.nan, 0.5])
    assert log.meta == {"seed": 1, "crashed": True}


def test_a_writer_never_replaces_an_earlier_flight(tmp_path):
    load(tmp_path, CLEAN)
    with pytest.raises(FileExistsError):
        FlightLogWriter(tmp_path / "flight.csv", {})
    assert (tmp_path / "flight.csv").read_text() == CLEAN


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").upper(),
        "Flight 3\n\n" + CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n",
        CLEAN.rstrip(),
        CLEAN + "0.2,0.",
        CLEAN + "\0\0\0",
    ],
)
def test_a_log_saved_again_or_cut_off_reads_like_the_clean_one(tmp_path, text):
    assert list(load(tmp_path, text).rows()) == [
        {"t_s": 0.0, "z_m": 0.5, "vz_mps": -0.25},
        {"t_s": 0.1, "z_m": 0.75, "vz_mps": 1.5e-5},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("t_s,z_m\n", "no rows"),
        ("t_s,x_m\n0,1\n", "needs the column z_m"),
        ("t_s,z_m,z_m\n0,1,2\n", "two columns are called z_m"),
        ("t_s,z_m\n0,1\n0.1,high\n", "line 3: z_m is 'high'"),
        ("t_s,z_m\n0,1\n0,1,1,2\n", "line 3 has 4 cells"),
        ("t_s,z_m\n0\n1,1\n", "line 2 has 1 cells"),
        ("t_s,z_m\n1,1\n0,1\n", "line 3: t_s is missing or goes backwards"),
    ],
)
def test_a_bad_log_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_a_newer_format_and_an_oversized_file_are_refused(tmp_path, monkeypatch):
    sidecar_path(tmp_path / "flight.csv").write_text('{"version": 2, "finished": true, "meta": {}}')
    with pytest.raises(InputError, match="has format 2"):
        load(tmp_path, CLEAN)
    monkeypatch.setattr(flight_log, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        load(tmp_path, CLEAN)


def test_a_phase_is_read_in_any_letter_case(tmp_path):
    (tmp_path / "a.csv").write_text("T_S,Z_M,PHASE\n0,1,Control\n1,1,LANDING\n")
    assert FlightLog.load(tmp_path / "a.csv")["phase"].tolist() == ["control", "landing"]
