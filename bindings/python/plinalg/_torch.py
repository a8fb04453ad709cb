"""The primitives as one PyTorch operator, for autograd and `torch.compile`.

It is defined in Python, so the extension links no libtorch. An input of one dimension is ragged,
and takes the next two `sides`, which are on the CPU.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _backends, _calls, _items
from ._gradients import GRADIENTS, NEED_NO_RESULT, Step
from ._libraries import TORCH
from ._primitives import PRIMITIVES, result_sides
from ._ragged import Matrices, Ragged, Sides, elements_in, equal_sides, values_of

_WHY_NONE = {
    "svd_full": "pass full_matrices=False",
    "qr_full": 'use the mode "reduced"',
    "qr_raw": 'use the mode "reduced"',
}


@torch.library.custom_op("plinalg::call", mutates_args=())
def call(
    name: str,
    inputs: list[Tensor],
    sides: list[Tensor],
    lengths: list[int],
    options: list[float],
    check: bool,
) -> list[Tensor]:
    """`lengths` has the number of values of each ragged result."""
    return _calls.run(TORCH, name, inputs, [side.numpy() for side in sides], options, check)


@call.register_fake
def _results_like(
    name: str,
    inputs: list[Tensor],
    sides: list[Tensor],
    lengths: list[int],
    options: list[float],
    check: bool,
) -> list[Tensor]:
    primitive, lead = PRIMITIVES[name], inputs[0]
    others = [int(option) for option in options] if name == "scatter_add" else [0, 0]
    forms = result_sides(
        name, [a.shape[-2:] if a.ndim > 1 else (0, 0) for a in inputs], others, torch.sym_min
    )
    leading: Sequence[Any] = ()
    broadcast_shapes: Callable[..., torch.Size] = torch.broadcast_shapes
    if primitive.is_batch:
        leading = sides[0].shape if sides else broadcast_shapes(*(a.shape[:-2] for a in inputs))
    results = []
    for i, (form, spec) in enumerate(zip(forms, primitive.results, strict=True)):
        kinds = {"": lead.dtype, "int32": torch.int32}
        kind = spec.partition(":")[2]
        dtype = kinds[kind] if kind in kinds else getattr(lead.dtype, f"to_{kind}")()
        if sides and form and primitive.is_batch:
            results.append(lead.new_empty(lengths[i], dtype=dtype))
        elif len(form) == 2 and not sides:
            results.append(lead.new_empty(*leading, form[1], form[0], dtype=dtype).mT)
        else:
            results.append(lead.new_empty([*leading, *form], dtype=dtype))
    return results


def _ragged_step(
    name: str, inputs: Sequence[Tensor], sides: Sequence[Tensor]
) -> tuple[list[Matrices], list[Sides], list[list[Sides]]]:
    """The operands, the spare sizes and the results' sides of a ragged call."""
    rest = [side.numpy() for side in sides]
    count = len(rest[0])
    operands: list[Matrices] = []
    for a in inputs:
        if a.ndim == 1:
            operands.append(Ragged._of(a, rest.pop(0), rest.pop(0)))
        elif name == "gather" and not operands:
            operands.append(a)
        else:
            operands.append(_items.as_ragged(a.expand(count, *a.shape)))
    shapes = [
        _items.sides(a) if isinstance(a, Ragged) else [equal_sides(side, count) for side in a.shape]
        for a in operands
    ]
    return operands, rest, _calls.ragged_forms(name, shapes, rest)


def _gradients(
    name: str,
    inputs: list[Tensor],
    results: list[Tensor],
    cotangents: list[Tensor],
    sides: list[Tensor],
    options: list[float],
    check: bool,
    backend: str,
    wanted: Sequence[bool],
) -> list[Any]:
    step = Step(inputs, results, options, (), check, wanted)
    given: Sequence[Matrices] = cotangents
    if sides:
        operands, sizes, forms = _ragged_step(name, inputs, sides)
        step = Step(operands, _calls.wrap(name, results, forms), options, sizes, check, wanted)
        given = _calls.wrap(name, cotangents, forms)
    # A backward pass may run on another thread.
    with _backends.backend(backend):
        found = GRADIENTS[name](step, *given)
    gradients: list[Tensor | None] = []
    for gradient, a in zip(found, inputs, strict=False):
        values = values_of(gradient)
        if isinstance(gradient, Ragged) and a.ndim == 2:
            values = values.reshape(len(gradient), *a.shape)
        gradients.append(None if gradient is None else values.sum_to_size(a.shape))
    return gradients


