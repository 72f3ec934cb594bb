"""The operations on lanes that map straight to instructions. They exist in compiled code only."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .lanes import (
    FLOATS,
    INTEGERS,
    LANES,
    LanesType,
    components,
    elementwise,
    is_set,
    llvm_call,
    pack,
    primitive,
)

_INT32 = ir.IntType(32)


def _integers(value: int) -> Any:
    return INTEGERS([value] * LANES)


@elementwise
def where(builder: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(is_set(builder, condition), chosen, otherwise)


@elementwise
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The smaller, or `b` if either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@elementwise
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger, or `b` if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@elementwise
def clip(builder: Any, x: Any, low: Any, high: Any) -> Any:
    return minimum(builder, maximum(builder, x, low), high)


@elementwise
def sqrt(builder: Any, x: Any) -> Any:
    return llvm_call(builder, "sqrt", x)


@elementwise
def floor(builder: Any, x: Any) -> Any:
    return llvm_call(builder, "floor", x)


@elementwise
def copysign(builder: Any, size: Any, sign: Any) -> Any:
    return llvm_call(builder, "copysign", size, sign)


@elementwise
def power_of_two(builder: Any, whole: Any) -> Any:
    biased = builder.add(builder.fptosi(whole, INTEGERS), _integers(127))
    return builder.bitcast(builder.shl(biased, _integers(23)), FLOATS)


@elementwise
def binary_exponent(builder: Any, positive: Any) -> Any:
    biased = builder.lshr(builder.bitcast(positive, INTEGERS), _integers(23))
    return builder.sitofp(builder.sub(biased, _integers(127)), FLOATS)


@elementwise
def mix(builder: Any, key: Any, whole: Any) -> Any:
    """A new random key from a key and a whole number. A key is 32 raw bits, not a number."""
    step = builder.mul(builder.fptosi(whole, INTEGERS), _integers(0x61C88647))
    bits = builder.add(builder.bitcast(key, INTEGERS), builder.add(step, _integers(1)))
    for shift, factor in ((16, 0x21F0AAAD), (15, 0x735A2D97), (15, 1)):
        folded = builder.xor(bits, builder.lshr(bits, _integers(shift)))
        bits = builder.mul(folded, _integers(factor))
    return builder.bitcast(bits, FLOATS)


@elementwise
def key_to_uniform(builder: Any, key: Any) -> Any:
    """A number strictly between 0 and 1."""
    odd = builder.or_(builder.lshr(builder.bitcast(key, INTEGERS), _integers(8)), _integers(1))
    return builder.fmul(builder.sitofp(odd, FLOATS), FLOATS([2.0**-24] * LANES))


def _across_components(combine: Callable[..., Any]) -> Any:
    @primitive(lambda value: LanesType(1))
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = components(context, builder, signature.args[0], arguments[0])
        return pack(builder, [reduce(lambda a, b: combine(builder, a, b), vectors)])

    return emit


total = _across_components(lambda builder, a, b: builder.fadd(a, b, flags=("contract",)))
smallest = _across_components(minimum)
largest = _across_components(maximum)


@primitive(lambda mask: types.boolean)
def any_lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Whether a mask is set for some vehicle: the one way to branch on per-vehicle values."""
    flags = is_set(builder, builder.extract_value(arguments[0], 0))
    bits = builder.bitcast(flags, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@primitive(lambda: LanesType(1))
def lane_numbers(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return pack(builder, [FLOATS([float(number) for number in range(LANES)])])


@primitive(lambda value, index: types.float32)
def lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """lane(value, index): one vehicle's number."""
    return builder.extract_element(builder.extract_value(arguments[0], 0), arguments[1])


def _cells(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Pointers to `rows[block * LANES + lane, column]` for each lane."""
    kind = signature.args[0]
    rows = context.make_array(kind)(context, builder, arguments[0])
    block, column = (
        context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2)
    )
    first = builder.mul(block, block.type(LANES))
    return [
        cgutils.get_item_pointer(
            context, builder, kind, rows, [builder.add(first, first.type(k)), column][: kind.ndim]
        )
        for k in range(LANES)
    ]


@primitive(lambda rows, block, column: LanesType(1))
def read_column(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """read_column(rows, block, column), from a float32 array with a row for every lane."""
    vector = FLOATS(None)
    for k, cell in enumerate(_cells(context, builder, signature, arguments)):
        vector = builder.insert_element(vector, builder.load(cell), _INT32(k))
    return pack(builder, [vector])


@primitive(lambda rows, block, column, value: types.none)
def write_columns(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """write_columns(rows, block, column, value), into an array with a row for every lane."""
    vectors = components(context, builder, signature.args[3], arguments[3])
    for k, cell in enumerate(_cells(context, builder, signature, arguments)):
        if signature.args[0].dtype == types.boolean:
            flag = builder.extract_element(is_set(builder, vectors[0]), _INT32(k))
            builder.store(builder.zext(flag, ir.IntType(8)), cell)
            continue
        row = ir.VectorType(ir.FloatType(), len(vectors))(None)
        for column, vector in enumerate(vectors):
            number = builder.extract_element(vector, _INT32(k))
            row = builder.insert_element(row, number, _INT32(column))
        builder.store(row, builder.bitcast(cell, row.type.as_pointer()), align=4)
    return context.get_dummy_value()
