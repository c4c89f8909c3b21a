"""Data frames as features and labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from netemu.data.dataset import Dataset, Labels, Reading, check_size
from netemu.data.missing import complete
from netemu.errors import InputError, suggest
from netemu.vectors import Vector

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")

Source = tuple[str, str, Any]  # a name, what its index counts ("line" or "row"), and a frame


def from_frames(sources: Sequence[Source], reading: Reading) -> list[Dataset]:
    """One block a frame. They are encoded together, so a text value has one column in all."""
    frame = _aligned(sources)
    name = sources[0][0]
    label = _position(name, frame, reading.label) if reading.label is not None else None
    ignored = {_position(name, frame, column) for column in reading.ignore or ()}
    kept = [k for k in range(frame.shape[1]) if k not in ignored and k != label]
    if label is None and reading.labelled and kept:
        label = kept.pop()
    if not kept:
        raise InputError(f"{name} has no column of features; give each row a label and features")
    features, titles = _features(frame, kept, reading)
    labels = None if label is None else _labels(frame.iloc[:, label])
    heading = "" if label is None else frame.columns[label]
    blocks, start = [], 0
    for title, unit, part in sources:
        rows = slice(start, start := start + len(part))
        own = None if labels is None else labels[rows]
        block = Dataset(title, features[rows], own, _places(title, unit, part.index))
        block = complete(block, reading, titles.__getitem__)
        blocks.append(replace(block, label_title="" if heading.isdecimal() else heading))
    return blocks


def _places(name: str, unit: str, index: Any) -> Callable[[int], str]:
    return lambda row: f"{name}, {unit} {index[row]}"


def _aligned(sources: Sequence[Source]) -> Any:
    """All rows under the first frame's columns, indexed by (name and unit, row)."""
    first, _, model = sources[0]
    titles = list(map(str, model.columns))
    parts = []
    for name, _, part in sources:
        own = list(map(str, part.columns))
        if part.empty:
            raise InputError(f"{name} has no rows")
        if own != titles and (sorted(own) != sorted(titles) or len(set(own)) < len(own)):
            odd = sorted(set(own) ^ set(titles)) or own
            raise InputError(
                f"{name} and {first} differ in the column {odd[0]}; give them the same columns"
            )
        part = part if own == titles else part.iloc[:, [own.index(title) for title in titles]]
        parts.append(part.set_axis(range(len(titles)), axis=1).set_axis(part.index.to_flat_index()))
    frame = pd.concat(parts, keys=[f"{name}, {unit}" for name, unit, _ in sources])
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
        raise InputError(f"{name} has no column {wanted!r}; {suggest(wanted, titles[:30])}")
    if not 0 < abs(number := int(wanted)) <= len(titles):
        raise InputError(f"{name} has no column {number}; they count from 1 to {len(titles)}")
    return number - 1 if number > 0 else number + len(titles)


def _features(frame: Any, kept: list[int], reading: Reading) -> tuple[Vector, list[str]]:
    """The matrix, with NaN for what is missing, and the title of each of its columns."""
    columns, titles = [], []
    for k in kept:
        cells = frame.iloc[:, k]
        numbers, text = _numbers(cells)
        if text is None:
            columns.append(numbers[:, None])
        elif reading.one_hot and not _mostly(numbers, text):
            columns.append(_one_hot(text))
        else:
            raise _not_a_number(frame, kept, k, reading)
        titles += [cells.name] * columns[-1].shape[1]
    return np.hstack(columns), titles


def _numbers(cells: Any) -> tuple[Vector, Any]:
    """The cells that are numbers and, if there are others, all of them as text."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(np.float64, na_value=np.nan), None
    text = cells.astype("string[python]").str.strip()
    text = text.mask(text.isin(MISSING))
    digits = text.str.lower().replace({"true": "1", "false": "0"})
    valid = pd.to_numeric(digits, errors="coerce").notna().to_numpy()
    numbers = np.full(len(cells), np.nan)
    # Python rounds decimals correctly, and to_numeric does not.
    numbers[valid] = digits[valid].to_numpy(object).astype(np.float64)
    return numbers, text if valid.sum() < text.count() else None


def _mostly(numbers: Vector, text: Any) -> bool:
    """Whether a column is one of numbers with a few slips, rather than one of categories."""
    return bool(2 * np.isfinite(numbers).sum() > text.count())


def _one_hot(text: Any) -> Vector:
    codes, values = pd.factorize(text, sort=True)
    check_size(f"the column {text.name}, one-hot encoded,", len(codes), len(values))
    encoded: Vector = (codes[:, None] == np.arange(len(values))).astype(np.float64)
    encoded[codes < 0] = np.nan
    return encoded


def _not_a_number(frame: Any, kept: list[int], k: int, reading: Reading) -> InputError:
    numbers, text = _numbers(frame.iloc[:, k])
    row = int(np.argmax(np.isnan(numbers) & text.notna().to_numpy()))
    source, line = frame.index[row]
    fact = f"{source} {line}, column {text.name}: {text.iloc[row][:40]!r} is not a number"
    if _mostly(numbers, text):
        return InputError(f"{fact}; correct it, or remove that row")
    wordy = [frame.columns[j] for j in kept if _numbers(frame.iloc[:, j])[1] is not None]
    advice = (
        f"set problem.one_hot=true to encode text, problem.ignore={','.join(wordy[:10])} to "
        "leave it out, or problem.label if this column is the label"
    )
    if reading.missing == "refuse" and frame.isna().any(axis=None):
        advice += "; some rows also lack values, which problem.missing=drop leaves out"
    return InputError(f"{fact}; {advice}")


def _labels(cells: Any) -> Labels:
    numbers, text = _numbers(cells)
    if text is None:
        return numbers
    return np.array(text.fillna("").tolist(), str)
