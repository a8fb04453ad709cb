"""From a table to a batch and back, and sums across the items of a batch."""

import operator
from typing import Any

import numpy as np

from . import _items as items
from ._calls import call
from ._libraries import Array, as_array
from ._ragged import Matrices, Ragged, as_operand, equal_sides, sides_of


def _lists(*given: Any) -> list[Matrices]:
    return [items.as_columns(as_operand(indices)) for indices in given if indices is not None]


def gather(table: Any, rows: Any, cols: Any = None, *, check: bool = True) -> Matrices:
    """The listed rows of a table, or with `cols` the elements where rows and columns cross.

    A list of indices is a vector, and a stack or `Ragged` of them gives an item for each. They
    count from 0. A table of one dimension gives vectors.
    """
    table = as_operand(table)
    if items.is_vector(table) and cols is None:
        return items.as_vectors(gather(items.as_columns(table), rows, check=check))
    return call("gather", table, *_lists(rows, cols), check=check)[0]


def scatter_add(
    values: Any, rows: Any, cols: Any = None, *, shape: int | tuple[int, int], check: bool = True
) -> Array:
    """The reverse of `gather`: a table of that shape, to which every item is added.

    Repeats add up, with the same bits in every run. A number for the shape scatters vectors.
    """
    if isinstance(shape, tuple | list) and len(shape) != 2:
        raise ValueError(f"scatter_add: the shape is {shape}; give a length, or rows and columns")
    if not isinstance(shape, tuple | list):
        columns = items.as_columns(as_operand(values))
        return scatter_add(columns, rows, cols, shape=(shape, 1), check=check)[:, 0]
    height, width = (operator.index(side) for side in shape)
    if not (0 <= height < 2**53 and 0 <= width < 2**53):
        raise ValueError(f"scatter_add: a table cannot have the shape {shape}")
    return call("scatter_add", values, *_lists(rows, cols), options=[height, width], check=check)[0]


def sum_items(a: Any, segments: Any = None) -> Matrices:
    """The sum of a batch's items, with the same bits in every run.

    With `segments`, there is a sum for each run of so many items: a number, or an array. The items
    of one sum must have one shape.
    """
    if not isinstance(a, Ragged) and as_array(a).ndim != 3:
        raise ValueError("sum_items: it takes a Ragged, or an array of 3 dimensions")
    batch = a if isinstance(a, Ragged) else items.as_ragged(as_array(a))
    count = len(batch)
    lengths = sides_of([count] if segments is None else segments, what="segments")
    if lengths.ndim == 0:
        lengths = equal_sides(int(lengths), count // max(int(lengths), 1))
    if lengths.sum() != count:
        raise ValueError(
            f"sum_items: the segments have {lengths.sum()} items, but there are {count}"
        )
    if count == 0:
        raise ValueError("sum_items: there are no items")
    firsts = np.minimum(np.cumsum(lengths) - lengths, count - 1)
    sums = call("sum_items", batch, sizes=(batch._rows[firsts], batch._cols[firsts], lengths))[0]
    sums.item_ndim = batch.item_ndim
    if segments is None:
        return sums[0]
    return sums if isinstance(a, Ragged) else sums.values.reshape(len(sums), *as_array(a).shape[1:])
