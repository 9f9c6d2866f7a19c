"""Moving vectors in and out of memory, unchecked.

A `source` or `target` is a C-ordered array, counted as flat, or a pointer into one. Pointers can
be indexed and added to. Unlike arrays they fit a register and carry no reference count.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from nearkin.jit.compiling import inline
from nearkin.jit.structs import Struct
from nearkin.jit.vectors import (
    DOUBLES,
    HAS_AVX2,
    HAS_AVX512,
    INT32,
    INT64,
    LANES,
    Vector,
    as_flags,
    call,
    instruction,
    shuffle,
    suffix,
)

CACHE_LINE = 64


class Pointer(types.CPointer):
    """A type of our own, so that other programs' pointers do not gain its arithmetic."""


register_model(Pointer)(models.PointerModel)


def aligned_empty(size: int, dtype: Any) -> np.ndarray:
    """A flat array that starts on a cache line."""
    length = size * np.dtype(dtype).itemsize
    raw = np.empty(length + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + length].view(dtype)


def _data(context: Any, builder: Any, given: Any, value: Any) -> Any:
    if isinstance(given, types.Array):
        return context.make_array(given)(context, builder, value).data
    return value


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    first = _data(context, builder, signature.args[0], values[0])
    return builder.bitcast(builder.gep(first, [values[1]]), pointee.as_pointer())


def _first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    kind = ir.VectorType(INT32, lanes)
    counts = builder.insert_element(kind(ir.Undefined), builder.trunc(count, INT32), INT32(0))
    return builder.icmp_signed("<", kind(list(range(lanes))), shuffle(builder, counts, [0] * lanes))


@type_callable(operator.add)
def _type_pointer_sum(context: Any) -> Any:
    def typer(a: Any, b: Any) -> Any:
        return a if isinstance(a, Pointer) and isinstance(b, types.Integer) else None

    return typer


@lower_builtin(operator.add, Pointer, types.Integer)
def _pointer_sum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(values[0], [values[1]])


