"""Which backend runs a call, and the contexts that are kept for them."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Iterator
from typing import NamedTuple

from . import _core

chosen: contextvars.ContextVar[str] = contextvars.ContextVar("plinalg_backend", default="auto")


class _HostContexts(threading.local):
    """Threads that shared a context would take turns."""

    def __init__(self) -> None:
        self.known: dict[tuple[str, _core.Wrapper], _core.Context] = {}


_on_host = _HostContexts()


def host_context(wrapper: _core.Wrapper) -> _core.Context:
    key = (chosen.get(), wrapper)
    context = _on_host.known.get(key)
    if context is None:
        context = _on_host.known[key] = _core.Context(key[0], None, None, None, wrapper)
    return context


@functools.lru_cache(maxsize=16)
def gpu_context(
    name: str, device: int, stream: int | None, owner: object, wrapper: _core.Wrapper
) -> _core.Context:
    return _core.Context(name, device, stream, owner, wrapper)


@contextlib.contextmanager
def backend(name: str) -> Iterator[None]:
    """Run the calls of this thread or task on a backend, such as "cpu" or "cuda:1".

    Without it, the variable PLINALG_BACKEND chooses, or else "auto" does.
    """
    if not isinstance(name, str):
        raise TypeError(f"a backend's name is a str, not {type(name).__name__}")
    token = chosen.set(name)
    try:
        yield
    finally:
        chosen.reset(token)


class Backend(NamedTuple):
    """A plugin. Its description names the hardware, or says why it is unavailable."""

    name: str
    available: bool
    description: str


def backends() -> list[Backend]:
    """List the backends that are installed. This starts CUDA."""
    return [Backend(*row) for row in _core.backends()]


class Verification(NamedTuple):
    """A run of the conformance suite. `failures` has the cause for each case that failed."""

    backend: str
    passed: int
    unsupported: int
    failures: dict[str, str]


def verify(backend: str = "cpu", filter: str = "", quick: bool = False) -> Verification:
    """Prove a backend on this machine.

    `filter` picks cases, as in "gemm/f64,potrf". `quick` runs only a few calls of each function.
    """
    name, cases = _core.verify(backend, filter, quick)
    if not cases:
        raise ValueError(f"verify: no case matches {filter!r}")
    outcomes = [outcome for _, outcome, _ in cases]
    failures = {case: detail for case, outcome, detail in cases if outcome == "failed"}
    return Verification(name, outcomes.count("passed"), outcomes.count("unsupported"), failures)
