"""Runs NumPy's own tests of `numpy.linalg`, from its installed wheel, against our functions.

This file is also the plugin that swaps them in, in a process of its own.
"""

import fnmatch
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import plinalg as pl
import pytest

# Patterns of tests, by the reason why they do not apply.
SKIPS = {
    "results are plain arrays, and not of the input's subclass": """
        TestSolve::test_0_size* TestInv::test_0_size""",
    "eigenvalues are always complex": """
        TestEig::test_types?float* TestEig::test_0_size
        TestEigvals::test_types?float* TestEigvals::test_0_size""",
    "it wants float32 right to the last digits, for which NumPy computes in float64": """
        TestDet::test_generalized_sq_cases TestLstsq::test_sq_cases
        TestEighCases::test_generalized_herm_cases TestQR::test_mode_all_but_economic""",
    "shapes that do not fit are a ValueError, in plinalg's words": """
        TestLstsq::test_incompatible_dims""",
}


def pytest_configure():
    class Proxy:
        """Only the tests see it, since our norms call NumPy's."""

        def __getattr__(self, name):
            is_ours = name in np.linalg.__all__ and name != "LinAlgError"
            return getattr(pl if is_ours else real, name)

    real = np.linalg
    from numpy.linalg.tests import test_linalg

    test_linalg.linalg = Proxy()
    test_linalg.np = type(
        "NumPy", (), {"linalg": Proxy(), "__getattr__": lambda _, name: getattr(np, name)}
    )()
    for name in ("matrix_power", "matrix_rank", "multi_dot", "norm"):
        setattr(test_linalg, name, getattr(pl, name))


def pytest_collection_modifyitems(items):
    for item in items:
        for reason, patterns in SKIPS.items():
            if any(
                fnmatch.fnmatch(item.nodeid.partition("::")[2], each) for each in patterns.split()
            ):
                item.add_marker(pytest.mark.skip(reason))


def test_numpys_own_suite(tmp_path):
    pytest.importorskip("hypothesis")
    folders = [Path(__file__).parent, *sys.path]
    run = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            "-p",
            Path(__file__).stem,
        ]
        + ["--pyargs", "numpy.linalg.tests.test_linalg"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) > 300
