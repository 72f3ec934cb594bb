"""Writes flights to an MP4 or GIF file."""

from contextlib import closing
from pathlib import Path

from ..errors import InputError, WindwardError
from ..files import atomic_path
from .canvas import Canvas
from .playback import Flights
from .scene import Scene

_FORMATS = {  # size, frames a second, and the longest video in seconds
    ".mp4": ((960, 540), 30, 3600),
    ".gif": ((720, 360), 20, 60),  # every frame is held in memory, to choose the palette
}
_ENCODERS: dict[str, dict[str, object]] = {
    ".mp4": {"quality": None, "output_params": ["-crf", "22", "-preset", "veryfast"]},
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "ffmpeg_log_level": "error",  # it warns of colours that repeat in its own palette
        "quality": None,
        "output_params": [
            "-filter_complex",
            "split[a][b];[a]palettegen=max_colors=64[p];[b][p]paletteuse=dither=none",
        ],
    },
}


def check_video(path: Path, length_s: float = 0.0) -> None:
    """Refuse a video that cannot be written, or that would replace a file."""
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"a video's name ends in .mp4 or .gif, got {path.name}")
    if path.exists():
        raise InputError(f"{path} already exists: choose another name")
    if length_s > (longest_s := _FORMATS[suffix][2]):
        raise InputError(
            f"a {suffix} video lasts at most {longest_s} s, and this one would last "
            f"{length_s:.0f} s: lower --seconds or raise --speed"
        )


def record(flights: Flights, path: Path, seconds: float, speed: float = 1.0) -> None:
    """Write the next `seconds` of the flights, or as much as there is, played at `speed`."""
    import imageio_ffmpeg

    check_video(path, seconds / speed)
    size, fps, _ = _FORMATS[path.suffix.lower()]
    scene = Scene(flights.lanes)
    canvas = Canvas(scene.backdrop, size)
    with atomic_path(path.absolute()) as scratch:
        scratch.touch()  # a folder that cannot be written to fails here, with a plain message
        encoder = imageio_ffmpeg.write_frames(
            str(scratch), size, fps=fps, macro_block_size=2, **_ENCODERS[path.suffix.lower()]
        )
        with closing(encoder):
            encoder.send(None)
            for frame in range(max(1, round(seconds / speed * fps))):
                encoder.send(canvas.paint(scene.draw(flights.advance(speed / fps if frame else 0))))
                if flights.ended:
                    break
        if not scratch.stat().st_size:
            raise WindwardError(f"ffmpeg could not write {path}")
