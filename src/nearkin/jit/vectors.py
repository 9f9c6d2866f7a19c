"""A vector type for kernels, which LLVM lowers to AVX-512, AVX2, SSE or NEON.

A vector has any fixed number of lanes; one wider than a register takes several. Arithmetic is
lane by lane and rounds as NumPy's does, and a scalar operand stands for itself in every lane.
A comparison gives an integer whose bit i is lane i's answer. `memory` moves vectors in and out
of arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_HAS = {feature[1:]: feature.startswith("+") for feature in _FEATURES.split(",")}
PROCESSOR = config.CPU_NAME or binding.get_host_cpu_name()
HAS_AVX2 = _HAS.get("avx2", False)
HAS_AVX512 = HAS_AVX2 and all(_HAS.get(name) for name in ("avx512f", "avx512bw", "avx512vl"))
LANES = 16 if HAS_AVX512 else 8 if HAS_AVX2 else 4  # 32-bit values to a register
DOUBLES = 8 if HAS_AVX512 else 4  # float64 values at a time

INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def instruction(typer: Callable[..., Any]) -> Any:
    """Declare an operation: `typer` maps argument types to a signature and an IR emitter."""
    return intrinsic(prefer_literal=True)(typer)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Emit a call of an LLVM intrinsic."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def suffix(vector: Any) -> str:
    """How an LLVM intrinsic's name spells this vector type."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def shuffle(builder: Any, value: Any, lanes: Any) -> Any:
    """Emit a vector of the given lanes of `value`."""
    picks = list(lanes)
    return builder.shuffle_vector(value, value, ir.VectorType(INT32, len(picks))(picks))


def as_flags(builder: Any, mask: Any, lanes: int) -> Any:
    """Emit the low bits of an integer as a vector of booleans."""
    bits = builder.trunc(mask, ir.IntType(lanes))
    return builder.bitcast(bits, ir.VectorType(ir.IntType(1), lanes))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    lane = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(ir.Undefined), lane, INT32(0))
    return shuffle(builder, first, [0] * vector.lanes)


def _common(*operands: Any) -> Vector | None:
    vectors = {operand for operand in operands if not isinstance(operand, types.Number)}
    only = vectors.pop() if len(vectors) == 1 else None
    return only if isinstance(only, Vector) else None


def _is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def _compare(builder: Any, sign: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(left) else builder.icmp_signed)(sign, left, right)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, "f" * _is_float(a) + name)(a, b)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_compare(builder, sign, a, b), a, b)


def _mask(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(_compare(builder, sign, a, b), ir.IntType(a.type.count))
        return builder.zext(bits, INT64)

    return emit


def _define(functions: list[Any], emit: Callable[..., Any], result: Any = None) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _common(a, b) and (result or _common(a, b))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector: Any = _common(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *each, vector) for each in operands))

    for function in functions:
        type_callable(function)(lambda context: typer)
        for pair in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(function, *pair)(lower)


def minimum(a: Any, b: Any) -> Any:
    """The lesser in each lane, or of two numbers. Where either is NaN, it is `b`."""


def maximum(a: Any, b: Any) -> Any:
    """The greater, likewise."""


