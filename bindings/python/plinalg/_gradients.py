"""The gradient of each primitive, in PyTorch's convention for complex numbers.

They are written in differentiable steps that take stacks and `Ragged` alike. Each takes a `Step`
and a cotangent for each result, and gives one for each input that holds numbers.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from . import _items as items
from ._calls import LinAlgError, call
from ._items import (
    adjoint,
    by_column,
    by_item,
    by_row,
    each,
    hermitian_part,
    identity_like,
    product,
    resized,
    tril,
    triu,
)
from ._primitives import ABSENT
from ._quotients import column_sizes, quotient, scale_of, turn_quotient
from ._ragged import Matrices, Ragged, Sides


class Step(NamedTuple):
    """A call that has run."""

    inputs: Sequence[Matrices]
    results: Sequence[Matrices]
    options: Sequence[float]
    sizes: Sequence[Sides]
    check: bool
    wanted: Sequence[bool]
    """For each input, whether it needs a gradient. The others' may be None."""

    def call(self, name: str, *inputs: Matrices, options: Sequence[float] = ()) -> list[Matrices]:
        # The inputs have passed their checks, and a cotangent's NaN should spread. But only a
        # checked call factors a shared matrix once.
        if self.check and not isinstance(inputs[0], Ragged) and inputs[0].ndim == 2:
            with contextlib.suppress(LinAlgError):
                return call(name, *inputs, options=options)
        return call(name, *inputs, options=options, check=False)

    def solve_triangular(
        self, a: Matrices, b: Matrices, upper: bool, unit: bool = False
    ) -> Matrices:
        return self.call("solve_triangular", a, b, options=[upper, unit])[0]


def _skew_part(a: Matrices) -> Matrices:
    return (a - adjoint(a)) * 0.5


def _halved_lower(a: Matrices, factor: float = 1) -> Matrices:
    """The lower triangle with half of the diagonal, times a factor."""
    lower = tril(items.ones(*items.sides(a), a))
    return a * ((lower - triu(lower) * 0.5) * factor)


def _as_read(gradient: Matrices, triangle: float) -> Matrices:
    """A Hermitian gradient, for a call that may have read one triangle alone."""
    if triangle == ABSENT:
        return gradient
    lower = _halved_lower(gradient, 2)
    return adjoint(lower) if triangle else lower


def _matmul(step: Step, g: Matrices) -> list[Matrices]:
    a, b = step.inputs
    return [
        product(g, adjoint(b)) if step.wanted[0] else None,
        product(adjoint(a), g) if step.wanted[1] else None,
    ]


def _solve(step: Step, g: Matrices) -> list[Matrices]:
    # A has passed its test, which its adjoint's scaling might judge otherwise.
    gb = step.call("solve", adjoint(step.inputs[0]), g, options=[True])[0]
    return [product(-gb, adjoint(step.results[0])) if step.wanted[0] else None, gb]


def _solve_spd(step: Step, g: Matrices) -> list[Matrices]:
    gb = step.call("solve_spd", step.inputs[0], g, options=step.options)[0]
    return [_as_read(hermitian_part(product(-gb, adjoint(step.results[0]))), step.options[0]), gb]


def _solve_triangular(step: Step, g: Matrices) -> list[Matrices]:
    upper, unit = map(bool, step.options)
    gb = step.solve_triangular(adjoint(step.inputs[0]), g, not upper, unit)
    if not step.wanted[0]:
        return [None, gb]
    ga = (triu if upper else tril)(product(-gb, adjoint(step.results[0])))
    return [ga - ga * identity_like(ga) if unit else ga, gb]


def _cho_solve(step: Step, g: Matrices) -> list[Matrices]:
    (lower, b), (x,) = step.inputs, step.results
    z = step.solve_triangular(lower, g, False)
    gb = step.solve_triangular(adjoint(lower), z, True)
    if not step.wanted[0]:
        return [None, gb]
    y = step.solve_triangular(lower, b, False)
    if isinstance(g, Ragged):
        return [tril(product(-gb, adjoint(y)) - product(x, adjoint(z))), gb]
    # One product saves two passes over the matrices.
    return [tril(product(-torch.cat([gb, x], -1), adjoint(torch.cat([y, z], -1)))), gb]


def _lu_solve(step: Step, g: Matrices) -> list[Matrices]:
    factors, _, pivots = step.inputs
    unit, x, applied = identity_like(factors), step.results[0], step.options[0]

    def flip(a: Matrices) -> Matrices:
        return a.conj() if applied == 1 else a

    gb = flip(step.call("lu_solve", factors, flip(g), pivots, options=[0 if applied else 2])[0])
    ga = product(-flip(x), adjoint(flip(gb))) if applied else product(-gb, adjoint(x))
    # With the factors of the identity, a solve only swaps the rows.
    swapped = step.call("lu_solve", unit, ga, pivots, options=[0])[0]
    lower, upper = factors - triu(factors) + unit, triu(factors)
    gl = product(swapped, adjoint(upper))
    return [gl - triu(gl) + triu(product(adjoint(lower), swapped)), gb]


