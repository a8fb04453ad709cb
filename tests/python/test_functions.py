"""Every function beside NumPy's or SciPy's, on one matrix, on a stack and on a Ragged."""

import numpy as np
import plinalg as pl
import pytest
import scipy.linalg as sl
import scipy.sparse

nl = np.linalg


def h(a):
    return a.conj().T


# How each input is made from a normal matrix of n + 2 rows and n columns.
KINDS = {
    "tall": lambda x: x,
    "wide": lambda x: x.T,
    "square": lambda x: x[2:] + 3 * np.eye(x.shape[1]),
    "definite": lambda x: h(x) @ x + np.eye(x.shape[1]),
    "vector": lambda x: x[0],
    "long": lambda x: x[:, 0],
    "sides": lambda x: x[:2].T,
}


def by_size(w):
    return np.sort(abs(w))


# Ours, the reference, the inputs, and what makes one item's results unique.
CASES = {
    "matmul": (pl.matmul, np.matmul, "tall square"),
    "matmul-vector": (pl.matmul, np.matmul, "tall vector"),
    "solve": (pl.solve, nl.solve, "square sides"),
    "solve-vector": (pl.solve, nl.solve, "square vector"),
    "solve_spd": (pl.solve_spd, nl.solve, "definite sides"),
    "inv": (pl.inv, nl.inv, "square"),
    "det": (pl.det, nl.det, "square"),
    "slogdet": (pl.slogdet, nl.slogdet, "square"),
    "cholesky": (pl.cholesky, nl.cholesky, "definite"),
    "cholesky-upper": (lambda a: pl.cholesky(a, upper=True), sl.cholesky, "definite"),
    "cho_solve": (lambda a, b: pl.cho_solve(pl.cho_factor(a), b), nl.solve, "definite sides"),
    "lu_factor": (pl.lu_factor, sl.lu_factor, "square"),
    "lu_solve": (
        lambda a, b: pl.lu_solve(pl.lu_factor(a), b, 2),
        lambda a, b: nl.solve(h(a), b),
        "square sides",
    ),
    "solve_triangular": (
        lambda a, b: pl.solve_triangular(a, b, "T", True),
        lambda a, b: sl.solve_triangular(a, b, "T", True),
        "square sides",
    ),
    "qr": (pl.qr, nl.qr, "tall", lambda q, r: (q @ r, abs(r))),
    "qr-complete": (
        lambda a: pl.qr(a, "complete"),
        lambda a: nl.qr(a, "complete"),
        "tall",
        lambda q, r: (q @ r, h(q) @ q),
    ),
    "qr-r": (lambda a: pl.qr(a, "r"), lambda a: nl.qr(a, "r"), "wide", abs),
    "lstsq": (pl.lstsq, nl.lstsq, "tall long"),
    "pinv": (pl.pinv, nl.pinv, "wide"),
    "eigh": (pl.eigh, nl.eigh, "definite", lambda w, v: (w, abs(v))),
    "eigvalsh": (lambda a: pl.eigvalsh(a, "U"), lambda a: nl.eigvalsh(a, "U"), "square"),
    "eigh-b": (
        lambda a, b: pl.eigh(a, b=b),
        sl.eigh,
        "definite definite",
        lambda w, v: (w, abs(v)),
    ),
    "eig": (pl.eig, nl.eig, "square", lambda w, v: (by_size(w), v * w @ nl.inv(v))),
    "eigvals": (pl.eigvals, nl.eigvals, "square", by_size),
    "svd": (pl.svd, nl.svd, "tall", lambda u, s, vh: (s, h(u) @ u, u[:, : len(s)] * s @ vh)),
    "svd-thin": (
        lambda a: pl.svd(a, False),
        lambda a: nl.svd(a, False),
        "wide",
        lambda u, s, vh: (s, u * s @ vh),
    ),
    "expm": (pl.expm, sl.expm, "square"),
    "sqrtm": (pl.sqrtm, sl.sqrtm, "definite"),
    "invsqrtm": (pl.invsqrtm, lambda a: nl.inv(sl.sqrtm(a)), "definite"),
    "logm": (pl.logm, sl.logm, "definite"),
    "polar": (pl.polar, sl.polar, "tall"),
    "polar-left": (lambda a: pl.polar(a, "left"), lambda a: sl.polar(a, "left"), "wide"),
    "cond": (pl.cond, nl.cond, "tall"),
    "cond-1": (lambda a: pl.cond(a, 1), lambda a: nl.cond(a, 1), "square"),
    "matrix_rank": (pl.matrix_rank, nl.matrix_rank, "wide"),
    "matrix_power": (lambda a: pl.matrix_power(a, -3), lambda a: nl.matrix_power(a, -3), "square"),
    "matrix_power-0": (lambda a: pl.matrix_power(a, 0), lambda a: nl.matrix_power(a, 0), "square"),
    "multi_dot": (lambda *x: pl.multi_dot(x), lambda *x: nl.multi_dot(x), "tall square sides"),
    "matrix_transpose": (pl.matrix_transpose, nl.matrix_transpose, "tall"),
    "diagonal": (pl.diagonal, nl.diagonal, "wide"),
    "trace": (pl.trace, nl.trace, "square"),
    "vecdot": (pl.vecdot, nl.vecdot, "vector vector"),
    "outer": (pl.outer, nl.outer, "vector long"),
}
for order in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
    CASES[f"matrix_norm-{order}"] = (
        lambda a, o=order: pl.matrix_norm(a, ord=o),
        lambda a, o=order: nl.matrix_norm(a, ord=o),
        "tall",
    )
