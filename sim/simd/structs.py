"""Named state that Python and compiled code share.

A `Struct` lists its fields as annotations:

- `Real`, `Vec3`, ...: a value for each vehicle. Python reads a copy with one row a vehicle, and
  may assign anything that broadcasts to that.
- `float`, `int`: one number for the block.
- another `Struct`, held in place, or `Annotated[Other, LINK]`, which points to one.
- `Annotated[Any, Table(Vec4, 8)]`: several values for each vehicle, by index.
- `FloatRows`, `Floats`, `Flags`: a C-contiguous NumPy array, by reference.

`Body(count)` holds `count` vehicles in blocks of 16. In compiled code it stands for its first
block, and `body[k]` is block k.
"""

import inspect
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeAlias, get_args, get_origin

import numpy as np
from numba import types

from .lanes import LANES, LanesType

LINK = "link"
FloatRows: TypeAlias = Annotated[Any, types.float32[:, ::1]]
Floats: TypeAlias = Annotated[Any, types.float32[::1]]
Flags: TypeAlias = Annotated[Any, types.boolean[::1]]
VECTOR_BYTES = 4 * LANES


@dataclass(frozen=True)
class Table:
    row: Any
    length: int


class StructType(types.Type):  # type: ignore[misc]
    """A pointer to a block of a `Struct`."""

    def __init__(self, owner: "type[Struct]") -> None:
        self.owner = owner
        super().__init__(f"{owner.__module__}.{owner.__qualname__}")


class TableType(types.Type):  # type: ignore[misc]
    """A pointer to the first row of a `Table`."""

    def __init__(self, row: LanesType) -> None:
        self.row = row
        super().__init__(f"Table{row.width}")


class Field:
    """Where a field lies in its block, and its Python accessor."""

    def __init__(self, name: str, annotation: Any, free_offset: int) -> None:
        self.name = name
        self.linked = False
        self.kind: Any
        base, note = get_args(annotation) if get_origin(annotation) else (annotation, None)
        stored: Any
        if isinstance(note, LanesType):
            self.kind, stored = note, ("f4", _shape(note))
        elif isinstance(note, Table):
            self.kind = TableType(get_args(note.row)[1])
            stored = ("f4", (note.length, *_shape(self.kind.row)))
        elif isinstance(note, types.Array):
            self.kind, stored = note, ("i8", (1 + note.ndim,))  # address, then shape
        elif issubclass(base, Struct):
            self.linked = note == LINK
            self.kind, stored = base._numba_type_, "i8" if self.linked else base._dtype
        else:
            self.kind, stored = (types.float32, "f4") if base is float else (types.int64, "i8")
        self.dtype = np.dtype(stored)
        self.offset = _round_up(free_offset, 8 if self.dtype.itemsize < VECTOR_BYTES else 64)

    def __get__(self, struct: "Struct | None", owner: type) -> Any:
        if struct is None:
            return self
        if self.linked or isinstance(self.kind, types.Array):
            return struct._held[self.name]
        if isinstance(self.kind, StructType):
            if self.name not in struct._held:
                inner = self.kind.owner.__new__(self.kind.owner)
                inner._attach(struct._blocks[self.name], struct.count)
                struct._held[self.name] = inner
            return struct._held[self.name]
        stored = struct._blocks[self.name]
        if stored.ndim == 1:
            return stored[0].item()
        return np.moveaxis(stored, -1, 1).copy().reshape(-1, *stored.shape[1:-1])[: struct.count]

    def __set__(self, struct: "Struct", value: Any) -> None:
        stored = struct._blocks[self.name]
        if self.linked:
            struct._held[self.name], stored[:] = value, value._address
        elif isinstance(self.kind, types.Array):
            if not value.flags.c_contiguous or value.dtype != str(self.kind.dtype):
                raise TypeError(f"{self.name} takes a C-contiguous {self.kind.dtype} array")
            struct._held[self.name], stored[:] = value, (value.ctypes.data, *value.shape)
        elif isinstance(self.kind, StructType):
            struct._held[f"source of {self.name}"], stored[:] = value, value._blocks
        elif stored.ndim == 1:
            stored[:] = value
        else:
            shape = stored.shape[1:-1]
            rows = np.empty((len(stored) * LANES, *shape), np.float32)
            rows[: struct.count] = value
            rows[struct.count :] = rows[0]  # spare lanes fly along as copies, and are ignored
            np.moveaxis(stored, -1, 1)[:] = rows.reshape(-1, LANES, *shape)


class Struct:
    """Zeroed state for `count` vehicles, with any fields given as keywords."""

    _fields: ClassVar[dict[str, Field]]
    _dtype: ClassVar[np.dtype[np.void]]
    _numba_type_: ClassVar[StructType]

    def __init_subclass__(cls) -> None:
        cls._fields, end = {}, 0
        for name, annotation in inspect.get_annotations(cls).items():
            field = cls._fields[name] = Field(name, annotation, end)
            setattr(cls, name, field)
            end = field.offset + field.dtype.itemsize
        fields = cls._fields.values()
        layout: Any = {
            "names": list(cls._fields),
            "formats": [field.dtype for field in fields],
            "offsets": [field.offset for field in fields],
            "itemsize": _round_up(end, VECTOR_BYTES),
        }
        cls._dtype = np.dtype(layout)
        cls._numba_type_ = StructType(cls)

    def __init__(self, count: int = 1, /, **values: Any) -> None:
        size = _round_up(count, LANES) // LANES * self._dtype.itemsize
        memory = np.zeros(size + VECTOR_BYTES, np.uint8)
        start = -memory.ctypes.data % VECTOR_BYTES
        self._attach(memory[start : start + size].view(self._dtype), count)
        for name, value in values.items():
            self._fields[name].__set__(self, value)

    def _attach(self, blocks: Any, count: int) -> None:
        self._blocks, self.count, self._address = blocks, count, blocks.ctypes.data
        self._held: dict[str, Any] = {}

    def __getitem__(self, block: int) -> Any:
        raise TypeError("only compiled code can index a Struct by block")

    def __reduce__(self) -> Any:
        raise TypeError("compiled state holds addresses, so it cannot be copied or pickled")


def padded_rows(count: int, *columns: int, dtype: Any = np.float32) -> Any:
    """A zeroed array with a row for every lane of the blocks that hold `count` vehicles."""
    return np.zeros((_round_up(count, LANES), *columns), dtype)


def _shape(kind: LanesType) -> tuple[int, ...]:
    return (LANES,) if kind.width == 1 else (kind.width, LANES)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
