"""Eigenvalues, singular values, and the matrix functions."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from . import _items as items
from ._calls import call
from ._libraries import Array, library_of
from ._primitives import ABSENT
from ._ragged import Matrices, Ragged, as_operand, sides_of


class EigResult(NamedTuple):
    eigenvalues: Matrices
    eigenvectors: Matrices


class SVDResult(NamedTuple):
    U: Matrices
    S: Matrices
    Vh: Matrices


class TruncatedSVDResult(NamedTuple):
    U: Matrices
    S: Matrices
    Vh: Matrices
    rank: Array
    discarded: Array


class PolarResult(NamedTuple):
    u: Matrices
    p: Matrices


def _hermitian(name: str, a: Any, b: Any, triangle: str | None, check: bool) -> list[Matrices]:
    if triangle is not None and (
        not isinstance(triangle, str) or triangle not in ("L", "l", "U", "u")
    ):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U'; pass a second matrix as b=")
    option = ABSENT if triangle is None else "LU".index(triangle.upper())
    return call(name, *((a,) if b is None else (a, b)), options=[option], check=check)


def eigh(a: Any, UPLO: str | None = None, *, b: Any = None, check: bool = True) -> EigResult:
    """The ascending eigenvalues and the eigenvectors of a Hermitian matrix.

    With `UPLO`, only that triangle is read. With a positive definite `b`, it solves
    `a @ v = w * b @ v`.
    """
    return EigResult(*_hermitian("eigh", a, b, UPLO, check))


def eigvalsh(a: Any, UPLO: str | None = None, *, b: Any = None, check: bool = True) -> Matrices:
    """The eigenvalues of `eigh` alone."""
    # Without the vectors, the library would wait to judge a generalized problem.
    return _hermitian("eigvalsh" if b is None or check else "eigh", a, b, UPLO, check)[0]


def eig(a: Any, *, check: bool = True) -> EigResult:
    """The eigenvalues, by ascending real part, and the right eigenvectors. Both are complex."""
    return EigResult(*call("eig", a, check=check))


def eigvals(a: Any, *, check: bool = True) -> Matrices:
    """The eigenvalues of `eig` alone."""
    return call("eigvals", a, check=check)[0]


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    check: bool = True,
) -> Any:
    """The singular value decomposition `U @ diag(S) @ Vh`. `hermitian` changes nothing."""
    a = as_operand(a)
    if not compute_uv:
        return svdvals(a, check=check)
    is_full = full_matrices and not items.is_square(a)
    return SVDResult(*call("svd_full" if is_full else "svd", a, check=check))


def svdvals(x: Any, /, *, check: bool = True) -> Matrices:
    """The singular values, descending."""
    return call("svdvals", x, check=check)[0]


def _ranks(values: Array, max_rank: int | None, cutoff: float, groups: Any) -> Array:
    """`values` has a row per item."""
    if max_rank is not None and operator.index(max_rank) < 0:
        raise ValueError(f"truncated_svd: max_rank is {max_rank}; it must be 0 or more")
    if not 0 <= cutoff <= 1:
        raise ValueError(f"truncated_svd: cutoff is {cutoff}; it must be from 0 to 1")
    count = values.shape[0]
    starts = []
    if isinstance(groups, int | np.integer):
        longest, fits = int(groups), bool(groups > 0 and count % groups == 0)
    else:
        lengths = np.atleast_1d(sides_of(groups, what="groups")).astype(np.int64)
        longest, fits = int(lengths.max(initial=1)), lengths.sum() == count
        starts = [(np.cumsum(lengths) - lengths)[:, None]]
    if not fits:
        raise ValueError(f"truncated_svd: {count} items do not make the groups {groups}")
    budget = 2**53 if max_rank is None else min(max_rank, 2**53)
    return call(
        "truncation_ranks", values, *starts, options=[cutoff, budget, longest], check=False
    )[0]


def truncated_svd(
    a: Any, max_rank: int | None = None, cutoff: float = 0, groups: Any = 1, *, check: bool = True
) -> TruncatedSVDResult:
    """The leading part of the SVD, each item's rank, and the sum of the squares that it drops.

    A group of items keeps its `max_rank` largest values above `cutoff` times the largest. `groups`
    says how many items, one after another, make up each: a number, or an array.

    A `Ragged` is cut to its ranks, which waits for them. An array keeps min(max_rank, m, n)
    columns, with zeros beyond each item's rank.
    """
    u, s, vh = call("svd", a, check=check)
    table = (
        s.to_padded() if isinstance(s, Ragged) else s.reshape(math.prod(s.shape[:-1]), s.shape[-1])
    )
    library = library_of(table)
    ranks = _ranks(table, max_rank, cutoff, groups)
    places = library.xp.cumsum(library.full(table.shape[1:], 1, table), axis=0)
    kept = places <= ranks[:, None]
    discarded = library.xp.where(kept, 0, table * table).sum(axis=1)
    if isinstance(s, Ragged):
        k = sides_of(ranks)
        s = items.as_vectors(items.resized(s, k, s._cols))
        u, vh = items.resized(u, u._rows, k), items.resized(vh, k, vh._cols)
        return TruncatedSVDResult(u, s, vh, ranks, discarded)
    # A product keeps the NaN of a failed item.
    kept = kept.reshape(s.shape)[..., :max_rank]
    u = u[..., :max_rank] * kept[..., None, :]
    vh = vh[..., :max_rank, :] * kept[..., None]
    leading = s.shape[:-1]
    return TruncatedSVDResult(
        u, s[..., :max_rank] * kept, vh, ranks.reshape(leading), discarded.reshape(leading)
    )


def expm(a: Any, *, check: bool = True) -> Matrices:
    """The exponential. It fails if it overflows, or if rounding would leave no digit."""
    return call("expm", a, check=check)[0]


def powm(a: Any, exponent: float, *, check: bool = True) -> Matrices:
    """A power of a Hermitian matrix. Unless the power is whole, no eigenvalue may be negative."""
    if getattr(exponent, "requires_grad", False):
        raise NotImplementedError("powm has no gradient for its exponent; use expm(p * logm(a))")
    return call("powm", a, options=[exponent], check=check)[0]


def fractional_matrix_power(a: Any, t: float, *, check: bool = True) -> Matrices:
    """`powm` under SciPy's name."""
    return powm(a, t, check=check)


def sqrtm(a: Any, *, check: bool = True) -> Matrices:
    """The square root of a Hermitian positive semidefinite matrix."""
    return powm(a, 0.5, check=check)


def invsqrtm(a: Any, *, check: bool = True) -> Matrices:
    """The inverse square root of a Hermitian positive definite matrix."""
    return powm(a, -0.5, check=check)


def logm(a: Any, *, check: bool = True) -> Matrices:
    """The logarithm of a Hermitian positive definite matrix."""
    return call("logm", a, check=check)[0]


def polar(a: Any, side: str = "right", *, check: bool = True) -> PolarResult:
    """`a = u @ p`, or on the "left" `p @ u`, with u orthonormal and p positive semidefinite."""
    if side not in ("right", "left"):
        raise ValueError(f'polar: side is {side!r}; it must be "right" or "left"')
    a = as_operand(a)
    if side == "right" or items.is_vector(a):
        return PolarResult(*call("polar", a, check=check))
    u, p = call("polar", items.adjoint(a), check=check)
    return PolarResult(items.adjoint(u), p)
