"""Files of arrays: NumPy's, MATLAB's and Matrix Market's. Nothing in one is ever unpickled."""

import io
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from netemu.errors import InputError
from netemu.tables.files import check_bytes, format_suffix, parsing, read_bytes

ARRAY_FILES = (".npy", ".npz", ".mat", ".mtx")


def read_arrays(path: Path, limit: int, suffix: str | None = None) -> dict[str, Any]:
    """The file's arrays, dense or sparse, by name. It may unpack to `limit` bytes.

    `suffix` names the format, where the file's own does not.
    """
    suffix = suffix or format_suffix(path)
    with parsing(path.name, f"a {suffix} file"):
        check_bytes(path, path.stat().st_size, limit)
        arrays = _READERS[suffix](path, limit)
    if not arrays:
        raise InputError(f"{path.name} holds no array; save a matrix of numbers in it")
    return arrays


def _npy(path: Path, limit: int) -> dict[str, Any]:
    if path.suffix.lower() == ".npy":
        return {"matrix": np.load(path, mmap_mode="r", allow_pickle=False)}
    return {"matrix": np.load(io.BytesIO(read_bytes(path, limit)), allow_pickle=False)}


def _npz(path: Path, limit: int) -> dict[str, Any]:
    with ZipFile(path) as packed:
        check_bytes(path, sum(member.file_size for member in packed.infolist()), limit)
    with np.load(path, allow_pickle=False) as archive:
        if "format" not in archive:
            return dict(archive)
    from scipy import sparse

    return {"matrix": sparse.load_npz(path)}


def _matlab(path: Path, limit: int) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        variables = loadmat(io.BytesIO(read_bytes(path, limit)), simplify_cells=True)
    except NotImplementedError:
        raise InputError(f"{path.name} is in MATLAB's format 7.3; save it with -v7") from None
    for struct in [value for value in variables.values() if isinstance(value, dict)]:
        variables = struct | variables
    return {name: value for name, value in variables.items() if getattr(value, "ndim", 0)}


def _matrix_market(path: Path, limit: int) -> dict[str, Any]:
    from scipy.io import mmread

    return {"matrix": mmread(io.BytesIO(read_bytes(path, limit)))}


_READERS = {".npy": _npy, ".npz": _npz, ".mat": _matlab, ".mtx": _matrix_market}
