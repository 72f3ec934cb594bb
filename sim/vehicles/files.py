"""Finding, reading and writing vehicle files."""

import difflib
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from ..errors import InputError
from ..files import read_toml, write_atomically
from ..vehicle import Vehicle
from .datasheet import from_values
from .sheet import Sheet
from .urdf import from_urdf

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000
_FOLDER = Path(__file__).parent
SHIPPED = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


def load_vehicle(source: str | Path | Vehicle) -> Vehicle:
    """Return a shipped vehicle by name, or the one in a TOML or URDF file."""
    return read_vehicle(source).vehicle


def read_vehicle(source: str | Path | Vehicle) -> Sheet:
    """Like `load_vehicle`, with a note on each value that was converted or estimated."""
    if isinstance(source, Vehicle):
        return Sheet(source)
    path = _find(str(source))
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the {MAX_FILE_BYTES // 10**6} MB limit of a vehicle file")
    try:
        if path.suffix.lower() in (".urdf", ".xml"):
            return from_urdf(path.read_bytes(), path.stem)
        return _from_toml(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def save_vehicle(
    vehicle: Vehicle, path: str | Path, notes: Mapping[str, str] | None = None
) -> None:
    """Write every value, each under its note as a comment. A note for "name" heads the file."""
    lines = [f"format_version = {FORMAT_VERSION}"]
    for key, value in vehicle.model_dump(mode="json", exclude_none=True).items():
        note = (notes or {}).get(key, "")
        lines += ["# " + "".join(filter(str.isprintable, line)) for line in note.splitlines()]
        lines.append(tomli_w.dumps({key: value}).rstrip() if key == "name" else f"{key} = {value}")
    write_atomically(Path(path), "\n".join(lines) + "\n")


def _find(source: str) -> Path:
    if source.lower() in SHIPPED:
        return _FOLDER / f"{source.lower()}.toml"
    path = Path(source).expanduser()
    if path.is_file():
        return path
    close = difflib.get_close_matches(source.lower(), SHIPPED, n=1)
    raise InputError(
        f"the vehicle {source!r} is neither a TOML or URDF file nor one of {', '.join(SHIPPED)}"
        + (f": did you mean {close[0]}?" if close else "")
    )


def _from_toml(path: Path) -> Sheet:
    values = read_toml(path)
    if values.keys() == {"vehicle"} and isinstance(values["vehicle"], dict):
        values = values["vehicle"]
    if (version := values.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"format_version is {version!r}; this Windward reads {FORMAT_VERSION}")
    return from_values({"name": path.stem, **values})
