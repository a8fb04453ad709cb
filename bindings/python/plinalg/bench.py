"""Times plinalg beside PyTorch and NumPy: `python -m plinalg.bench [CASE...] [--json]`.

Each time is the median by the wall clock, from the user's arrays to a finished and checked result.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import plinalg as pl


class Contest(NamedTuple):
    """`draw` makes new arguments, with which the two sides must give the same numbers."""

    draw: Callable[[], tuple[Any, ...]]
    ours: Callable[..., Any]
    peer: Callable[..., Any]
    repeats: int = 15


class Case(NamedTuple):
    peer: str
    must: float
    goal: float
    needs_gpu: bool
    prepare: Callable[[], Contest]


def _normal(*shape: int) -> Any:
    import torch

    return torch.randn(shape, dtype=torch.float64, device="cuda")


def _dominant(*shape: int) -> Any:
    """Matrices with a condition number near 1."""
    a = _normal(*shape, shape[-1])
    a.diagonal(0, -2, -1).add_(4 * shape[-1] ** 0.5 + 4)
    return a


def _solve(*shape: int, repeats: int) -> Contest:
    import torch

    return Contest(
        lambda: (_dominant(*shape), _normal(*shape, 1)), pl.solve, torch.linalg.solve, repeats
    )


def _solve_mixed() -> Contest:
    import torch

    count, most = 10000, 128

    def draw() -> tuple[Any, ...]:
        n = torch.randint(1, most + 1, (count,), device="cuda")
        inside = torch.arange(most, device="cuda") < n[:, None]
        square = inside[:, :, None] & inside[:, None, :]
        a = torch.where(square, _dominant(count, most), torch.eye(most, device="cuda"))
        b = _normal(count, most) * inside
        return a, b[..., None], a[square], b[inside], n

    def ours(_a: Any, _b: Any, values: Any, sides: Any, n: Any) -> Any:
        a = pl.Ragged(values, n, n)
        return pl.solve(a, pl.Ragged(sides, a.rows))

    return Contest(draw, ours, lambda a, b, *_: torch.linalg.solve(a, b)[..., 0], 7)


def _with_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    import torch

    def run(a: Any, *others: Any) -> Any:
        a = a.detach().requires_grad_()
        return torch.autograd.grad(function(a, *others), a)[0]

    return run


def _likelihood() -> Contest:
    import torch

    def draw() -> tuple[Any, ...]:
        a = _dominant(100000, 16)
        return a + a.mT, _normal(100000, 16, 1)

    def likelihood(factor: Callable[..., Any], solve: Callable[..., Any]) -> Callable[..., Any]:
        def run(covariance: Any, y: Any) -> Any:
            lower = factor(covariance)
            return -0.5 * (y * solve(y, lower)).sum() - lower.diagonal(0, -2, -1).log().sum()

        return _with_gradient(run)

    ours = likelihood(pl.cholesky, lambda y, lower: pl.cho_solve((lower, True), y))
    return Contest(draw, ours, likelihood(torch.linalg.cholesky, torch.cholesky_solve))


def _eigh() -> Contest:
    import torch

    def draw() -> tuple[Any, ...]:
        a = _normal(10000, 32, 32)
        return a + a.mT, _normal(10000, 32, 32)

    def loss(eigh: Callable[..., Any]) -> Callable[..., Any]:
        def run(a: Any, weights: Any) -> Any:
            w, v = eigh(a)
            return w.square().sum() + (weights * v.square()).sum()

        return _with_gradient(run)

    return Contest(draw, loss(pl.eigh), loss(torch.linalg.eigh))


def _numpy() -> Contest:
    random = np.random.default_rng(1)

    def draw() -> tuple[Any, ...]:
        return random.normal(size=(10**6, 3, 3)) + 12 * np.eye(3), random.normal(size=(10**6, 3, 1))

    def ours(a: Any, b: Any) -> Any:
        with pl.backend("cpu-kernels"):
            return pl.solve(a, b)

    return Contest(draw, ours, np.linalg.solve, 5)


CASES = {
    "python.solve.3": Case("torch.linalg.solve", 8, 25, True, lambda: _solve(10**6, 3, repeats=25)),
    "python.solve.mixed": Case("torch.linalg.solve, padded", 8, 20, True, _solve_mixed),
    "python.call": Case("torch.linalg.solve", 2, 6, True, lambda: _solve(8, repeats=301)),
    "python.loglik.16": Case("torch: cholesky, cholesky_solve, log", 4, 15, True, _likelihood),
    "python.eigh.32": Case("torch.linalg.eigh", 3, 8, True, _eigh),
    "python.numpy.3": Case("numpy.linalg.solve", 4, 12, False, _numpy),
}


def _has_gpu() -> bool:
    try:
        import torch
    except ImportError:
        return False
    return torch.cuda.is_available()


def _measure(case: Case) -> dict[str, Any]:
    if case.needs_gpu and not _has_gpu():
        return {"status": "unavailable", "reason": "it needs PyTorch and a GPU"}
    wait = sys.modules["torch"].cuda.synchronize if case.needs_gpu else lambda: None
    contest = case.prepare()
    times: list[list[float]] = [[], []]
    for repeat in range(contest.repeats + 1):
        arguments = contest.draw()
        results: list[Any] = [None, None]
        for side in (0, 1) if repeat % 2 else (1, 0):
            wait()
            start = time.perf_counter()
            results[side] = (contest.ours, contest.peer)[side](*arguments)
            wait()
            times[side].append(1e3 * (time.perf_counter() - start))
    found, expected = (x.to_padded() if isinstance(x, pl.Ragged) else x for x in results)
    is_right = abs(found - expected).max() <= 1e-8 * abs(expected).max()
    # The first call loads kernels.
    ours, peer = (statistics.median(each[1:]) for each in times)
    return {
        "status": "ok" if is_right else "wrong",
        "ms": ours,
        "peer_ms": peer,
        "ratio": peer / ours,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m plinalg.bench", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}")
    # NumPy solves small systems on one thread.
    os.environ["PLINALG_THREADS"] = "1"
    rows = []
    for name in options.cases or CASES:
        case = CASES[name]
        row = {"case": name, "peer": case.peer, "must": case.must, "goal": case.goal} | _measure(
            case
        )
        rows.append(row)
        if options.json:
            continue
        if "ms" in row:
            times = f"{row['ms']:9.4f} ms, {case.peer} {row['peer_ms']:.4f} ms"
            print(f"{name:20}{times}, ratio {row['ratio']:.2f} (must {case.must}), {row['status']}")
        else:
            print(f"{name:20}unavailable: {row['reason']}")
    if options.json:
        print(json.dumps(rows, indent=2))
    return int(any(row["status"] == "wrong" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
