"""A batch of differently sized matrices or vectors."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._libraries import Array, as_array, library_of, together

Sides: TypeAlias = NDArray[np.int32]
"""One side of every item. Equal ones have the stride 0."""

_ONE: Sides = np.ones((), np.int32)


def sides_of(given: Any, count: int | None = None, what: str = "sides") -> Sides:
    """A checked copy on the host. One number stands for `count` equal sides."""
    array = as_array(given)
    sides = library_of(array).to_numpy(array)
    if sides.size and sides.dtype.kind not in "iu":
        raise TypeError(f"the {what} must be integers, not {sides.dtype.name}")
    if sides.ndim > 1 or (count is not None and sides.shape not in ((), (count,))):
        wanted = "a vector" if count is None else f"a vector of {count}"
        raise ValueError(f"the {what} have the shape {sides.shape}; give a number or {wanted}")
    # A negative number has high bits too.
    if sides.size and not 0 <= np.bitwise_or.reduce(sides, axis=None) < 2**31:
        raise ValueError(f"the {what} go from {sides.min()} to {sides.max()}, not 0 to 2**31 - 1")
    own: Sides = sides.astype(np.int32)
    return own if own.ndim or count is None else equal_sides(int(own), count)


def equal_sides(side: int, count: int) -> Sides:
    return np.broadcast_to(np.int32(side), (count,))


def elements_in(rows: Sides, cols: Sides) -> int:
    # No memory holds a sum that a double would round.
    return int(np.multiply(rows, cols, dtype=np.float64).sum())


class Ragged:
    """Matrices of any sizes, back to back in one flat array.

    `values` has the items one after another, each by rows, and is borrowed. `rows` and `cols` are
    each a number, or an integer array with an entry per item. Without `cols` the items are vectors.
    """

    __slots__ = ("_cols", "_rows", "_starts", "_values", "item_ndim")
    # NumPy then leaves `array @ ragged` to us.
    __array_ufunc__ = None

    item_ndim: int
    """2 for matrices, and 1 for vectors."""

    def __init__(self, values: Any, rows: Any, cols: Any = None) -> None:
        values = as_array(values)
        if values.ndim != 1:
            raise ValueError(f"the values have the shape {tuple(values.shape)}; they must be flat")
        heights = sides_of(rows, what="rows")
        widths = heights if cols is rows else _ONE if cols is None else sides_of(cols, what="cols")
        if heights.ndim and widths.ndim and len(heights) != len(widths):
            raise ValueError(f"there are rows for {len(heights)} items and cols for {len(widths)}")
        if heights.ndim or widths.ndim:
            count = len(heights if heights.ndim else widths)
        else:
            count = len(values) // max(int(heights) * int(widths), 1)
        heights, widths = (s if s.ndim else equal_sides(int(s), count) for s in (heights, widths))
        if (needed := elements_in(heights, widths)) != len(values):
            raise ValueError(f"the sides need {needed} values, but there are {len(values)}")
        self._assign(values, heights, widths, 1 if cols is None else 2)

    def _assign(self, values: Array, rows: Sides, cols: Sides, item_ndim: int) -> None:
        self._values, self._rows, self._cols, self.item_ndim = values, rows, cols, item_ndim
        self._starts: NDArray[np.int64] | None = None

    @staticmethod
    def _of(values: Array, rows: Sides, cols: Sides, item_ndim: int = 2) -> "Ragged":
        """For sides that are known to fit."""
        made = Ragged.__new__(Ragged)
        made._assign(values, rows, cols, item_ndim)
        return made

    @staticmethod
    def from_list(items: Iterable[Any]) -> "Ragged":
        """Copy matrices, or vectors, into one array."""
        arrays = [as_array(item) for item in items]
        if not arrays:
            return Ragged(np.empty(0), [], [])
        for i, item in enumerate(arrays):
            if item.ndim != arrays[0].ndim or item.ndim not in (1, 2):
                raise ValueError(
                    f"item {i} has the shape {tuple(item.shape)}; give matrices, or vectors"
                )
        library, arrays = together(arrays)
        values = library.xp.concatenate([item.reshape(-1) for item in arrays])
        return Ragged(values, *np.array([item.shape for item in arrays]).T)

    @staticmethod
    def from_padded(stack: Any, rows: Any, cols: Any = None) -> "Ragged":
        """Copy the leading block of each matrix; without `cols`, the start of each row."""
        from ._items import as_ragged, resized

        stack = as_array(stack)
        ndim = 1 if cols is None else 2
        if stack.ndim != ndim + 1:
            raise ValueError(f"the stack has {stack.ndim} dimensions; it must have {ndim + 1}")
        whole = as_ragged(stack if ndim == 2 else stack[..., None])
        heights = sides_of(rows, len(whole), "rows")
        widths = sides_of(1 if cols is None else cols, len(whole), "cols")
        if (beyond := np.flatnonzero((heights > whole._rows) | (widths > whole._cols))).size:
            raise ValueError(
                f"item {beyond[0]} is larger than the stack's {tuple(stack.shape[1:])}"
            )
        return Ragged._of(resized(whole, heights, widths).values, heights, widths, ndim)

    def to_list(self) -> list[Array]:
        """A view of each item."""
        return list(self)

    def to_padded(self) -> Array:
        """A stack in which zeros pad every item to the largest sides."""
        from ._items import resized

        shape = [int(sides.max(initial=0)) for sides in (self._rows, self._cols)]
        padded = resized(self, *(equal_sides(side, len(self)) for side in shape))
        return padded.values.reshape(len(self), *shape[: self.item_ndim])

    def with_values(self, values: Any) -> "Ragged":
        """The same sides around other values, as in `a.with_values(np.exp(a.values))`."""
        values = as_array(values)
        if values.shape != self._values.shape:
            raise ValueError(
                f"the sides need {len(self._values)} values, not {tuple(values.shape)}"
            )
        return Ragged._of(values, self._rows, self._cols, self.item_ndim)

    @property
    def values(self) -> Array:
        """The flat array."""
        return self._values

    @property
    def rows(self) -> Sides:
        """Each item's rows, or a vector's length, in a NumPy array that cannot be written."""
        return np.broadcast_to(self._rows, len(self))

    @property
    def cols(self) -> Sides:
        """Each item's columns; 1 for a vector."""
        return np.broadcast_to(self._cols, len(self))

    @property
    def dtype(self) -> Any:
        return self._values.dtype

    @property
    def mT(self) -> "Ragged":
        """A copy with every matrix transposed."""
        from ._items import transposed

        if self.item_ndim == 1:
            raise ValueError("the items are vectors, which have no transpose")
        result: Ragged = transposed(self)
        return result

    def conj(self) -> "Ragged":
        return self.with_values(self._values.conj())

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | slice) -> Any:
        """A view of one item, or of a run of items."""
        if self._starts is None:
            self._starts = np.concatenate(
                [[0], np.cumsum(self._rows * self._cols.astype(np.int64))]
            )
        if not isinstance(index, slice) and not -len(self) <= index < len(self):
            raise IndexError(f"there is no item {index} among {len(self)}")
        picked = range(len(self))[index]
        if isinstance(picked, int):
            shape = (int(self._rows[picked]), int(self._cols[picked]))[: self.item_ndim]
            start = int(self._starts[picked])
            return self._values[start : start + math.prod(shape)].reshape(shape)
        if picked.step != 1:
            raise ValueError("a slice of a Ragged takes no step; use from_list")
        run = slice(picked.start, picked.start + len(picked))
        values = self._values[int(self._starts[run.start]) : int(self._starts[run.stop])]
        return Ragged._of(values, self._rows[run], self._cols[run], self.item_ndim)

    def __iter__(self) -> Iterator[Array]:
        return (self[i] for i in range(len(self)))

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a Ragged is no array; use its values, to_list() or to_padded()")

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self._values, self._rows, self._cols)[: 1 + self.item_ndim]

    def __repr__(self) -> str:
        sides = f"rows={self._rows}" + (f", cols={self._cols}" if self.item_ndim == 2 else "")
        return f"Ragged({len(self)} items of {self.dtype}, {sides})"

    def _combined(self, other: Any, combine: Callable[[Any, Any], Any]) -> "Ragged":
        if isinstance(other, Ragged):
            for own, theirs in ((self._rows, other._rows), (self._cols, other._cols)):
                if own is not theirs and not np.array_equal(own, theirs):
                    raise ValueError("the two Ragged batches differ in their items' sides")
            other = other._values
        elif as_array(other).ndim:
            raise TypeError("a Ragged combines with a number, or with a Ragged of the same sides")
        return self.with_values(combine(self._values, other))

    def __add__(self, other: Any) -> "Ragged":
        return self._combined(other, operator.add)

    def __sub__(self, other: Any) -> "Ragged":
        return self._combined(other, operator.sub)

    def __mul__(self, other: Any) -> "Ragged":
        return self._combined(other, operator.mul)

    def __truediv__(self, other: Any) -> "Ragged":
        return self._combined(other, operator.truediv)

    def __rsub__(self, other: Any) -> "Ragged":
        return self._combined(other, lambda own, theirs: theirs - own)

    def __rtruediv__(self, other: Any) -> "Ragged":
        return self._combined(other, lambda own, theirs: theirs / own)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Ragged":
        return self.with_values(-self._values)

    def __abs__(self) -> "Ragged":
        return self.with_values(abs(self._values))

    def __matmul__(self, other: Any) -> Any:
        from ._products import matmul

        return matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        from ._products import matmul

        return matmul(other, self)


Matrices: TypeAlias = Any
"""A matrix, a stack with any leading dimensions, or a `Ragged`."""


def as_operand(a: Any) -> Matrices:
    return a if isinstance(a, Ragged) else as_array(a)


def values_of(a: Matrices) -> Array:
    return a._values if isinstance(a, Ragged) else a