for order in (None, 0, 1, 3, np.inf, -np.inf):
    CASES[f"norm-{order}"] = (
        lambda a, o=order: pl.norm(a, o),
        lambda a, o=order: nl.norm(a, o),
        "vector",
    )


def listed(results):
    return list(results) if isinstance(results, tuple) else [results]


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_reference(name, library, normal):
    ours, reference, kinds, *unique = CASES[name]
    unique = unique[0] if unique else lambda *results: results
    kinds = kinds.split()
    # Only one dimension makes a vector, so there is no stack of them.
    has_stacks = not {"vector", "long"} & set(kinds)
    for form, sides in [("one", [3]), ("stack", [3] * 5), ("ragged", [4, 1, 3, 9, 2])]:
        if form == "stack" and not has_stacks:
            continue
        inputs = [
            [KINDS[kind](normal(n + 2, n, complex=form != "stack")) for n in sides]
            for kind in kinds
        ]
        if form == "ragged":
            flat = [pl.Ragged.from_list(each) for each in inputs]
            given = [each.with_values(library.make(each.values)) for each in flat]
        else:
            given = [library.make(each[0] if form == "one" else np.stack(each)) for each in inputs]
        results = listed(ours(*given))
        lead = given[0].values if form == "ragged" else given[0]
        for i, result in enumerate(results):
            values = result.values if isinstance(result, pl.Ragged) else result
            if not isinstance(values, np.generic):
                assert (type(values), values.device) == (type(lead), lead.device)
            if isinstance(result, pl.Ragged):
                results[i] = result.with_values(library.read(values))
            else:
                results[i] = library.read(values)[None] if form == "one" else library.read(values)
        for i in range(len(sides)):
            found = listed(unique(*(result[i] for result in results)))
            expected = listed(unique(*listed(reference(*(each[i] for each in inputs)))))
            for x, y in zip(found, expected, strict=True):
                assert np.shape(x) == np.shape(y)
                np.testing.assert_allclose(x, y, rtol=1e-10, atol=1e-10)


