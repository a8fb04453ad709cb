"""Linear algebra on stacks and ragged batches, for arrays of NumPy, PyTorch, CuPy and JAX.

The functions have the names, arguments and broadcasting of `numpy.linalg` and `scipy.linalg`.
Results are arrays of the inputs' own library and device.

A failed item raises `LinAlgError`, which names it. With `check=False` nothing waits for the GPU,
and failed items are NaN.
"""

from ._backends import Backend, Verification, backend, backends, verify
from ._calls import LinAlgError
from ._core import BackendError
from ._core import version as __version__
from ._indexing import gather, scatter_add, sum_items
from ._norms import cond, matrix_norm, matrix_rank, norm, vector_norm
from ._products import (
    cross,
    diagonal,
    matmul,
    matrix_power,
    matrix_transpose,
    multi_dot,
    outer,
    tensordot,
    trace,
    vecdot,
)
from ._ragged import Ragged
from ._solvers import (
    cho_factor,
    cho_solve,
    cholesky,
    det,
    inv,
    lstsq,
    lu_factor,
    lu_solve,
    pinv,
    qr,
    slogdet,
    solve,
    solve_spd,
    solve_triangular,
    tensorinv,
    tensorsolve,
)
from ._sparse import cg, gmres
from ._spectra import (
    eig,
    eigh,
    eigvals,
    eigvalsh,
    expm,
    fractional_matrix_power,
    invsqrtm,
    logm,
    polar,
    powm,
    sqrtm,
    svd,
    svdvals,
    truncated_svd,
)

__all__ = [
    "Backend",
    "BackendError",
    "LinAlgError",
    "Ragged",
    "Verification",
    "__version__",
    "backend",
    "backends",
    "cg",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "fractional_matrix_power",
    "gather",
    "gmres",
    "inv",
    "invsqrtm",
    "logm",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "polar",
    "powm",
    "qr",
    "scatter_add",
    "slogdet",
    "solve",
    "solve_spd",
    "solve_triangular",
    "sqrtm",
    "sum_items",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "truncated_svd",
    "vecdot",
    "vector_norm",
    "verify",
]
