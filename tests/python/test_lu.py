"""LU factors leave the library, so `lu_factor` must judge them at once."""

import numpy as np
import plinalg as pl
import pytest


@pytest.mark.parametrize("side", [2, 9, 32, 33])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_lu_factor_fails_the_items_that_cannot_be_solved_with(library, dtype, side):
    huge, eps = np.finfo(dtype).max * 0.75, np.finfo(dtype).eps
    corners = [
        [[1, 3], [2, 4]],
        [[1, huge], [-1, huge]],
        [[1, 1], [1, 1 + eps]],
        [[1, 2], [2, 4]],
        [[1, np.nan], [0, 1]],
        [[2.0**-70, 3 * 2.0**-70], [2, 4]],
    ]
    a = np.tile(np.eye(side, dtype=dtype), (len(corners), 1, 1))
    a[:, :2, :2] = corners
    with pytest.raises(pl.LinAlgError, match="item 1: .*overflowed") as caught:
        pl.lu_factor(library.make(a))
    assert caught.value.items == [1, 2, 3, 4]
    factors, pivots = map(library.read, pl.lu_factor(library.make(a), check=False))
    assert np.isnan(factors[1:5]).all()
    assert factors[0, :2, :2].tolist() == [[2, 4], [0.5, 1]]
    assert factors[5, :2, :2].tolist() == [[2, 4], [2.0**-71, 2.0**-70]]
    assert pivots[[0, 5]].tolist() == 2 * [[1, *range(1, side)]]


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_lu_factor_of_every_size_class(library, normal, dtype):
    for side in (*range(2, 34), 48, 49, 65, 129):
        a = normal(9, side, side, complex=dtype[0] == "c") + 2 * side**0.5 * np.eye(side)[::-1]
        a[2] *= 2.0 ** np.linspace(-20, 20, side).round()[:, None]
        # Small integers make this item exactly singular.
        a[5] = (4 * a[5]).round()
        a[5, -1] = a[5, :-1].sum(0)
        a = a.astype(dtype)
        factors, pivots = map(library.read, pl.lu_factor(library.make(a), check=False))
        assert np.isnan(factors).any((1, 2)).tolist() == [i == 5 for i in range(9)], side
        for i in (0, 1, 2, 3, 4, 6, 7, 8):
            lower, upper = np.tril(factors[i], -1) + np.eye(side), np.triu(factors[i])
            swapped = a[i].copy()
            for row, partner in enumerate(pivots[i]):
                swapped[[row, partner]] = swapped[[partner, row]]
            bound = 4 * side * np.finfo(dtype).eps * abs(lower) @ abs(upper)
            assert (abs(lower @ upper - swapped) <= bound).all(), (side, i)
            assert abs(lower).max() <= (1.42 if dtype[0] == "c" else 1), (side, i)


def wilkinson(side):
    """Its last column doubles with every step of the elimination."""
    a = np.eye(side) - np.tril(np.ones((side, side)), -1)
    a[:, -1:] = 1
    return a


@pytest.mark.parametrize("side", [2, 33, 300, 520])
@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_lu_factor_fails_where_a_row_is_lost(library, dtype, side):
    a = np.tile(np.eye(side, dtype=dtype), (3, 1, 1))
    # For x = (1, 1), the factors of the second would give (0, 1). The third has its rows scaled.
    a[:, :2, :2] = [[[1, 3], [2, 4]], [[2, 2e20], [1, 1]], [[1e-20, 1], [1, 1]]]
    with pytest.raises(pl.LinAlgError, match="item 1: elimination has lost a row") as caught:
        pl.lu_factor(library.make(a))
    assert caught.value.items == [1]
    factors, pivots = map(library.read, pl.lu_factor(library.make(a), check=False))
    assert np.isnan(factors).all((1, 2)).tolist() == [False, True, False]
    assert pivots[[0, 2]].tolist() == 2 * [[1, *range(1, side)]]
    with pytest.raises(pl.LinAlgError, match="^lu_factor: elimination has lost a row"):
        pl.lu_factor(library.make(a[1]))
    b = a[1].sum(1)
    np.testing.assert_allclose(library.read(pl.solve(library.make(a[1]), library.make(b))), 1)


def test_lu_factor_fails_where_two_rows_become_one(library):
    a = np.array([[2, 2.0**71, 2.0**71], [1, 1, 0], [1, 0, 1]])
    for given in (a, np.stack([np.eye(3), a])):
        with pytest.raises(pl.LinAlgError, match="elimination has lost a row"):
            pl.lu_factor(library.make(given))


def test_lu_factor_tells_a_lost_row_from_the_rounding_of_a_large_matrix(normal):
    a = normal(2500, 2500).astype("f4") + 100 * np.eye(2500, dtype="f4")[::-1]
    assert np.isfinite(pl.lu_factor(a)[0]).all()
    a[:2], a[:, :2] = 0, 0
    a[:2, :2] = [[2, 2e20], [1, 1]]
    with pytest.raises(pl.LinAlgError, match="elimination has lost a row"):
        pl.lu_factor(a)


def test_lu_factor_fails_where_the_elements_grow(library):
    items = [wilkinson(side) for side in (0, 60, 1, 12, 70)]
    a = pl.Ragged.from_list([library.make(item) for item in items])
    with pytest.raises(pl.LinAlgError, match="item 1: elimination has lost a row") as caught:
        pl.lu_factor(a)
    assert caught.value.items == [1, 4]
    factors, pivots = pl.lu_factor(a, check=False)
    assert library.read(factors[3])[:, -1].tolist() == [2**i for i in range(12)]
    assert library.read(pivots[3]).tolist() == list(range(12))


@pytest.mark.parametrize("side", [3, 20, 70])
def test_lu_factor_passes_rows_and_columns_in_other_units(library, normal, side):
    units = 10.0 ** normal(2, 200, side).clip(-2, 2).round()
    a = units[0, :, :, None] ** 2 * normal(200, side, side) * units[1, :, None, :]
    x = 1 / units[1, :, :, None]
    found = pl.lu_solve(pl.lu_factor(library.make(a)), library.make(a @ x))
    np.testing.assert_allclose(library.read(found), x, rtol=1e-6)
