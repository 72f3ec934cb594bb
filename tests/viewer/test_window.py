"""The real PyBullet window, on a virtual display, worked with a virtual mouse and keyboard."""

import os
import subprocess
import time

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from PIL import ImageGrab

from windward.sim.flight_log import FlightLogWriter
from windward.sim.viewer import Replay, play, watch_log
from windward.sim.viewer.picture import FILTER, LANES

pytestmark = pytest.mark.usefixtures("virtual_display")
PATIENCE_S = 90


def xdotool(command):
    subprocess.run(["xdotool", *command.split()], check=True)


def screen():
    return ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).crop((260, 30, 1020, 630))


def until(condition):
    """Yield until a condition holds."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, "the window never did it"
        yield


def test_the_window_shows_each_flight_and_obeys_space_a_slider_and_escape(make_log, pixels_of):
    steps_s, jumps_s, done = [], [], []

    def user():
        yield from until(lambda: all(len(pixels_of(screen(), c)) > 100 for c in LANES[:2]))
        assert steps_s[-1] > 0
        xdotool("mousemove 600 500 key space")
        yield from until(lambda: steps_s[-1] == 0)
        xdotool("mousemove 1146 194 click 1")  # the middle of the time slider
        yield from until(lambda: jumps_s)
        assert steps_s[-1] == 0
        done.append(True)
        xdotool("mousemove 600 500 key Escape")
        yield from until(lambda: False)

    class Watched(Replay):
        script = user()

        def advance(self, dt_s):
            steps_s.append(dt_s)
            next(self.script)
            return super().advance(dt_s)

        def adjust(self, slider, value):
            jumps_s.append(value)

    play(Watched({"a": make_log(100), "b": make_log(100)}))

    assert done
    assert jumps_s == [pytest.approx(50, abs=5)]


def test_no_item_is_lost_when_pybullet_draws_it_but_answers_minus_one(make_log, monkeypatch):
    kinds, replaced = [], []

    def racing(name):
        real = getattr(pybullet, name)

        def call(*args, **options):
            answer = real(*args, **options)
            if (item := options.get("replaceItemUniqueId")) is None:
                assert answer in (-1, len(kinds))
                kinds.append(name)
            else:
                replaced.append((item, name))
            return -1

        return call

    for name in ("addUserDebugLine", "addUserDebugText", "addUserDebugParameter"):
        monkeypatch.setattr(pybullet, name, racing(name))

    play(Replay({"a": make_log(100)}), seconds=1)

    assert {name for _, name in replaced} == {"addUserDebugLine", "addUserDebugText"}
    assert all(item >= 0 and kinds[item] == name for item, name in replaced)


def test_an_environment_shows_itself_and_flies_on_when_the_window_is_closed(pixels_of):
    with gym.make("windward/Attitude-v0", render_mode="human", wind=0) as env:
        for _ in until(lambda: len(pixels_of(screen(), LANES[0])) > 100):
            env.reset(seed=0, options={"position": (0, 0, 1)})
        xdotool("mousemove 600 500 key Escape")
        for _ in until(lambda: np.asarray(screen()).max() == 0):
            env.reset(seed=0, options={"position": (0, 0, 1)})

        heights_m = [env.step(np.full(4, 0.3))[4]["position"][2] for _ in range(20)]

    assert heights_m[-1] > heights_m[0]


def test_a_growing_log_appears_in_a_window_that_ends_with_the_flight(tmp_path, make_log, pixels_of):
    log, path = make_log(PATIENCE_S * 5, filter_status=1), tmp_path / "flight.csv"
    rows = log.rows()

    with watch_log(path), FlightLogWriter(path, log.meta) as writer:
        for _ in until(lambda: len(pixels_of(screen(), FILTER)) > 20):
            writer.append(next(rows))
            time.sleep(0.3)

    for _ in until(lambda: np.asarray(screen()).max() == 0):
        time.sleep(0.1)
