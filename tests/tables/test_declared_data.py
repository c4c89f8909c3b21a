"""Columns and matrices whose meaning shows in more than their numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import netemu
from netemu.data.dataset import Reading
from netemu.data.load import load
from netemu.errors import InputError

FRAME = pd.DataFrame({"a": [0.5, 0.1, 0.7, 0.2], "y": [0, 1, 0, 1]})
ARFF = (
    "@relation r\n@attribute kind {1,2,3}\n@attribute on {0,1}\n@attribute y {1,2}\n@data\n"
    "3,0,1\n1,1,2\n2,1,1\n"
)


@pytest.mark.parametrize("heading", ["index", "level_0", "id", "ID"])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 0, 3, 1]])
def test_row_numbers_get_a_note(file, heading, order):
    path = file(FRAME.iloc[order].reset_index(names=heading).to_csv(index=False))
    data = load(path, Reading())
    assert data.features[:, 0].tolist() == order
    assert [repr(heading) in note for note in data.notes] == [True]
    assert not load(path, Reading(ignore=[heading])).notes


def test_an_index_that_measures_gets_none():
    assert not load(FRAME.rename(columns={"a": "index"}), Reading()).notes


def test_the_summary_has_the_note(file):
    path = file(FRAME.reset_index().to_csv(index=False), "d.csv")
    for data in (path, FRAME.reset_index()):
        result = netemu.run(data=data, topology="ring:2", iterations=2, step=0.1, engine="sim")
        assert "'index' seems only to number the rows" in " ".join(result.summary["notes"])


def test_a_nominal_attribute_is_a_category(file):
    path = file(ARFF, "d.arff")
    with pytest.raises(InputError, match=r"kind to be categories; set problem\.one_hot"):
        load(path, Reading())
    data = load(path, Reading(one_hot=True))
    assert data.features.tolist() == [[0, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 1]]
    assert data.labels.tolist() == [1, 2, 1]


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_a_sample_a_column(tmp_path, form):
    x = np.arange(10.0).reshape(5, 2)
    arrays = {"X": form(x[:3].T), "y": [0, 1, 0], "X_test": form(x[3:].T), "y_test": [1, 0]}
    io.savemat(tmp_path / "d.mat", arrays)
    data = load(tmp_path / "d.mat", Reading())
    assert sparse.csr_array(data.features).toarray().tolist() == x.tolist()
    assert (data.labels.tolist(), data.held_out) == ([0, 1, 0, 1, 0], 2)
