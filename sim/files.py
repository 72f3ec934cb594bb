"""Writing results so that a crash leaves no half-written file and no run replaces another."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a whole file, text as UTF-8."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def fresh_folder(requested: Path | None, name: str) -> Path:
    """Create the folder for a new result: `requested` if empty, else the next `runs/NAME-N`."""
    if requested is not None:
        if requested.exists() and any(requested.iterdir()):
            raise InputError(f"{requested} already holds files: choose another --out")
        requested.mkdir(parents=True, exist_ok=True)
        return requested
    number = 1
    while True:
        folder = Path("runs", f"{name}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            number += 1
        else:
            return folder
