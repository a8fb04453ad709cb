"""Linear systems, least squares, determinants and the factorizations behind them."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _items as items
from ._calls import LinAlgError, call
from ._libraries import Array, as_array
from ._primitives import ABSENT
from ._ragged import Matrices, Ragged, as_operand, values_of

LOWER, UPPER = 0, 1


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class QRResult(NamedTuple):
    Q: Matrices
    R: Matrices


class LstsqResult(NamedTuple):
    x: Matrices
    residuals: Matrices
    rank: Array
    s: Matrices


def _solved(name: str, a: Any, b: Any, *others: Any, options: Sequence[float], check: bool) -> Any:
    """As in NumPy, only a `b` of one dimension is a vector."""
    b = as_operand(b)
    if not items.is_vector(b):
        return call(name, a, b, *others, options=options, check=check)[0]
    return items.as_vectors(
        call(name, a, items.as_columns(b), *others, options=options, check=check)[0]
    )


def _triangle(upper: bool | None) -> float:
    return ABSENT if upper is None else UPPER if upper else LOWER


def _cutoff(name: str, rcond: float | None) -> float:
    if getattr(rcond, "ndim", 0):
        raise TypeError(f"{name}: rcond must be one number for all items")
    if rcond is not None and not rcond >= 0:
        raise ValueError(f"{name}: rcond is {rcond}; it must be 0 or more")
    return ABSENT if rcond is None else rcond


def _applied(trans: int | str) -> int:
    """0 for A itself, 1 for its transpose and 2 for its adjoint."""
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f'trans is {trans!r}; it must be 0, 1, 2, "N", "T" or "C"')
    return "NTC".index(trans) if isinstance(trans, str) else trans


def solve(a: Any, b: Any, *, allow_near_singular: bool = False, check: bool = True) -> Matrices:
    """Solve `a @ x = b`. Only a `b` of one dimension, or a `Ragged` of vectors, is a vector.

    An item fails if it is singular to working precision, however its rows and columns are scaled.
    `allow_near_singular` is for inverse iteration, where only the direction of x matters.
    """
    return _solved("solve", a, b, options=[bool(allow_near_singular)], check=check)


def solve_spd(a: Any, b: Any, *, upper: bool | None = None, check: bool = True) -> Matrices:
    """`solve` by Cholesky's method, for an `a` as `cholesky` takes it."""
    return _solved("solve_spd", a, b, options=[_triangle(upper)], check=check)


def inv(a: Any, *, allow_near_singular: bool = False, check: bool = True) -> Matrices:
    """The inverse. It fails where `solve` would."""
    return call("inv", a, options=[bool(allow_near_singular)], check=check)[0]


def det(a: Any, *, check: bool = True) -> Array:
    """The determinant. It fails if the type cannot hold it, which `slogdet` can."""
    return call("det", a, check=check)[0]


def slogdet(a: Any, *, check: bool = True) -> SlogdetResult:
    """The determinant's sign and the logarithm of its size; 0 and -inf for a singular matrix."""
    return SlogdetResult(*call("slogdet", a, check=check))


def cholesky(a: Any, /, *, upper: bool | None = None, check: bool = True) -> Matrices:
    """The lower factor of a positive definite matrix, or with `upper` its adjoint.

    If `upper` is given, only that triangle is read. Otherwise `a` must be Hermitian.
    """
    lower = call("cholesky", a, options=[_triangle(upper)], check=check)[0]
    return items.adjoint(lower) if upper else lower


def cho_factor(a: Any, lower: bool | None = None, *, check: bool = True) -> tuple[Matrices, bool]:
    """SciPy's pair for `cho_solve`. It fails where `solve` would.

    If `lower` is given, only that triangle is read. Otherwise `a` must be Hermitian, and the factor
    is upper, as in SciPy.
    """
    upper = None if lower is None else not lower
    factor = call("cho_factor", a, options=[_triangle(upper)], check=check)[0]
    return (factor, True) if lower else (items.adjoint(factor), False)


def cho_solve(c_and_lower: tuple[Any, bool], b: Any, *, check: bool = True) -> Matrices:
    """Solve with a Cholesky factor, given with whether it is the lower one."""
    c, lower = c_and_lower
    c = as_operand(c)
    factor = c if lower or items.is_vector(c) else items.adjoint(c)
    return _solved("cho_solve", factor, b, options=(), check=check)


def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    check: bool = True,
) -> Matrices:
    """Solve with one triangle of `a`, or with its transpose ("T") or adjoint ("C").

    An item fails if its solution is not finite.
    """
    a = as_operand(a)
    if _applied(trans) and not items.is_vector(a):
        a, lower = (items.adjoint if _applied(trans) == 2 else items.transposed)(a), not lower
    options = [_triangle(not lower), bool(unit_diagonal)]
    return _solved("solve_triangular", a, b, options=options, check=check)


