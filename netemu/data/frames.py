"""Data frames as features and labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from netemu.data.dataset import Column, Dataset, Encoding, Labels, Reading, check_size
from netemu.data.missing import complete
from netemu.data.row_numbers import row_number_notes
from netemu.errors import InputError, suggest
from netemu.tables.table import MISSING, Table, text_columns
from netemu.vectors import Vector

_TOTALS = ("total", "totals", "grand total", "sum")
_LISTED_COLUMNS = 30  # that a message may offer in place of an unknown one
_FEW_VALUES = 20  # more than a scale or a code tends to have, and fewer than a measurement


def checked(table: Table, reading: Reading) -> Table:
    """A file's table, unless a row could be a header, is a total or has a stray cell."""
    cells = table.cells
    only_words = len(cells) == 1 and all(isinstance(c, str) for c in cells.iloc[0])
    if cells.empty or (only_words and not any(table.header)):
        raise InputError(f"{table.name} has no rows")
    if reading.header is None and not any(table.header) and (table.unsure or _heads_text(cells)):
        shown = ", ".join(cells.iloc[0, :6].dropna().map(str))[:60]
        raise InputError(
            f"{table.name}, line {cells.index[0]} ({shown}) could be a header or a row; "
            "set problem.header=true or problem.header=false"
        )
    names = cells.iloc[:, 0]
    name = names.iloc[-1]
    if str(name).lower().rstrip(":") in _TOTALS and names.eq(name).sum() == 1:
        raise InputError(
            f"{table.name}, line {cells.index[-1]} ({name}) looks like a row of totals; "
            "remove it, or rename it if it is a row like the others"
        )
    last = cells.iloc[:, -1].dropna()
    if not table.header[-1] and 2 * len(last) < len(cells):
        raise InputError(
            f"{table.name}, line {last.index[0]} has more cells than most; "
            "give every row the same cells"
        )
    return table


def _heads_text(cells: Any) -> bool:
    """Whether every column of categories starts with a word that it never has again."""
    unique = []
    for _, column in text_columns(cells).items():
        below = column.iloc[1:]
        if 1 < below.nunique() <= len(below) / 2:
            unique.append(pd.notna(column.iloc[0]) and not below.eq(column.iloc[0]).any())
    return bool(unique) and all(unique)


def from_frames(tables: Sequence[Table], reading: Reading) -> list[Dataset]:
    """One block a frame. They are encoded together, so a text value has one column in all."""
    frame = _aligned(tables, reading.columns)
    name = tables[0].name
    label = _position(name, frame, reading.label) if reading.label is not None else None
    ignored = {_position(name, frame, column) for column in reading.ignore or ()}
    kept = [k for k in range(frame.shape[1]) if k not in ignored and k != label]
    if label is None and reading.labelled and kept:
        label = kept.pop()
    if not kept:
        raise InputError(f"{name} has no column of features; give each row a label and features")
    nominal = {heading for table in tables for heading in table.nominal}
    if reading.one_hot:
        nominal.update(title for table in tables for title in _categorical(table))
    features, described = _features(frame, kept, nominal, reading)
    titles = [column.title for column in described for _ in column.categories or [""]]
    encoding = Encoding(described, frame.shape[1], any(tables[0].header), reading.decimal)
    labels = None if label is None else _labels(frame.iloc[:, label])
    heading = "" if label is None else frame.columns[label]
    columns = tuple(frame.columns) if any(tables[0].header) else ()
    blocks, start = [], 0
    for table in tables:
        rows = slice(start, start + len(table.cells))
        start = rows.stop
        own = None if labels is None else labels[rows]
        notes = tuple(row_number_notes(features[rows], encoding))
        block = Dataset(table.name, features[rows], own, _places(table), notes=notes)
        block = complete(block, reading, titles.__getitem__)
        title = "" if heading.isdecimal() else heading
        blocks.append(replace(block, encoding=encoding, label_title=title, columns=columns))
    return blocks


def _places(table: Table) -> Callable[[int], str]:
    start, index = f"{table.name}, {table.counts}", table.cells.index
    return lambda row: f"{start} {index[row]}"


def _titles(table: Table) -> list[str]:
    return [heading or str(number) for number, heading in enumerate(table.header, 1)]


def _categorical(table: Table) -> list[str]:
    """The titles of the columns that have pandas' type for categories."""
    kinds = zip(_titles(table), table.cells.dtypes, strict=True)
    return [title for title, kind in kinds if isinstance(kind, pd.CategoricalDtype)]


def _aligned(tables: Sequence[Table], columns: Sequence[str]) -> Any:
    """All rows under these columns, or else the first frame's, indexed by (name and unit, row)."""
    first, titles = tables[0].name, _titles(tables[0])
    if columns:
        first, titles = "the scenario's data", list(columns)
    parts = []
    for table in tables:
        name, part, own = table.name, table.cells, _titles(table)
        if part.empty:
            raise InputError(f"{name} has no rows")
        if own != titles and (sorted(own) != sorted(titles) or len(set(own)) < len(own)):
            odd = sorted(set(titles) - set(own)) or sorted(set(own) - set(titles)) or own
            raise InputError(
                f"{name} and {first} differ in the column {odd[0]}; give them the same columns"
            )
        part = part if own == titles else part.iloc[:, [own.index(title) for title in titles]]
        parts.append(part.set_axis(range(len(titles)), axis=1))
    frame = pd.concat(parts, keys=[f"{table.name}, {table.counts}" for table in tables])
    check_size(first, *frame.shape)
    return frame.set_axis(titles, axis=1)


