"""From a file to a `Table`."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from netemu.errors import InputError
from netemu.tables.files import (
    SPREADSHEETS,
    STORED_TABLES,
    format_suffix,
    parsing,
    read_bytes,
    read_text,
)
from netemu.tables.header import Recogniser, find_header
from netemu.tables.numbers import decimal_mark, has_decimal_comma, respelled
from netemu.tables.sheet import Sheet
from netemu.tables.table import Table, from_frame, text_columns

# Above the rows' names, as pandas and R write them. Each round trip through a file adds one.
_INDEX_HEADING = re.compile(r"|Unnamed: 0(?:\.\d+)*|\.\.\.1")


def read_table(path: Path, limit: int, **options: Any) -> Table:
    """The table in a file of at most `limit` bytes. The options are those of `sheet_table`."""
    if format_suffix(path) in STORED_TABLES:
        frame = read_frame(path, limit)
        nominal = tuple(map(str, frame.select_dtypes("category").columns))
        return replace(from_frame(path.name, frame), nominal=nominal)
    return sheet_table(read_sheet(path, limit), **options)


def read_sheet(path: Path, limit: int) -> Sheet:
    """The cells of a text file, or of a workbook's one sheet that holds any."""
    if format_suffix(path) not in SPREADSHEETS:
        return Sheet(path.name, read_text(path, limit))
    filled = {title: cells for title, cells in read_frame(path, limit).items() if cells.size}
    if len(filled) != 1:
        raise InputError(
            f"{path.name} has {len(filled)} sheets with cells {list(filled)}; save one by itself"
        )
    (cells,) = filled.values()
    text = cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    return Sheet(path.name, text, "\t")


def sheet_table(
    sheet: Sheet,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    as_text: bool = False,
    knows: Recogniser | None = None,
    advice: str = "write it as one of those",
) -> Table:
    """The sheet's table, without titles, empty columns and an unnamed column of rows' names.

    `header` and `decimal` are found unless they are stated; `advice` ends the refusal of a
    doubtful decimal mark. `knows` tells the caller's own headings. With `as_text`, no number is
    parsed, and only an empty cell is missing, so that names such as 007 and NA stay as written.
    """
    found = find_header(sheet, header, knows)
    cells = sheet.cells(found.skipped) if as_text else _typed(sheet, found.skipped, decimal, advice)
    headings = found.cells
    filled = cells.notna().any().tolist()
    if not as_text and 0 < len(headings) == len(filled) - 1 and cells.iloc[:, -1].notna().all():
        headings = ["", *headings]  # R writes nothing above the rows' names
    headings = headings + [""] * (len(filled) - len(headings))
    kept = [k for k, heading in enumerate(headings) if heading or filled[k]]
    for k, heading in enumerate(headings if found.cells else ()):
        is_unnamed = _INDEX_HEADING.fullmatch(heading) and (heading or k == 0)
        if not (is_unnamed and filled[k] and _is_index(cells[k])):
            break
        kept.remove(k)
    cells = cells[kept].set_axis(range(len(kept)), axis=1)
    return Table(sheet.name, cells, [headings[k] for k in kept], unsure=found.unsure)


def _is_index(cells: Any) -> bool:
    """Whether the cells name their rows. Frames that were joined count from 0 more than once."""
    return bool(cells.is_unique or cells.iloc[:3].map(str).tolist() == ["0", "1", "2"])


def _typed(sheet: Sheet, skipped: int, decimal: str | None, advice: str) -> Any:
    sheet.refuse_doubtful_comments()
    sample = (cell for row in sheet.top if row.line > skipped for cell in row.cells)
    if decimal is None and any(map(has_decimal_comma, sample)):
        decimal = ","
    cells = sheet.cells(skipped, decimal or ".")
    if decimal is None:
        decimal = decimal_mark(sheet.name, text_columns(cells), advice)
        if decimal != ".":
            cells = sheet.cells(skipped, decimal)
    for column in text_columns(cells):
        cells[column] = respelled(sheet.name, cells[column], decimal)
    return cells


def read_frame(path: Path, limit: int) -> Any:
    """A stored table as a data frame, or a workbook as a data frame for each sheet's title."""
    suffix = format_suffix(path)
    stream: Any = read_text(path, limit) if suffix == ".arff" else read_bytes(path, limit)
    with parsing(path.name, f"a {suffix} file", "excel" if suffix in SPREADSHEETS else "parquet"):
        if suffix == ".arff":
            return _arff(stream)
        if suffix in SPREADSHEETS:
            cells = {"header": None, "dtype": object, "na_filter": False}
            return pd.read_excel(io.BytesIO(stream), None, engine="calamine", **cells)
        return (pd.read_feather if suffix == ".feather" else pd.read_parquet)(io.BytesIO(stream))


def _arff(text: str) -> Any:
    import arff

    content = arff.loads(text)
    kinds = dict(content["attributes"])
    # An attribute {0,1} is its own encoding.
    nominal = [n for n, kind in kinds.items() if isinstance(kind, list) and set(kind) != {"0", "1"}]
    frame = pd.DataFrame(content["data"], columns=list(kinds))
    return frame.astype(dict.fromkeys(nominal, "category"))
