"""Graph files as people have them."""

import bz2
import gzip
import lzma
import unicodedata
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from netemu import limits
from netemu.errors import InputError
from netemu.topology.files.documents import read_document
from netemu.topology.files.edge_table import read_edge_table
from netemu.topology.files.matrix import read_matrix
from netemu.topology.files.rows import split_rows
from netemu.topology.listing import Listing
from netemu.topology.objects import from_array

_OPENERS: dict[str, Callable[..., IO[Any]]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_FOREIGN = {".adjlist", ".dot", ".gexf", ".gv", ".mat", ".mtx", ".net", ".npz", ".ods", ".toml"}
_FOREIGN |= {".xls", ".xlsx", ".yaml", ".yml", ".zip"}


def read_listing(path: Path, zeros: bool) -> Listing:
    """The format is told from the content. With `zeros`, a matrix's 0 is a link too."""
    name, suffix = path.name, path.suffix.lower()
    if suffix in _FOREIGN:
        raise InputError(
            f"{name}: a {suffix} file is not read as a graph; save it as an edge list, CSV, GML, "
            "GraphML or node-link JSON"
        )
    if suffix == ".npy":
        return from_array(name, _read_array(path), zeros)
    text = unicodedata.normalize("NFC", _read_text(path))
    return read_document(name, text) or read_table(name, text, zeros)


def read_table(name: str, text: str, zeros: bool) -> Listing:
    """A matrix or a list of edges."""
    rows, comments = split_rows(name, text)
    return read_matrix(name, rows, zeros) or read_edge_table(name, rows, comments)


def _read_array(path: Path) -> object:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError):
        raise InputError(f"{path.name} is not a matrix of numbers saved by numpy.save") from None


def _read_text(path: Path) -> str:
    too_large = InputError(
        f"{path.name} is past the limit of {limits.GRAPH_FILE_BYTES // 2**20} MiB for a graph "
        "file; use a smaller graph, or a plain edge list"
    )
    try:
        if path.stat().st_size > limits.GRAPH_FILE_BYTES:
            raise too_large
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read(limits.GRAPH_FILE_BYTES + 1)
    except UnicodeDecodeError:
        text = "\0"
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the graph file {str(path)!r}: {reason}") from None
    if len(text) > limits.GRAPH_FILE_BYTES:
        raise too_large
    if "\0" in text:
        raise InputError(f"{path.name} is not UTF-8 text; save it with the encoding UTF-8")
    return text
