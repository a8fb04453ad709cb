"""What the functions of the extension take and give. bindings/functions has their options."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

ABSENT = -1.0
"""An option that is left out."""


class Primitive(NamedTuple):
    results: tuple[str, ...]
    """The sides of each, and after a colon its type unless that is the inputs'.

    A is m x n with k = min(m, n), the second input is p x q, and the third has r rows. x and y are
    the first two sizes, or else options.
    """
    numeric: int = 1
    """How many inputs hold numbers. The others are indices."""
    can_fail: bool = True
    is_square: bool = False
    keeps_integers: bool = False
    is_batch: bool = True
    """False if the result is one matrix, whatever the inputs."""


def _square(*results: str, numeric: int = 1) -> Primitive:
    return Primitive(results, numeric, is_square=True)


def _sure(*results: str, numeric: int = 1) -> Primitive:
    return Primitive(results, numeric, can_fail=False)


PRIMITIVES = {
    "matmul": _sure("mq", numeric=2),
    "solve": _square("pq", numeric=2),
    "solve_spd": _square("pq", numeric=2),
    "solve_triangular": _square("pq", numeric=2),
    "cho_solve": _square("pq", numeric=2),
    "lu_solve": _square("pq", numeric=2),
    "inv": _square("mn"),
    "det": _square(""),
    "slogdet": _square("", ":real"),
    "cholesky": _square("mn"),
    "cho_factor": _square("mn"),
    "lu_factor": _square("mn", "m:int32"),
    "qr": Primitive(("mk", "kn")),
    "qr_full": Primitive(("mm", "kn")),
    "qr_r": Primitive(("kn",)),
    "qr_raw": Primitive(("mn", "k")),
    "lstsq": Primitive(("nq", "q:real", ":int32"), numeric=2),
    "pinv": Primitive(("nm",)),
    "eigh": _square("m:real", "mn", numeric=2),
    "eigvalsh": _square("m:real", numeric=2),
    "eig": _square("m:complex", "mn:complex"),
    "eigvals": _square("m:complex"),
    "svd": Primitive(("mk", "k:real", "kn")),
    "svd_full": Primitive(("mm", "k:real", "nn")),
    "svdvals": Primitive(("k:real",)),
    "truncation_ranks": _sure("m:int32"),
    "expm": _square("mn"),
    "powm": _square("mn"),
    "logm": _square("mn"),
    "polar": Primitive(("mn", "nn")),
    "transpose": Primitive(("nm",), can_fail=False, keeps_integers=True),
    "resize": Primitive(("xy",), can_fail=False, keeps_integers=True),
    "tril": _sure("mn"),
    "triu": _sure("mn"),
    "diagonal": _sure("k"),
    "sum": _sure(""),
    "norm": _sure(":real"),
    "gather": _sure("pr"),
    "scatter_add": Primitive(("xy",), can_fail=False, is_batch=False),
    "sum_items": _sure("xy"),
}


def result_sides(
    name: str, inputs: Sequence[Sequence[Any]], others: Sequence[Any], least: Callable[..., Any]
) -> list[list[Any]]:
    """The sides of each result, from the inputs' two sides and the sizes or options."""
    m, n = inputs[0]
    known = {"m": m, "n": n, "r": inputs[2][0] if len(inputs) > 2 else n}
    if len(inputs) > 1:
        known["p"], known["q"] = inputs[1]
    known.update(zip("xy", others, strict=False))
    forms = [result.partition(":")[0] for result in PRIMITIVES[name].results]
    if any("k" in form for form in forms):
        known["k"] = m if m is n else least(m, n)
    return [[known[side] for side in form] for form in forms]
