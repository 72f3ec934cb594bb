import json
import math
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from windward.cli import main
from windward.sim.errors import InputError
from windward.sim.wind import record, record_table
from windward.sim.wind.record import read_wind_record
from windward.sim.wind.record_columns import role_of
from windward.sim.wind.record_format import RecordFormat
from windward.sim.wind.replay import replayed_record
from windward.sim.wind.settings import Wind

CLEAN = "time,u,v,w\n0,1.5,-2,0.25\n0.5,2.5,-1,0\n1,3.5,0,-0.25\n"
VELOCITY = [[1.5, -2, 0.25], [2.5, -1, 0], [3.5, 0, -0.25]]
HEADER, BODY = CLEAN.split("\n", 1)
TOA5 = (
    '"TOA5","12","CR3000","12","Std.22","CPU:a.CR3","240","ts"\n'
    '"TIMESTAMP","RECORD","Ux","Uy","Uz","Ts"\n"TS","RN","m/s","m/s","m/s","C"\n'
    '"","","Smp","Smp","Smp","Smp"\n'
    '"2012-06-07 23:59:59.5",1,1.5,-2,0.25,20\n"2012-06-07 23:59:59.75",2,"NAN","NAN","NAN",20\n'
    '"2012-06-07 24:00:00",3,2.5,-1,0,20\n"2012-06-08 00:00:00.5",4,3.5,0,-0.25,"NAN"\n'
)


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "wind.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_wind_record(path, RecordFormat(**options))

    return read_text


def stamped(*stamps, header="time"):
    return f"{header};u;v\n" + "".join(f"{stamp};1;2\n" for stamp in stamps)


SAVED_AS = {
    "clean": CLEAN,
    "Excel's UTF-8": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'time,u,v,w\n0,"1,5",-2,"0,25"\n"0,5","2,5",-1,0\n1,"3,5",0,"-0,25"',
    "tabs": CLEAN.replace(",", "\t"),
    "aligned by spaces": "# time  u (m/s)  v (m/s)  w (m/s)\n" + BODY.replace(",", "   "),
    "a title and metadata": "Roof mast\nLatitude,40.1,Longitude,-79.9\n\n" + CLEAN,
    "a row of units": f"{HEADER}\ns,m s-1,m/s,[m/s]\n{BODY}",
    "comments and empty rows": CLEAN.replace("\n0.5", "\n# restarted, 2, 3\n\n,,,\n0.5"),
    "two files joined": CLEAN.replace("\n0.5", f"\n{HEADER}\n0.5"),
    "cut off": CLEAN + "1.5,4.",
    "padded with NULs": CLEAN + "\0" * 600,
    "newest first": "\n".join([HEADER, *BODY.split()[::-1]]),
    "a note over two lines": 'time,u,v,w,n\n0,1.5,-2,.25,"a\nb"\n.5,2.5,-1,0,5"\n1,3.5,0,-.25,\n',
    "milliseconds": "time_ms,U,V,W\n7000,1.5,-2,0.25\n7500,2.5,-1,0\n8000,3.5,0,-0.25\n",
    "a temperature called T": "T,t_s,u,v,w\n20,0,1.5,-2,.25\n21,.5,2.5,-1,0\n23,1,3.5,0,-.25\n",
    "TOA5": TOA5,
}


