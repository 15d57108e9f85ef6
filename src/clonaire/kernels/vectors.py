"""Sixteen floats that a kernel holds in registers, for loops that Numba would not vectorise well.

They are added, subtracted, multiplied and divided with the usual signs. In plain Python they are arrays.
"""

from collections.abc import Callable
from functools import reduce
from operator import add, mul, sub, truediv
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from clonaire.kernels.arrays import Floats

Vector: TypeAlias = Any
Emit: TypeAlias = Callable[..., Any]
WIDTH = 16
SAFE_FACTORS = 4  # The product of so many chances fits in single precision. Then `carry` it.

_ROW = types.float32[::1]
_FLOATS, _DOUBLES = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.DoubleType(), WIDTH)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))  # type: ignore[no-untyped-call]


def load(array: Floats, start: int) -> Vector:
    """Load a vector from a contiguous array of single precision."""
    return array[start : start + WIDTH].copy()


def store(array: Floats, start: int, vector: Vector) -> None:
    array[start : start + WIDTH] = vector


def spread(value: Any) -> Vector:
    return np.full(WIDTH, value, np.float32)


def lesser(first: Vector, second: Vector) -> Vector:
    return np.minimum(first, second)


def total(vector: Vector) -> np.float32:
    return np.float32(vector.sum())


def carry(factors: Vector, products: Floats) -> Vector:
    """Multiply WIDTH doubles by the factors, and return ones to start anew."""
    products[:WIDTH] *= factors
    return spread(1)


def _compiled_as(function: Callable[..., Any], result: Any, *kinds: Any) -> Callable[[Emit], Emit]:
    """Give kernels the instructions for a function. That costs no time to compile, as an overload would."""
    infer_global(function)(type("Typing", (ConcreteTemplate,), {"cases": [result(*kinds)]}))  # type: ignore[no-untyped-call]
    return lower_builtin(function, *kinds)  # type: ignore[no-untyped-call, no-any-return]


def _address(context: Any, builder: Any, kind: Any, row: Any, start: Any) -> Any:
    array = context.make_array(kind)(context, builder, row)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)  # type: ignore[no-untyped-call]
    return builder.bitcast(
        builder.gep(array.data, [start]), (_FLOATS if kind == _ROW else _DOUBLES).as_pointer()
    )


@_compiled_as(load, _VECTOR, _ROW, types.int64)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, _ROW, *arguments), align=4, typ=_FLOATS)


@_compiled_as(store, types.void, _ROW, types.int64, _VECTOR)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, _ROW, *arguments[:2]), align=4)
    return context.get_dummy_value()


@_compiled_as(spread, _VECTOR, types.float32)
def _spread(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), arguments[0], ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@_compiled_as(lesser, _VECTOR, _VECTOR, _VECTOR)
def _lesser(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *pair), *pair)


@_compiled_as(total, types.float32, _VECTOR)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return reduce(
        builder.fadd, (builder.extract_element(arguments[0], ir.IntType(32)(at)) for at in range(WIDTH))
    )


@_compiled_as(carry, _VECTOR, _VECTOR, types.float64[::1])
def _carry(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature.args[1], arguments[1], ir.IntType(64)(0))
    products = builder.fmul(
        builder.load(address, align=8, typ=_DOUBLES), builder.fpext(arguments[0], _DOUBLES)
    )
    builder.store(products, address, align=8)
    return _FLOATS([1.0] * WIDTH)


def _arithmetic(instruction: str) -> Emit:
    return lambda context, builder, signature, pair: getattr(builder, instruction)(*pair, flags=["contract"])


for _sign, _instruction in {add: "fadd", sub: "fsub", mul: "fmul", truediv: "fdiv"}.items():
    _compiled_as(_sign, _VECTOR, _VECTOR, _VECTOR)(_arithmetic(_instruction))
