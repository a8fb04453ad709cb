"""Steps on every item that read the same for a stack and for a `Ragged`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._calls import call
from ._libraries import Array, library_of
from ._ragged import Matrices, Ragged, elements_in, equal_sides, values_of

ONE, INFINITY, FROBENIUS, LARGEST = range(4)
"""The library's kinds of norm."""


def xp_of(a: Matrices) -> Any:
    return library_of(values_of(a)).xp


def type_name(a: Matrices) -> str:
    return library_of(values_of(a)).type_name(values_of(a))


def is_complex(a: Matrices) -> bool:
    return type_name(a).startswith("complex")


def epsilon_of(a: Matrices) -> float:
    return 2.0**-23 if type_name(a) in ("float32", "complex64") else 2.0**-52


def is_vector(a: Matrices) -> bool:
    return bool((a.item_ndim if isinstance(a, Ragged) else a.ndim) == 1)


def sides(a: Matrices) -> tuple[Any, Any]:
    """The rows and the columns: numbers, or for a `Ragged` arrays."""
    return (a._rows, a._cols) if isinstance(a, Ragged) else (a.shape[-2], a.shape[-1])


def is_square(a: Matrices) -> bool:
    if isinstance(a, Ragged):
        return np.array_equal(a._rows, a._cols)
    return bool(a.ndim > 1 and a.shape[-2] == a.shape[-1])


def as_ragged(stack: Array) -> Ragged:
    count, rows, cols = stack.shape
    return Ragged._of(stack.reshape(-1), equal_sides(rows, count), equal_sides(cols, count))


def each(function: Callable[..., Array], first: Matrices, *others: Matrices) -> Matrices:
    """Apply a function to the elements."""
    result = function(*(values_of(a) for a in (first, *others)))
    return first.with_values(result) if isinstance(first, Ragged) else result


def as_columns(v: Matrices) -> Matrices:
    return Ragged._of(v.values, v._rows, v._cols) if isinstance(v, Ragged) else v[..., None]


def as_rows(v: Matrices) -> Matrices:
    return Ragged._of(v.values, v._cols, v._rows) if isinstance(v, Ragged) else v[..., None, :]


def as_vectors(a: Matrices) -> Matrices:
    """Of single columns."""
    return Ragged._of(a.values, a._rows, a._cols, 1) if isinstance(a, Ragged) else a[..., 0]


def transposed(a: Matrices) -> Matrices:
    return call("transpose", a)[0] if isinstance(a, Ragged) else a.swapaxes(-1, -2)


def adjoint(a: Matrices) -> Matrices:
    return transposed(a).conj() if is_complex(a) else transposed(a)


def product(first: Matrices, *others: Matrices) -> Matrices:
    for other in others:
        first = call("matmul", first, other)[0]
    return first


def tril(a: Matrices) -> Matrices:
    return call("tril", a)[0] if isinstance(a, Ragged) else xp_of(a).tril(a)


def triu(a: Matrices) -> Matrices:
    return call("triu", a)[0] if isinstance(a, Ragged) else xp_of(a).triu(a)


def largest(a: Matrices) -> Array:
    """The size of each item's largest element."""
    return call("norm", a, options=[LARGEST])[0]


def ones(rows: Any, cols: Any, like: Matrices) -> Matrices:
    """One matrix if `like` is a stack."""
    values = values_of(like)
    if not isinstance(like, Ragged):
        return library_of(values).full((rows, cols), 1, values)
    rows, cols = (equal_sides(s, len(like)) if isinstance(s, int) else s for s in (rows, cols))
    return Ragged._of(library_of(values).full((elements_in(rows, cols),), 1, values), rows, cols)


def identity(rows: Any, cols: Any, like: Matrices) -> Matrices:
    return triu(tril(ones(rows, cols, like)))


def identity_like(a: Matrices) -> Matrices:
    return identity(*sides(a), a)


def hermitian_part(a: Matrices) -> Matrices:
    return (a + adjoint(a)) * 0.5


def by_row(v: Matrices, like: Matrices) -> Matrices:
    """Element (i, j) is v[i]. It broadcasts with `like`."""
    if not isinstance(like, Ragged):
        return as_columns(v)
    return product(as_columns(v), ones(1, like._cols, v))


def by_column(v: Matrices, like: Matrices) -> Matrices:
    """Element (i, j) is v[j]."""
    return product(ones(like._rows, 1, v), as_rows(v)) if isinstance(like, Ragged) else as_rows(v)


def by_item(numbers: Array, like: Matrices) -> Matrices:
    """Every element is its item's number."""
    if not isinstance(like, Ragged):
        return numbers[..., None, None]
    single = as_ragged(numbers[:, None, None])
    return product(ones(like._rows, 1, single), single, ones(1, like._cols, single))


def resized(a: Matrices, rows: Any, cols: Any) -> Matrices:
    """The leading block of each item, padded with zeros where the item is smaller."""
    if isinstance(a, Ragged):
        kept = (np.minimum(rows, a._rows), np.minimum(cols, a._cols))
        return call("resize", a, sizes=(rows, cols, *kept))[0]
    a = a[..., :rows, :cols]
    for axis, side in ((-2, rows), (-1, cols)):
        if a.shape[axis] < side:
            shape = list(a.shape)
            shape[axis] = side - shape[axis]
            a = xp_of(a).concatenate([a, library_of(a).full(shape, 0, a)], axis=axis)
    return a
