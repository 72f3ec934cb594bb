"""How compiled code reads, writes and copies a `Struct`."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from .lanes import FLOATS, LanesType, components, declare, is_set, primitive
from .structs import VECTOR_BYTES, StructType, TableType

_POINTER = ir.IntType(8).as_pointer()
_INT64 = ir.IntType(64)


@register_model(StructType)
@register_model(TableType)
class _PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _POINTER)


@unbox(StructType)
def _unbox(kind: StructType, struct: Any, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(struct, "_address")
    pointer = unboxing.pyapi.long_as_voidptr(address)
    unboxing.pyapi.decref(address)
    return NativeValue(pointer)


def _at(builder: Any, pointer: Any, offset: Any, held: Any = _POINTER.pointee) -> Any:
    moved = builder.gep(pointer, [_INT64(offset) if isinstance(offset, int) else offset], True)
    return builder.bitcast(moved, held.as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        field = kind.owner._fields.get(name)
        return field and field.kind


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, kind: StructType, pointer: Any, name: str) -> Any:
    field = kind.owner._fields[name]
    if isinstance(field.kind, StructType | TableType) and not field.linked:
        return _at(builder, pointer, field.offset)
    if not isinstance(field.kind, types.Array):
        return builder.load(_at(builder, pointer, field.offset, context.get_value_type(field.kind)))
    array = context.make_array(field.kind)(context, builder)
    shape = [
        builder.load(_at(builder, pointer, field.offset + 8 * (1 + axis), _INT64))
        for axis in range(field.kind.ndim)
    ]
    item = _INT64(context.get_abi_sizeof(array.data.type.pointee))
    context.populate_array(
        array,
        data=builder.load(_at(builder, pointer, field.offset, array.data.type)),
        shape=shape,
        strides=[*(builder.mul(item, columns) for columns in shape[1:]), item],
        itemsize=item,
        meminfo=None,
    )
    return array._getvalue()


@lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    field = signature.args[0].owner._fields[name]
    value = context.cast(builder, arguments[1], signature.args[1], field.kind)
    if isinstance(field.kind, StructType) and not field.linked:
        target = _at(builder, arguments[0], field.offset)
        cgutils.raw_memcpy(builder, target, value, _INT64(field.dtype.itemsize), 1)
    else:
        builder.store(value, _at(builder, arguments[0], field.offset, value.type))


def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    is_table = isinstance(kind, TableType)
    size = kind.row.width * VECTOR_BYTES if is_table else kind.owner._dtype.itemsize
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    offset = builder.mul(index, _INT64(size))
    if is_table:
        return _at(builder, arguments[0], offset, context.get_value_type(kind.row))
    return _at(builder, arguments[0], offset)


def _item_type(kind: Any, index: Any) -> Any:
    if isinstance(kind, StructType | TableType) and isinstance(index, types.Integer):
        return kind.row if isinstance(kind, TableType) else kind
    return None


declare(operator.getitem, _item_type)
declare(operator.setitem, lambda kind, index, value: _item_type(kind, index) and types.none)
lower_builtin(operator.getitem, StructType, types.Integer)(_item)


@lower_builtin(operator.getitem, TableType, types.Integer)
def _get_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_item(context, builder, signature, arguments))


@lower_builtin(operator.setitem, TableType, types.Integer, types.Any)
def _set_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = context.cast(builder, arguments[2], signature.args[2], signature.args[0].row)
    builder.store(value, _item(context, builder, signature, arguments))
    return context.get_dummy_value()


@primitive(lambda table, start, value: types.int64 if isinstance(value, LanesType) else None)
def put(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """put(table, start, value): write components to a table of `Real`, and return their end."""
    first = _item(context, builder, signature, arguments)
    builder.store(arguments[2], builder.bitcast(first, arguments[2].type.as_pointer()))
    start = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.add(start, _INT64(signature.args[2].width))


def _on_stack(builder: Any, kind: StructType) -> tuple[Any, int]:
    size = kind.owner._dtype.itemsize
    with builder.goto_entry_block():
        room = builder.alloca(ir.ArrayType(FLOATS, size // VECTOR_BYTES))
    return builder.bitcast(room, _POINTER), size


@primitive(lambda struct: struct)
def copy_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A copy of a block, which lasts until the calling function returns."""
    room, size = _on_stack(builder, signature.args[0])
    cgutils.raw_memcpy(builder, room, arguments[0], _INT64(size), 1)
    return room


@primitive(lambda struct: struct)
def zeroed_like(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A zeroed block, which lasts until the calling function returns."""
    room, size = _on_stack(builder, signature.args[0])
    cgutils.memset(builder, room, _INT64(size), 0)
    return room


@primitive(lambda mask, source, target: types.none if source == target else None)
def copy_where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """copy_where(mask, source, target), for a struct that has only per-vehicle fields."""
    chosen = is_set(builder, components(context, builder, signature.args[0], arguments[0])[0])
    vectors = signature.args[1].owner._dtype.itemsize // VECTOR_BYTES
    with cgutils.for_range(builder, _INT64(vectors)) as loop:
        offset = builder.mul(loop.index, _INT64(VECTOR_BYTES))
        source, target = (_at(builder, pointer, offset, FLOATS) for pointer in arguments[1:])
        builder.store(builder.select(chosen, builder.load(source), builder.load(target)), target)
    return context.get_dummy_value()


@primitive(lambda held, start, end: types.none)
def prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """prefetch(struct or array, start, end): ask the cache for these bytes. It cannot fault."""
    word, base = ir.IntType(32), arguments[0]
    if isinstance(signature.args[0], types.Array):
        array = context.make_array(signature.args[0])(context, builder, base)
        base = builder.bitcast(array.data, _POINTER)
    kind = ir.FunctionType(ir.VoidType(), [_POINTER, word, word, word])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    with cgutils.for_range_slice(builder, *arguments[1:], _INT64(VECTOR_BYTES)) as (offset, _):
        builder.call(hint, [builder.gep(base, [offset]), word(0), word(2), word(1)])
    return context.get_dummy_value()


@primitive(lambda hook, *arguments: types.none)
def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """call(hook, *arguments): run the hook's kernel on its context and these, if it is set."""
    function, own = (
        _get(context, builder, signature.args[0], arguments[0], name)
        for name in ("function", "context")
    )
    passed = [builder.inttoptr(own, _POINTER), *arguments[1:]]
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
    with builder.if_then(cgutils.is_not_null(builder, function)):
        builder.call(builder.inttoptr(function, kind.as_pointer()), passed)
    return context.get_dummy_value()