def _lu_factor(step: Step, g: Matrices, _: Any) -> list[Matrices]:
    factors, pivots = step.results
    unit = identity_like(factors)
    lower, upper = factors - triu(factors) + unit, triu(factors)
    left = product(adjoint(lower), g - triu(g))
    inner = left - triu(left) + triu(product(triu(g), adjoint(upper)))
    ga = step.solve_triangular(adjoint(lower), inner, True)
    ga = adjoint(step.solve_triangular(upper, adjoint(ga), True))
    return [step.call("lu_solve", unit, ga, items.as_columns(pivots + 1), options=[2])[0]]


def _inv(step: Step, g: Matrices) -> list[Matrices]:
    turned = adjoint(step.results[0])
    return [-product(turned, g, turned)]


def _times_inverse_adjoint(step: Step, numbers: Any) -> list[Matrices]:
    turned = adjoint(call("inv", step.inputs[0], options=[False], check=step.check)[0])
    return [turned * by_item(numbers, turned)]


def _det(step: Step, g: Any) -> list[Matrices]:
    return _times_inverse_adjoint(step, g * step.results[0].conj())


def _slogdet(step: Step, g_sign: Any, g_log: Any) -> list[Matrices]:
    if g_sign.is_complex():
        g_log = torch.complex(g_log, (step.results[0].conj() * g_sign).imag)
    return _times_inverse_adjoint(step, g_log)


def _cholesky(step: Step, g: Matrices) -> list[Matrices]:
    (lower,) = step.results
    inverse = step.solve_triangular(lower, identity_like(lower), False)
    whole = product(adjoint(inverse), _halved_lower(product(adjoint(lower), g), 0.5), inverse)
    return [_as_read(whole + adjoint(whole), step.options[0])]


def _qr(step: Step, gq: Matrices, gr: Matrices) -> list[Matrices]:
    # A wide A's further columns follow from its leading square's Q.
    (a,), (q, r) = step.inputs, step.results
    k, n = items.sides(r)
    square, g_square = resized(r, k, k), resized(gr, k, k)
    g_rest = gr - resized(g_square, k, n)
    gq = gq + product(a, adjoint(g_rest))
    lower = _halved_lower(product(square, adjoint(g_square)) - product(adjoint(gq), q))
    leading = step.solve_triangular(square, adjoint(gq + product(q, lower + adjoint(lower))), True)
    return [resized(adjoint(leading), *items.sides(a)) + product(q, g_rest)]


def _qr_r(step: Step, g: Matrices) -> list[Matrices]:
    q, r = step.call("qr", step.inputs[0])
    return _qr(step._replace(results=[q, r]), q * 0, g)


def _through_truncation(step: Step, g: Matrices) -> Matrices:
    """From the gradient of what is left of A once `rcond` has dropped singular values, to A's own.
    They differ since the kept vectors turn towards the dropped ones as A changes."""
    rcond = step.options[0]
    # The default drops nothing but rounding errors.
    if rcond == ABSENT:
        return g
    u, s, vh = step.call("svd", step.inputs[0])
    inner = product(adjoint(u), g, adjoint(vh))

    def turned(own: Any, mirrored: Any, x: Any, y: Any, largest: Any) -> Any:
        # The forward call compares in double precision too.
        cutoff = largest.double() * rcond
        across = (x.double() > cutoff) != (y.double() > cutoff)
        ratio = across * torch.minimum(x, y) / torch.where(across, torch.maximum(x, y), 1)
        return (own * ratio + mirrored) * ratio / (1 - ratio * ratio)

    largest = by_item(scale_of(items.as_columns(s)), inner)
    turns = each(turned, inner, adjoint(inner), by_row(s, inner), by_column(s, inner), largest)
    return g + product(u, turns, vh)


def _lstsq(step: Step, g: Matrices, g_squares: Matrices, _: Any) -> list[Matrices]:
    (a, b), x = step.inputs, step.results[0]
    # The pseudo-inverse, with the very rank that the solution had.
    q = step.call("qr", a)[0]
    inverse = product(step.call("lstsq", a, q, options=step.options)[0], adjoint(q))
    residual = b - product(a, x)
    through_x = product(adjoint(inverse), g)
    gb = through_x + residual * by_column(g_squares, residual) * 2
    outside = g - product(inverse, product(a, g))
    ga = product(residual, adjoint(product(inverse, through_x))) - product(gb, adjoint(x))
    return [_through_truncation(step, ga + product(adjoint(inverse), x, adjoint(outside))), gb]


