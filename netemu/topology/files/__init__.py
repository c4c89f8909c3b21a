"""Graph files as people have them."""

import re
from pathlib import Path

from netemu import limits
from netemu.errors import InputError
from netemu.tables.arrays import ARRAY_FILES, read_arrays
from netemu.tables.files import SPREADSHEETS, STORED_TABLES, format_suffix, read_text
from netemu.topology.columns import Columns
from netemu.topology.files.documents import read_document
from netemu.topology.files.formats import joined_tuples
from netemu.topology.files.metis import read_metis
from netemu.topology.listing import Listing
from netemu.topology.moving.saved import MARK, saved_table
from netemu.topology.objects import from_array

_K7_HEAD = re.compile(r"\A\{.*\}(?=\s*\ndatetime\W)")  # a line of JSON, above a trace's table
_FOREIGN = {".toml", ".yaml", ".yml", ".pkl", ".pickle", ".gpickle"}


def read_listing(path: Path, zeros: bool, columns: Columns | None = None) -> Listing:
    """The edges in a file. With `zeros`, a matrix's 0 is a link too.

    A format that is text is told from the content, as far as that shows it.
    """
    name, suffix, limit = path.name, format_suffix(path), limits.GRAPH_FILE_BYTES
    if suffix in _FOREIGN:
        raise InputError(
            f"{name}: a {suffix} file is not read as a graph; save it as an edge list, CSV, GML, "
            "GraphML or node-link JSON"
        )
    if suffix in ARRAY_FILES:
        return from_array(name, _one_matrix(path, suffix), zeros, columns)
    if suffix not in (*SPREADSHEETS, *STORED_TABLES):
        text = read_text(path, limit)
        if text.startswith("%%MatrixMarket"):
            return from_array(name, _one_matrix(path, ".mtx"), zeros, columns)
        if text.startswith(MARK):
            return Listing([], timed=saved_table(name, text))
        text = _K7_HEAD.sub("", text)
        document = read_document(name, suffix, text, columns)
        if not document and columns is None:
            document = read_metis(name, suffix, text)
        if document:
            return document
    # Only tables need pandas, which loads slowly.
    from netemu.tables.read import read_frame, read_sheet
    from netemu.tables.sheet import Sheet
    from netemu.topology.files.tables import frame_listing, sheet_listing, workbook_listing

    if suffix in STORED_TABLES:
        return frame_listing(name, read_frame(path, limit), zeros, columns)
    if suffix in SPREADSHEETS:
        return workbook_listing(read_sheet(path, limit), zeros, columns)
    return sheet_listing(Sheet(name, _spaced(text)), zeros, columns)


def _spaced(text: str) -> str:
    return joined_tuples(text) if text.startswith("(") else text


def _one_matrix(path: Path, suffix: str) -> object:
    arrays = read_arrays(path, limits.DATA_FILE_BYTES, suffix)
    square = [key for key, a in arrays.items() if a.ndim == 2 and a.shape[0] == a.shape[1]]
    if len(arrays) > 1 and len(square) != 1:
        raise InputError(
            f"{path.name} holds {len(square)} square matrices among {', '.join(arrays)}; "
            "save the graph's matrix by itself"
        )
    return arrays[(square or list(arrays))[0]]