def lu_factor(a: Any, *, check: bool = True) -> tuple[Matrices, Matrices]:
    """SciPy's packed factors and pivots for `lu_solve`.

    It fails where `solve` would, and where elimination loses a row of `a` to rounding.
    """
    factors, pivots = call("lu_factor", a, check=check)
    return factors, pivots


def lu_solve(
    lu_and_piv: tuple[Any, Any], b: Any, trans: int | str = 0, *, check: bool = True
) -> Matrices:
    """Solve with the result of `lu_factor`. An item fails if its solution is not finite."""
    factors, pivots = (as_operand(part) for part in lu_and_piv)
    columns = items.as_columns(pivots + 1)
    if check and 0 not in values_of(columns).shape:
        rows = items.sides(columns)[0]
        is_ragged = isinstance(columns, Ragged)
        if values_of(columns).min() < 1 or (
            np.any(np.array(items.largest(columns).tolist()) > rows)
            if is_ragged
            else columns.max() > rows
        ):
            raise ValueError("lu_solve: a pivot is no row of its matrix; they count from 0")
    return _solved("lu_solve", factors, b, columns, options=[_applied(trans)], check=check)


def qr(
    a: Any, mode: Literal["reduced", "complete", "r", "raw"] = "reduced", *, check: bool = True
) -> Any:
    """Factor `a = Q @ R`, with NumPy's modes. R's diagonal may be negative."""
    a = as_operand(a)
    if mode == "r":
        return call("qr_r", a, check=check)[0]
    if mode == "raw":
        reflectors, tau = call("qr_raw", a, check=check)
        return items.transposed(reflectors), tau
    if mode not in ("reduced", "complete"):
        raise ValueError(f'qr: mode is {mode!r}; it must be "reduced", "complete", "r" or "raw"')
    if mode == "reduced" or items.is_square(a):
        return QRResult(*call("qr", a, check=check))
    q, r = call("qr_full", a, check=check)
    return QRResult(q, items.resized(r, items.sides(q)[0], items.sides(r)[1]))


def lstsq(
    a: Any, b: Any, rcond: float | None = None, *, compute_s: bool = True, check: bool = True
) -> LstsqResult:
    """The least-squares solution of least norm, the residual sums of squares, the rank and the
    singular values. Those take most of the time, and without `compute_s` are None.

    Singular values up to `rcond` times the largest count as zero. By default the columns are first
    scaled alike, so that their units cannot change the rank.
    """
    a, b = as_operand(a), as_operand(b)
    if rcond is not None and rcond < 0:
        rcond = items.epsilon_of(a) / 2
    columns = items.as_columns(b) if items.is_vector(b) else b
    x, squares, rank = call("lstsq", a, columns, options=[_cutoff("lstsq", rcond)], check=check)
    # NumPy, which takes no stacks, gives no residuals unless the fit is overdetermined.
    is_single = not isinstance(x, Ragged) and x.ndim == 2
    if is_single and (a.shape[0] <= a.shape[1] or (check and rank < a.shape[1])):
        squares = squares[:0]
    s = call("svdvals", a, check=check)[0] if compute_s else None
    return LstsqResult(items.as_vectors(x) if items.is_vector(b) else x, squares, rank, s)


def pinv(
    a: Any,
    rcond: float | None = None,
    hermitian: bool = False,
    *,
    rtol: float | None = None,
    check: bool = True,
) -> Matrices:
    """The pseudo-inverse. Singular values up to `rcond` or `rtol` times the largest count as zero.

    `hermitian` changes nothing.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    return call(
        "pinv", a, options=[_cutoff("pinv", rtol if rcond is None else rcond)], check=check
    )[0]


def tensorsolve(a: Any, b: Any, axes: Sequence[int] | None = None, *, check: bool = True) -> Array:
    """Solve `tensordot(a, x, x.ndim) = b`, with `axes` of `a` first moved to the end."""
    a, b = as_array(a), as_array(b)
    if axes is not None:
        a = items.xp_of(a).moveaxis(a, tuple(axes), tuple(range(-len(axes), 0)))
    shape = tuple(a.shape[b.ndim :])
    side = math.prod(shape)
    if math.prod(a.shape) != side * side:
        raise LinAlgError("tensorsolve: prod(a.shape[b.ndim:]) must equal prod(a.shape[:b.ndim])")
    return solve(a.reshape(side, side), b.reshape(-1), check=check).reshape(shape)


def tensorinv(a: Any, ind: int = 2, *, check: bool = True) -> Array:
    """The inverse for `tensordot` over `ind` axes."""
    a = as_array(a)
    if ind <= 0:
        raise ValueError(f"tensorinv: ind is {ind}; it must be positive")
    inverse = inv(a.reshape(math.prod(a.shape[:ind]), math.prod(a.shape[ind:])), check=check)
    return inverse.reshape(*a.shape[ind:], *a.shape[:ind])
