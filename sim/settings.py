"""The base of every configuration object: frozen, checked when built, and JSON round-trippable."""

import difflib
from typing import TYPE_CHECKING, Any, Self

import pydantic

from .errors import InputError

Triple = tuple[float, float, float]


class Settings(pydantic.BaseModel):
    """Refuses unknown keys and non-finite numbers with an `InputError` that names the key."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=False
    )

    if not TYPE_CHECKING:  # type checkers keep the signature made from the fields

        def __init__(self, **values: Any) -> None:
            try:
                super().__init__(**values)
            except pydantic.ValidationError as error:
                problems = (_describe(type(self), problem) for problem in error.errors())
                raise InputError("; ".join(dict.fromkeys(problems))) from None

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})


def _describe(owner: type[Settings], problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(key.lower(), owner.model_fields, n=1)
        hint = f"did you mean {close[0]}?" if close else f"use {', '.join(owner.model_fields)}"
        return f"unknown key {key!r}: {hint}"
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"])
    return f"{key}: {problem['msg'][0].lower()}{problem['msg'][1:]}, got {problem['input']!r:.80}"