@pytest.mark.parametrize("shape", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(read, shape):
    wind = read(SAVED_AS[shape])
    assert wind.t_s.tolist() == [0, 0.5, 1]
    assert wind.velocity_world.tolist() == VELOCITY


@pytest.mark.parametrize(
    ("bearing", "east", "north"),
    [(0, 0, -2), (360, 0, -2), (90, -2, 0), (-90, 2, 0), ("S", 0, 2), ("270°", 2, 0)],
)
def test_a_direction_is_where_the_wind_comes_from(read, bearing, east, north):
    text = f"time,speed,direction\n0,2,{bearing}\n1,2,{bearing}\n"
    assert read(text).velocity_world[0] == pytest.approx([east, north, 0])
    assert read(text, direction="to").velocity_world[0] == pytest.approx([-east, -north, 0])


def test_directions_either_side_of_north_average_to_north(read):
    mean = read("time,speed,direction\n0,1,350\n1,1,10\n").statistics()["mean_mps"]
    assert mean == pytest.approx([0, -math.cos(math.radians(10)), 0])


@pytest.mark.parametrize(
    ("title", "ten_mps"),
    [
        ("Wind Speed (knots)", 19.4384),
        ("wind_speed_kt", 19.4384),
        ("WindSpeed [km/h]", 36),
        ("speed_kmh", 36),
        ("speed_km_h", 36),
        ("WS_mph_Avg", 22.3694),
        ("Wind speed at 10 m (m s⁻¹)", 10),
        ("WS_ms_Avg", 10),
        ("speed (mm/s)", 10_000),
        ("Speed (ft/min)", 1968.5),
    ],
)
def test_the_unit_in_a_title_is_applied(read, title, ten_mps):
    text = f"time,{title},Wind direction (°)\n0,{ten_mps},0\n1,{ten_mps},0\n"
    assert read(text.encode("utf-8")).speed_mps == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize(
    "title", ["gust speed", "WS_ms_Max", "WindDir_SD1_WVT", "velocity_x", "vx_mps", "Ts", "x"]
)
def test_other_quantities_are_not_taken_for_the_wind(title):
    assert role_of(title) is None


@pytest.mark.parametrize(
    "mark", ["", "NaN", "NAN", "n/a", "---", "#N/A", "-9999", "-999.0", "99.9"]
)
def test_a_missing_mark_drops_its_row_and_says_so(read, mark):
    wind = read(f"time,speed,dir\n0,1,0\n1,{mark},0\n2,3,0\n")
    assert (wind.t_s.tolist(), wind.speed_mps.tolist()) == ([0, 2], [1, 3])
    assert any("line 3" in note for note in wind.notes)


def test_a_calm_needs_no_direction_but_a_wind_does(read):
    assert read("time,speed,dir\n0,1,99\n1,0,\n2,3,999\n3,2,0\n").t_s.tolist() == [0, 1, 3]


def test_a_missing_row_keeps_its_place_when_the_rate_is_given(read):
    wind = read("1,2\nNAN,NAN\n\n3,4\n", columns="v,u", rate_hz=10, speed_unit="km/h")
    assert wind.t_s.tolist() == [0, 0.2]
    assert wind.velocity_world[1] == pytest.approx([4 / 3.6, 3 / 3.6, 0])


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (stamped("2024-03-31T01:59:59+01:00", "2024-03-31T03:00:01+02:00"), 2),
        (stamped("31/01/2024 23:59:59", "01/02/2024 00:00:01"), 2),
        (stamped("1/31/2024 11:59:59 PM", "2/1/2024 12:00:01 AM"), 2),
        (stamped("3/14/24 11:59 a", "3/14/24 1:00 p"), 3660),
        (stamped("11:59:59 p.m.", "12:00:01 a.m."), 2),
        (stamped(1700000000, 1700000002, header="time (unix)"), 2),
        (stamped("01.03.2024 23:59:59,5", "02.03.2024"), 0.5),
        (stamped("03/04/2024 12:00", "03/04/2024 12:10"), 600),
        (stamped("31 Jan 2024 23:59:59", "1 Feb 2024 00:00:01"), 2),
        (stamped("23:59:59", "00:00:01.25"), 2.25),
        (stamped("59:59.5", "00:00.5"), 1),
        (stamped("2024-01-01;23:59:00", "2024-01-03;00:00:00", header="Date;Time"), 86460),
        (stamped("1700000000.05", "1700000000.10"), 0.05),
    ],
)
def test_timestamps_give_the_elapsed_time(read, text, seconds):
    assert read(text).t_s.tolist() == [0, seconds]


