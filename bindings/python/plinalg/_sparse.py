"""Iterative solvers for the matrices of `scipy.sparse`."""

import math
from typing import Any

import numpy as np

from ._calls import LinAlgError
from ._libraries import Array, as_array, promoted, together
from ._ragged import sides_of


def _csr_arrays(name: str, matrix: Any, side: int, type_name: str) -> list[Array]:
    csr = matrix.tocsr()
    if csr.shape != (side, side):
        raise ValueError(f"{name}: a matrix has the shape {csr.shape}, but b has {side} rows")
    parts = ((csr.indptr, "int64"), (csr.indices, "int64"), (csr.data, type_name))
    return [np.ascontiguousarray(part, kind) for part, kind in parts]


def _block_sides(blocks: Any, side: int) -> Array:
    sides = sides_of(blocks, what="blocks")
    if sides.ndim:
        return sides
    if sides == 0:
        raise ValueError("the blocks have the side 0")
    return np.diff(np.arange(0, side, int(sides)), append=side).astype(np.int32)


def _iterate(
    name: str,
    a: Any,
    b: Any,
    x0: Any,
    rtol: float,
    atol: float,
    maxiter: int | None,
    preconditioner: Any,
    blocks: Any,
    restart: int,
    check: bool,
) -> tuple[Array, int]:
    is_jacobi = isinstance(preconditioner, str) and preconditioner == "jacobi"
    matrices = [a] if preconditioner is None or is_jacobi else [a, preconditioner]
    if not all(hasattr(matrix, "tocsr") for matrix in matrices):
        raise TypeError(f'{name}: A must be a scipy.sparse matrix, and M one too or "jacobi"')
    b = as_array(b)
    if b.ndim not in (1, 2):
        raise ValueError(f"{name}: b has {b.ndim} dimensions; it must be a vector or a matrix")
    guess = np.zeros(b.shape, np.float32) if x0 is None else as_array(x0)
    library, arrays = together([b, guess, *(np.empty(0, matrix.dtype) for matrix in matrices)])
    if library.is_traced(arrays):
        raise TypeError(f"{name} has no gradient and cannot be compiled; detach b and x0")
    given, guess = (x if x.ndim == 2 else x[..., None] for x in promoted(library, arrays)[:2])
    if atol > 0 and 0 not in given.shape:
        longest = float(library.xp.linalg.norm(given, None, 0).max())
        rtol = max(rtol, atol / longest) if 0 < longest < math.inf else rtol
    side = given.shape[0]
    system = [_csr_arrays(name, matrix, side, library.type_name(given)) for matrix in matrices]
    context = library.context(given)
    x, iterations, failure = context.iterate(
        name == "cg",
        system[0],
        system[1] if len(system) > 1 else None,
        [library.export(library.compact(x)) for x in (given, guess)],
        rtol,
        maxiter,
        restart,
        is_jacobi,
        None if blocks is None else _block_sides(blocks, side),
        library.needs_rows,
    )
    if failure and check:
        raise LinAlgError(failure)
    return library.receive([x], context)[0].reshape(b.shape), (iterations or -1) if failure else 0


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    jacobi_blocks: Any = None,
    check: bool = True,
) -> tuple[Array, int]:
    """Solve with a Hermitian positive definite sparse matrix by conjugate gradients.

    Returns x and 0, as SciPy does. If the true residual misses the tolerance it raises
    `LinAlgError`, or without `check` returns the last iterate and the iterations.

    `M` is "jacobi", or a sparse matrix near the inverse. `jacobi_blocks` preconditions with the
    diagonal blocks of these sides: a number, or an array.
    """
    return _iterate("cg", A, b, x0, rtol, atol, maxiter, M, jacobi_blocks, 30, check)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    jacobi_blocks: Any = None,
    check: bool = True,
) -> tuple[Array, int]:
    """The same as `cg` for any square sparse matrix. As in SciPy, `maxiter` counts restarts."""
    restart = 30 if restart is None else restart
    most = None if maxiter is None else maxiter * restart
    return _iterate("gmres", A, b, x0, rtol, atol, most, M, jacobi_blocks, restart, check)
