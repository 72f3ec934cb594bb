"""Finding and naming the saved flights that a user points the viewer at."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..flight_log import FlightLog

_FLIGHT_FILE = "flight.csv"


def log_named(source: str) -> Path | None:
    """Return the log that a command-line argument means, or None if it means a controller."""
    path = Path(source).expanduser()
    if not path.is_dir():
        return path if path.suffix.lower() in (".csv", ".tsv", ".txt") else None
    if (path / _FLIGHT_FILE).exists():
        return path / _FLIGHT_FILE
    if not any(path.glob("*.npz")) and (inside := _viewable_in(path)[:3]):
        raise InputError(
            f"{source} is not one flight or policy: name one in it, such as {', '.join(inside)}"
        )
    return None


def _viewable_in(folder: Path) -> list[str]:
    found = []
    for depth in ("", "*/", "*/*/"):
        found += [str(file.parent) for file in folder.glob(f"{depth}policy.npz")]
        sidecars = folder.glob(f"{depth}*.meta.json")
        found += [str(file).removesuffix(".meta.json") + ".csv" for file in sidecars]
    return sorted(found)


def load_logs(paths: Sequence[Path]) -> dict[str, FlightLog]:
    """Return each log under the name of its controller, or else of its file."""
    logs = [FlightLog.load(path) for path in paths]
    pairs = zip(logs, paths, strict=True)
    names = [str(log.meta.get("controller") or path.stem) for log, path in pairs]
    return dict(zip(distinct_names(names, paths), logs, strict=True))


def distinct_names(names: Sequence[str], paths: Sequence[Path]) -> list[str]:
    """Replace names that repeat by their file's, else their folder's, else number them."""
    choices = (
        [path.stem for path in paths],
        [path.absolute().parent.name for path in paths],
        [f"{name} {number}" for number, name in enumerate(names, 1)],
    )
    for others in choices:
        pairs = zip(names, others, strict=True)
        changed = [other if names.count(name) > 1 else name for name, other in pairs]
        if len(set(changed)) == len(changed):
            return changed
    return choices[-1]
