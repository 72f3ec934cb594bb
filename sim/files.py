"""Reading TOML, and writing so that no file is left half-written and no run replaces another."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file. An error quotes the line, and leaves naming the file to the caller."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1 if at else -1]
        raise InputError(f"not valid TOML: {error}: {line!r:.80}") from None
    return values


def digest_of(path: Path) -> str:
    """So that a folder is not resumed after a script or a record has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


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