def _pinv(step: Step, g: Matrices) -> list[Matrices]:
    (a,), (p,) = step.inputs, step.results
    ph, gh = adjoint(p), adjoint(g)
    left = product(gh, product(p, ph))
    right = product(ph, product(p, gh))
    beside = left - product(a, product(p, left)) + right - product(right, product(p, a))
    return [_through_truncation(step, beside - product(ph, product(g, ph)))]


def _eigh(step: Step, gw: Matrices, gv: Matrices) -> list[Matrices]:
    w, v = step.results
    vh = adjoint(v)
    turns = product(vh, gv)
    inner = turn_quotient(step.check, _skew_part(turns), turns, column_sizes(gv), w, gw)
    gradients = [product(v, inner, vh)]
    if len(step.inputs) > 1:
        sums = by_row(w, v) + by_column(w, v)
        gradients.append(product(v, inner * sums + hermitian_part(turns), vh) * -0.5)
    return [_as_read(gradient, step.options[0]) for gradient in gradients]


def _eigvalsh(step: Step, g: Matrices) -> list[Matrices]:
    w, v = step.call("eigh", *step.inputs, options=step.options)
    weights = [g, -g * w][: len(step.inputs)]
    return [_as_read(product(v * by_column(x, v), adjoint(v)), step.options[0]) for x in weights]


def _svd(step: Step, gu: Matrices, gs: Matrices, gvh: Matrices) -> list[Matrices]:
    u, s, vh = step.results
    left, right = product(adjoint(u), gu), product(gvh, adjoint(vh))
    j, k = _skew_part(left), -_skew_part(right)
    sizes = column_sizes(gu) + column_sizes(items.transposed(gvh))
    sums = [by_row(x, j) + by_column(x, j) for x in (s, sizes)]
    inner = turn_quotient(step.check, j + k, left + right, sizes, s, gs) + quotient(
        j - k, sums[0], sums[1], s
    )
    if items.is_square(step.inputs[0]):
        return [product(u, inner, vh)]
    beside_u = quotient(gu - product(u, left), by_column(s, u), by_column(sizes, u), s)
    beside_v = quotient(gvh - product(right, vh), by_row(s, vh), by_row(sizes, vh), s)
    return [product(product(u, inner) + beside_u, vh) + product(u, beside_v)]


def _svdvals(step: Step, g: Matrices) -> list[Matrices]:
    u, _, vh = step.call("svd", step.inputs[0])
    return [product(u * by_column(g, u), vh)]


def _polar(step: Step, gu: Matrices, gp: Matrices) -> list[Matrices]:
    # P is U^H A. U needs only sums of singular values, so repeated ones do no harm.
    (a,), (unitary, _) = step.inputs, step.results
    u, s, vh = step.call("svd", a)
    gu = gu + product(a, adjoint(gp))
    on_left, on_right = product(adjoint(u), gu), product(gu, adjoint(vh))
    both = product(on_left, adjoint(vh))
    size = scale_of(gu)

    def over(top: Matrices, gap: Matrices) -> Matrices:
        return quotient(top, gap, by_item(size, top), s)

    inner = over(_skew_part(both) * 2, by_row(s, both) + by_column(s, both))
    beside_u = over(on_right - product(u, both), by_column(s, u))
    beside_v = over(on_left - product(both, vh), by_row(s, vh))
    return [product(product(u, inner) + beside_u, vh) + product(u, beside_v) + product(unitary, gp)]


def _hermitian_function(
    step: Step, g: Matrices, function: Callable[[Any], Any], slope: Callable[[Any], Any]
) -> list[Matrices]:
    """By the divided differences of the function, which are its slope at repeated eigenvalues."""
    w, v = step.call("eigh", step.inputs[0], options=[0])
    # At this gap a quotient's rounding error equals the error of the slope at the midpoint.
    closeness = items.epsilon_of(v) ** (1 / 3)

    def divided(x: Any, y: Any) -> Any:
        is_close = (x - y).abs() <= closeness * torch.maximum(x.abs(), y.abs())
        secant = (function(x) - function(y)) / (x - y).masked_fill(is_close, 1)
        return torch.where(is_close, slope((x + y) / 2), secant)

    vh = adjoint(v)
    differences = each(divided, by_row(w, v), by_column(w, v))
    return [product(v, product(vh, hermitian_part(g), v) * differences, vh)]


def _powm(step: Step, g: Matrices) -> list[Matrices]:
    exponent = step.options[0]

    def power(x: Any, p: float) -> Any:
        # An eigenvalue that is negative by rounding counts as zero.
        return (x if exponent == int(exponent) else x.clamp(min=0)) ** p

    def slope(x: Any) -> Any:
        return exponent * power(x, exponent - 1) if exponent else x * 0

    return _hermitian_function(step, g, lambda x: power(x, exponent), slope)


