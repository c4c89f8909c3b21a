"""Rows that are already arrays: from Python, or from an .npz file."""

from typing import Any

import numpy as np

from netemu.data.dataset import Dataset, Labels, Reading, check_size
from netemu.data.missing import complete
from netemu.errors import InputError
from netemu.vectors import Rows


def from_arrays(name: str, x: Any, y: Any, reading: Reading) -> Dataset:
    """Check features and labels, and treat their missing values as `reading` says."""
    features = feature_matrix(name, x)
    labels = None if y is None else label_array(name, y, features.shape[0])
    return complete(Dataset(name, features, labels, lambda row: f"{name}, row {row}"), reading, str)


def feature_matrix(name: str, x: Any) -> Rows:
    """A dense or a sparse matrix in float64, which may have missing values."""
    if hasattr(x, "tocsr"):
        from scipy import sparse

        check_size(name, x.shape[0], x.shape[-1], x.nnz)
        matrix = sparse.csr_array(x, dtype=np.float64)
    else:
        matrix = _real(name, x)
    if 0 in matrix.shape:
        raise InputError(f"{name} is empty: its features have shape {matrix.shape}")
    return matrix


def _real(name: str, x: Any) -> Rows:
    """One row for each entry of the first axis, so that a stack of images is flattened."""
    try:
        array = np.asarray(x)
        if array.ndim == 0 or array.dtype.kind in "cMmV":
            raise TypeError(f"they are {array.dtype if array.ndim else type(x).__name__}")
        columns = array.size // max(len(array), 1)
        check_size(name, len(array), columns)
        array = np.asarray(x.filled(np.nan) if np.ma.is_masked(x) else array, np.float64, order="C")
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the features of {name} are not an array of real numbers: {error}; "
            "for text columns, use a data frame and problem.one_hot"
        ) from None
    return array.reshape(len(array), columns)


def label_array(name: str, y: Any, rows: int) -> Labels:
    """One label a row: numbers if all of them are, and otherwise text."""
    labels = np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} has {rows:,} rows but labels of shape {labels.shape}; give one label a row"
        )
    labels = labels.ravel()
    if labels.dtype.kind in "biuf":
        return labels.astype(np.float64)
    if labels.dtype.kind == "O":
        import pandas as pd

        labels = np.where(pd.isna(labels), "", labels)
    text = np.strings.strip(labels.astype(str))
    try:
        return np.where(text == "", "nan", text).astype(np.float64)
    except ValueError:
        return text
