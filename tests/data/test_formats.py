import bz2
import gzip
import lzma
import struct
import zipfile

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import StandardScaler

from netemu import limits
from netemu.data.dataset import Reading
from netemu.data.features import prepared
from netemu.data.load import load
from netemu.errors import InputError

X = np.array([[1.0, 0, 2], [0, 3, 0], [4, 0, 0]])
Y = np.array([1.0, -1, 1])
TEXTS = [b"1,0,2,1\n0,3,0,-1\n4,0,0,1\n", b"# three rows\n+1 1:1 3:2\n\n-1 2:3 \n+1 1:4 # last\n"]


def assert_rows(data):
    assert np.array_equal(sparse.csr_array(data.features).toarray(), X)
    assert np.array_equal(data.labels, Y)


@pytest.mark.parametrize("text", TEXTS, ids=["table", "libsvm"])
@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_whole_and_cut_short(tmp_path, text, suffix, codec):
    path = tmp_path / f"rows.{suffix}"
    path.write_bytes(codec.compress(text))
    assert_rows(load(path, Reading()))
    path.write_bytes(codec.compress(text)[:-9])
    with pytest.raises(InputError, match="cannot read"):
        load(path, Reading())


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "rows.zip", "w") as archive:
        archive.writestr("rows.csv", TEXTS[0])
    assert_rows(load(tmp_path / "rows.zip", Reading()))


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_files_share_their_columns(tmp_path, zero_based):
    for k in range(3):
        dump_svmlight_file(X[[k]], Y[[k]], str(tmp_path / f"{k}"), zero_based=zero_based)
    assert_rows(load(tmp_path, Reading()))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"1 2:x", "line 6: could not convert"),
        (b"1 3:1 2:1", "line 6: .*sorted"),
        (b"1 2:nan", "line 6, column 2: the value is missing"),
        (b"1 2000000000:1", "columns, past the limit"),
    ],
)
def test_a_bad_libsvm_line_is_named(tmp_path, line, message):
    (tmp_path / "rows").write_bytes(TEXTS[1] + line + b"\n1 1:1\n")
    with pytest.raises(InputError, match=message):
        load(tmp_path / "rows", Reading())


def test_npz_with_test_rows(tmp_path):
    np.savez_compressed(
        tmp_path / "a.npz", x_train=X[:2], y_train=Y[:2], x_test=X[2:], y_test=Y[2:]
    )
    data = load(tmp_path / "a.npz", Reading())
    assert_rows(data)
    assert data.held_out == 1


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([Marker(tmp_path / "ran")]), y=Y)
    with pytest.raises(InputError, match="cannot read"):
        load(tmp_path / "a.npz", Reading())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((X, Y[:2]), "3 rows but labels of shape"),
        ((X * 1j, Y), "not an array of real numbers"),
        (([["a"], ["b"]], [0, 1]), "not an array of real numbers"),
        ((np.where(X == 3, np.nan, X), Y), "row 1, column 1: the value is missing"),
        ((np.ma.masked_equal(X, 3), Y), "row 1, column 1: the value is missing"),
        ((X, ["a", None, "b"]), "row 1: the label is missing"),
        ((X[:0], Y[:0]), "is empty"),
        ({"X": X}, "they are dict"),
        ("mnsit", "no data file or folder mnsit; did you mean mnist"),
    ],
)
def test_bad_arrays_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        load(source, Reading())


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DATA_FILE_BYTES", 5000)
    (tmp_path / "rows.gz").write_bytes(gzip.compress(TEXTS[0] * 1000))
    np.savez_compressed(tmp_path / "rows.npz", X=np.zeros((1000, 3)), y=np.zeros(1000))
    for name in ("rows.gz", "rows.npz"):
        with pytest.raises(InputError, match="past the limit"):
            load(tmp_path / name, Reading())


def test_an_idx_folder(tmp_path):
    images = tmp_path / "train-images-idx3-ubyte"
    images.write_bytes(struct.pack(">4I", 0x803, 2, 1, 2) + bytes([0, 255, 51, 0]))
    with pytest.raises(InputError, match="lacks train-labels"):
        load(tmp_path, Reading())
    (tmp_path / "train-labels.idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 2) + b"\7\3")
    data = load(tmp_path, Reading())
    assert data.features == pytest.approx(np.array([[0, 1], [0.2, 0]]))
    assert data.labels.tolist() == [7, 3]
    images.write_bytes(images.read_bytes()[:-1])
    with pytest.raises(InputError, match="not a whole IDX file"):
        load(tmp_path, Reading())


@pytest.mark.slow
def test_mnist_has_its_test_rows(shared):
    data = load(shared / "datasets" / "mnist", Reading())
    assert (data.features.shape, data.held_out) == ((70000, 784), 10000)
    assert data.labels[[0, 1, 2, 60000, 60001]].tolist() == [5, 0, 4, 7, 2]
    assert data.features[:60000].mean() == pytest.approx(0.1307, abs=1e-4)


def test_standardising_learns_from_the_training_rows_alone():
    data = load((X, Y), Reading(), test=(10 * X, Y))
    expected = np.c_[StandardScaler().fit(X).transform(np.r_[X, 10 * X]), np.ones(6)]
    rows, _ = prepared(data, float, standardize=True, intercept=True)
    assert rows == pytest.approx(expected)


def test_wide_data_stays_sparse_and_small_data_does_not():
    wide = sparse.random_array((50, 5000), density=0.01, format="csr", random_state=0)
    rows, _ = prepared(load(wide, Reading()), float, standardize=True, intercept=True)
    expected = StandardScaler(with_mean=False).fit_transform(wide).toarray()
    assert rows.nnz == wide.nnz + 50
    assert np.allclose(rows.toarray(), np.c_[expected, np.ones(50)])
    small, _ = prepared(load(wide[:, :100], Reading()), float, standardize=False, intercept=False)
    assert np.array_equal(small, wide[:, :100].toarray())
