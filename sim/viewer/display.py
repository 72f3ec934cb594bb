"""Whether a window can open. PyBullet ends the whole process if it cannot, so ask first."""

import ctypes
import os
import sys

from ..errors import WindwardError


def require_display() -> None:
    """Raise a `WindwardError` unless there is a display to open the window on."""
    if problem := _display_problem():
        raise WindwardError(
            f"the window needs a display, but {problem}. With no display, use "
            "`windward view ... --video flight.mp4` or render_mode='rgb_array'."
        )


def _display_problem() -> str | None:
    if sys.platform in ("darwin", "win32"):
        return None
    name = os.environ.get("DISPLAY")
    if not name:
        return "DISPLAY is not set"
    try:
        x11 = ctypes.CDLL("libX11.so.6")
        ctypes.CDLL("libGL.so.1")
    except OSError as error:
        return f"a graphics library is missing ({error})"
    x11.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(name.encode()))
    if not display:
        return f"DISPLAY={name} does not answer"
    unused = ctypes.byref(ctypes.c_int())
    has_opengl = x11.XQueryExtension(display, b"GLX", unused, unused, unused)
    x11.XCloseDisplay(display)
    return None if has_opengl else f"DISPLAY={name} has no OpenGL"
