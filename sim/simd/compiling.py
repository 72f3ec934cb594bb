"""Compiling, and a cache that goes stale exactly when a kernel's sources change.

Numba's own cache watches only the file that holds a function, so it would keep running old code
after an edit to a function that it calls.
"""

import functools
import hashlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import numba
import platformdirs
from numba.core import caching
from numba.core.runtime import rtsys

from .structs import Struct

Function = TypeVar("Function", bound=Callable[..., Any])

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import", re.MULTILINE)
_INTERNAL = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inline(function: Function) -> Function:
    """Compile a function into each compiled function that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(function))


def subroutine(function: Function) -> Function:
    """Like `inline`, for a function that is too large to repeat at each call."""
    return cast(Function, numba.njit(**_INTERNAL)(function))


def kernel(function: Any = None, **options: Any) -> Any:
    """Compile and cache a function that Python calls. Options go to `numba.njit`."""
    if function is None:
        return functools.partial(kernel, **options)
    dispatcher = numba.njit(**{"error_model": "numpy", **options})(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


@functools.cache
def c_address(compiled: Any) -> int:
    """The address of a kernel whose arguments are annotated as structs or `int`."""
    annotations = inspect.get_annotations(compiled.py_func)
    arguments = tuple(
        numba.int64 if kind is int else kind._numba_type_
        for name, kind in annotations.items()
        if name != "return"
    )
    compiled.compile(arguments)
    return int(numba.types.CompileResultWAP(compiled.overloads[arguments]).address)


class Hook(Struct):
    """A kernel and its first argument, which other compiled code runs with `call`.

    This is how the simulator runs filters and controllers that it does not import.
    """

    function: int
    context: int

    @classmethod
    def of(cls, compiled: Any, context: Struct) -> "Hook":
        hook = cls(function=c_address(compiled), context=context._address)
        hook._held["context"] = context
        return hook


@functools.cache
def _source_and_imports(path: Path) -> tuple[bytes, list[Path]]:
    source = path.read_bytes()
    imported: list[Path] = []
    for dots, name in _RELATIVE_IMPORT.findall(source.decode()):
        target = path.parents[len(dots) - 1].joinpath(*name.split("."))
        imported += filter(Path.is_file, (target.with_suffix(".py"), target / "__init__.py"))
    return source, imported


@functools.cache
def _fingerprint(path: Path) -> str:
    """A hash of a module and of all that it imports, however indirectly, from this package."""
    reached = [path]
    for module in reached:
        reached += [new for new in _source_and_imports(module)[1] if new not in reached]
    return hashlib.sha256(b"".join(_source_and_imports(m)[0] for m in reached)).hexdigest()[:20]


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, function: Any, file: str) -> None:
        self._py_file, self._line = file, function.__code__.co_firstlineno

    def get_cache_path(self) -> str:
        root = os.environ.get("WINDWARD_CACHE") or platformdirs.user_cache_dir("windward")
        return str(Path(root, self.get_source_stamp()))

    def get_source_stamp(self) -> str:
        return _fingerprint(Path(self._py_file))

    def get_disambiguator(self) -> str:
        return str(self._line)

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls(function, file)


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes: ClassVar = [_Locator]


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own would load the whole compiler, and SciPy. Cached code needs only its runtime.
        rtsys.initialize(context)
        compiled = None
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce()
        return compiled


@functools.cache
def _announce() -> None:
    print("Compiling Windward's kernels. This happens once; they are cached.", file=sys.stderr)
