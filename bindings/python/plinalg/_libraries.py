"""What differs between NumPy, PyTorch, CuPy and JAX. Only NumPy is ever imported here."""

import math
import sys
import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _backends, _core

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy or JAX."""

FLOATS = ("float32", "float64", "complex64", "complex128")
_NUMPY_FLOATS = {np.dtype(name): name for name in FLOATS}
_CUDA = 2
_PER_THREAD_STREAM = 2


class NumPy:
    name = "NumPy"
    wrapper = _core.Wrapper.numpy
    needs_rows = False

    @property
    def xp(self) -> Any:
        """The module with NumPy's functions."""
        return np

    def type_name(self, a: Array) -> str:
        return _NUMPY_FLOATS.get(a.dtype) or str(a.dtype.name)

    def widest_real(self) -> str:
        return "float64"

    def convert(self, value: Any, like: Array) -> Array:
        """Bring a NumPy array to this library, on the device of `like`."""
        return value

    def astype(self, a: Array, name: str) -> Array:
        return a.astype(name, copy=False)

    def full(self, shape: Sequence[int], value: float, like: Array) -> Array:
        return np.full(shape, value, like.dtype)

    def compact(self, a: Array) -> Array:
        return a.copy(order="C")

    def to_numpy(self, a: Array) -> Array:
        return np.asarray(a)

    def is_traced(self, arrays: Sequence[Array]) -> bool:
        """Whether the call must go through the library's own machinery."""
        return False

    def context(self, a: Array) -> _core.Context:
        return _backends.host_context(self.wrapper)

    def export(self, a: Array) -> Any:
        # DLPack counts strides in elements.
        if a.dtype.isnative and a.flags.aligned and math.gcd(*a.strides) % a.itemsize == 0:
            return a
        return a.astype(a.dtype.newbyteorder("="), order="C")

    def receive(self, results: list[Any], context: _core.Context) -> list[Array]:
        return [result if result.ndim else result[()] for result in results]


class Torch(NumPy):
    name = "PyTorch"
    wrapper = _core.Wrapper.capsule

    @property
    def xp(self) -> Any:
        import torch

        return torch

    def type_name(self, a: Array) -> str:
        return str(a.dtype)[len("torch.") :]

    def convert(self, value: Any, like: Array) -> Array:
        return self.xp.as_tensor(np.array(value, order="C"), device=like.device)

    def astype(self, a: Array, name: str) -> Array:
        return a.to(getattr(self.xp, name))

    def full(self, shape: Sequence[int], value: float, like: Array) -> Array:
        return like.new_full(shape, value)

    def compact(self, a: Array) -> Array:
        return a.clone(memory_format=self.xp.contiguous_format)

    def to_numpy(self, a: Array) -> Array:
        return a.numpy(force=True)

    def is_traced(self, arrays: Sequence[Array]) -> bool:
        torch = self.xp
        if torch.compiler.is_compiling():
            return True
        if torch.autograd.forward_ad._current_level >= 0:
            raise TypeError("plinalg has no forward-mode derivatives; use backward")
        if torch._C._are_functorch_transforms_active():
            raise TypeError(
                "plinalg cannot run in vmap or torch.func; pass a stack, or use backward"
            )
        for a in arrays:
            # A subclass may stand for a tensor that has no elements.
            if type(a) is not torch.Tensor or (a.requires_grad and torch.is_grad_enabled()):
                return True
        return False

    def context(self, a: Array) -> _core.Context:
        if not a.is_cuda:
            return _backends.host_context(self.wrapper)
        device = a.get_device()
        # The public `current_stream` takes as long as a small solve.
        stream = self.xp._C._cuda_getCurrentRawStream(device)
        return _backends.gpu_context(_backends.chosen.get(), device, stream, None, self.wrapper)

    def export(self, a: Array) -> Any:
        torch = self.xp
        if a.layout is not torch.strided or not (a.is_cuda or a.is_cpu):
            raise TypeError("a tensor must be dense, and on the CPU or a CUDA GPU")
        if a.is_conj() or a.is_neg():
            a = a.resolve_conj().resolve_neg()
        return torch.utils.dlpack.to_dlpack(a)

    def receive(self, results: list[Any], context: _core.Context) -> list[Array]:
        return list(map(self.xp.from_dlpack, results))


class CuPy(NumPy):
    name = "CuPy"
    wrapper = _core.Wrapper.dlpack_object

    @property
    def xp(self) -> Any:
        return sys.modules["cupy"]

    def convert(self, value: Any, like: Array) -> Array:
        with like.device:
            return self.xp.asarray(value)

    def full(self, shape: Sequence[int], value: float, like: Array) -> Array:
        with like.device:
            return self.xp.full(shape, value, like.dtype)

    def to_numpy(self, a: Array) -> Array:
        return a.get()

    def context(self, a: Array) -> _core.Context:
        device = a.device.id
        stream = self.xp.cuda.get_current_stream(device)
        owner = threading.current_thread() if stream.ptr == _PER_THREAD_STREAM else stream
        return _backends.gpu_context(
            _backends.chosen.get(), device, stream.ptr, owner, self.wrapper
        )

    def export(self, a: Array) -> Any:
        # Some versions export negative strides wrongly.
        if any(stride < 0 or stride % a.itemsize for stride in a.strides):
            a = self.compact(a)
        return a.__dlpack__(stream=-1)

    def receive(self, results: list[Any], context: _core.Context) -> list[Array]:
        return [self.xp.from_dlpack(result) for result in results]


