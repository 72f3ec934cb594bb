"""A Numba type whose values hold one float32 for each of 16 vehicles, with its arithmetic.

Code for one vehicle, written on these values, compiles to vector instructions. Operators work
component by component and broadcast scalars. A comparison gives 0 or 1, for use with `where`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
)

LANES = 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract",)  # fused multiply-add only: NaN and infinity keep their meaning


class LanesType(types.Type):  # type: ignore[misc]
    """`width` components for each vehicle of a block."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes{width}")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if _is_scalar(other) else None


Real: TypeAlias = Annotated[Any, LanesType(1)]
Mask: TypeAlias = Real
Vec2: TypeAlias = Annotated[Any, LanesType(2)]
Vec3: TypeAlias = Annotated[Any, LanesType(3)]
Vec4: TypeAlias = Annotated[Any, LanesType(4)]
Quaternion: TypeAlias = Vec4
Lanes: TypeAlias = Any
"""A value of any width."""


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.ArrayType(FLOATS, kind.width))


def _is_scalar(kind: Any) -> bool:
    return isinstance(kind, types.Float | types.Integer | types.Boolean)


def _width(kind: Any) -> int:
    return kind.width if isinstance(kind, LanesType) else 1


def components(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Split a value into LLVM vectors; a scalar becomes one, the same in every lane."""
    if isinstance(kind, LanesType):
        return [builder.extract_value(value, k) for k in range(kind.width)]
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(FLOATS(None), single, ir.IntType(32)(0))
    return [builder.shuffle_vector(first, first, INTEGERS(None))]


def pack(builder: Any, vectors: Sequence[Any]) -> Any:
    return cgutils.pack_array(builder, vectors, FLOATS)


@lower_cast(types.Number, LanesType)
@lower_cast(types.Boolean, LanesType)
def _broadcast(context: Any, builder: Any, source: Any, target: LanesType, value: Any) -> Any:
    return pack(builder, components(context, builder, source, value) * target.width)


def declare(function: Any, result_type: Callable[..., Any]) -> None:
    """Teach Numba what `function` returns for some argument types; None leaves it to others."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            result = result_type(*arguments)
            return None if result is None else result(*arguments)

    infer_global(function, types.Function(Template))


def primitive(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a compiled-only function from `emit(context, builder, signature, arguments)`."""

    def register(emit: Callable[..., Any]) -> Any:
        declare(emit, result_type)
        lower_builtin(emit, types.VarArg(types.Any))(emit)
        return emit

    return register


def _widest(*kinds: Any) -> LanesType | None:
    if not all(isinstance(kind, LanesType) or _is_scalar(kind) for kind in kinds):
        return None
    widths = {_width(kind) for kind in kinds} - {1}
    return LanesType(max(widths, default=1)) if len(widths) <= 1 else None


def _for_each_component(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width = signature.return_type.width
        split = [
            components(context, builder, kind, value) * (width // _width(kind))
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return pack(builder, [emit(builder, *vectors) for vectors in zip(*split, strict=True)])

    return lower


def elementwise(emit: Callable[..., Any]) -> Any:
    """Make a compiled-only function from `emit(builder, *vectors)`."""
    declare(emit, _widest)
    lower_builtin(emit, types.VarArg(types.Any))(_for_each_component(emit))
    return emit


def _operator(emit: Callable[..., Any], *functions: Any, unary: bool = False) -> None:
    def result_type(*kinds: Any) -> LanesType | None:
        return _widest(*kinds) if any(isinstance(kind, LanesType) for kind in kinds) else None

    mixed = [(LanesType, other) for other in (LanesType, types.Number, types.Boolean)]
    for function in functions:
        declare(function, result_type)
        for pattern in [(LanesType,)] if unary else {*mixed, *(pair[::-1] for pair in mixed)}:
            lower_builtin(function, *pattern)(_for_each_component(emit))


def llvm_call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(FLOATS, [FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors)


def is_set(builder: Any, vector: Any) -> Any:
    return builder.fcmp_unordered("!=", vector, FLOATS(None))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda b, x, y: b.uitofp(b.fcmp_ordered(symbol, x, y), FLOATS)


def _logic(name: str) -> Callable[..., Any]:
    return lambda b, x, y: b.uitofp(getattr(b, name)(is_set(b, x), is_set(b, y)), FLOATS)


_operator(lambda b, x, y: b.fadd(x, y, flags=_FUSE), operator.add, operator.iadd)
_operator(lambda b, x, y: b.fsub(x, y, flags=_FUSE), operator.sub, operator.isub)
_operator(lambda b, x, y: b.fmul(x, y, flags=_FUSE), operator.mul, operator.imul)
_operator(lambda b, x, y: b.fdiv(x, y), operator.truediv, operator.itruediv)
_operator(_comparison("<"), operator.lt)
_operator(_comparison("<="), operator.le)
_operator(_comparison(">"), operator.gt)
_operator(_comparison(">="), operator.ge)
_operator(_comparison("=="), operator.eq)
_operator(_logic("and_"), operator.and_, operator.iand)
_operator(_logic("or_"), operator.or_, operator.ior)
_operator(lambda b, x: b.fneg(x), operator.neg, unary=True)
_operator(lambda b, x: llvm_call(b, "fabs", x), abs, unary=True)
_operator(lambda b, x: _comparison("==")(b, x, FLOATS(None)), operator.invert, unary=True)


@primitive(lambda *kinds: LanesType(sum(map(_width, kinds))))
def vec(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """vec(a, b, ...): join numbers and vectors into one vector."""
    parts = zip(signature.args, arguments, strict=True)
    return pack(builder, [v for part in parts for v in components(context, builder, *part)])


@infer_getattr
class _Swizzle(AttributeTemplate):  # type: ignore[misc]
    """`v.x`, `v.xy`, `v.yzx`: pick components by name."""

    key = LanesType

    def generic_resolve(self, kind: LanesType, name: str) -> LanesType | None:
        return LanesType(len(name)) if set(name) <= set("xyzw"[: kind.width]) else None


@lower_getattr_generic(LanesType)
def _swizzle(context: Any, builder: Any, kind: LanesType, value: Any, name: str) -> Any:
    return pack(builder, [builder.extract_value(value, "xyzw".index(axis)) for axis in name])
