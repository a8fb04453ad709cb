"""The quotients in the gradients of eigenvectors and singular vectors, which are 0/0 at a tie."""

from typing import Any

import torch

from . import _items as items
from ._items import by_column, by_item, by_row, each, hermitian_part, identity_like, product
from ._products import diagonal
from ._ragged import Matrices, Ragged, values_of


def scale_of(a: Matrices) -> Any:
    return items.largest(each(torch.detach, a))


def column_sizes(cotangent: Matrices) -> Matrices:
    """A vector for each item."""
    sizes = abs(each(torch.detach, cotangent))
    if not isinstance(sizes, Ragged):
        return sizes.sum(-2)
    return items.as_vectors(product(sizes.mT, items.ones(sizes._rows, 1, sizes)))


def _tie_gap(values: Matrices, like: Matrices) -> Matrices:
    return by_item(scale_of(items.as_columns(values)) * items.epsilon_of(like) ** 0.75, like)


def quotient(
    top: Matrices, gap: Matrices, sizes: Matrices, values: Matrices, at_ties: Matrices = None
) -> Matrices:
    """It is `at_ties`, or zero, where the top is a rounding error beside `sizes`, and the gap one
    beside the largest of `values`. If only the gap is, the gradient is not finite."""
    epsilon = items.epsilon_of(top)

    def divided(x: Any, y: Any, most_x: Any, most_y: Any, limit: Any = 0) -> Any:
        is_tie = (y.abs() <= most_y) & (x.abs() <= most_x)
        return torch.where(is_tie, limit, x / torch.where(is_tie, 1, y))

    limits = [] if at_ties is None else [at_ties]
    return each(divided, top, gap, sizes * epsilon**0.5, _tie_gap(values, top), *limits)


def turn_quotient(
    may_wait: bool,
    top: Matrices,
    turns: Matrices,
    sizes: Matrices,
    values: Matrices,
    g_values: Matrices,
) -> Matrices:
    """`top` over the values' differences, with their cotangents on the diagonal.

    At a tie it is 0/0. If the vectors reach the loss through one product V f(w) V^H, the limit is
    the Hermitian part of `turns` times f'/2f, and each of the two values' cotangents over its
    diagonal element is that ratio. Where they disagree the limit is unknown, and so NaN.
    """
    epsilon, unit = items.epsilon_of(top), identity_like(top)

    def pairs(v: Matrices) -> tuple[Matrices, Matrices]:
        return by_row(v, top), by_column(v, top)

    gaps = by_column(values, top) - by_row(values, top)
    # Ties are rare and their limits slow, so a call that may wait looks for them first. A complex
    # diagonal needs the test below, which shows a loss that depends on the vectors' phases.
    if may_wait and not items.is_complex(top):
        apart = each(lambda gap, one: gap.masked_fill(one != 0, torch.inf), gaps, unit)
        if not (values_of(abs(apart)) <= values_of(_tie_gap(values, top))).any():
            return each(torch.addcmul, top / apart, by_column(g_values, top), unit)

    def limit(stretch: Any, size: Any, t_i: Any, t_j: Any, g_i: Any, g_j: Any) -> Any:
        t_i, t_j = t_i / size, t_j / size
        ratio = (g_i * t_i + g_j * t_j) / (t_i * t_i + t_j * t_j).clamp(min=epsilon**2)
        misfit = (g_i - ratio * t_i).abs() + (g_j - ratio * t_j).abs()
        ratio = ratio.masked_fill(misfit > epsilon**0.25 * (g_i.abs() + g_j.abs()), torch.nan)
        return torch.where(stretch.abs() > epsilon**0.5 * size, stretch / size * ratio, 0)

    stretches, given = hermitian_part(each(torch.detach, turns)), each(torch.detach, g_values)
    on_diagonal = each(torch.real, diagonal(stretches))
    sizes = by_row(sizes, top) + by_column(sizes, top)
    at_ties = each(limit, stretches - stretches * unit, sizes, *pairs(on_diagonal), *pairs(given))
    return quotient(top, gaps, sizes, values, at_ties) + by_column(g_values, top) * unit
