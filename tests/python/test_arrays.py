"""Layouts, types, failures and bad input."""

import pickle

import numpy as np
import plinalg as pl
import pytest


def test_takes_any_strides_and_leading_dimensions(normal):
    for n in (3, 33):
        whole = normal(3, 4, 2 * n, 2 * n) + 30 * np.eye(2 * n)
        b = normal(4, n, 2)
        records = np.zeros((4, n, n), [("flag", "i1"), ("x", "f8")])
        records["x"] = whole[0, :, :n, :n]
        for a in [
            whole[..., ::2, ::2],
            whole[..., :n, :n].swapaxes(-1, -2),
            whole[::-1, :, n - 1 :: -1, n - 1 :: -1],
            whole[::2, :, :n, :n],
            whole[:, :1, :n, :n],
            whole[0, 0, :n, :n],
            np.broadcast_to(whole[0, 0, :n, :n], (5, 1, 4, n, n)),
            whole[..., :n, :n].astype(">f8"),
            records["x"],
        ]:
            np.testing.assert_allclose(pl.solve(a, b), np.linalg.solve(a, b), atol=1e-13)
            np.testing.assert_allclose(pl.det(a), np.linalg.det(a), rtol=1e-11)


def test_takes_each_librarys_views(library, normal):
    a, b = normal(3, 2, 8, 8, complex=True), normal(2, 4, 1)
    found = pl.matmul(library.make(a)[::2, :, ::2, 4:].swapaxes(-1, -2).conj(), library.make(b))
    np.testing.assert_allclose(library.read(found), a[::2, :, ::2, 4:].mT.conj() @ b)


def test_takes_empty_arrays(library):
    for shape in [(0, 3, 3), (2, 0, 0), (0, 0), (2, 0, 3, 3)]:
        a = np.ones(shape)
        assert pl.inv(library.make(a)).shape == shape
        assert pl.eigh(library.make(a)).eigenvalues.shape == shape[:-1]
        assert np.array_equal(library.read(pl.det(library.make(a))), np.linalg.det(a))
    assert len(pl.inv(pl.Ragged.from_list([]))) == 0


@pytest.mark.parametrize(
    "a,b", [("i4", "i8"), ("f4", "f4"), ("f4", "i2"), ("f4", "c8"), ("?", "c8"), ("u1", "f4")]
)
def test_promotes_as_numpy_does(a, b, library):
    a, b = np.eye(2, dtype=a), np.ones((2, 1), b)
    found = library.read(pl.solve(library.make(a), library.make(b)))
    assert found.dtype == np.linalg.solve(a, b).dtype
    assert np.array_equal(found, b)


def test_keeps_products_of_integers_exact():
    assert pl.matmul([[2**53 + 1]], [[1]]) == 2**53 + 1


def test_names_failed_items(library):
    a = np.tile(np.eye(2), (2, 3, 1, 1))
    a[0, 1] = 0
    a[1, 2, 0, 0] = np.nan
    with pytest.raises(
        np.linalg.LinAlgError, match=r"item \(0, 1\): .*singular.*2 items"
    ) as caught:
        pl.inv(library.make(a))
    assert pickle.loads(pickle.dumps(caught.value)).items == [(0, 1), (1, 2)]
    unchecked = library.read(pl.inv(library.make(a), check=False))
    assert np.isnan(unchecked).all((2, 3)).tolist() == [[False, True, False], [False, False, True]]
    assert np.isnan(library.read(pl.inv(library.make(a[0, 1]), check=False))).all()


def test_gives_no_answer_without_a_digit(library):
    a = library.make(np.array([[1, 1], [1, 1 + 2.0**-52]]))
    for function in (pl.inv, pl.lu_factor, pl.cho_factor):
        with pytest.raises(pl.LinAlgError, match="singular to working precision"):
            function(a)
    assert np.isfinite(library.read(pl.inv(a, allow_near_singular=True))).all()
    skewed = library.make(np.array([[2.0, 1], [0.5, 2]]))
    with pytest.raises(pl.LinAlgError, match='not symmetric.*UPLO="L"'):
        pl.eigh(skewed)
    with pytest.raises(pl.LinAlgError, match="zero on the diagonal"):
        pl.solve_triangular(library.make(np.zeros((2, 2))), skewed)