UNCLEAR = [
    (BODY, "no header.*--columns.*--rate", {"columns": "time,u,v,w"}, 1),
    ("u,v\n1,2\n3,4\n", "--rate", {"rate_hz": 4}, 0.25),
    ("Zeit,a,b\n0,1,2\n2,3,4\n", "'Zeit', 'a', 'b'", {"columns": "time=zeit,u=a,v=3"}, 2),
    ("t,WS_10m,WS_50m,WD\n0,1,2,3\n1,1,2,3\n", "could each be speed", {"columns": "ws=3"}, 1),
    ("t,speed (Bft),dir\n0,1,2\n1,1,2\n", "Bft", {"columns": "t,ws,wd", "speed_unit": "mph"}, 1),
    ("Units: knots\n" + CLEAN, "mentions knots", {"speed_unit": "knots"}, 1),
    ("t,speed,dir,unit\n0,1,2,km/h\n1,1,2,km/h\n", "km/h", {"speed_unit": "km/h"}, 1),
    (stamped(1700000000000, 1700000000500), "milliseconds", {"time_unit": "ms"}, 0.5),
    ("Time in milliseconds\n" + stamped(0, 500), "--time-unit", {"time_unit": "ms"}, 0.5),
    ("t,u,v\n1/1000 s,m/s,m/s\n0,1,2\n500,1,2\n", "1/1000 s", {"time_unit": "ms"}, 0.5),
    ("t,u,v\nticks,m/s,m/s\n0,1,2\n500,1,2\n", "ticks", {"time_unit": "ms"}, 0.5),
    ('t_ms,u,v\n"1,000",1.5,2\n"1,500",1.5,2\n', "thousands", {"rate_hz": 2}, 0.5),
    ("t_ms;u;v\n1.000;1,5;2\n1.500;1,5;2\n", "thousands", {"rate_hz": 2}, 0.5),
    (stamped(45352.5, 45352.53125), "spreadsheet", {"time_unit": "d"}, 2700),
    (stamped(120058, 120059, 120100, 120101), "packed", {"time_format": "%H%M%S"}, 3),
    (stamped("12:00", "12:01"), "hours or minutes", {"time_format": "%M:%S"}, 1),
    (stamped(0, 0, 0, 1, 1, 1), "repeat the time", {"rate_hz": 2}, 2.5),
    (stamped(5, 6, 2, 3), "line 4: the time goes back by 4 s", {"rate_hz": 1}, 3),
    ("t,u,v\n0,1,2\n1,-888,2\n2,1,2\n", "line 3.*--missing -888", {"missing": [-888]}, 2),
    ("t wind speed dir\n0 1 2\n1 1 2\n", "no header that fits", {"columns": "t,ws,wd"}, 1),
    (
        stamped("01/02/2024 23:59:59", "02/02/2024 00:00:01"),
        "day first or month first",
        {"time_format": "%d/%m/%Y %H:%M:%S"},
        2,
    ),
]


@pytest.mark.parametrize(("text", "message", "remedy", "duration_s"), UNCLEAR)
def test_what_is_unclear_is_asked_for_and_the_option_settles_it(
    read, text, message, remedy, duration_s
):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **remedy).t_s[-1] == duration_s


@pytest.mark.parametrize(
    ("header", "row", "footer", "message", "remedy"),
    [
        ("speed (0.1 m/s),dir", "50,270", "", "0.1 m/s", {"speed_unit": "dm/s"}),
        ("speed,dir\ns,m/s*100,deg", "500,270", "", r"m/s\*100", {"speed_unit": "cm/s"}),
        ("speed,dir", "18,270", "\nAll speeds in km/h\n", "km/h", {"speed_unit": "km/h"}),
        ("windspeedmph,dir", "11.1847,270", "", "mph", {"speed_unit": "mph"}),
        ("sknt,dir", "9.7192,270", "", "knt", {"speed_unit": "knots"}),
        ("speed,dir,Units", "18,270,K", "", "'K'", {"speed_unit": "km/h"}),
        ("speed,dir", "5,4.71239", "", "radians", {"direction_unit": "radians"}),
        ("speed,dir\ns,m/s,Grad", "5,270", "", "Grad", {"direction_unit": "degrees"}),
    ],
)
def test_the_usual_unit_is_not_assumed_against_the_evidence(
    read, header, row, footer, message, remedy
):
    text = f"time,{header}\n0,{row}\n1,{row}\n{footer}"
    with pytest.raises(InputError, match=message):
        read(text, columns="speed=2")
    wind = read(text, columns="speed=2", **remedy)
    assert wind.velocity_world[0] == pytest.approx([5, 0, 0], abs=1e-4)


