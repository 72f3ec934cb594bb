"""What the titles of a wind record's columns mean: their roles and their units."""

import math
import re
from dataclasses import dataclass

from ..errors import InputError

ROLES = ("time", "date", "u", "v", "w", "speed", "direction")

# Each unit with its factor to m/s, seconds or degrees, and the ways in which people write it.
SPEED_UNITS = {
    "km/h": (1 / 3.6, r"km ?(/|p|per)? ?(h|hr|hour)( ?-1)?|kph|kilomet(er|re)s? ?(/|per) ?hour"),
    "cm/s": (0.01, r"cm ?(/|p|per)? ?(s|sec)( ?-1)?"),
    "dm/s": (0.1, r"dm ?[/ ] ?s( ?-1)?"),
    "mm/s": (0.001, r"mm ?[/ ] ?s( ?-1)?"),
    "ft/min": (0.00508, r"(ft|feet) ?(/|per)? ?min(ute)?|fpm"),
    "ft/s": (0.3048, r"ft ?(/|p|per)? ?(s|sec)|fps|feet ?(/|per) ?second"),
    "mph": (0.44704, r"mph|mi(les?)? ?(/|per) ?(h|hr|hour)"),
    "knots": (1852 / 3600, r"knots?|kts?|kn"),
    "m/s": (1.0, r"m ?(/|p|per)? ?(s|sec)( ?-1)?|met(er|re)s? ?(/|per) ?sec(ond)?"),
}
TIME_UNITS = {
    "ms": (1e-3, r"ms|msecs?|millis(econds?)?"),
    "us": (1e-6, r"[uμ]s|[uμ]secs?|micros(econds?)?"),
    "ns": (1e-9, r"ns|nanos(econds?)?"),
    "s": (1.0, r"s|secs?|seconds?"),
    "min": (60.0, r"mins?|minutes?"),
    "h": (3600.0, r"h|hrs?|hours?"),
    "d": (86400.0, r"d|days?"),
}
ANGLE_UNITS = {
    "degrees": (1.0, r"deg(ree)?s?( ?[nt])?|[°ø\ufffd][nt]?"),
    "radians": (180 / math.pi, r"rad(ian)?s?"),
}
Units = dict[str, tuple[float, str]]

_TITLES = {
    "time": r"time( ?stamp)?|date ?time|elapsed( time)?|time elapsed|(unix|epoch)( time)?|t"
    r"|time (unix|epoch)|seconds?|secs?|millis",
    "date": r"date",
    "u": r"u ?x?|east(ward)?|u east|wind x|x wind",
    "v": r"v|u ?y|north(ward)?|v north|wind y|y wind",
    "w": r"w|u ?z|up(ward)?|vertical|w up|wind z|z wind",
    "speed": r"(wind|w)? ?(speed|spd|velocity|vel)|ws|wind",
    "direction": r"(wind|w)? ?(direction|dir|angle|bearing)|wd|wind from|wind (to|towards?)",
}
# Words that leave a column's role as it is. Any other, such as "gust" or "sd", changes it.
_FILLERS = re.compile(
    r"\b(avg|average|mean|smp|s wvt|d1 wvt|wvt|true|sonic|horizontal|component|at|in|utc|gmt"
    r"|local|iso|\d+ ?m?|(yy)?yy|mm|dd|hh|ss)\b"
)
# Words that stand where a unit would, and say nothing about it.
_NO_UNIT = re.compile(
    r"\b(unix|epoch|posix|elapsed|since|start|from|to|towards?|north|n|compass|cardinal"
    r"|mag(netic)?|clockwise|cw|met(eorological)?)\b"
)
_SCALED = re.compile(  # as in "0.1 m/s", "m/s*10" and "1/100 s"
    r"(?i)(?<!\d)0[.,]0*1(?!\d)|([*\u00d7/]|(?<![a-z])x) ?10+\b|10\^-?\d|\bten(th)?s\b|hundredth"
)
_TOWARDS = re.compile(r"\b(to|towards?)\b")
_SENSE = re.compile(r"\b(to|towards?|from( north)?)\b")


@dataclass(frozen=True)
class Column:
    """One column of the file. `unit_text` is from a row of units, where there is one."""

    index: int
    title: str = ""
    unit_text: str = ""

    def __str__(self) -> str:
        return repr(self.title[:60]) if self.title else f"column {self.index + 1}"

    @property
    def points_downwind(self) -> bool:
        return bool(_TOWARDS.search(_words(f"{self.title} {self.unit_text}")))

    def unit(self, units: Units) -> str | None:
        """Return the unit that the file states, if it is one of `units`."""
        if _SCALED.search(self.unit_text or self.title):
            return None
        return find_unit(self.unit_text, units) or find_unit(self.title, units)

    @property
    def remark(self) -> str:
        """Whatever stands where a unit would: in the row of units, or in brackets."""
        bracket = re.search(r"[(\[](.*)[)\]]", self.title)
        text = self.unit_text or (bracket[1] if bracket else "")
        if _SCALED.search(self.unit_text or self.title):
            return text or self.title
        rest = _NO_UNIT.sub("", _FILLERS.sub("", _words(text)))
        return text if re.search(r"[a-z]", rest) else ""


