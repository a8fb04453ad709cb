"""Runs the plinalg command on files of NumPy, SciPy and pandas, in the working directory."""

import gzip
import io
import resource
import struct
import subprocess
import tarfile
import unittest
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(1)
DENSE = RANDOM.standard_normal((4, 3))
SPARSE = sp.random(6, 4, density=0.4, random_state=1, format="csc")


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))


def plinalg(*arguments, **how):
    return subprocess.run(["plinalg", *arguments], capture_output=True, check=False, **how)


def tar(name, members):
    with tarfile.open(name, "w:gz") as archive:
        for member, contents in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(contents)
            archive.addfile(info, io.BytesIO(contents))


def npy_header(shape):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


class Case(unittest.TestCase):
    def succeed(self, *arguments, **how):
        done = plinalg(*arguments, **how)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn(b"warning", done.stderr)

    def expect(self, path, expected, *options, **how):
        Path("out.npy").unlink(missing_ok=True)
        self.succeed("convert", path, "out.npy", *options, **how)
        found = np.load("out.npy")
        self.assertEqual(found.shape, np.shape(expected), path)
        assert_array_equal(found, expected, path)

    def refuse(self, path, message, *options):
        done = plinalg("convert", path, "refused.npy", *options, preexec_fn=cap_memory)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(message, done.stderr.decode())
        self.assertFalse(Path("refused.npy").exists())


class Tables(Case):
    def test_frames_in_every_dialect(self):
        frames = [
            pd.DataFrame(DENSE),
            pd.DataFrame(DENSE, columns=["a b", "c,d", "β"], index=["w x", "y", "z", 'q"']),
            pd.DataFrame(DENSE, columns=list("abc"), index=pd.date_range("2020", periods=4)),
        ]
        dialects = [
            {},
            {"sep": "\t"},
            {"sep": " "},
            {"sep": ";", "decimal": ","},
            {"quoting": 1},
            {"sep": "\t", "encoding": "utf-16"},
        ]
        for number, frame in enumerate(frames):
            for dialect in dialects:
                with self.subTest(frame=number, dialect=dialect):
                    frame.to_csv("a.csv.gz", **dialect)
                    self.expect("a.csv.gz", DENSE)

    def test_series_and_frames_without_labels(self):
        pd.Series(DENSE[:, 0]).to_csv("a.csv")
        self.expect("a.csv", DENSE[:, :1])
        pd.DataFrame(DENSE).to_csv("a.csv", index=False)
        self.refuse("a.csv", "--header")
        self.expect("a.csv", DENSE, "--header", "yes")
        pd.DataFrame({"x": [1, np.nan, 2]}).to_csv("a.csv", index=False)
        self.refuse("a.csv", "a.csv:3: column 1: the cell is empty")

    def test_pandas_and_numpy_read_ours(self):
        np.save("a.npy", DENSE)
        for name, separator in (("b.csv", ","), ("b.tsv.gz", "\t"), ("b.dat", " ")):
            self.succeed("convert", "a.npy", name)
            frame = pd.read_csv(name, sep=separator, header=None, float_precision="round_trip")
            assert_array_equal(frame, DENSE)
            assert_array_equal(np.loadtxt(name, delimiter=separator), DENSE)


class Batches(Case):
    def test_stacks(self):
        a = RANDOM.standard_normal((2, 5, 3, 3))
        b = RANDOM.standard_normal((2, 5, 3, 2))
        np.save("a.npy", np.asfortranarray(a))
        np.savez_compressed("both.npz", A=a, b=b)
        self.succeed("solve", "a.npy", "both.npz:b", "-o", "x.npy")
        assert_allclose(np.load("x.npy"), np.linalg.solve(a, b), rtol=1e-10)

    def test_ragged_batches(self):
        a = {name: RANDOM.standard_normal((n, n)) for name, n in (("p", 2), ("ß", 5), ("q", 1))}
        b = {name: np.arange(len(a[name])) for name in sorted(a)}
        np.savez("a.npz", **a)
        np.savez_compressed("b.npz", **b)
        self.succeed("solve", "a.npz", "b.npz", "-o", "x.npz")
        with np.load("x.npz") as x:
            self.assertEqual(list(x), list(a))
            for name, matrix in a.items():
                assert_allclose(x[name][:, 0], np.linalg.solve(matrix, b[name]), rtol=1e-10)


