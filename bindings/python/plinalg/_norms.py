"""Norms, condition numbers and ranks. An array's own library takes the norms that need no SVD."""

import math
from typing import Any

import numpy as np

from . import _items as items
from ._calls import LinAlgError, call
from ._libraries import Array, library_of, promoted
from ._ragged import Matrices, Ragged, as_operand, values_of
from ._spectra import svdvals


def _floating(x: Matrices) -> Matrices:
    return items.each(lambda values: promoted(library_of(values), [values])[0], x)


def _sum(v: Matrices) -> Array:
    return call("sum", v)[0] if isinstance(v, Ragged) else v.sum(axis=-1)


def _largest(v: Matrices) -> Array:
    """Of vectors that are not negative; 0 for an empty one."""
    if isinstance(v, Ragged):
        return items.largest(v)
    return items.xp_of(v).amax(v, axis=-1) if v.shape[-1] else v.sum(axis=-1)


def _least(v: Matrices) -> Array:
    if not isinstance(v, Ragged):
        return items.xp_of(v).amin(v, axis=-1)
    if not v._rows.all():
        raise ValueError("an empty item has no least value")
    table = v.to_padded()
    is_padding = items.ones(v._rows, 1, v).to_padded()[..., 0] == 0
    return _least(items.xp_of(v).where(is_padding, math.inf, table))


def _spectral_norm(x: Matrices, ord: Any, check: bool) -> Array:
    return (_sum if ord == "nuc" else _largest if ord == 2 else _least)(svdvals(x, check=check))


def _ragged_vector_norm(x: Ragged, ord: float) -> Array:
    sizes = abs(_floating(Ragged._of(x.values, x._rows * x._cols, np.ones_like(x._cols), 1)))
    if ord == 2:
        return call("norm", x, options=[items.FROBENIUS])[0]
    if ord == 0:
        return _sum(sizes.with_values(items.xp_of(x).sign(sizes.values)))
    if math.isinf(ord):
        return _largest(sizes) if ord > 0 else _least(sizes)
    return _sum(sizes.with_values(sizes.values**ord)) ** (1 / ord)


def _ragged_matrix_norm(x: Ragged, ord: Any) -> Array:
    if ord in ("fro", "f"):
        return call("norm", x, options=[items.FROBENIUS])[0]
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"Invalid norm order {ord!r} for matrices.")
    sizes = abs(_floating(x if math.isinf(ord) else x.mT))
    sums = items.as_vectors(items.product(sizes, items.ones(sizes._cols, 1, sizes)))
    return _largest(sums) if ord > 0 else _least(sums)


def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The norm of the elements along some axes, or of each item of a `Ragged`."""
    x = as_operand(x)
    if not isinstance(x, Ragged):
        xp = items.xp_of(x)
        return xp.linalg.vector_norm(
            x if xp is np else _floating(x), axis=axis, keepdims=keepdims, ord=ord
        )
    if axis is not None or keepdims or isinstance(ord, str):
        raise ValueError(
            "a Ragged's vector norm has a number for its order, and no axis or keepdims"
        )
    return _ragged_vector_norm(x, ord)


def matrix_norm(
    x: Any, /, *, keepdims: bool = False, ord: Any = "fro", check: bool = True
) -> Array:
    """The norm of every matrix."""
    x = as_operand(x)
    if not isinstance(x, Ragged):
        return norm(x, ord, (-2, -1), keepdims, check=check)
    if keepdims or items.is_vector(x):
        raise ValueError("a Ragged's matrix norm needs matrices, and has no keepdims")
    return _spectral_norm(x, ord, check) if ord in (2, -2, "nuc") else _ragged_matrix_norm(x, ord)


def norm(
    x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, *, check: bool = True
) -> Array:
    """NumPy's norm of vectors or matrices. For a `Ragged` it is that of each item."""
    x = as_operand(x)
    if isinstance(x, Ragged):
        if items.is_vector(x) or ord is None or axis is not None:
            return vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else ord)
        return matrix_norm(x, keepdims=keepdims, ord=ord, check=check)
    xp = items.xp_of(x)
    axes = tuple(range(x.ndim)) if axis is None else axis
    if ord not in (2, -2, "nuc") or not isinstance(axes, tuple) or len(axes) != 2:
        return xp.linalg.norm(x if xp is np else _floating(x), ord, axis, keepdims)
    result = _spectral_norm(xp.moveaxis(x, axes, (-2, -1)), ord, check)
    if not keepdims:
        return result
    reduced = [place % x.ndim for place in axes]
    return result.reshape([1 if place in reduced else side for place, side in enumerate(x.shape)])


def cond(x: Any, p: Any = None, *, check: bool = True) -> Array:
    """The condition number, by default in the 2-norm. It is infinite for a singular matrix."""
    x = _floating(as_operand(x))
    xp = items.xp_of(x)
    if values_of(x).ndim and not items.is_vector(x) and not np.all(np.minimum(*items.sides(x))):
        raise LinAlgError("cond is not defined on empty arrays")
    with np.errstate(all="ignore"):
        if p in (None, 2, -2):
            s = svdvals(x, check=check)
            ratio = _least(s) / _largest(s) if p == -2 else _largest(s) / _least(s)
        else:
            inverse = call("inv", x, options=[True], check=False)[0]
            ratio = matrix_norm(x, ord=p, check=False) * matrix_norm(inverse, ord=p, check=False)
    return xp.where(xp.isnan(ratio) & ~xp.isnan(items.largest(x)), math.inf, ratio)[()]


def matrix_rank(
    A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None, check: bool = True
) -> Array:
    """How many singular values exceed `tol`, or else `rtol` times the largest.

    The default `rtol` is epsilon times the longer side. `hermitian` changes nothing.
    """
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    a = as_operand(A)
    if not isinstance(a, Ragged) and a.ndim < 2:
        return int((a != 0).any())
    s = svdvals(a, check=check)
    table = s.to_padded() if isinstance(s, Ragged) else s
    limit = tol if tol is not None else rtol
    if limit is None:
        limit = np.maximum(*items.sides(a)) * items.epsilon_of(s)
    library = library_of(table)
    if library_of(limit) is not library:
        limit = library.convert(limit, table)
    limit = library.xp.asarray(limit if tol is not None else limit * _largest(table))
    return (table > limit[..., None]).sum(axis=-1)
