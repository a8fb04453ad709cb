import enum
from collections.abc import Sequence
from typing import Any

version: str

class BackendError(RuntimeError):
    """A backend is unavailable or has failed."""

class Wrapper(enum.Enum):
    numpy = 0
    capsule = 1
    dlpack_object = 2

class Context:
    def __init__(
        self,
        backend: str,
        device: int | None,
        stream: int | None,
        owner: object,
        wrapper: Wrapper,
        /,
    ) -> None: ...
    def call(
        self,
        name: str,
        inputs: Sequence[Any],
        sides: Sequence[Any],
        options: Sequence[float],
        as_batch: bool,
        checks: bool,
        by_rows: bool,
        /,
    ) -> int | tuple[list[Any], tuple[list[int], str] | None]: ...
    def iterate(
        self,
        is_cg: bool,
        a: Sequence[Any],
        preconditioner: Sequence[Any] | None,
        b_and_guess: Sequence[Any],
        tolerance: float,
        max_iterations: int | None,
        restart: int,
        jacobi: bool,
        blocks: Any,
        by_rows: bool,
        /,
    ) -> tuple[Any, int, str | None]: ...
    def wait(self) -> None: ...

def backends() -> list[tuple[str, bool, str]]: ...
def verify(backend: str, filter: str, quick: bool, /) -> tuple[str, list[tuple[str, str, str]]]: ...
