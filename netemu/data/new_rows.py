"""Rows that a trained model has not seen, as the features that its training rows had."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from netemu.data.arrays import feature_matrix
from netemu.data.dataset import Encoding, Reading
from netemu.data.frames import cell_numbers, cell_text
from netemu.data.load import load, read_cells
from netemu.errors import InputError
from netemu.paths import user_path
from netemu.tables.table import Table, from_frame
from netemu.vectors import Rows, Vector

_LISTED = 10  # columns or categories in a message
_NAME = "the rows"


def encode(rows: Any, encoding: Encoding | None, width: int, fill: Vector | None) -> Rows:
    """One row of `width` features for each of `rows`. `fill` stands in for what is missing.

    `encoding` is that of the training table, if it was one.
    """
    if isinstance(rows, str | os.PathLike):
        rows = _read(rows, encoding, width)
    if encoding is None or hasattr(rows, "tocsr"):
        features = _matrix(rows, width)
        _refuse_gaps(features, fill)
    else:
        features = _encoded(_as_table(rows, encoding), encoding, fills=fill is not None)
    if fill is not None and isinstance(features, np.ndarray):
        return np.where(np.isfinite(features), features, fill)
    return features


def _read(file: str | os.PathLike[str], encoding: Encoding | None, width: int) -> Any:
    path = user_path(file)
    if encoding is None:
        return load(path, Reading(dimension=width, labelled=False, partial=True)).features
    return read_cells(path, Reading(header=encoding.headed, decimal=encoding.decimal))


def _matrix(rows: Any, width: int) -> Rows:
    features = feature_matrix(_NAME, rows)
    if features.shape == (width, 1) and np.ndim(rows) == 1:  # a single row
        return features.T
    if features.shape[1] != width:
        raise InputError(f"the rows have {features.shape[1]:,} features, and the model {width:,}")
    return features


def _refuse_gaps(features: Rows, fill: Vector | None) -> None:
    dense = isinstance(features, np.ndarray)
    if dense and fill is not None:
        return
    if not np.isfinite(features if dense else features.data).all():
        raise InputError("a value in the rows is missing or infinite; fill it in, or drop its row")


def _as_table(rows: Any, encoding: Encoding) -> Table:
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, pd.Series):
        rows = rows.to_frame() if len(encoding.features) == 1 else [rows.to_dict()]
    elif isinstance(rows, Mapping) and all(np.ndim(value) == 0 for value in rows.values()):
        rows = [rows]
    try:
        frame = pd.DataFrame(rows)
    except (TypeError, ValueError) as error:
        raise InputError(f"the rows are no table, array, dict or file: {error}") from None
    if frame.shape[1] == 1 < len(encoding.features) and np.ndim(rows) == 1:  # a single row
        frame = frame.T
    table = from_frame(_NAME, frame)
    if isinstance(frame.columns, pd.RangeIndex):
        return Table(_NAME, table.cells, [""] * frame.shape[1], "row")
    return table


def _positions(table: Table, encoding: Encoding) -> list[int]:
    """By their names, or where one side has none or the names repeat, in their order."""
    titles = [column.title.strip() for column in encoding.features]
    header = [heading.strip() for heading in table.header]
    if encoding.headed and any(header) and len(set(titles)) == len(titles):
        return [_named(table.name, header, title, titles) for title in titles]
    if len(header) == len(titles):
        return list(range(len(titles)))
    if len(header) == encoding.count:
        return [column.position for column in encoding.features]
    raise InputError(
        f"there are {len(header):,} columns in {table.name}, and the model was trained on "
        f"{len(titles):,}: {_listed(titles)}"
    )


def _named(name: str, header: list[str], title: str, titles: list[str]) -> int:
    """The place of the one column with this title, or else with it in another case."""
    places = [k for k, heading in enumerate(header) if heading == title] or [
        k
        for k, heading in enumerate(header)
        if heading.casefold() == title.casefold() and heading not in titles
    ]
    if len(places) == 1:
        return places[0]
    raise InputError(
        f"{name} must have one column {title!r}; the model was trained on {_listed(titles)}"
    )


def _encoded(table: Table, encoding: Encoding, *, fills: bool) -> Vector:
    blocks = []
    for column, position in zip(encoding.features, _positions(table, encoding), strict=True):
        cells = table.cells.iloc[:, position]
        if column.categories is None:
            numbers, text = cell_numbers(cells)
            block, wanted = numbers[:, None], "a number"
            wrong = np.isnan(numbers) & (False if text is None else text.notna().to_numpy())
        else:
            text = cell_text(cells)
            codes = pd.Index(column.categories).get_indexer(text)
            block = (codes[:, None] == np.arange(len(column.categories))).astype(np.float64)
            block[codes < 0] = np.nan
            wanted = f"one of {_listed(column.categories)}"
            wrong = (codes < 0) & text.notna().to_numpy()
        if wrong.any():
            place = _place(table, wrong, column.title)
            raise InputError(f"{place}: {text.iloc[wrong.argmax()][:40]!r} is not {wanted}")
        missing = ~np.isfinite(block[:, 0])
        if missing.any() and not fills:
            place = _place(table, missing, column.title)
            raise InputError(
                f"{place}: the value is missing or infinite; fill it in, or drop its row"
            )
        blocks.append(block)
    return np.hstack(blocks)


def _place(table: Table, marked: Any, title: str) -> str:
    return f"{table.name}, {table.counts} {table.cells.index[marked.argmax()]}, column {title}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(name[:40] for name in names[:_LISTED]) + more