class Jax(NumPy):
    """JAX does not show its stream, so a call waits for its inputs and for its results."""

    name = "JAX"
    wrapper = _core.Wrapper.dlpack_object
    needs_rows = True

    @property
    def xp(self) -> Any:
        return sys.modules["jax"].numpy

    def widest_real(self) -> str:
        return str(sys.modules["jax"].dtypes.canonicalize_dtype(np.float64).name)

    def convert(self, value: Any, like: Array) -> Array:
        return self.xp.asarray(value, device=like.device)

    def full(self, shape: Sequence[int], value: float, like: Array) -> Array:
        return self.xp.full(shape, value, like.dtype, device=like.device)

    def compact(self, a: Array) -> Array:
        return a.copy()

    def context(self, a: Array) -> _core.Context:
        kind, device = a.__dlpack_device__()
        if kind != _CUDA:
            return _backends.host_context(self.wrapper)
        return _backends.gpu_context(_backends.chosen.get(), device, None, None, self.wrapper)

    def export(self, a: Array) -> Any:
        return a.block_until_ready().__dlpack__()

    def receive(self, results: list[Any], context: _core.Context) -> list[Array]:
        context.wait()
        return [self.xp.from_dlpack(result) for result in results]


NUMPY, TORCH, CUPY, JAX = NumPy(), Torch(), CuPy(), Jax()


def library_of(a: Any) -> NumPy:
    """NumPy for whatever is not another library's array."""
    package = type(a).__module__.partition(".")[0]
    if package == "torch":
        return TORCH
    if package in ("numpy", "builtins"):
        return NUMPY
    if "torch" in sys.modules and isinstance(a, TORCH.xp.Tensor):
        return TORCH
    if "cupy" in sys.modules and isinstance(a, CUPY.xp.ndarray):
        return CUPY
    if jax := sys.modules.get("jax"):
        if isinstance(a, jax.core.Tracer):
            raise TypeError("plinalg cannot be traced by JAX; call it outside jit, vmap and grad")
        if isinstance(a, jax.Array):
            return JAX
    return NUMPY


def library_if_alike(given: Sequence[Any]) -> NumPy | None:
    """The library of arrays that need no conversion, as most do. This spares a small call time."""
    first = given[0]
    kind = type(first)
    library = NUMPY if kind is np.ndarray else TORCH if kind.__module__ == "torch" else None
    if library is None or library.type_name(first) not in FLOATS:
        return None
    for a in given[1:]:
        if type(a) is not kind or a.dtype != first.dtype or a.device != first.device:
            return None
    return library


def as_array(a: Any) -> Array:
    if type(a) is np.ndarray or library_of(a) is not NUMPY:
        return a
    if np.ma.is_masked(a):
        raise TypeError("the array has masked elements; fill them first")
    if hasattr(a, "tocsr"):
        raise TypeError("the matrix is sparse; use cg or gmres, or pass its toarray()")
    return np.asarray(a)


def together(arrays: Sequence[Array]) -> tuple[NumPy, list[Array]]:
    """The one library of these arrays, to which any of NumPy's among them are brought."""
    libraries = [library_of(a) for a in arrays]
    library, lead = NUMPY, arrays[0]
    for own, a in zip(libraries, arrays, strict=True):
        if library is NUMPY:
            library, lead = own, a
        elif own is not NUMPY and own is not library:
            raise TypeError(f"arrays of {library.name} and {own.name} cannot be mixed")
        elif own is library and a.device != lead.device:
            raise ValueError(f"the arrays are on {lead.device} and {a.device}; move one of them")
    return library, [
        a if own is library else library.convert(a, lead)
        for own, a in zip(libraries, arrays, strict=True)
    ]


def is_integer(name: str) -> bool:
    return name.startswith(("int", "uint"))


def promoted(library: NumPy, arrays: Sequence[Array]) -> list[Array]:
    """The arrays in the one type that `numpy.linalg` would compute in."""
    names = [library.type_name(a) for a in arrays]
    if names[0] in FLOATS and names.count(names[0]) == len(names):
        return list(arrays)
    for name in names:
        if name not in FLOATS and name != "bool" and not is_integer(name):
            raise TypeError(f"array type {name} is unsupported in linalg; use one of {FLOATS}")
    is_single = library.widest_real() == "float32" or all(n in FLOATS[::2] for n in names)
    is_complex = any(name in FLOATS[2:] for name in names)
    common = FLOATS[2 * is_complex + (not is_single)]
    return [library.astype(a, common) for a in arrays]


def as_indices(library: NumPy, a: Array) -> Array:
    name = library.type_name(a)
    if name in ("int32", "int64"):
        return a
    if not is_integer(name) and 0 not in a.shape:
        raise TypeError(f"indices must be integers, not {name}")
    return library.astype(a, "int64" if library.widest_real() == "float64" else "int32")
