"""Every digit and every row of a file arrives."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from netemu.data.dataset import Reading
from netemu.data.load import load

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