class Sparse(Case):
    def test_every_format_of_scipy(self):
        forms = [SPARSE.asformat(name) for name in ("csr", "csc", "coo", "dia")]
        for matrix in [
            *forms,
            SPARSE.tobsr((3, 2)),
            (SPARSE * 1j).astype("c8"),
            SPARSE > 0.5,
        ]:
            sp.save_npz("a.npz", matrix)
            self.expect("a.npz", matrix.toarray())

    def test_scipy_reads_ours(self):
        for matrix in (SPARSE, SPARSE * (1 - 2j), SPARSE * 0):
            sp.save_npz("a.npz", matrix)
            for name, load in (
                ("b.npz", sp.load_npz),
                ("b.mtx.gz", scipy.io.mmread),
                ("b.mat", lambda name: scipy.io.loadmat(name)["b"]),
            ):
                self.succeed("convert", "a.npz", name)
                assert_array_equal(load(name).toarray(), matrix.toarray())

    def test_harwell_boeing(self):
        scipy.io.hb_write("a.hb", SPARSE)
        self.expect("a.hb", SPARSE.toarray())
        self.expect("-", SPARSE.toarray(), input=Path("a.hb").read_bytes())

    def test_suitesparse_downloads(self):
        scipy.io.mmwrite("a.mtx", SPARSE, precision=17)
        members = {
            "m/m_b.txt": b"1\n2\n",
            "m/m.mtx": Path("a.mtx").read_bytes(),
            "../up.csv": b"7",
        }
        tar("m.tar.gz", members)
        self.expect("m.tar.gz", SPARSE.toarray())
        self.expect("m.tar.gz:m_b", [[1], [2]])
        self.expect("m.tar.gz:../up.csv", [[7]])
        self.assertFalse(Path("m").exists() or Path("../up.csv").exists())
        self.refuse("m.tar.gz:x", "holds m_b, m, up")
        scipy.io.savemat("m.mat", {"Problem": {"title": "m", "id": 7, "A": SPARSE}})
        self.expect("m.mat", SPARSE.toarray())
        self.expect("m.mat:Problem.id", [[7]])

    def test_indices_that_lie(self):
        sound = {
            "format": "csr",
            "shape": [2, 2],
            "data": [1.0],
            "indices": [0],
            "indptr": [0, 1, 1],
        }
        for change in (
            {"indices": [2]},
            {"indptr": [0, 9, 1]},
            {"indptr": [0, 1]},
            {"shape": [2]},
        ):
            np.savez("a.npz", **{**sound, **change})
            self.refuse("a.npz", "unsound")


class Matlab(Case):
    def test_versions_and_types(self):
        arrays = {
            "A": DENSE,
            "z": DENSE * (1 + 2j),
            "s": DENSE.astype("f4"),
            "i": np.int16([[1, -2]]),
            "S": SPARSE,
            "Z": SPARSE * 1j,
        }
        for how in ({}, {"do_compression": True}, {"format": "4"}):
            scipy.io.savemat("a.mat", {"note": "text", **arrays}, **how)
            self.refuse("a.mat", "6 arrays: A, z, s, i, S, Z")
            for name, array in arrays.items():
                with self.subTest(how=how, name=name):
                    self.expect(
                        f"a.mat:{name}",
                        array.toarray() if sp.issparse(array) else array,
                    )

    def test_version_4_with_entries_in_any_order(self):
        by_rows = SPARSE.tocsr()
        for matrix in (by_rows, by_rows * (1 + 2j), sp.csr_matrix((2, 3))):
            scipy.io.savemat("a.mat", {"A": DENSE, "S": matrix, "T": matrix.T}, format="4")
            self.expect("a.mat:A", DENSE)
            self.expect("a.mat:S", matrix.toarray())
            self.expect("a.mat:T", matrix.toarray().T)
        scipy.io.savemat("a.mat", {"S": by_rows}, format="4")
        whole = Path("a.mat").read_bytes()
        self.expect("-", SPARSE.toarray(), input=whole)
        outside = whole.replace(struct.pack("<d", 2), struct.pack("<d", 7))
        for damaged in (whole[:-8], outside, struct.pack("<5i", 0, 0, 0, 0, 2**30)):
            Path("a.mat").write_bytes(damaged)
            self.refuse("a.mat", "not a whole and sound")

    def test_files_of_matlab_itself(self):
        samples = Path(scipy.io.__file__).parent / "matlab/tests/data"
        paths = [
            path
            for kind in ("matrix", "complex", "sparse*")
            for path in samples.glob(f"test{kind}_*.mat")
        ]
        if not paths:
            self.skipTest("SciPy came without its samples")
        for path in paths:
            (array,) = (x for name, x in scipy.io.loadmat(path).items() if name[0] != "_")
            self.expect(str(path), array.toarray() if sp.issparse(array) else array)
        self.expect(str(samples / "testhdf5_7.4_GLNX86.mat"), [np.pi / 4 * np.arange(9)])

    def test_scipy_reads_ours(self):
        for array in (DENSE, DENSE.astype("c8") * 1j):
            np.save("a.npy", array)
            self.succeed("convert", "a.npy", "2 b.mat")
            found = scipy.io.loadmat("2 b.mat")["x2_b"]
            self.assertEqual(found.dtype, array.dtype)
            assert_array_equal(found, array)

    def test_sizes_that_lie(self):
        scipy.io.savemat("a.mat", {"A": DENSE})
        whole = Path("a.mat").read_bytes()
        lying = whole.replace(struct.pack("<ii", 4, 3), struct.pack("<ii", 40000, 30000))
        packed = zlib.compress(lying[128:])
        for contents in (
            lying,
            whole[:128] + struct.pack("<II", 15, len(packed)) + packed,
        ):
            Path("a.mat").write_bytes(contents)
            self.refuse("a.mat", "sizes do not match its data")


