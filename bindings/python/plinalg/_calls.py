"""The one way from a public function into the extension."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._libraries import Array, NumPy, as_indices, is_integer, library_if_alike, promoted, together
from ._primitives import PRIMITIVES, result_sides
from ._ragged import Matrices, Ragged, Sides, as_operand, equal_sides, values_of

# The library's messages name its C++ arguments.
_NAMING_A_TRIANGLE = "Triangle::lower"
_HINTS = dict.fromkeys(
    ("solve_triangular", "cho_solve", "lu_solve"), ", as after a zero on the diagonal"
)


class LinAlgError(np.linalg.LinAlgError):
    """The input has no result that can be trusted.

    `items` has the index of each item that failed: a number, or a tuple where there are several
    leading dimensions. It is empty for a single matrix.
    """

    items: Sequence[Any] = ()


def _failure(name: str, leading: tuple[int, ...], failed: list[int], cause: str) -> LinAlgError:
    cause = cause.replace(_NAMING_A_TRIANGLE, 'UPLO="L" or upper=False')
    cause += _HINTS.get(name, "")
    if not leading:
        return LinAlgError(f"{name}: {cause}")
    items: list[Any] = failed
    if len(leading) > 1:
        items = list(
            zip(*(axis.tolist() for axis in np.unravel_index(failed, leading)), strict=True)
        )
    message = f"{name}: item {items[0]}: {cause}"
    if len(items) > 1:
        shown = ", ".join(map(str, items[:8])) + (", ..." if len(items) > 8 else "")
        message += f" ({len(items)} items failed: {shown})"
    error = LinAlgError(message)
    error.items = items
    return error


def leading_of(arrays: Sequence[Array], sides: Sequence[Any]) -> tuple[int, ...]:
    if sides:
        return (len(sides[0]),)
    return np.broadcast_shapes(*(tuple(a.shape[:-2]) for a in arrays))


def run(
    library: NumPy,
    name: str,
    arrays: list[Array],
    sides: Sequence[Sides],
    options: Sequence[float],
    check: bool,
) -> list[Array]:
    """An array of one dimension is ragged, and takes the next two `sides`."""
    context = library.context(arrays[0])
    # A single matrix would wait to see whether it has failed.
    as_batch = not check and PRIMITIVES[name].can_fail
    copied: tuple[int, ...] = ()
    while True:
        exported = list(map(library.export, arrays))
        outcome = context.call(name, exported, sides, options, as_batch, check, library.needs_rows)
        if not isinstance(outcome, int):
            break
        if outcome in copied:
            raise ValueError(f"{name}: the layout of input {outcome} cannot be read")
        copied += (outcome,)
        a = arrays[outcome]
        if a.ndim > 2:
            a = library.xp.broadcast_to(a, (*leading_of(arrays, sides), *a.shape[-2:]))
        arrays = [*arrays[:outcome], library.compact(a), *arrays[outcome + 1 :]]
    results, failures = outcome
    if failures:
        raise _failure(name, leading_of(arrays, sides), *failures)
    return library.receive(results, context)


def _require_matrices(name: str, operands: Sequence[Matrices]) -> None:
    for a in operands:
        if not isinstance(a, Ragged) and a.ndim < 2:
            raise LinAlgError(f"{name}: the array has {a.ndim} dimensions; it needs at least 2")
    a = operands[0]
    if isinstance(a, Ragged) or not PRIMITIVES[name].is_square:
        return
    # NumPy's callers expect this class of error for that shape.
    shape = a.shape
    if shape[-2] != shape[-1]:
        raise LinAlgError(f"{name}: A is {shape[-2]}x{shape[-1]}; it must be square")


def call(
    name: str,
    *given: Any,
    options: Sequence[float] = (),
    check: bool = True,
    sizes: Sequence[Sides] = (),
) -> list[Matrices]:
    """Run a primitive. Its results are `Ragged` if an input is; a vector counts as a column."""
    library = library_if_alike(given) if len(given) <= PRIMITIVES[name].numeric else None
    operands = arrays = list(given)
    if library is None:
        operands = [as_operand(a) for a in given]
        library, arrays = _prepared(name, operands)
    _require_matrices(name, operands)
    options, check = list(map(float, options)), bool(check)
    is_ragged = operands is not arrays and any(isinstance(a, Ragged) for a in operands)
    if not library.is_traced(arrays):
        if is_ragged:
            return _call_ragged(library, name, operands, arrays, options, check, sizes, False)
        return run(library, name, arrays, (), options, check)
    from . import _torch

    if is_ragged:
        results: list[Matrices] = _torch.untraced(
            _call_ragged, library, name, operands, arrays, options, check, sizes, True
        )
        return results
    return _torch.run(name, arrays, [], [], options, check)


def _prepared(name: str, operands: Sequence[Matrices]) -> tuple[NumPy, list[Array]]:
    """The operands' values, in one library and in types that the extension takes."""
    primitive = PRIMITIVES[name]
    library, arrays = together([values_of(a) for a in operands])
    numbers, indices = arrays[: primitive.numeric], arrays[primitive.numeric :]
    if primitive.keeps_integers and is_integer(library.type_name(numbers[0])):
        return library, [as_indices(library, a) for a in arrays]
    return library, promoted(library, numbers) + [as_indices(library, a) for a in indices]


def _call_ragged(
    library: NumPy,
    name: str,
    operands: Sequence[Matrices],
    arrays: list[Array],
    options: list[float],
    check: bool,
    sizes: Sequence[Sides],
    is_traced: bool,
) -> list[Matrices]:
    count = next(len(a) for a in operands if isinstance(a, Ragged))
    inputs: list[tuple[Sides, Sides]] = []
    sides: list[Sides] = []
    for i, a in enumerate(operands):
        if isinstance(a, Ragged):
            own, length = (a._rows, a._cols), (len(a),)
        else:
            own = (equal_sides(a.shape[-2], count), equal_sides(a.shape[-1], count))
            length = tuple(a.shape[:-2]) or (count,)
        if length != (count,):
            raise ValueError(f"{name}: a batch of {count} items does not fit one of {length}")
        inputs.append(own)
        if arrays[i].ndim != 2:
            arrays[i] = arrays[i] if arrays[i].ndim == 1 else arrays[i].reshape(-1)
            sides.extend(own)
    forms = ragged_forms(name, inputs, sizes)
    if is_traced:
        from . import _torch

        results = _torch.run_ragged(name, arrays, [*sides, *sizes], forms, options, check)
    else:
        results = run(library, name, arrays, [*sides, *sizes], options, check)
    return wrap(name, results, forms)


def ragged_forms(
    name: str, inputs: Sequence[Sequence[Sides]], sizes: Sequence[Sides]
) -> list[list[Sides]]:
    """The rows and columns of each result of a ragged call; none for one that is no batch."""
    forms = result_sides(name, inputs, sizes, np.minimum) if PRIMITIVES[name].is_batch else [[]]
    return [[*form, equal_sides(1, len(form[0]))] if len(form) == 1 else form for form in forms]


def wrap(name: str, results: Sequence[Array], forms: Sequence[Sequence[Sides]]) -> list[Matrices]:
    """Put the sides around the flat results of a ragged call. Those without sides stay arrays."""
    specs = PRIMITIVES[name].results
    return [
        Ragged._of(result, form[0], form[1], len(spec.partition(":")[0])) if form else result
        for result, form, spec in zip(results, forms, specs, strict=True)
    ]
