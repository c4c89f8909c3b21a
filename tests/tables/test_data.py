"""Data files that imitate faults met in public ones, and others of their kinds."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from netemu.data import labels
from netemu.data.dataset import Reading
from netemu.data.load import load
from netemu.errors import InputError
from netemu.tables.files import read_text

INPUTS = Path(__file__).parent / "inputs"
ROWS = np.array([[1.5, -2, 0], [0.25, 1200.5, 1], [3, 4, 0]])


def test_a_header_of_numbers_is_no_row(file):
    years = file("2019,2020,2021\n0.5,0.25,1\n0.1,0.2,0\n0.3,0.7,1\n0.9,0.1,0\n")
    for path in (INPUTS / "number-headings.csv", years):
        with pytest.raises(InputError, match="could be a header or a row"):
            load(path, Reading())
        data = load(path, Reading(header=True))
        assert (data.training_rows, labels.class_indices(data, None)[1]) == (4, 2)


def test_a_test_label_that_no_training_row_has():
    data = load(INPUTS / "train.csv", Reading(), test=INPUTS / "test-dotted.csv")
    with pytest.raises(InputError, match=r"'no\.', 'yes\.' occur in no training row"):
        labels.signs(data, None, "no")
    with pytest.raises(InputError, match="occur in no training row"):
        labels.class_indices(data, None)


def test_arff():
    data = load(INPUTS / "toy.arff", Reading())
    assert (data.features.shape, "".join(data.labels)) == ((8, 2), "pqpqpqpq")


@pytest.mark.parametrize("name", ["d.xlsx", "d.parquet", "d.mat", "one.mat", "d.mtx", "d.npy"])
def test_binary_files(tmp_path, name):
    frame, path = pd.DataFrame(ROWS, columns=list("aby")), tmp_path / name
    if name == "d.parquet":
        pytest.importorskip("pyarrow")
    {
        "d.xlsx": lambda: frame.to_excel(path, startrow=1),
        "d.parquet": lambda: frame.to_parquet(path),
        "d.mat": lambda: io.savemat(path, {"X": sparse.csc_array(ROWS[:, :2]), "y": ROWS[:, 2]}),
        "one.mat": lambda: io.savemat(path, {"survey": ROWS}),
        "d.mtx": lambda: io.mmwrite(path, sparse.coo_array(ROWS)),
        "d.npy": lambda: np.save(path, ROWS),
    }[name]()
    data = load(path, Reading())
    assert sparse.csr_array(data.features).toarray().tolist() == ROWS[:, :2].tolist()
    assert data.labels.tolist() == [0, 1, 0]


def test_a_missing_extra_is_named(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(InputError, match=r"netemu\[excel\]"):
        load(file("", "d.xlsx"), Reading())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["½;c;5", "µs,€,5", "Zürich Genève\n" * 99, "é"])
def test_text_that_looks_like_no_language(file, encoding, text):
    assert read_text(file(text.encode(encoding)), 10_000) == text


def test_a_mirror_may_be_a_folder(file, tmp_path, monkeypatch):
    file("1,2,0\n3,4,1\n" * 686, "data_banknote_authentication.txt")
    monkeypatch.setenv("NETEMU_MIRROR", tmp_path.as_uri())
    monkeypatch.setenv("NETEMU_CACHE", str(tmp_path / "cache"))
    assert load("banknote", Reading()).training_rows == 1372


@pytest.mark.slow
def test_a_plain_run_imports_no_pandas():
    code = "import sys, netemu; netemu.run(engine='sim', iterations=2); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "pandas" not in ran.stdout.split()