@instruction
def pointer(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _data(context, builder, array, values[0])

    return Pointer(array.dtype)(array), emit


@instruction
def pointers(_: Any, fields: Any) -> Any:
    """The same tuple, with a pointer in place of each array in it or in the tuples within it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _with_pointers(context, builder, fields, values[0])

    return _pointer_type(fields)(fields), emit


def _pointer_type(given: Any) -> Any:
    if isinstance(given, types.BaseNamedTuple):
        return Struct(dict(zip(given.fields, map(_pointer_type, given), strict=True)))
    if isinstance(given, types.BaseTuple):
        return types.Tuple([_pointer_type(member) for member in given])
    return Pointer(given.dtype) if isinstance(given, types.Array) else given


def _with_pointers(context: Any, builder: Any, given: Any, value: Any) -> Any:
    if not isinstance(given, types.BaseTuple):
        return _data(context, builder, given, value)
    members = zip(given, cgutils.unpack_tuple(builder, value), strict=True)
    values = [_with_pointers(context, builder, *member) for member in members]
    return context.make_tuple(builder, _pointer_type(given), values)


@instruction
def load(_: Any, source: Any, at: Any, lanes: Any) -> Any:
    vector = Vector(source.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(vector)
        return builder.load(_address(context, builder, signature, values, kind), align=1)

    return vector(source, types.int64, lanes), emit


def _load_first(builder: Any, address: Any, count: Any) -> Any:
    kind = address.type.pointee
    flags, name = _first_lanes(builder, count, kind.count), f"llvm.masked.load.{suffix(kind)}.p0"
    return call(builder, name, kind, address, INT32(1), flags, kind(None))


@instruction
def load_first(_: Any, source: Any, at: Any, lanes: Any, count: Any) -> Any:
    """Load at most `count` values. The other lanes are zero."""
    vector = Vector(source.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(vector)
        return _load_first(builder, _address(context, builder, signature, values, kind), values[3])

    return vector(source, types.int64, lanes, types.int64), emit


def _row_starts(builder: Any, first: Any, rows: Any, width: Any) -> list[Any]:
    numbers = (builder.load(builder.gep(rows, [INT64(lane)])) for lane in range(DOUBLES))
    return [builder.gep(first, [builder.mul(builder.sext(row, INT64), width)]) for row in numbers]


@instruction
def load_column(_: Any, first: Any, rows: Any, width: Any) -> Any:
    """One column of the next `DOUBLES` of `rows`. `first` points at the column in row 0."""
    vector = Vector(first.dtype, DOUBLES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Plain loads beat the gather instruction on most processors.
        result = context.get_value_type(vector)(ir.Undefined)
        for lane, start in enumerate(_row_starts(builder, *values)):
            result = builder.insert_element(result, builder.load(start), INT32(lane))
        return result

    return vector(first, rows, types.int64), emit


@instruction
def load_gaps(_: Any, table: Any, rows: Any, width: Any, origin: Any, column: Any) -> Any:
    """The next `DOUBLES` of `rows` less `origin`, as a vector for each column from `column` on.

    There are `DOUBLES` vectors too, and those past the table's width are zero.
    """
    vector = Vector(table.dtype, DOUBLES)
    result = types.UniTuple(vector, DOUBLES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table, rows, width, origin, column = values
        kind, picks = context.get_value_type(vector), ir.VectorType(INT32, DOUBLES)
        starts = [origin, *_row_starts(builder, table, rows, width)]
        starts = [builder.bitcast(builder.gep(at, [column]), kind.as_pointer()) for at in starts]
        left, slots = (
            builder.sub(width, column),
            [cgutils.alloca_once(builder, kind) for _ in starts],
        )
        # Before AVX2, a partial load is many times slower.
        with builder.if_else(builder.icmp_signed(">=", left, INT64(DOUBLES))) as (whole, partial):
            with whole:
                for at, slot in zip(starts, slots, strict=True):
                    builder.store(builder.load(at, align=1), slot)
            with partial:
                for at, slot in zip(starts, slots, strict=True):
                    builder.store(_load_first(builder, at, left), slot)
        lines = [builder.fsub(builder.load(slot), builder.load(slots[0])) for slot in slots[1:]]
        for bit in (1, 2, 4)[: DOUBLES.bit_length() - 1]:
            # Swap this bit of a value's line with the same bit of its lane.
            low = [lane - bit + DOUBLES if lane & bit else lane for lane in range(DOUBLES)]
            halves = picks(low), picks([lane + bit for lane in low])
            lines = [
                builder.shuffle_vector(lines[at & ~bit], lines[at | bit], halves[bool(at & bit)])
                for at in range(DOUBLES)
            ]
        return context.make_tuple(builder, result, lines)

    return result(table, rows, types.int64, origin, types.int64), emit


@instruction
def store(_: Any, target: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=1)

    return types.void(target, types.int64, Vector(target.dtype, vector.lanes)), emit


@instruction
def store_first(_: Any, target: Any, at: Any, vector: Any, count: Any) -> Any:
    """Store at most `count` lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = values[2].type
        address = _address(context, builder, signature, values, kind)
        flags = _first_lanes(builder, values[3], vector.lanes)
        name = f"llvm.masked.store.{suffix(kind)}.p0"
        call(builder, name, ir.VoidType(), values[2], address, INT32(1), flags)

    return types.void(target, types.int64, Vector(target.dtype, vector.lanes), types.int64), emit


@instruction
def append(_: Any, target: Any, at: Any, vector: Any, mask: Any) -> Any:
    """Store the lanes set in `mask` side by side, and give the place after them.

    It may write as far as a store of the whole vector would.
    """
    step = min(vector.lanes, LANES * 32 // vector.dtype.bitwidth) if HAS_AVX2 else 1

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = values[1]
        for start in range(0, vector.lanes, step):
            part = shuffle(builder, values[2], range(start, start + step))
            bits = builder.and_(builder.lshr(values[3], INT64(start)), INT64(2**step - 1))
            address = _address(context, builder, signature, (values[0], place), part.type)
            builder.store(_compress(context, builder, part, bits), address, align=1)
            place = builder.add(place, builder.ctpop(bits))
        return place

    stored = Vector(target.dtype, vector.lanes)
    return types.int64(target, types.int64, stored, types.int64), emit


def _compress(context: Any, builder: Any, value: Any, bits: Any) -> Any:
    kind, words = value.type, ir.VectorType(INT32, 8)
    if kind.count == 1:
        return value
    if HAS_AVX512:
        name = f"llvm.experimental.vector.compress.{suffix(kind)}"
        return call(builder, name, kind, value, as_flags(builder, bits, kind.count), kind(None))
    if kind == ir.VectorType(INT32, 4):
        widened = shuffle(builder, value, [*range(4)] * 2)
        return shuffle(builder, _compress(context, builder, widened, bits), range(4))
    # AVX2 has no such instruction, so a table holds the permutation for each mask.
    lane_of_word = np.arange(8) * kind.count // 8
    unset = (np.arange(2**kind.count)[:, None] >> lane_of_word) & 1 == 0
    orders = np.argsort(unset, kind="stable").astype(np.uint8).tobytes()
    table = context.insert_const_bytes(builder.module, orders, f"orders{kind.count}")
    packed = ir.VectorType(ir.IntType(8), 8)
    order = builder.load(builder.gep(builder.bitcast(table, packed.as_pointer()), [bits]), align=1)
    moved = builder.bitcast(value, words), builder.zext(order, words)
    return builder.bitcast(call(builder, "llvm.x86.avx2.permd", words, *moved), kind)


@instruction
def prefetch(_: Any, source: Any, at: Any) -> Any:
    """Start fetching a cache line that will be read soon. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(8))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))

    return types.void(source, types.int64), emit


@inline
def prefetch_row(table: Any, row: int, width: int) -> None:
    """Start fetching a row of 64-bit values."""
    for column in range(0, width + 7, 8):  # Eight fill a line, and a row may start within one.
        prefetch(table, row * width + column)


@instruction
def record_at(_: Any, source: Any, at: Any) -> Any:
    """A record of a structured array, by reference. Indexing a pointer would copy it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _address(context, builder, signature, values, context.get_data_type(source.dtype))

    return source.dtype(source, types.int64), emit