def units_of(role: str) -> Units:
    """Return the units that a column of this role can have."""
    return {"time": TIME_UNITS, "date": TIME_UNITS, "direction": ANGLE_UNITS}.get(role, SPEED_UNITS)


def find_unit(text: str, units: Units) -> str | None:
    """Return the first of `units` that the text names as a word of its own."""
    words = _words(text)
    return next((unit for unit in units if re.search(_as_word(units[unit][1]), words)), None)


def role_of(title: str) -> str | None:
    """Return the role that a title such as "WS_ms_Avg" or "Wind direction (°)" gives its column."""
    for role, pattern in _TITLES.items():
        whole = words = _words(title)
        for _, spellings in units_of(role).values():
            words = re.sub(_as_word(spellings), " ", words)
        forms = (whole, words, _SENSE.sub(" ", words) if role == "direction" else words)
        for form in forms:
            plain = " ".join(_FILLERS.sub(" ", re.sub(r"[^\w ]", " ", form)).split())
            plain = re.sub(r"\d+ ?m?$", "", plain)  # a height, as in "u10"
            bare = re.sub(r"\b(wind|speed|velocity)\b", "", plain).strip()
            if re.fullmatch(pattern, plain) or (role in "uvw" and re.fullmatch(pattern, bare)):
                return role
    return None


def assign_roles(columns: list[Column], spec: str | None) -> dict[str, Column]:
    """Pick the column for each role: by the user's `spec` first, and then by title."""
    chosen = _from_spec(columns, spec) if spec else {}
    if spec and "=" not in spec:
        return chosen
    found: dict[str, list[Column]] = {}
    for column in columns:
        role = role_of(column.title)
        if role and role not in chosen and column not in chosen.values():
            found.setdefault(role, []).append(column)
    polar, components = {"speed", "direction"}, {"u", "v"}
    by_components = not chosen.keys() & polar and components <= found.keys() | chosen.keys()
    for role in polar if by_components else components:
        found.pop(role, None)
    if times := found.get("time"):  # any clock will do, but "T" may be a temperature
        found["time"] = [min(times, key=lambda column: column.title == "T")]
    for role, candidates in found.items():
        if len(candidates) > 1:
            raise InputError(
                f"{' and '.join(map(str, candidates))} could each be {role}: "
                f"choose one, as in --columns {role}={candidates[0].index + 1}"
            )
    return {role: candidates[0] for role, candidates in found.items()} | chosen


def _from_spec(columns: list[Column], spec: str) -> dict[str, Column]:
    chosen: dict[str, Column] = {}
    titles = [column.title.casefold() for column in columns]
    for position, item in enumerate(spec.split(","), start=1):
        word, equals, name = (part.strip() for part in item.partition("="))
        if bool(equals) != ("=" in spec):
            raise InputError("--columns takes either roles in order or role=NAME pairs, not both")
        if not equals and word in ("", "-", "_"):
            continue
        role, name = role_of(word), name if equals else str(position)
        if role is None:
            raise InputError(f"--columns: {word!r} is none of {', '.join(ROLES)} and -")
        if equals and titles.count(name.casefold()) == 1:
            column = columns[titles.index(name.casefold())]
        elif name.isdecimal() and 1 <= int(name) <= len(columns):
            column = columns[int(name) - 1]
        else:
            raise InputError(f"--columns: no single column {name!r} among {listing(columns)}")
        if role in chosen or column in chosen.values():
            raise InputError(f"--columns names {role} or {column} twice")
        chosen[role] = column
    if chosen.keys() & {"u", "v"} and chosen.keys() & {"speed", "direction"}:
        raise InputError("--columns takes either u and v or speed and direction, not both")
    return chosen


def listing(columns: list[Column]) -> str:
    """Name the file's columns, for a message."""
    titles = [str(column) for column in columns if column.title]
    return ", ".join(titles[:30]) + ", ..." * (len(titles) > 30) or f"{len(columns)} columns"


def _words(text: str) -> str:
    """Lower-case words: "WindSpeed_m.s⁻¹" becomes "wind speed m s-1"."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text[:200]).casefold()
    return re.sub(r"[\s_.*^·]+", " ", text.replace("⁻¹", "-1").replace("º", "°")).strip()


def _as_word(pattern: str) -> str:
    return rf"(?<![a-z/])({pattern})(?![a-z/])"