@pytest.mark.parametrize(
    "error,cause,call",
    [
        (ValueError, "as many rows", lambda: pl.solve(np.eye(2), np.ones(3))),
        (ValueError, "do not broadcast", lambda: pl.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1)))),
        (pl.LinAlgError, "2x3; it must be square", lambda: pl.inv(np.ones((2, 3)))),
        (pl.LinAlgError, "1 dimensions", lambda: pl.svd([1, 2])),
        (TypeError, "float16", lambda: pl.inv(np.eye(2, dtype="f2"))),
        (TypeError, "unsupported", lambda: pl.inv([["a"]])),
        (TypeError, "masked", lambda: pl.inv(np.ma.masked_equal(np.eye(2), 0))),
        (ValueError, "item 1", lambda: pl.inv(pl.Ragged(np.ones(3), [1, 1], [1, 2]))),
        (
            ValueError,
            "2 items does not fit",
            lambda: pl.Ragged([1, 2], 1, 1) @ pl.Ragged([1], 1, 1),
        ),
        (ValueError, "a pivot is no row", lambda: pl.lu_solve((np.eye(2), [0, 2]), np.ones(2))),
        (ValueError, "need 5 values", lambda: pl.Ragged(np.ones(4), [1, 2], [1, 2])),
        (ValueError, "from -1 to 1", lambda: pl.Ragged(np.ones(2), [1, -1], [1, -1])),
        (ValueError, "need", lambda: pl.Ragged(np.ones(0), [2**31 - 1] * 9, [2**31 - 1] * 9)),
        (TypeError, "integers", lambda: pl.Ragged(np.ones(1), [1.0], 1)),
        (ValueError, "must be flat", lambda: pl.Ragged(np.ones((1, 1)), 1, 1)),
        (
            ValueError,
            "item 1 is larger",
            lambda: pl.Ragged.from_padded(np.ones((2, 2, 2)), [1, 3], 1),
        ),
        (MemoryError, "memory", lambda: pl.outer(*[np.broadcast_to(1.0, 10**8)] * 2)),
    ],
)
def test_refuses_bad_input(error, cause, call):
    with pytest.raises(error, match=cause):
        call()


def test_ragged_borrows_and_converts(library):
    values = np.arange(7.0)
    assert np.shares_memory(pl.Ragged(values, [1, 2], [3, 2])[1], values)
    a = pl.Ragged(library.make(values), library.make(np.array([1, 0, 2])), [3, 5, 2])
    assert [library.read(item).tolist() for item in a] == [[[0, 1, 2]], [], [[3, 4], [5, 6]]]
    padded = a.to_padded()
    assert library.read(padded)[2].tolist() == [[3, 4, 0, 0, 0], [5, 6, 0, 0, 0]]
    for same in (
        pl.Ragged.from_padded(padded, a.rows, a.cols),
        pl.Ragged.from_list(a.to_list()),
        pickle.loads(pickle.dumps(a)),
        a.mT.mT,
        (2 * a + a - 0) / 3,
    ):
        assert (same.rows.tolist(), same.cols.tolist()) == ([1, 0, 2], [3, 5, 2])
        assert np.array_equal(library.read(same.values), values)
    assert library.read(a[-1:].values).tolist() == [3, 4, 5, 6]


def test_ragged_keeps_its_own_sides():
    sides = np.array([1, 2], np.int32)
    a = pl.Ragged(np.array([2.0, 1, 0, 0, 3]), sides, sides)
    sides[:] = 1000
    assert pl.det(a).tolist() == [2, 3]
    with pytest.raises(ValueError, match="read-only"):
        a.rows[0] = 5


def test_ragged_mixes_with_arrays(library):
    a = pl.Ragged(library.make(np.arange(6.0)), [1, 2], 2)
    assert library.read((a @ np.array([[1], [10]])).values).tolist() == [10, 32, 54]
    assert library.read((a @ np.array([[[1], [0]], [[0], [1]]])).values).tolist() == [0, 3, 5]
    with pytest.raises(ValueError, match="differ"):
        a + a.mT