def test_a_missing_mark_is_known_in_a_small_unit(read):
    wind = read("t,u (mm/s),v (mm/s)\n0,5000,0\n1,-9999,0\n2,99,0\n")
    assert wind.velocity_world[:, 0] == pytest.approx([5, 0.099])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data"),
        (HEADER, "no data"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("2.5", "about 2.5"), "line 3: 'u' is 'about 2.5'"),
        (CLEAN.replace("2.5", "2,5"), "line 3: it does not have 4 cells"),
        (CLEAN.replace(",", " ").replace("2.5", ""), "line 3: it does not have 4 cells"),
        (CLEAN + "Total,7.5,-3,0\n", "line 5: 'time' is not a time"),
        ("time,speed\n0,1\n1,2\n", "no direction"),
        ("time,speed,dir\n0,1,\n1,2,\n", "'dir' holds no values"),
        ("time,speed,dir\n0,1,0\n1,-2,0\n", "line 3: speed cannot be -2"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_rare_garbled_line_is_left_out_and_named(read, monkeypatch):
    monkeypatch.setattr(record_table, "_PIECE_CHARS", 5000)
    rows = [f"{k},1,2" for k in range(3000)]
    rows[1234] = '12"3x,\xff?,2'
    wind = read("\n".join(["time,u,v", *rows]))
    assert sorted(set(range(3000)) - set(wind.t_s)) == [1234]
    assert any("line 1236" in note for note in wind.notes)


def test_replay_does_not_turn_a_long_gap_into_a_long_steady_wind(tmp_path):
    times_s = [*range(100), *range(86_400, 86_500)]
    path = tmp_path / "two days.csv"
    path.write_text("time,u,v\n" + "".join(f"{t},{4 + 2 * (t % 2)},0\n" for t in times_s))
    velocity, rate_hz = replayed_record(Wind(record=str(path)), most_rows=10**6)
    assert rate_hz == 1 and len(velocity) < 220
    assert velocity[:, 0].std() == pytest.approx(1, abs=0.03)


def test_an_oversized_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(record, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read(CLEAN)


@given(st.lists(st.tuples(st.integers(0, len(TOA5)), st.text('",;\n\0#-.: 09eT', max_size=3))))
def test_a_damaged_file_gives_finite_ordered_samples_or_a_message(tmp_path_factory, edits):
    text = TOA5
    for place, replacement in edits[:4]:
        text = text[:place] + replacement + text[place + 1 :]
    path = tmp_path_factory.getbasetemp() / "damaged.dat"
    path.write_text(text)
    try:
        wind = read_wind_record(path)
    except InputError as error:
        assert "damaged.dat" in str(error)
    else:
        assert np.isfinite(wind.velocity_world).all() and (np.diff(wind.t_s) > 0).all()


def test_memory_grows_with_the_samples_and_not_with_the_text(read, monkeypatch):
    monkeypatch.setattr(record_table, "_PIECE_CHARS", 300_000)
    text = ("time,u,v,note\n" + "".join(f"{k},1,2,{'x' * 600}\n" for k in range(20_000))).encode()
    read(CLEAN)  # imports
    tracemalloc.start()
    wind = read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(wind.t_s) == 20_000
    assert peak < len(text) / 2


@pytest.mark.parametrize(
    ("name", "options", "samples", "mean", "speeds"),
    [
        ("TOA5*", [], 6000, [1.3380, -0.7561, -0.0368], [1.7915, 4.337]),
        ("m100*", [], 1178, [-0.2333, -1.7835, 0], [2.2568, 4.0]),
        (
            "G104*",
            ["--columns=w,u,v", "--rate=10"],
            6000,
            [3.783, -2.0483, 0.076],
            [4.5149, 10.104],
        ),
    ],
)
def test_real_records_give_their_reference_statistics(
    shared_data, name, options, samples, mean, speeds
):
    path = next((shared_data / "wind").glob(name))
    figures = json.loads(CliRunner().invoke(main, ["wind", str(path), "--json", *options]).stdout)
    assert figures["samples"] == samples
    assert figures["mean_mps"] == pytest.approx(mean, abs=1e-4)
    assert [figures["mean_speed_mps"], figures["max_speed_mps"]] == pytest.approx(speeds, abs=5e-4)


def test_the_command_prints_what_it_assumed_and_never_replaces_a_plot(tmp_path):
    path = tmp_path / "$mast_$.csv"
    path.write_text(CLEAN + "60,1,1,0\n")
    arguments = ["wind", str(path), "--out", str(tmp_path / "out")]
    output = CliRunner().invoke(main, arguments).output
    assert "'u' is east, in m/s (assumed)" in output
    assert "Gaps: 1, the longest of 59 s" in output
    assert (tmp_path / "out" / "wind.png").read_bytes().startswith(b"\x89PNG")
    again = CliRunner().invoke(main, arguments)
    assert again.exit_code != 0 and "already holds files" in again.output
