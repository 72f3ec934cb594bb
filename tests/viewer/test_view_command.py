from contextlib import closing

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from windward.agents.policy import Policy
from windward.cli import main
from windward.experiments.watching import LiveFlights, load_side_by_side
from windward.sim.errors import InputError, WindwardError
from windward.sim.tasks.lookup import definition_of
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask
from windward.sim.viewer.picture import LANES
from windward.sim.viewer.sources import load_logs


@pytest.fixture(autouse=True)
def no_display(tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.chdir(tmp_path)


def view(arguments):
    return CliRunner().invoke(main, ["view", *arguments.split()], catch_exceptions=False)


def save_policy(folder, task, action=0.0):
    size = 1 if task.kind == "altitude" else 4
    layer = (np.zeros((size, definition_of(task).actor_size)), np.full(size, action))
    Policy(task, [layer], {}).save(folder / "policy.npz")


def live(*specs, **settings):
    return closing(LiveFlights(load_side_by_side(specs, (settings,), None, tuned=False), seed=1))


def test_a_live_video_needs_no_display_and_has_the_length_asked_for(tmp_path, pixels_of):
    save_policy(tmp_path / "run", AttitudeTask())

    result = view("PID run --untuned --seconds 1 --speed 2 --video new/a.mp4")

    assert result.exit_code == 0, result.output
    meta, *frames = imageio_ffmpeg.read_frames("new/a.mp4")
    assert len(frames) / meta["fps"] == 0.5
    image = np.frombuffer(frames[-1], np.uint8).reshape(*meta["size"][::-1], 3)
    assert all(len(pixels_of(image, colour)) > 20 for colour in LANES[:2])


def test_a_flights_folder_becomes_a_moving_gif_of_its_whole_log(tmp_path, make_log, pixels_of):
    make_log(0.5).save(tmp_path / "flown" / "flight.csv")

    assert view("flown --video a.gif").exit_code == 0

    with Image.open("a.gif") as gif:
        assert gif.n_frames * gif.info["duration"] == 500
        first = pixels_of(gif.convert("RGB"), LANES[0]).mean(axis=0)
        gif.seek(gif.n_frames - 1)
        assert pixels_of(gif.convert("RGB"), LANES[0]).mean(axis=0)[1] < first[1] - 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "DISPLAY is not set"),
        ("--video a.avi", "ends in .mp4 or .gif"),
        ("--video old.gif", "already exists"),
        ("--video a.gif --seconds 100", "at most 60 s"),
        ("--video a.gif --speed nan", "not a number"),
        ("--video a.gif PDI", "PDI does not exist"),
        ("--video a.gif PID PID PID PID PID PID PID", "1 to 6 flights"),
        ("--video a.gif sweep/a.csv PID", "logs or controllers, not both"),
        ("--video a.gif sweep/a.csv --wind 3", "--wind is for live flights"),
        ("--video a.gif sweep", "name one in it"),
        ("--video a.gif --task altitude --action rates", "action"),
    ],
)
def test_what_cannot_be_shown_is_refused_and_nothing_is_written(
    tmp_path, make_log, arguments, message
):
    make_log().save(tmp_path / "sweep" / "a.csv")
    (tmp_path / "old.gif").write_text("mine")

    result = view(arguments)

    assert result.exit_code != 0
    assert message in result.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.gif", "sweep"]
    assert (tmp_path / "old.gif").read_text() == "mine"


def test_an_environment_draws_with_no_display_but_refuses_the_window(pixels_of):
    with gym.make("windward/Altitude-v0", render_mode="rgb_array") as env:
        env.reset(seed=0)
        assert len(pixels_of(env.render(), LANES[0])) > 100
    with pytest.raises(WindwardError, match="needs a display"):
        gym.make("windward/Altitude-v0", render_mode="human").reset(seed=0)


def test_controllers_side_by_side_meet_the_same_gusts():
    with live("PID", "LQR") as flights:
        pairs = [flights.advance(0.5) for _ in range(4)]

    assert np.ptp([pid.wind_world for pid, _ in pairs], axis=0).min() > 0.01
    for pid, lqr in pairs:
        assert pid.wind_world.tolist() == lqr.wind_world.tolist()
        assert pid.position_world.tolist() != lqr.position_world.tolist()


def test_the_sliders_move_the_wind_and_the_target_and_outlast_a_restart():
    with live("PID-observer") as flights:
        for slider, value in {"mean wind (m/s)": 3, "wind from (deg)": 90}.items():
            flights.adjust(slider, value)
        flights.adjust("target north (m)", 0.5)
        flights.restart()
        samples = [flights.advance(0.2)[0] for _ in range(25)]

    winds = np.array([sample.wind_world for sample in samples])
    assert winds.mean(axis=0) == pytest.approx((-3, 0, 0), abs=1.2)
    assert winds.std(axis=0).min() > 0.01
    assert samples[-1].position_world == pytest.approx((0, 0.5, 1), abs=0.1)


def test_a_classical_controller_flies_a_policys_vehicle_and_outlasts_its_crash(tmp_path):
    save_policy(tmp_path / "run", AttitudeTask(vehicle="airsim"), action=-1.0)

    with live("run", "PID") as flights:
        dropped, pid = flights.advance(2.0)

    assert [lane.task.vehicle.name for lane in flights.lanes] == ["airsim", "airsim"]
    assert (dropped.note, pid.note) == ("crashed", "")
    assert pid.error_m < 0.5 < dropped.error_m


def test_a_policy_is_not_flown_on_another_task(tmp_path):
    save_policy(tmp_path / "up", AltitudeTask())
    save_policy(tmp_path / "level", AttitudeTask())

    with pytest.raises(InputError, match="cannot fly side by side"):
        live("up", "level")
    with pytest.raises(InputError, match="cannot take 'rates'"):
        live("level", action="rates")


def test_logs_of_one_controller_are_told_apart_by_their_folders(tmp_path, make_log):
    paths = [tmp_path / name / "flight.csv" for name in ("monday", "tuesday")]
    for path in paths:
        make_log(meta={"controller": "PID"}).save(path)

    assert list(load_logs(paths)) == ["monday", "tuesday"]
    assert list(load_logs(paths[:1] * 2)) == ["PID 1", "PID 2"]
