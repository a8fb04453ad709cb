"""The package inside other people's processes: threads, streams, workers and imports."""

import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import plinalg as pl
import pytest


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True, text=True
    ).stdout


def test_import_loads_no_framework_and_no_cuda():
    loaded = python(
        "-c", "import plinalg, sys; print(*sys.modules, open('/proc/self/maps').read())"
    )
    assert "plinalg._core" in loaded.split()
    assert not {"torch", "scipy", "jax", "cupy"} & set(loaded.split())
    assert "libcuda" not in loaded and "plinalg_backend" not in loaded


def test_exits_while_a_daemon_thread_is_in_a_call():
    program = """
import threading, numpy, plinalg
started = threading.Event()
def invert():
    while True:
        plinalg.inv(numpy.tile(numpy.eye(8), (2000, 1, 1)))
        started.set()
threading.Thread(target=invert, daemon=True).start()
print(started.wait())
"""
    assert python("-c", program) == "True\n"


def test_has_the_command_and_the_benchmark():
    assert "cpu-kernels" in python("-m", "plinalg", "backends")
    (row,) = json.loads(python("-m", "plinalg.bench", "python.numpy.3", "--json"))
    assert (row["case"], row["status"]) == ("python.numpy.3", "ok")


def test_lists_and_proves_backends():
    assert {"cpu", "cpu-kernels"} <= {each.name for each in pl.backends() if each.available}
    report = pl.verify("cpu", "dot/f64")
    assert report.passed > 0 and not report.failures
    with pytest.raises(ValueError, match="no case matches"):
        pl.verify("cpu", "nothing")
    with pytest.raises((ValueError, pl.BackendError), match="nowhere"), pl.backend("nowhere"):
        pl.inv(np.eye(2))


def test_any_thread_may_call(library, normal):
    stacks = [normal(50, 4, 4) for _ in range(16)]

    def invert(a):
        with pl.backend(library.backend):
            return pl.inv(library.make(a))

    # The results outlive their threads.
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(invert, stacks))
    for a, inverse in zip(stacks, results, strict=True):
        np.testing.assert_allclose(
            library.read(inverse) @ a, np.tile(np.eye(4), (50, 1, 1)), atol=1e-9
        )


def test_releases_the_gil(normal):
    a = normal(400, 400)
    pl.svd(a)
    steps = []
    thread = threading.Thread(
        target=lambda: (steps.append("call"), pl.svd(a), steps.append("done"))
    )
    interval = sys.getswitchinterval()
    # The other thread then keeps the GIL unless it gives it up.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        steps.append("meanwhile")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert steps == ["call", "meanwhile", "done"]


def test_works_on_cupys_current_stream():
    cupy = pytest.importorskip("cupy")
    a = cupy.zeros((100, 3, 3))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        large = cupy.ones((4096, 4096))
        a += cupy.eye(3) * (large @ large)[0, 0]
        assert float(pl.inv(a, check=False).sum()) == 300 / 4096


def invert_on_own_device(part):
    from distributed import get_worker

    names = [each.name for each in pl.backends() if each.available]
    choices = ["cuda-kernels:0" if "cuda-kernels" in names else "cpu-kernels", "cpu"]
    with pl.backend(choices[get_worker().name]):
        return pl.inv(part)


def test_maps_a_batch_over_a_dask_cluster(normal):
    distributed = pytest.importorskip("distributed")
    batch = pl.Ragged.from_list([normal(n, n) + 9 * np.eye(n) for n in range(1, 13)])
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        futures = [
            client.submit(invert_on_own_device, batch[6 * i : 6 * i + 6], workers=[i])
            for i in range(2)
        ]
        inverses = [item for part in client.gather(futures) for item in part]
    for a, inverse in zip(batch, inverses, strict=True):
        np.testing.assert_allclose(inverse, np.linalg.inv(a), atol=1e-14)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md"])
def test_the_manuals_examples_run(page):
    pytest.importorskip("torch")
    text = (Path(__file__).parents[2] / page).read_text()
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
