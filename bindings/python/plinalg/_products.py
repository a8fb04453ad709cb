"""Products, and the other functions of `numpy.linalg` that only multiply, add or rearrange."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _items as items
from ._calls import LinAlgError, call
from ._libraries import FLOATS, Array, as_array, library_if_alike, together
from ._ragged import Matrices, Ragged, as_operand, values_of
from ._solvers import inv


def _is_foreign(a: Matrices) -> bool:
    return not isinstance(a, Ragged) and items.type_name(a) not in FLOATS


def _require_vectors(name: str, *operands: Matrices) -> None:
    if not all(items.is_vector(a) for a in operands):
        raise ValueError(f"{name}: Input arrays must be one-dimensional, or Ragged vectors")


def matmul(x1: Any, x2: Any, /) -> Matrices:
    """The matrix product, with NumPy's rules for vectors and leading dimensions.

    Arrays of integers, or of other types that plinalg lacks, go to their own library.
    """
    # Stacks of matrices need none of the steps below, which take as long as a small product.
    if library_if_alike((x1, x2)) and x1.ndim > 1 and x2.ndim > 1:
        return call("matmul", x1, x2)[0]
    a, b = as_operand(x1), as_operand(x2)
    if _is_foreign(a) and _is_foreign(b):
        return operator.matmul(*together([a, b])[1])
    is_row, is_column = items.is_vector(a), items.is_vector(b)
    c = items.product(items.as_rows(a) if is_row else a, items.as_columns(b) if is_column else b)
    if not isinstance(c, Ragged):
        return c[..., 0 if is_row else slice(None), 0 if is_column else slice(None)][()]
    if is_row:
        return c.values if is_column else Ragged._of(c.values, c._cols, c._rows, 1)
    return items.as_vectors(c) if is_column else c


def matrix_transpose(x: Any, /) -> Matrices:
    """Every matrix transposed."""
    x = as_operand(x)
    if not isinstance(x, Ragged) and x.ndim < 2:
        raise ValueError("matrix_transpose: the array must be at least 2-dimensional")
    return x.mT if isinstance(x, Ragged) else items.transposed(x)


def diagonal(x: Any, /, *, offset: int = 0) -> Matrices:
    """The diagonal of every matrix. A `Ragged` takes no offset."""
    x = as_operand(x)
    if not isinstance(x, Ragged):
        return x.diagonal(offset, -2, -1)
    if offset:
        raise ValueError("diagonal: a Ragged takes no offset")
    return call("diagonal", x)[0]


def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """The sum of every matrix's diagonal."""
    entries = diagonal(x, offset=offset)
    terms = call("sum", entries)[0][:, None] if isinstance(entries, Ragged) else entries
    return terms.sum(axis=-1, dtype=dtype)


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along an axis, or over each vector of a `Ragged`."""
    a, b = as_operand(x1), as_operand(x2)
    if isinstance(a, Ragged) or isinstance(b, Ragged):
        _require_vectors("vecdot", a, b)
        return matmul(a.conj(), b)
    library, (a, b) = together([a, b])
    rows, columns = (library.xp.moveaxis(x, axis, -1) for x in (a.conj(), b))
    return matmul(items.as_rows(rows), items.as_columns(columns))[..., 0, 0][()]


def outer(x1: Any, x2: Any, /) -> Matrices:
    """The outer product of two vectors, or of each pair from a `Ragged`."""
    a, b = as_operand(x1), as_operand(x2)
    _require_vectors("outer", a, b)
    return matmul(items.as_columns(a), items.as_rows(b))


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of length 3, by the arrays' own library."""
    library, arrays = together([as_array(x1), as_array(x2)])
    return library.xp.linalg.cross(*arrays, axis=axis)


def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Array:
    """The sum of products over some axes, by the arrays' own library."""
    library, (a, b) = together([as_array(x1), as_array(x2)])
    return library.xp.tensordot(a, b, axes)


def matrix_power(a: Any, n: int, *, check: bool = True) -> Matrices:
    """A whole power of a square matrix, by repeated squaring."""
    a, n = as_operand(a), operator.index(n)
    if not items.is_square(a):
        raise LinAlgError("matrix_power: the matrices must be square")
    if n == 0:
        unit = items.identity(*items.sides(a), a)
        return unit if isinstance(a, Ragged) else unit + items.xp_of(a).zeros_like(a)
    if n < 0:
        a, n = inv(a, check=check), -n
    squares = [a]
    while len(squares) < n.bit_length():
        squares.append(matmul(squares[-1], squares[-1]))
    return functools.reduce(matmul, [square for i, square in enumerate(squares) if n >> i & 1])


def _mean_side(a: Matrices, axis: int) -> float:
    """A vector counts as a column."""
    side = items.sides(items.as_columns(a) if items.is_vector(a) else a)[axis]
    return float(np.sum(side) / max(np.size(side), 1))


def multi_dot(arrays: Sequence[Any], *, out: Array | None = None) -> Matrices:
    """The product of several matrices, in the cheapest order. The first and last may be vectors."""
    factors = [as_operand(a) for a in arrays]
    if len(factors) < 2:
        raise ValueError("multi_dot: it needs at least two arrays")
    for i, a in enumerate(factors):
        if values_of(a).ndim == 0 or (items.is_vector(a) and 0 < i < len(factors) - 1):
            raise LinAlgError("multi_dot: only the first and the last array may be vectors")
    sides = [_mean_side(a, 0) for a in factors] + [_mean_side(factors[-1], 1)]
    if items.is_vector(factors[0]):
        sides[0] = 1

    @functools.cache
    def cheapest(begin: int, end: int) -> tuple[float, int]:
        """The cost of the product of these factors, and where to split it."""
        return min(
            (
                (
                    cheapest(begin, k)[0]
                    + cheapest(k, end)[0]
                    + sides[begin] * sides[k] * sides[end],
                    k,
                )
                for k in range(begin + 1, end)
            ),
            default=(0, begin),
        )

    def multiplied(begin: int, end: int) -> Matrices:
        if end - begin == 1:
            return factors[begin]
        split = cheapest(begin, end)[1]
        return matmul(multiplied(begin, split), multiplied(split, end))

    result = multiplied(0, len(factors))
    if out is None:
        return result
    out[...] = result
    return out
