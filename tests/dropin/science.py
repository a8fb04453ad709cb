"""An ordinary NumPy and SciPy script, which knows nothing of plinalg and checks its own results."""

import warnings

import numpy as np
import scipy.linalg

warnings.simplefilter("error")
generator = np.random.default_rng(1)
n = 60


def product(a, b):
    """A product that does not go through BLAS."""
    return np.einsum("ik,kj->ij", a, b)


def check(actual, expected):
    bound = 30 * n * np.finfo(actual.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound)


for dtype in map(np.dtype, "fdFD"):
    real, imaginary = generator.standard_normal((2, n, n + 7))
    wide = (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)
    spd = product(wide, wide.conj().T) + n * np.eye(n, dtype=dtype)

    check(spd @ wide, product(spd, wide))
    check(wide.T @ wide, product(wide.T, wide))
    check(product(spd, np.linalg.solve(spd, wide)), wide)
    check(product(spd, scipy.linalg.solve(spd, wide, assume_a="pos")), wide)
    permutation, lower, upper = scipy.linalg.lu(wide)
    check(product(permutation, product(lower, upper)), wide)
    for library in (np.linalg, scipy.linalg):
        q, r = library.qr(wide)
        check(product(q, r), wide)
        u, s, vh = library.svd(wide, full_matrices=False)
        check(product(u * s, vh), wide)
    upper = scipy.linalg.cholesky(spd)
    check(product(upper.conj().T, upper), spd)
    for w, z in (np.linalg.eigh(spd), scipy.linalg.eigh(spd, driver="evd")):
        check(product(z * w, z.conj().T), spd)

np.testing.assert_raises(np.linalg.LinAlgError, np.linalg.cholesky, -np.eye(n))
np.testing.assert_raises(np.linalg.LinAlgError, np.linalg.solve, np.ones((n, n)), np.ones(n))
assert np.isnan(np.full((n, n), np.nan) @ np.eye(n)).all()
print("all correct")
