"""Missing values: refused, unless `problem.missing` says to drop their rows or fill them in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from netemu.data.dataset import Dataset, Labels, Reading
from netemu.errors import InputError
from netemu.vectors import Indices, Rows


def complete(data: Dataset, reading: Reading, column: Callable[[int], str]) -> Dataset:
    """The same data with no missing value. `column` names a feature for messages."""
    rows, columns = _gaps(data.features)
    unlabelled = _unlabelled(data.labels)
    bad, count = np.union1d(rows, unlabelled), data.training_rows
    if not len(bad):
        return data
    if reading.missing == "drop" and len(bad) < count:
        return _without(data, bad)
    dense = isinstance(data.features, np.ndarray)
    fillable = dense and not len(unlabelled) and np.bincount(columns).max() < count
    if reading.missing == "mean" and fillable:
        return _filled(data, rows, columns)
    cell = (
        f"{data.place(unlabelled[0])}: the label"
        if len(unlabelled)
        else (f"{data.place(rows[0])}, column {column(columns[0])}: the value")
    )
    advice = "set problem.missing=drop to leave out such rows"
    if len(bad) == count:
        advice = "fill it in, or leave out the column with problem.ignore"
    elif fillable:
        advice += ", or problem.missing=mean to fill them in"
    raise InputError(f"{cell} is missing or infinite (in {len(bad):,} of {count:,} rows); {advice}")


def _gaps(features: Rows) -> tuple[Any, ...]:
    if isinstance(features, np.ndarray):
        finite = np.isfinite(features)
        return (np.zeros(0, np.int64),) * 2 if finite.all() else np.nonzero(~finite)
    entries = np.flatnonzero(~np.isfinite(features.data))
    return np.searchsorted(features.indptr, entries, side="right") - 1, features.indices[entries]


def _unlabelled(labels: Labels | None) -> Indices:
    if labels is None:
        return np.zeros(0, np.int64)
    return np.flatnonzero(~np.isfinite(labels) if labels.dtype.kind == "f" else labels == "")


def _without(data: Dataset, rows: Indices) -> Dataset:
    kept, place = np.delete(np.arange(data.training_rows), rows), data.place
    labels = None if data.labels is None else data.labels[kept]
    return Dataset(
        data.name, data.features[kept], labels, lambda row: place(kept[row]), dropped=len(rows)
    )


def _filled(data: Dataset, rows: Indices, columns: Indices) -> Dataset:
    features = data.features.copy()
    features[rows, columns] = np.nan
    features[rows, columns] = np.nanmean(features, axis=0)[columns]
    return Dataset(data.name, features, data.labels, data.place)