@torch.library.custom_op("plinalg::gradients", mutates_args=())
def _opaque_gradients(
    name: str,
    inputs: list[Tensor],
    results: list[Tensor],
    cotangents: list[Tensor],
    sides: list[Tensor],
    options: list[float],
    check: bool,
    backend: str,
) -> list[Tensor]:
    """A compiler cannot follow the formulas, since it does not know a ragged call's sides."""
    found = _gradients(
        name, inputs, results, cotangents, sides, options, check, backend, [True] * len(inputs)
    )
    return [TORCH.compact(gradient).resolve_conj() for gradient in found]


@_opaque_gradients.register_fake
def _gradients_like(name: str, inputs: list[Tensor], *others: Any) -> list[Tensor]:
    return [a.new_empty(a.shape) for a in inputs[: PRIMITIVES[name].numeric]]


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.name, operands, sides, lengths, ctx.options, ctx.check = inputs
    output = [] if ctx.name in NEED_NO_RESULT else output
    ctx.counts = (len(operands), len(output), len(sides))
    ctx.backend = _backends.chosen.get()
    ctx.save_for_backward(*operands, *output, *sides)


def _input_gradients(
    ctx: Any, cotangents: Sequence[Tensor | None], wanted: Sequence[bool]
) -> list[Tensor | None]:
    if ctx.name not in GRADIENTS:
        advice = _WHY_NONE.get(ctx.name, "detach its input")
        raise NotImplementedError(f"{ctx.name} has no gradient; {advice}")
    saved = list(ctx.saved_tensors)
    inputs, results, sides = ([saved.pop(0) for _ in range(count)] for count in ctx.counts)
    results = results or list(cotangents)
    # PyTorch's lazy zeros have no memory to export.
    given = [
        x.new_zeros(x.shape) if g is None or g._is_zerotensor() else g
        for g, x in zip(cotangents, results, strict=True)
    ]
    arguments = (ctx.name, inputs, results, given, sides, ctx.options, ctx.check, ctx.backend)
    found = (
        _gradients(*arguments, wanted)
        if type(given[0]) is Tensor
        else _opaque_gradients(*arguments)
    )
    return [*found, *[None] * (len(inputs) - len(found))]


def _backward(ctx: Any, cotangents: list[Tensor | None]) -> tuple[Any, ...]:
    gradients = _input_gradients(ctx, cotangents, ctx.needs_input_grad[1])
    # An empty list counts as a list of tensors, whatever it was meant to hold.
    nothing: list[Any] = [[] if wanted == [] else None for wanted in ctx.needs_input_grad[3:5]]
    return None, gradients, [None] * ctx.counts[2], *nothing, None


call.register_autograd(_backward, setup_context=_save)


class _Eager(torch.autograd.Function):
    """The same without the dispatcher, which takes three times as long as a small call."""

    @staticmethod
    def forward(ctx: Any, settings: tuple[Any, ...], *inputs: Tensor) -> tuple[Tensor, ...]:
        name, sides, options, check = settings
        results = _calls.run(TORCH, name, list(inputs), [s.numpy() for s in sides], options, check)
        _save(ctx, (name, inputs, sides, [], options, check), results)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_input_gradients(ctx, cotangents, ctx.needs_input_grad[1:])


def run(
    name: str,
    inputs: list[Tensor],
    sides: list[Tensor],
    lengths: list[int],
    options: list[float],
    check: bool,
) -> list[Tensor]:
    if torch.compiler.is_compiling() or any(
        type(a) not in (Tensor, torch.nn.Parameter) for a in inputs
    ):
        return list(call(name, inputs, sides, lengths, options, check))
    return list(_Eager.apply((name, sides, options, check), *inputs))


def run_ragged(
    name: str,
    arrays: list[Tensor],
    sides: Sequence[Sides],
    forms: Sequence[Sequence[Sides]],
    options: list[float],
    check: bool,
) -> list[Tensor]:
    tensors = [torch.from_numpy(np.array(side, np.int32)) for side in sides]
    lengths = [elements_in(*form) if form else 0 for form in forms]
    return run(name, arrays, tensors, lengths, options, check)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def untraced(function: Callable[..., list[Matrices]], *arguments: Any) -> list[Matrices]:
    """A compiled graph ends before a ragged call, or it would be compiled anew for all sizes."""
    return function(*arguments)