def _define_for_numbers(function: Any, emit: Callable[..., Any]) -> None:
    """Numba compiles its own `min` and `max` as whole functions, once for each pair of types."""

    @type_callable(function)
    def _(context: Any) -> Any:
        return lambda a, b: None if _common(a, b) else context.unify_types(a, b)

    @lower_builtin(function, types.Number, types.Number)
    def _(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands, result = zip(values, signature.args, strict=True), signature.return_type
        return emit(builder, *(context.cast(builder, *each, result) for each in operands))


_define_for_numbers(minimum, _extreme("<"))
_define_for_numbers(maximum, _extreme(">"))
_define([operator.add, operator.iadd], _arithmetic("add"))
_define([operator.sub, operator.isub], _arithmetic("sub"))
_define([operator.mul, operator.imul], _arithmetic("mul"))
_define([operator.truediv], _arithmetic("div"))
_define([operator.and_], _arithmetic("and_"))
_define([operator.lshift], _arithmetic("shl"))
_define([operator.rshift], _arithmetic("ashr"))
_define([minimum], _extreme("<"))
_define([maximum], _extreme(">"))
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define([getattr(operator, _name)], _mask(_sign), types.int64)


def _lanewise(name: str) -> Any:
    def typer(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kind = values[0].type
            return call(builder, f"llvm.{name}.{suffix(kind)}", kind, *values)

        return vector(vector), emit

    return instruction(typer)


square_root = _lanewise("sqrt")
rounded = _lanewise("rint")


@instruction
def add_square(_: Any, totals: Any, vector: Any) -> Any:
    """`totals + vector * vector`, in one step and with one rounding where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        return call(builder, f"llvm.fmuladd.{suffix(kind)}", kind, values[1], values[1], values[0])

    return totals(totals, vector), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    def typer(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.extract_element(_halve(builder, values[0], combine, 1), INT32(0))

        return vector.dtype(vector), emit

    return instruction(typer)


def _halve(builder: Any, value: Any, combine: Callable[..., Any], lanes: int) -> Any:
    while (half := value.type.count // 2) >= lanes:
        low, high = (shuffle(builder, value, range(at, at + half)) for at in (0, half))
        value = combine(builder, low, high)
    return value


smallest = _reduction(_extreme("<"))
largest = _reduction(_extreme(">"))


@instruction
def lane_minima(_: Any, vector: Any, lanes: Any) -> Any:
    """Cut a wide vector into pieces of so many lanes, and take their lane-wise least."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _halve(builder, values[0], _extreme("<"), lanes.literal_value)

    return Vector(vector.dtype, lanes.literal_value)(vector, lanes), emit


@instruction
def swapped(_: Any, vector: Any, bits: Any) -> Any:
    """Lane i takes the value of lane `i ^ bits`."""
    lanes = [lane ^ bits.literal_value for lane in range(vector.lanes)]
    return vector(vector, bits), lambda _, builder, __, values: shuffle(builder, values[0], lanes)


@instruction
def exchanged(_: Any, vector: Any, steps: Any) -> Any:
    """Steps of a sorting network: for each number n in the text, order lanes i and `i ^ n`."""
    lanes = range(vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        for bits in map(int, steps.literal_value.split()):
            other = shuffle(builder, value, [lane ^ bits for lane in lanes])
            lesser, greater = (_extreme(sign)(builder, value, other) for sign in "<>")
            picks = [lane + vector.lanes * (lane > lane ^ bits) for lane in lanes]
            value = builder.shuffle_vector(lesser, greater, ir.VectorType(INT32, len(picks))(picks))
        return value

    return vector(vector, steps), emit


@instruction
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value` in every lane."""
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], value, vector)

    return vector(value, lanes), emit


@instruction
def ramp(_: Any, lanes: Any) -> Any:
    """The int32 vector 0, 1, 2 and so on."""
    count = lanes.literal_value
    numbers = ir.VectorType(INT32, count)(list(range(count)))
    return Vector(types.int32, count)(lanes), lambda *_: numbers


@instruction
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as another type of number, which must be able to hold it."""
    result = Vector(dtype.instance_type, vector.lanes)
    wider = result.dtype.bitwidth > vector.dtype.bitwidth
    name = {
        (True, True): "fpext" if wider else "fptrunc",
        (True, False): "fptosi",
        (False, True): "sitofp",
        (False, False): "sext" if wider else "trunc",
    }[isinstance(vector.dtype, types.Float), isinstance(result.dtype, types.Float)]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # A value that already has the type comes back as it is.
        return getattr(builder, name)(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@instruction
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits, read as lanes of another type."""
    lane = dtype.instance_type
    result = Vector(lane, vector.lanes * vector.dtype.bitwidth // lane.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@instruction
def select(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bit of `mask` is set, and `other` in the rest."""
    vector: Any = _common(chosen, other)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            as_flags(builder, values[0], vector.lanes),
            _as_vector(context, builder, values[1], chosen, vector),
            _as_vector(context, builder, values[2], other, vector),
        )

    return vector(types.int64, chosen, other), emit


@instruction
def absolute(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        if _is_float(values[0]):
            return call(builder, f"llvm.fabs.{suffix(kind)}", kind, *values)
        return call(builder, f"llvm.abs.{suffix(kind)}", kind, *values, cgutils.false_bit)

    return vector(vector), emit


@instruction
def dot_pairs(_: Any, a: Any, b: Any) -> Any:
    """Multiply int16 lanes, and add each two neighbouring products into an int32 lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(INT32, a.lanes)
        products = builder.mul(*(builder.sext(value, wide) for value in values))
        return builder.add(*(shuffle(builder, products, range(at, a.lanes, 2)) for at in (0, 1)))

    return Vector(types.int32, a.lanes // 2)(a, b), emit


@instruction
def lowest_bit(_: Any, mask: Any) -> Any:
    """The first lane that is set in a mask."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(
        values[0], cgutils.false_bit
    )


@instruction
def count_bits(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@instruction
def lane_at(_: Any, vector: Any, lane: Any) -> Any:
    signature = vector.dtype(vector, types.int64)
    return signature, lambda _, builder, __, values: builder.extract_element(*values)
