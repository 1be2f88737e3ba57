"""One number from each of several independent problems, held in one vector register.

Kernels use a `Lanes` value like a float, and a `Rows` value like a pointer to them. No operation
mixes lanes, so a problem's result is bitwise the same in any lane and in any company.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import models, overload, register_model

from hpcmcmc.numerics.jit import helper
from hpcmcmc.units import Floats

Lanes: TypeAlias = Any
Rows: TypeAlias = Any
intrinsic: Any = numba.extending.intrinsic  # its type stub is not that of a kernel's call


def _width() -> int:
    chosen = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    features = codegen.get_host_cpu_features() if chosen is None else chosen
    return 8 if "+avx512f" in features.split(",") else 4  # NEON takes four as two registers


WIDTH = _width()

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_FUSE = ("contract",)  # other fast-math flags would hide NaN from the step control


class _LanesType(types.Type):
    pass


class _RowsType(types.Type):
    pass


LANES, _ROWS = _LanesType(f"lanes{WIDTH}"), _RowsType(f"rows{WIDTH}")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))
register_model(_RowsType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES.as_pointer())
)


def allocate(count: int) -> Floats:
    """A zeroed (count, WIDTH) array, aligned as `rows` needs."""
    spare = np.zeros((count + 1) * WIDTH)
    skip = -(spare.ctypes.data // spare.itemsize) % WIDTH
    return spare[skip : skip + count * WIDTH].reshape(count, WIDTH)


@intrinsic
def rows(_: Any, array: Any, first: Any) -> Any:
    """The rows of an array from `allocate`, from `first` on. The caller keeps the array alive."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.gep(builder.bitcast(data, _DOUBLES.as_pointer()), [arguments[1]])

    return _ROWS(array, types.int64), generate


@intrinsic
def _load(_: Any, pointer: Any, index: Any) -> Any:
    return LANES(_ROWS, types.int64), lambda c, b, s, a: b.load(b.gep(a[0], [a[1]]))


@intrinsic
def _store(_: Any, pointer: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = _spread(context, builder, signature.args[2], arguments[2])
        builder.store(value, builder.gep(arguments[0], [arguments[1]]))

    return types.void(_ROWS, types.int64, value), generate


@overload(operator.getitem, strict=False)
def _getitem(pointer: Any, index: Any) -> Any:
    return (lambda pointer, index: _load(pointer, index)) if pointer == _ROWS else None


@overload(operator.setitem, strict=False)
def _setitem(pointer: Any, index: Any, x: Any) -> Any:
    return (lambda pointer, index, x: _store(pointer, index, x)) if pointer == _ROWS else None


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are, and a number in every lane."""
    if kind == LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """An intrinsic's signature and code, for operands that are Lanes or numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(signature.args, arguments, strict=True)
        return emit(builder, *(_spread(context, builder, kind, value) for kind, value in pairs))

    return LANES(*map(types.unliteral, kinds)), generate


def _call(builder: Any, name: str, x: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES])
    name = f"llvm.{name}.v{WIDTH}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])


def _define_operator(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda ir, x, y: getattr(ir, instruction)(x, y, flags=_FUSE), a, b)

    def choose(a: Any, b: Any) -> Any:
        if LANES in (a, b) and all(x == LANES or isinstance(x, types.Number) for x in (a, b)):
            return lambda a, b: apply(a, b)
        return None

    for function in operators:
        overload(function, strict=False)(choose)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


@intrinsic
def spread(_: Any, x: Any) -> Any:
    """A number in every lane."""
    return _lanewise(lambda builder, x: x, x)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, and `otherwise` elsewhere, NaN included."""
    return _lanewise(
        lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered("<", a, b), x, y),
        *(a, b, then, otherwise),
    )


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "fabs", x), x)


@intrinsic
def log(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "log", x), x)


@intrinsic
def _bits_to_exponent(_: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        shifted = builder.shl(builder.bitcast(x, _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(shifted, _DOUBLES)

    return _lanewise(emit, x)


_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a rounded, biased exponent in the low bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@helper
def exp(x: Lanes) -> Lanes:
    """e^x to 1e-13, for x under 700. LLVM's own would call the C library lane by lane.

    It is 0 under e^-200, so that products never become denormal, which is slow.
    """
    biased = x * (1 / math.log(2)) + _ROUNDER
    rest = x - (biased - _ROUNDER) * math.log(2)
    series = spread(0.0)
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return if_less(x, -200.0, 0.0, series * _bits_to_exponent(biased))
