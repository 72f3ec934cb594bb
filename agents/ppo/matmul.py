"""Small float32 matrix products, with the activation applied while a tile is still in registers.

At these sizes BLAS spends much of its time packing. The tiles are generic LLVM vectors, so they
compile for any processor. Every matrix but `left` has contiguous rows, a multiple of `LANES` wide.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from ...sim.simd import LANES

Floats = NDArray[np.float32]
Function = TypeVar("Function", bound=Callable[..., Any])

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ("contract",)

# A tile's sums must fit the register file: 32 vectors with AVX-512, and 8 with AVX2 or NEON.
_ROOMY = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_WIDE_ROWS, _WIDE_VECTORS, _NARROW_ROWS = (4, 4, 8) if _ROOMY else (2, 2, 4)

# tanh(x) = x P(x^2) / Q(x^2): a minimax fit, good to 1e-8 up to where float32 saturates.
_TANH_LIMIT = 8.3
_TANH_P = (1.47113893e-08, 2.1555279e-05, 0.00355208335, 0.134283533, 1.0)
_TANH_Q = (8.32127437e-07, 0.000337866286, 0.0260911233, 0.46761681, 1.0)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, so it counts no references."""
    hidden = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiler = njit(_nrt=False, error_model="numpy", fastmath={"contract", "reassoc"}, **hidden)
    return cast(Function, compiler(function))


def _constant(value: float) -> Any:
    return ir.Constant(_VECTOR, [value] * LANES)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes)
    )


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=_FUSED), c, flags=_FUSED)


