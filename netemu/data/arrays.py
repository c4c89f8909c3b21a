"""Rows that are already arrays: from Python, from an .npz file, or from another reader."""

from collections.abc import Callable
from typing import Any

import numpy as np

from netemu.data.dataset import Dataset, Labels, Reading, Rows, check_size
from netemu.errors import InputError


def from_arrays(
    name: str, x: Any, y: Any, reading: Reading, place: Callable[[int], str] | None = None
) -> Dataset:
    """Check features and labels, and treat their missing values as `reading` says."""
    where = place or (lambda row: f"{name}, row {row}")
    features = _matrix(name, x)
    labels = None if y is None else label_array(name, y, features.shape[0])
    return complete(Dataset(name, features, labels, where), reading, str)


def complete(data: Dataset, reading: Reading, column: Callable[[int], str]) -> Dataset:
    """The same rows with no missing value. A missing label is NaN or empty text."""
    features, labels = data.features, data.labels
    rows, columns = _gaps(features)
    unlabelled = np.zeros(0, np.int64)
    if labels is not None:
        unlabelled = np.flatnonzero(
            ~np.isfinite(labels) if labels.dtype.kind == "f" else labels == ""
        )
    bad = np.union1d(rows, unlabelled)
    if not len(bad):
        return data
    if reading.missing == "drop" and len(bad) < features.shape[0]:
        kept = np.delete(np.arange(features.shape[0]), bad)
        labels = None if labels is None else labels[kept]
        return Dataset(
            data.name, features[kept], labels, lambda row: data.place(kept[row]), dropped=len(bad)
        )
    fillable = isinstance(features, np.ndarray) and not len(unlabelled)
    fillable = fillable and np.bincount(columns).max() < len(features)
    if reading.missing == "mean" and fillable:
        features = features.copy()
        features[rows, columns] = np.nan
        features[rows, columns] = np.nanmean(features, axis=0)[columns]
        return Dataset(data.name, features, labels, data.place)
    row, what = (unlabelled[0], "the label") if len(unlabelled) else (rows[0], "the value")
    cell = data.place(row) + ("" if len(unlabelled) else f", column {column(columns[0])}")
    advice = "set problem.missing=drop to leave out such rows"
    if len(bad) == features.shape[0]:
        advice = "fill it in, or leave out the column with problem.ignore"
    elif fillable:
        advice += ", or problem.missing=mean to fill them in"
    raise InputError(
        f"{cell}: {what} is missing or infinite (in {len(bad):,} of {features.shape[0]:,} rows); "
        + advice
    )


def _gaps(features: Rows) -> tuple[Any, ...]:
    if isinstance(features, np.ndarray):
        finite = np.isfinite(features)
        return (np.zeros(0, np.int64),) * 2 if finite.all() else np.nonzero(~finite)
    entries = np.flatnonzero(~np.isfinite(features.data))
    return np.searchsorted(features.indptr, entries, side="right") - 1, features.indices[entries]


def _matrix(name: str, x: Any) -> Rows:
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
        array = np.asarray(x.filled(np.nan) if np.ma.is_masked(x) else array, np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the features of {name} are not an array of real numbers: {error}; "
            "for text columns, use a data frame and problem.one_hot"
        ) from None
    return array.reshape(len(array), columns)


def label_array(name: str, y: Any, rows: int) -> Labels:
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