def test_truncated_svd_shares_a_budget(library):
    diagonals = np.array([[5.0, 1, 0], [4, 3, 2], [1, 1e-9, 0], [1, 1, 1]])
    stack = library.make(diagonals[:, :, None] * np.eye(3))
    u, s, vh, rank, discarded = pl.truncated_svd(stack, max_rank=3, cutoff=1e-6, groups=[2, 1, 1])
    assert library.read(rank).tolist() == [1, 2, 1, 3]
    np.testing.assert_allclose(library.read(discarded), [1, 4, 1e-18, 0], rtol=1e-9)
    kept = np.array([[5, 0, 0], [4, 3, 0], [1, 0, 0], [1, 1, 1]])
    product = library.read(u) * library.read(s)[:, None] @ library.read(vh)
    np.testing.assert_allclose(product, kept[:, :, None] * np.eye(3), atol=1e-14)

    cut = pl.truncated_svd(pl.Ragged.from_padded(stack, [3, 3, 2, 1], 3), 2, groups=2)
    assert cut.S.rows.tolist() == cut.U.cols.tolist() == cut.Vh.rows.tolist() == [1, 1, 1, 1]
    np.testing.assert_allclose(library.read(cut.S.values), [5, 4, 1, 1])
    assert pl.truncated_svd(stack[1], 2).U.shape == (3, 2)
    with pytest.raises(ValueError, match="4 items do not make the groups 3"):
        pl.truncated_svd(stack, groups=3)


def test_gathers_scatters_and_sums(library):
    table = np.arange(12.0).reshape(4, 3)
    lists = np.array([[0, 2], [2, 1]])
    rows = pl.gather(library.make(table), library.make(lists))
    assert np.array_equal(library.read(rows), table[lists])
    back = pl.scatter_add(rows, lists, shape=(4, 3))
    assert np.array_equal(library.read(back), table * [[1], [1], [2], [0]])
    assert np.array_equal(library.read(pl.sum_items(rows)), table[lists].sum(0))

    ragged = pl.Ragged(library.make([2, 0, 1, 1] + np.zeros(4, int)), [2, 1, 1])
    blocks = pl.gather(library.make(table), ragged, ragged)
    assert library.read(blocks.values).tolist() == [8, 6, 2, 0, 4, 4]
    assert library.read(pl.sum_items(blocks, [1, 2]).values).tolist() == [8, 6, 2, 0, 8]
    entries = pl.gather(library.make(table[:, 1]), ragged)
    assert library.read(pl.scatter_add(entries, ragged, shape=3)).tolist() == [1, 8, 7]
    with pytest.raises(ValueError, match="4"):
        pl.gather(library.make(table), [0, 4])
    with pytest.raises(TypeError, match="indices must be integers"):
        pl.gather(library.make(table), [0.5])
    with pytest.raises(ValueError, match="sum_items"):
        pl.sum_items(blocks)


@pytest.mark.parametrize("solver", [pl.cg, pl.gmres])
def test_solves_sparse_systems(solver, library):
    a = scipy.sparse.diags_array([-1, 4, -1], offsets=[-1, 0, 1], shape=(50, 50), dtype=int)
    x = np.linspace(1, 2, 50)
    b = library.make(a @ x)
    for options in [
        {},
        {"M": "jacobi"},
        {"M": scipy.sparse.eye_array(50) / 4},
        {"jacobi_blocks": 8},
        {"x0": x},
    ]:
        found, info = solver(a, b, rtol=1e-12, **options)
        assert (type(found), info) == (type(b), 0)
        np.testing.assert_allclose(library.read(found), x, rtol=1e-10)
    slow = {"maxiter": 1, "rtol": 1e-12} | ({"restart": 1} if solver is pl.gmres else {})
    with pytest.raises(pl.LinAlgError, match="converge"):
        solver(a, b, **slow)
    assert solver(a, b, check=False, **slow)[1] == 1
    with pytest.raises(ValueError, match="b has 3 rows"):
        solver(a, b[:3])


def test_a_single_precision_rotation_keeps_its_digits_at_any_angle():
    angles = 1.375 * 2.0 ** np.array([0, 10, 11, 12, 24, 36])
    turn = np.array([[0, 1], [-1, 0]])
    with pl.backend("cpu"):
        found = pl.expm((angles[:, None, None] * turn).astype(np.float32))
    errors = abs(found[:, 0, 0] - np.cos(angles)) + abs(found[:, 0, 1] - np.sin(angles))
    assert (errors < 1e-7 + 2e-15 * angles).all()
