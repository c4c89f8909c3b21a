"""NumPy archives, with the arrays X and y. Nothing in one is ever unpickled."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from netemu import limits
from netemu.data.arrays import from_arrays
from netemu.data.dataset import Dataset, Reading, with_test
from netemu.errors import InputError
from netemu.tables.files import UNREADABLE, check_bytes

_FEATURES = ("x", "x_train", "features", "arr_0")
_LABELS = ("y", "y_train", "labels", "arr_1")


def read_npz(path: Path, reading: Reading) -> Dataset:
    """The rows X and labels y, with any X_test and y_test as the test rows."""
    arrays = _arrays(path)
    x = _sparse(path, arrays) if "indptr" in arrays else _first(arrays, _FEATURES)
    y = _first(arrays, _LABELS)
    if x is None or (y is None and reading.labelled):
        raise InputError(
            f"{path.name} holds {', '.join(arrays) or 'nothing'}; "
            "save the features and labels with numpy.savez(file, X=..., y=...)"
        )
    data = from_arrays(path.name, x, y, reading)
    if "sizes" in arrays:
        data = replace(data, sizes=_sizes(data, arrays["sizes"]))
    if "x_test" not in arrays:
        return data
    test = from_arrays(f"{path.name}, X_test", arrays["x_test"], arrays.get("y_test"), reading)
    return with_test(data, test)


def write_npz(path: Path, data: Dataset, *, test: bool = False) -> None:
    """Write the training rows, or the test rows, as `read_npz` reads them back."""
    rows = slice(data.training_rows, None) if test else slice(data.training_rows)
    x = data.features[rows]
    arrays: dict[str, Any] = {"X": x}
    if not isinstance(x, np.ndarray):
        arrays = {"data": x.data, "indices": x.indices, "indptr": x.indptr, "shape": x.shape}
    if data.labels is not None:
        arrays["y"] = data.labels[rows]
    if data.sizes and not test:
        arrays["sizes"] = data.sizes
    np.savez(path, **arrays)


def _arrays(path: Path) -> dict[str, Any]:
    try:
        check_bytes(path, path.stat().st_size, limits.DATA_FILE_BYTES)
        with ZipFile(path) as packed:
            size = sum(member.file_size for member in packed.infolist())
        check_bytes(path, size, limits.DATA_FILE_BYTES)
        with np.load(path, allow_pickle=False) as archive:
            wanted = {*_FEATURES, *_LABELS, "x_test", "y_test", "sizes"}
            wanted |= {"data", "indices", "indptr", "shape", "format"}
            return {k.lower(): archive[k] if k.lower() in wanted else None for k in archive.files}
    except InputError:
        raise
    except (*UNREADABLE, ValueError, MemoryError) as error:
        raise InputError(
            f"cannot read {path.name}: {error}; save arrays of numbers or text with numpy.savez"
        ) from None


def _first(arrays: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((arrays[key] for key in keys if key in arrays), None)


def _sparse(path: Path, arrays: dict[str, Any]) -> Any:
    """Features under the names that scipy.sparse.save_npz gives to a CSR matrix."""
    from scipy import sparse

    try:
        if np.asarray(arrays.get("format", "csr")).astype(str) != "csr":
            raise ValueError("its format is not CSR")
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        matrix = sparse.csr_array(parts, shape=tuple(arrays["shape"]))
        matrix.check_format()
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path.name} is not a CSR matrix's data, indices, indptr and shape: {error}"
        ) from None
    return matrix


def _sizes(data: Dataset, sizes: Any) -> tuple[int, ...]:
    whole = sizes.ndim == 1 and sizes.dtype.kind in "iu" and (sizes > 0).all()
    if not whole or sizes.sum() != data.training_rows:
        raise InputError(
            f"the array sizes in {data.name} must give each agent's number of rows, "
            f"{data.training_rows:,} in all"
        )
    return tuple(sizes.tolist())
