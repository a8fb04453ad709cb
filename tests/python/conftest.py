import os
from typing import NamedTuple

import numpy as np
import plinalg as pl
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ["PLINALG_TUNING"] = "off"


class Library(NamedTuple):
    make: object
    read: object
    backend: str = "auto"


def library_named(name):
    kind, _, where = name.partition("-")
    if kind == "numpy":
        # The mock's addresses fault if the host uses them.
        plugins = os.environ.get("PLINALG_TEST_PLUGINS")
        if where == "mock" and not plugins:
            pytest.skip("PLINALG_TEST_PLUGINS is not set")
        backend = f"{plugins}/plinalg_backend_mock_vendor.so" if where == "mock" else where
        return Library(np.array, np.asarray, backend)
    module = pytest.importorskip(kind)
    if kind == "cupy":
        return Library(module.array, module.asnumpy)
    if kind == "torch":
        if where == "cuda" and not module.cuda.is_available():
            pytest.skip("PyTorch has no GPU")
        return Library(lambda a: module.tensor(a, device=where), lambda a: a.numpy(force=True))
    module.config.update("jax_enable_x64", True)
    if where == "gpu" and module.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    return Library(lambda a: module.device_put(a, module.devices(where)[0]), np.asarray)


@pytest.fixture(
    params="numpy-auto numpy-cpu numpy-mock torch-cpu torch-cuda cupy jax-cpu jax-gpu".split()
)
def library(request):
    found = library_named(request.param)
    with pl.backend(found.backend):
        yield found


@pytest.fixture
def normal():
    random = np.random.default_rng(7)

    def draw(*shape, complex=False):
        return (
            random.normal(size=shape) + 1j * random.normal(size=shape)
            if complex
            else random.normal(size=shape)
        )

    return draw