def _logm(step: Step, g: Matrices) -> list[Matrices]:
    return _hermitian_function(step, g, torch.log, torch.reciprocal)


def _expm(step: Step, g: Matrices) -> list[Matrices]:
    """The upper right block of the exponential of [A^H G; 0 A^H], with G scaled to 1."""
    a = adjoint(step.inputs[0])
    n = items.sides(a)[0]
    top = items.identity(2 * n, n, a)
    if isinstance(a, Ragged):
        # Reversing all values turns each item round, and reverses their order.
        backwards = np.ascontiguousarray(n[::-1])
        bottom = top.with_values(items.identity(2 * backwards, backwards, a).values.flip(0))
    else:
        bottom = top.flip(0, 1)
    scale = scale_of(g)
    scale = by_item(scale.masked_fill(scale == 0, 1), g)
    left, right = adjoint(top), adjoint(bottom)
    block = product(top, product(a, left) + product(g / scale, right)) + product(bottom, a, right)
    return [product(left, step.call("expm", block)[0], bottom) * scale]


def _diagonal(step: Step, g: Matrices) -> list[Matrices]:
    a = step.inputs[0]
    return [by_row(resized(g, a._rows, g._cols), a) * identity_like(a)]


def _norm(step: Step, g: Any) -> list[Matrices]:
    (a,), (size,) = step.inputs, step.results
    if step.options[0] == items.FROBENIUS:
        return [a * by_item(g / size.masked_fill(size == 0, 1), a)]
    # The largest elements share it.
    chosen = each(lambda x, most: (x.abs() >= most).to(size.dtype), a, by_item(size, a))
    return [each(torch.sgn, a) * chosen * by_item(g / call("sum", chosen)[0], a)]


def _gather(step: Step, g: Matrices) -> list[Matrices]:
    table, *lists = step.inputs
    if isinstance(table, Ragged) or table.ndim > 2:
        raise NotImplementedError("gather has a gradient for a single table alone")
    return [call("scatter_add", g, *lists, options=table.shape, check=False)[0]]


def _scatter_add(step: Step, g: Matrices) -> list[Matrices]:
    values, *lists = step.inputs
    gathered = call("gather", g, *lists, check=False)[0]
    if isinstance(gathered, Ragged):
        return [gathered]
    if isinstance(values, Ragged):
        return [items.as_ragged(gathered.expand(len(values), *gathered.shape[-2:]))]
    # Items may share one list.
    return [gathered + torch.zeros_like(values)]


def _sum_items(step: Step, g: Ragged) -> list[Matrices]:
    a = step.inputs[0]
    lengths = a._rows.astype(np.int64) * a._cols
    sums = g._rows.astype(np.int64) * g._cols
    shifts = np.repeat(np.cumsum(sums) - sums, step.sizes[2]) - (np.cumsum(lengths) - lengths)
    places = np.repeat(shifts, lengths) + np.arange(len(a.values))
    return [a.with_values(g.values[torch.as_tensor(places, device=g.values.device)])]


NEED_NO_RESULT = frozenset(
    "matmul qr_r eigvalsh svdvals expm powm logm transpose resize tril triu diagonal sum gather"
    " scatter_add sum_items".split()
)
"""Their one result may change in place before the backward pass."""

GRADIENTS: dict[str, Callable[..., list[Matrices]]] = {
    "matmul": _matmul,
    "solve": _solve,
    "solve_spd": _solve_spd,
    "solve_triangular": _solve_triangular,
    "cho_solve": _cho_solve,
    "lu_factor": _lu_factor,
    "lu_solve": _lu_solve,
    "inv": _inv,
    "det": _det,
    "slogdet": _slogdet,
    "cholesky": _cholesky,
    "cho_factor": _cholesky,
    "qr": _qr,
    "qr_r": _qr_r,
    "lstsq": _lstsq,
    "pinv": _pinv,
    "eigh": _eigh,
    "eigvalsh": _eigvalsh,
    "svd": _svd,
    "svdvals": _svdvals,
    "expm": _expm,
    "powm": _powm,
    "logm": _logm,
    "polar": _polar,
    "transpose": lambda step, g: [items.transposed(g)],
    "resize": lambda step, g: [resized(g, *items.sides(step.inputs[0]))],
    "tril": lambda step, g: [tril(g)],
    "triu": lambda step, g: [triu(g)],
    "diagonal": _diagonal,
    "sum": lambda step, g: [by_item(g, step.inputs[0])],
    "norm": _norm,
    "gather": _gather,
    "scatter_add": _scatter_add,
    "sum_items": _sum_items,
}