class Packed(Case):
    def files(self):
        """One file of each format that holds DENSE."""
        np.save("a.npy", DENSE)
        np.savez("a.npz", DENSE)
        np.savetxt("a.txt", DENSE)
        scipy.io.mmwrite("a.mtx", DENSE, precision=17)
        scipy.io.savemat("a.mat", {"A": DENSE}, do_compression=True)
        tar("a.tar", {"a.npy": Path("a.npy").read_bytes()})
        return [Path(f"a.{extension}") for extension in ("npy", "npz", "txt", "mtx", "mat", "tar")]

    def test_gzip_and_standard_input(self):
        for path in self.files():
            whole = (
                gzip.decompress(path.read_bytes()) if path.suffix == ".tar" else path.read_bytes()
            )
            packed = gzip.compress(whole[:50]) + gzip.compress(whole[50:])
            Path(f"{path}.gz").write_bytes(packed)
            self.expect(f"{path}.gz", DENSE)
            self.expect("-", DENSE, input=whole)
            self.expect("/dev/stdin", DENSE, input=packed)

    def test_damage_is_noticed(self):
        for path in self.files():
            whole = path.read_bytes()
            if path.suffix not in (".npz", ".mat", ".tar"):
                path, whole = Path(f"{path}.gz"), gzip.compress(whole)
            at = whole.find(DENSE.tobytes()) if path.suffix == ".npz" else len(whole) - 30
            for damaged in (
                whole[:-20],
                whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :],
            ):
                path.write_bytes(damaged)
                self.refuse(str(path), path.name)

    def test_limit_on_unpacked_size(self):
        zeros = np.zeros((100, 100))
        np.savez_compressed("a.npz", zeros)
        scipy.io.savemat("a.mat", {"A": zeros}, do_compression=True)
        np.savetxt("a.txt.gz", zeros)
        for name in ("a.npz", "a.mat", "a.txt.gz"):
            self.refuse(name, "raise that with --max-unpacked", "--max-unpacked", "50000")
            self.expect(name, zeros, "--max-unpacked", "500000")
        Path("a.txt.gz").write_bytes(gzip.compress(b"0\n" * 2**23) * 1000)
        self.refuse("a.txt.gz", "128 MiB and 100 times")

    def test_archives_that_lie(self):
        with zipfile.ZipFile("a.npz", "w") as archive:
            archive.writestr("a.npy", npy_header((40000, 40000)))
        self.refuse("a.npz", "the header promises 40000x40000 values")
        with zipfile.ZipFile("a.npz", "w") as archive:
            for number in range(100_001):
                archive.writestr(zipfile.ZipInfo(f"{number}.npy"), b"")
        self.refuse("a.npz", "limit of 100000 members")
        whole = Path("a.npz").read_bytes()
        Path("a.npz").write_bytes(whole[:-2] + b"\4\0note")
        self.refuse("a.npz", "limit of 100000 members")


if __name__ == "__main__":
    unittest.main()