def _position(name: str, frame: Any, column: int | str) -> int:
    """A column by its name, in any case, or by its number: from 1, or from -1 at the end."""
    titles, wanted = list(frame.columns), str(column).strip()
    folded = [title.casefold() for title in titles]
    for known, word in ((titles, wanted), (folded, wanted.casefold())):
        if known.count(word) > 1:
            raise InputError(f"{name} has several columns named {wanted}; give its number instead")
        if word in known:
            return known.index(word)
    if not wanted.removeprefix("-").isdecimal():
        raise InputError(
            f"{name} has no column {wanted!r}; {suggest(wanted, titles[:_LISTED_COLUMNS])}"
        )
    if not 0 < abs(number := int(wanted)) <= len(titles):
        raise InputError(f"{name} has no column {number}; they count from 1 to {len(titles)}")
    return number - 1 if number > 0 else number + len(titles)


def _features(
    frame: Any, kept: list[int], nominal: set[str], reading: Reading
) -> tuple[Vector, list[Column]]:
    """The matrix, with NaN for what is missing, and the columns that it was made of."""
    blocks, columns = [], []
    for k in kept:
        cells = frame.iloc[:, k]
        numbers, text = cell_numbers(cells)
        declared = cells.name in nominal
        if declared and not reading.one_hot:
            raise InputError(
                f"the data declares the column {cells.name} to be categories; set "
                f"problem.one_hot=true to encode it, problem.ignore={cells.name} to leave it out, "
                "or problem.label if it is the label"
            )
        if text is None and not declared:
            blocks.append(numbers[:, None])
            columns.append(Column(cells.name, k))
        elif declared or (reading.one_hot and not _mostly(numbers, text)):
            block, categories = _one_hot(cell_text(cells))
            blocks.append(block)
            columns.append(Column(cells.name, k, categories))
        else:
            raise _not_a_number(frame, kept, k, reading)
    return np.hstack(blocks), columns


def cell_numbers(cells: Any) -> tuple[Vector, Any]:
    """The cells that are numbers and, if there are others, all of them as text."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float64, na_value=np.nan), None
    text = cell_text(cells)
    digits = text.str.lower().replace({"true": "1", "false": "0"})
    valid = pd.to_numeric(digits, errors="coerce").notna().to_numpy()
    numbers = np.full(len(cells), np.nan)
    # Python rounds decimals correctly, and to_numeric does not.
    numbers[valid] = digits[valid].to_numpy(object).astype(np.float64)
    return numbers, text if valid.sum() < text.count() else None


def cell_text(cells: Any) -> Any:
    """The cells as text, with NA for those that are missing."""
    text = cells.astype("string[python]").str.strip()
    return text.mask(text.isin(MISSING))


def _mostly(numbers: Vector, text: Any) -> bool:
    """Whether a column is one of numbers with a few slips, rather than one of categories.

    A column of few values whose words all recur, as in 2, 3, 4 and "5more", is one of categories.
    """
    words = text[np.isnan(numbers)].dropna()
    if text.nunique() <= _FEW_VALUES and words.duplicated(keep=False).all():
        return False
    return bool(2 * np.isfinite(numbers).sum() > text.count())


def _one_hot(text: Any) -> tuple[Vector, list[str]]:
    codes, values = pd.factorize(text, sort=True)
    check_size(f"the column {text.name}, one-hot encoded,", len(codes), len(values))
    encoded: Vector = (codes[:, None] == np.arange(len(values))).astype(np.float64)
    encoded[codes < 0] = np.nan
    return encoded, list(values)


def _not_a_number(frame: Any, kept: list[int], k: int, reading: Reading) -> InputError:
    numbers, text = cell_numbers(frame.iloc[:, k])
    words = np.isnan(numbers) & text.notna().to_numpy()
    slips = words & ~text.duplicated(keep=False).to_numpy()
    row = int(np.argmax(slips if slips.any() and _mostly(numbers, text) else words))
    source, line = frame.index[row]
    fact = f"{source} {line}, column {text.name}: {text.iloc[row][:40]!r} is not a number"
    if _mostly(numbers, text):
        return InputError(f"{fact}; correct it, or remove that row")
    wordy = [frame.columns[j] for j in kept if cell_numbers(frame.iloc[:, j])[1] is not None]
    advice = (
        f"set problem.one_hot=true to encode text, problem.ignore={','.join(wordy[:10])} to "
        "leave it out, or problem.label if this column is the label"
    )
    if reading.missing == "refuse" and frame.isna().any(axis=None):
        advice += "; some rows also lack values, which problem.missing=drop leaves out"
    return InputError(f"{fact}; {advice}")


def _labels(cells: Any) -> Labels:
    numbers, text = cell_numbers(cells)
    if text is None:
        return numbers
    return np.array(text.fillna("").tolist(), str)