class _Matrix:
    """Emits loads and stores on a 2-D array, relative to a corner. One row is broadcast to all."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any, corner: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        rows = builder.extract_value(array.shape, 0)
        down, across = cgutils.unpack_tuple(builder, array.strides)
        down = builder.select(builder.icmp_signed("==", rows, rows.type(1)), rows.type(0), down)
        self._builder, self._strides = builder, (down, across)
        self._corner = builder.bitcast(array.data, cgutils.voidptr_t)
        self._corner = self._address(corner[0], corner[1], ir.IntType(8))

    def _address(self, row: Any, column: Any, element: Any) -> Any:
        address = self._corner
        for index, stride in zip((row, column), self._strides, strict=True):
            index = stride.type(index) if isinstance(index, int) else index
            address = self._builder.gep(address, [self._builder.mul(index, stride)])
        return self._builder.bitcast(address, element.as_pointer())

    def _vector(self, row: Any, vector: Any) -> Any:
        index = cgutils.int32_t(vector) if isinstance(vector, int) else vector
        return self._builder.gep(self._address(row, 0, _VECTOR), [index])

    def load(self, row: Any, vector: Any) -> Any:
        return self._builder.load(self._vector(row, vector), align=4)

    def store(self, row: int, vector: int, value: Any) -> None:
        self._builder.store(value, self._vector(row, vector), align=4)

    def splat(self, row: int, column: Any) -> Any:
        scalar = self._builder.load(self._address(row, column, ir.FloatType()))
        first = self._builder.insert_element(_constant(0), scalar, cgutils.int32_t(0))
        return _shuffle(self._builder, first, first, [0] * LANES)


def _add(builder: Any, product: Any, other: Any) -> Any:
    return builder.fadd(product, other)


def _add_then_tanh(builder: Any, product: Any, other: Any) -> Any:
    x = builder.fadd(product, other)
    for beyond, limit in ((">", _constant(_TANH_LIMIT)), ("<", _constant(-_TANH_LIMIT))):
        x = builder.select(builder.fcmp_ordered(beyond, x, limit), limit, x)
    square = builder.fmul(x, x)
    p, q = _constant(_TANH_P[0]), _constant(_TANH_Q[0])
    for p_term, q_term in zip(_TANH_P[1:], _TANH_Q[1:], strict=True):
        p = _multiply_add(builder, p, square, _constant(p_term))
        q = _multiply_add(builder, q, square, _constant(q_term))
    return builder.fdiv(builder.fmul(x, p), q)


def _times_tanh_slope(builder: Any, product: Any, tanh: Any) -> Any:
    return builder.fmul(product, _multiply_add(builder, builder.fneg(tanh), tanh, _constant(1)))


def _tile(rows: int, vectors: int, finish: Callable[[Any, Any, Any], Any]) -> Any:
    """Build the code for `rows` x `vectors` vectors of `out`, from a given row and column."""
    cells = [(r, v) for r in range(rows) for v in range(vectors)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        row, column, depth = values[4:]
        corners = ((row, column), (row, 0), (0, column), (row, column))
        out, left, right, other = (
            _Matrix(context, builder, *parts)
            for parts in zip(signature.args, values, corners, strict=False)
        )
        sums = {cell: cgutils.alloca_once_value(builder, _constant(0)) for cell in cells}
        with cgutils.for_range(builder, depth) as loop:
            across = [right.load(loop.index, v) for v in range(vectors)]
            for r in range(rows):
                factor = left.splat(r, loop.index)
                for v in range(vectors):
                    total = _multiply_add(builder, factor, across[v], builder.load(sums[r, v]))
                    builder.store(total, sums[r, v])
        for cell in cells:
            out.store(*cell, finish(builder, builder.load(sums[cell]), other.load(*cell)))

    def tile(_: Any, out: Any, left: Any, right: Any, other: Any, i: Any, j: Any, k: Any) -> Any:
        return types.void(out, left, right, other, types.intp, types.intp, types.intp), emit

    return intrinsic(tile)


def _product(finish: Callable[[Any, Any, Any], Any]) -> Callable[..., None]:
    """Compile `out[:] = finish(left @ right, other)`. Sums do not depend on the tiling."""
    wide, wide_row = _tile(_WIDE_ROWS, _WIDE_VECTORS, finish), _tile(1, _WIDE_VECTORS, finish)
    narrow, narrow_row = _tile(_NARROW_ROWS, 1, finish), _tile(1, 1, finish)

    def product(out: Floats, left: Floats, right: Floats, other: Floats) -> None:
        rows, depth = left.shape
        columns = right.shape[1]
        wide_columns = columns - columns % (_WIDE_VECTORS * LANES)
        for j in range(0, wide_columns, _WIDE_VECTORS * LANES):
            for i in range(0, rows - _WIDE_ROWS + 1, _WIDE_ROWS):
                wide(out, left, right, other, i, j, depth)
            for i in range(rows - rows % _WIDE_ROWS, rows):
                wide_row(out, left, right, other, i, j, depth)
        for j in range(wide_columns, columns, LANES):
            for i in range(0, rows - _NARROW_ROWS + 1, _NARROW_ROWS):
                narrow(out, left, right, other, i, j, depth)
            for i in range(rows - rows % _NARROW_ROWS, rows):
                narrow_row(out, left, right, other, i, j, depth)

    product.__qualname__ += finish.__name__  # cached machine code is linked by name
    return routine(product)


product_plus = _product(_add)
tanh_of_product_plus = _product(_add_then_tanh)
product_times_tanh_slope = _product(_times_tanh_slope)


@intrinsic
def _transpose_block(_: Any, out: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = _Matrix(context, builder, out, values[0], (values[3], values[2]))
        source = _Matrix(context, builder, matrix, values[1], (values[2], values[3]))
        half = LANES // 2
        zips = [[start + k // 2 + k % 2 * LANES for k in range(LANES)] for start in (0, half)]
        rows = [source.load(r, 0) for r in range(LANES)]
        for _ in range(LANES.bit_length() - 1):  # perfect shuffles swap row and column bits
            rows = [
                _shuffle(builder, rows[r], rows[r + half], z) for r in range(half) for z in zips
            ]
        for r, value in enumerate(rows):
            target.store(r, 0, value)

    return types.void(out, matrix, types.intp, types.intp), emit


@routine
def transpose(out: Floats, matrix: Floats) -> None:
    """`out[:] = matrix.T`, for a matrix whose sides are both multiples of `LANES`."""
    for row in range(0, matrix.shape[0], LANES):
        for column in range(0, matrix.shape[1], LANES):
            _transpose_block(out, matrix, row, column)


@intrinsic
def _dot_rows(_: Any, left: Any, right: Any, i: Any, j: Any, vectors: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a = _Matrix(context, builder, left, values[0], (values[2], 0))
        b = _Matrix(context, builder, right, values[1], (values[3], 0))
        sums = cgutils.alloca_once_value(builder, _constant(0))
        with cgutils.for_range(builder, values[4]) as loop:
            pair = a.load(0, loop.index), b.load(0, loop.index)
            builder.store(_multiply_add(builder, *pair, builder.load(sums)), sums)
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR.element, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        add_up = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(
            add_up, [_VECTOR.element(-0.0), builder.load(sums)], fastmath=["reassoc"]
        )

    return types.float32(left, right, types.intp, types.intp, types.intp), emit


@routine
def row_products_plus(out: Floats, left: Floats, rows: Floats, bias: Floats) -> None:
    """`out[:] = left @ rows.T + bias`, for rows too few to fill a vector."""
    for j in range(len(rows)):
        for i in range(len(left)):
            out[i, j] = _dot_rows(left, rows, i, j, rows.shape[1] // LANES) + bias[0, j]


@register_jitable
def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + LANES, np.float32)
    start = -spare.ctypes.data % (4 * LANES) // 4
    return spare[start : start + size].reshape(shape)
