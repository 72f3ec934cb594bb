import os
import shutil
import subprocess

import numpy as np
import pytest

from windward.sim.flight_log import FlightLog
from windward.sim.tasks.settings import AttitudeTask


@pytest.fixture
def make_log():
    """A drone circling the target in an east wind; keywords replace columns."""

    def make(seconds=1.0, meta=(), **columns):
        t_s = np.arange(round(seconds * 50) + 1) / 50
        circling = {"x_m": 0.3 * np.cos(4 * t_s), "y_m": 0, "z_m": 1 + 0.3 * np.sin(4 * t_s)}
        columns = {"t_s": t_s, **circling, "target_z_m": 1, "wind_x_mps": 5, **columns}
        return FlightLog(
            {name: np.broadcast_to(values, t_s.shape) for name, values in columns.items()},
            {"task": AttitudeTask().model_dump(mode="json"), **dict(meta)},
        )

    return make


@pytest.fixture
def pixels_of():
    """The rows and columns of an image that have about the hue of a colour."""

    def find(image, colour):
        image = np.asarray(image, dtype=float)[..., :3]
        length = np.linalg.norm(image, axis=-1)
        alike = image @ colour > 0.995 * length * np.linalg.norm(colour)
        return np.argwhere(alike & (length > 0.6 * np.linalg.norm(colour)))

    return find


@pytest.fixture
def virtual_display(monkeypatch):
    """A private X server, as DISPLAY."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    read_end, write_end = os.pipe()
    command = f"Xvfb -displayfd {write_end} -screen 0 1280x800x24 -nolisten tcp -noreset".split()
    with subprocess.Popen(command, pass_fds=[write_end], stderr=subprocess.DEVNULL) as server:
        os.close(write_end)
        with os.fdopen(read_end) as announced:
            monkeypatch.setenv("DISPLAY", f":{announced.readline().strip()}")
        yield
        server.terminate()
