"""Every digit and every row of a file arrives."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from netemu.data.dataset import Reading
from netemu.data.load import load
from netemu.errors import InputError

ROWS = np.random.default_rng(0).normal(size=(40, 4))


@pytest.mark.parametrize("marks", [{}, {"sep": ";", "decimal": ","}])
def test_numbers_are_read_to_the_bit_however_many_zeros_lead(tmp_path, marks):
    rows = ROWS * [1, 1e-10, 1e-18, 1]
    frame = pd.DataFrame(rows, columns=list("abcy"))
    frame.to_csv(tmp_path / "rows.csv", index=False, float_format="%.40f", **marks)
    assert np.array_equal(load(tmp_path / "rows.csv", Reading()).features, rows[:, :3])


def test_a_compressed_npy_file_is_read(tmp_path):
    saved = io.BytesIO()
    np.save(saved, ROWS)
    (tmp_path / "rows.npy.gz").write_bytes(gzip.compress(saved.getvalue()))
    assert np.array_equal(load(tmp_path / "rows.npy.gz", Reading()).features, ROWS[:, :3])


def named_rows(tmp_path, third):
    rows = [f"{name},{k}.5,{k % 2}\n" for k, name in enumerate(["a", "b", third, "d", "e", "f"])]
    (tmp_path / "rows.csv").write_text("name,x,y\n" + "".join(rows))
    return load(tmp_path / "rows.csv", Reading(ignore=["name"]))


@pytest.mark.parametrize("name", ["#1 fan", '"#tag"', "%20c", "//example.org/c"])
def test_a_row_whose_name_starts_like_a_comment_is_not_dropped_in_silence(tmp_path, name):
    with pytest.raises(InputError, match=r"line 4 .* could be a comment or a row"):
        named_rows(tmp_path, name)


def test_a_row_with_a_space_after_its_mark_is_a_comment(tmp_path):
    assert named_rows(tmp_path, "# c").features.ravel().tolist() == [0.5, 1.5, 3.5, 4.5, 5.5]


def test_a_row_of_totals_is_not_taken_for_data(tmp_path):
    (tmp_path / "rows.csv").write_text("name,x,y\na,1.5,2\nb,2.5,3\nc,1,1\nTotal,5,6\n")
    with pytest.raises(InputError, match=r"line 5 \(Total\) looks like a row of totals"):
        load(tmp_path / "rows.csv", Reading(ignore=["name"]))
