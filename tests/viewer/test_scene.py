import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from windward.sim.errors import InputError
from windward.sim.flight_log import COLUMNS, QUATERNION
from windward.sim.safe_set import SafeSet, Sphere
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask
from windward.sim.viewer import Lane, Renderer, Replay, Track
from windward.sim.viewer.canvas import Canvas
from windward.sim.viewer.follow import GrowingLog
from windward.sim.viewer.picture import ALARM, FENCE, FILTER, LANES, WIND
from windward.sim.viewer.scene import Scene
from windward.sim.viewer.track import Sample
from windward.sim.viewer.window import _quaternion


def last_frame(logs):
    flights = Replay(logs)
    scene = Scene(flights.lanes)
    while not flights.ended:
        picture = scene.draw(flights.advance(0.1))
    return picture, Canvas(scene.backdrop).paint(picture)


@pytest.mark.parametrize(("status", "colour"), [(1, FILTER), (2, ALARM)])
def test_one_filtered_step_between_frames_colours_the_trail(make_log, pixels_of, status, colour):
    _, calm = last_frame({"a": make_log()})
    _, filtered = last_frame({"a": make_log(filter_status=status * (np.arange(51) == 27))})

    assert len(pixels_of(calm, colour)) == 0
    assert len(pixels_of(filtered, colour)) > 20


def test_flights_stand_side_by_side_in_order_with_their_own_readouts(make_log, pixels_of):
    logs = {name: make_log(x_m=0, z_m=z_m) for name, z_m in [("low", 0.7), ("high", 1.3)]}

    picture, image = last_frame(logs)

    low, high = (np.median(pixels_of(image, colour), axis=0) for colour in LANES[:2])
    assert low[1] < image.shape[1] / 2 < high[1]
    assert low[0] > high[0]
    assert [label.lines for label in picture.labels] == [
        ("wind 5.0 m/s",),
        ("low", "height 0.70 m", "error 30.0 cm"),
        ("high", "height 1.30 m", "error 30.0 cm"),
    ]


@pytest.mark.parametrize("vehicle", ["cf2x", "airsim"])
def test_the_camera_keeps_a_drifting_drone_of_any_size_in_view(pixels_of, vehicle):
    renderer = Renderer(AttitudeTask(vehicle=vehicle), "rgb_array")
    for t_s in np.arange(0, 3, 0.5):
        image = renderer.render({"t_s": t_s, "x_m": 5 + 0.1 * t_s, "z_m": 3.0})

    assert image.dtype == np.uint8
    assert image.shape == (480, 640, 3)
    assert np.median(pixels_of(image, LANES[0]), axis=0) == pytest.approx((240, 320), abs=90)


def test_the_arrow_and_the_streaks_follow_the_wind():
    scene, wind = Scene([Lane("a", AttitudeTask())]), np.array([-3.0, 4.0, -1.0])
    row = dict(zip(("wind_x_mps", "wind_y_mps", "wind_z_mps"), wind, strict=True))
    before, after = (scene.draw([Sample.from_row({"t_s": t_s, **row})]) for t_s in (0, 0.01))

    arrow = next(solid for solid in after.solids if solid.mesh.colour == WIND)
    drift = np.median(after.lines[0].ends_world[:, 1] - before.lines[0].ends_world[:, 1], axis=0)
    for direction in (arrow.body_to_world[:, 0], drift / np.linalg.norm(drift)):
        assert direction == pytest.approx(wind / np.linalg.norm(wind))


def test_the_fence_and_keep_outs_are_drawn_on_the_edge_of_the_safe_set():
    ball = Sphere(centre_m=(0.8, 0, 1), radius_m=0.2)
    safe_set = SafeSet(fence_m=(1.5, 0.9), floor_m=0.4, spheres=(ball,))
    backdrop = Scene([Lane("a", AttitudeTask(safe_set=safe_set))]).backdrop

    fence = [lines.ends_world for lines in backdrop if tuple(lines.colours[0]) == FENCE]
    points = np.concatenate(fence).reshape(-1, 3)
    assert len(points) > 100
    assert [safe_set.clearance_m(point) for point in points] == pytest.approx([0] * len(points))


def test_a_crashed_flight_stays_where_it_ended_while_the_others_go_on(make_log):
    crashed = make_log(0.4, meta={"crashed": True}, z_m=0.05)

    picture, _ = last_frame({"a": crashed, "b": make_log()})

    assert picture.t_s == 1
    assert picture.labels[1].lines[:2] == ("a: crashed", "height 0.05 m")
    assert picture.labels[2].lines[0] == "b"


def test_slow_rows_are_interpolated_and_read_only_when_needed():
    rows = iter([{"t_s": t_s, "z_m": 2.0 * t_s} for t_s in range(5)])

    assert Track(rows).at(1.25).position_world[2] == 2.5
    assert next(rows)["t_s"] == 3


def test_a_replay_jumps_both_ways_in_a_log_that_starts_late(make_log):
    flights = Replay({"a": make_log(t_s=100 + np.arange(51) / 50, z_m=np.arange(51) / 50)})
    for t_s in (0.8, 0.25):
        flights.adjust(flights.sliders[0].name, t_s)
        assert flights.advance(0)[0].position_world[2] == pytest.approx(t_s)


@given(st.integers(0, 1000))
def test_the_drawn_attitude_is_that_of_the_quaternion(seed):
    rotation = Rotation.from_quat(np.random.default_rng(seed).normal(size=4))
    row = dict(zip(QUATERNION, rotation.as_quat(), strict=True))

    drawn = Sample.from_row({"t_s": 0, **row}).body_to_world

    np.testing.assert_allclose(drawn, rotation.as_matrix(), atol=1e-12)
    assert Rotation.from_quat(_quaternion(drawn)).approx_equal(rotation)


@given(st.dictionaries(st.sampled_from(COLUMNS[1:-1]), st.floats() | st.just(math.nan), min_size=9))
def test_any_row_gives_a_picture_with_no_warning(row):
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        assert Renderer(AltitudeTask(), "rgb_array").render({"t_s": 0, **row}).std() > 0


def test_a_growing_log_gives_only_whole_rows_and_no_missed_correction(tmp_path):
    with (tmp_path / "a.csv").open("w") as out, (tmp_path / "a.csv").open() as file:
        log, seen = GrowingLog(file), []
        for text in ("t_s,filter_st", "atus,z_m\n0,0,0.", "5\n", "1,1,0.6\n2,0,0.7\n3,0,0.", ""):
            print(text, end="", file=out, flush=True)
            sample = log.latest()
            seen.append(sample and (sample.position_world[2], sample.filter_status))

    assert seen == [None, None, (0.5, 0), (0.7, 1), None]


def test_too_many_flights_and_an_unknown_mode_are_refused(make_log):
    with pytest.raises(InputError, match="1 to 6 flights"):
        Replay({str(index): make_log() for index in range(7)})
    with pytest.raises(InputError, match="use 'human' or 'rgb_array'"):
        Renderer(AttitudeTask(), "ansi")
