"""MATLAB, Matrix Market and .npy files: features and labels by name, or one matrix of both."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netemu import limits
from netemu.data.arrays import from_arrays
from netemu.data.dataset import Dataset, Reading, with_test
from netemu.errors import InputError
from netemu.tables.arrays import read_arrays
from netemu.tables.table import Table

_FEATURES = ("x", "xtrain", "trainx", "features", "fea", "data", "a")
_LABELS = ("y", "ytrain", "trainy", "labels", "label", "gnd", "target", "b")


def read_matrices(path: Path, reading: Reading) -> Dataset | Table:
    """The file's X and y. A lone matrix is a table, whose last column is the label by default."""
    found = read_arrays(path, limits.DATA_FILE_BYTES)
    if len(found) == 1:
        (matrix,) = found.values()
        return _lone(path.name, matrix, reading)
    arrays = {name.lower().replace("_", ""): array for name, array in found.items()}
    x, y = _first(arrays, _FEATURES), _first(arrays, _LABELS)
    if x is None or (y is None and reading.labelled):
        raise InputError(
            f"{path.name} holds {', '.join(found)}; save the features as X and the labels as y"
        )
    x_test, y_test = _first(arrays, ("xtest", "testx")), _first(arrays, ("ytest", "testy"))
    transposed = _has_a_column_a_label(x, y) or _has_a_column_a_label(x_test, y_test)
    data = _samples(path.name, x, y, transposed, reading)
    if x_test is None:
        return data
    return with_test(data, _samples(f"{path.name}, X_test", x_test, y_test, transposed, reading))


def _has_a_column_a_label(x: Any, y: Any) -> bool:
    if x is None or y is None or x.ndim != 2:
        return False
    rows, columns = x.shape
    return bool(y.shape == (columns,) and rows != columns)


def _samples(name: str, x: Any, y: Any, transposed: bool, reading: Reading) -> Dataset:
    """A square X cannot show which way it lies, so it goes by whether the file is `transposed`."""
    if not transposed or (y is not None and y.shape != x.shape[-1:]):
        return from_arrays(name, x, y, reading)
    note = f"took each column of {name} for a sample, as the number of labels shows"
    return replace(from_arrays(name, x.T, y, reading), notes=(note,))


def _first(arrays: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((arrays[name] for name in names if name in arrays), None)


def _lone(name: str, matrix: Any, reading: Reading) -> Dataset | Table:
    if not reading.labelled and reading.label is None and not reading.ignore:
        return from_arrays(name, matrix, None, reading)
    if hasattr(matrix, "tocsr"):
        rows = matrix.tocsr()
        return from_arrays(name, rows[:, :-1], rows[:, [-1]].toarray(), reading)
    if matrix.ndim != 2:
        raise InputError(f"{name} has the shape {matrix.shape}; save features and a label a row")
    import pandas as pd

    return Table(name, pd.DataFrame(np.asarray(matrix)), [""] * matrix.shape[1], "row")
