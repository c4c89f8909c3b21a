"""Text tables: finds the separator, the header and the decimal mark, and lets pandas parse."""

import csv
import io
import re
from itertools import islice
from typing import Any

import pandas as pd

from netemu.data.dataset import Reading
from netemu.data.frames import MISSING
from netemu.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|", " ")
_COMMENT = re.compile(r"^#(?:[ #].*)?$", re.MULTILINE)  # but not a cell such as #N/A
_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*\d|\d\.?|[.,]\d+)(?:[eE][-+]?\d+)?")
_GROUPED = {
    ".": r"[-+−]?[1-9]\d{0,2}(?:[, \xa0\u202f']\d{3})+(?:\.\d*)?",
    ",": r"[-+−]?[1-9]\d{0,2}(?:[. \xa0\u202f']\d{3})+(?:,\d*)?",
}
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 60, 2**17

Record = tuple[int, list[str]]  # a row's last line, and its cells


def read_table(name: str, text: str, reading: Reading) -> Any:
    """A data frame whose index is the line numbers, and whose columns are named or numbered."""
    text = _COMMENT.sub("", text) if "#" in text else text
    try:
        separator, records = max(((s, _sample(text, s)) for s in _SEPARATORS), key=_numbers_in)
    except csv.Error as error:
        raise InputError(f"{name} is not a table: {error}; check its quotation marks") from None
    if not records:
        raise InputError(f"{name} has no rows")
    header, skipped = _header(name, records, reading.header)
    body = text.split("\n", skipped)[-1] if skipped <= text.count("\n") else ""
    width = max(len(header), *(len(cells) for _, cells in records))
    frame = _parse(name, body, separator, width, skipped, reading.decimal or ".")
    decimal = reading.decimal or _decimal_mark(name, frame)
    if decimal != (reading.decimal or "."):
        frame = _parse(name, body, separator, width, skipped, decimal)
    return _named(name, _plain_numbers(name, frame, decimal), header)


def _sample(text: str, separator: str) -> list[Record]:
    head = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    head = head.replace("\t", " ") if separator == " " else head
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    try:
        return list(islice((row for row in rows if any(row[1])), _SAMPLE_LINES))
    except csv.Error:
        return []  # a long line in which this separator does not occur


def _numbers_in(candidate: tuple[str, list[Record]]) -> tuple[bool, float]:
    """The right separator splits the rows, and leaves the most cells that are numbers."""
    rows = [cells for _, cells in candidate[1][len(candidate[1]) // 2 :]]
    cells = [cell for cells in rows for cell in cells if cell]
    split = sum(len(cells) > 1 for cells in rows) > len(rows) / 2
    return split, sum(map(_is_number, cells)) / max(len(cells), 1)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _header(name: str, records: list[Record], stated: bool | None) -> tuple[list[str], int]:
    """The columns' names, if there are any, and the number of lines before the first row."""
    body = [cells for _, cells in records[len(records) // 2 :]]
    numeric = [
        k
        for k in range(max(map(len, body)))
        if 2 * sum(k < len(cells) and _is_number(cells[k]) for cells in body) > len(body)
    ]
    skipped = 0
    while len(records) > 1 and _is_title(records[0][1], body):
        skipped, records = records[0][0], records[1:]
    line, cells = records[0]
    if len(records) == 1 and not any(map(_is_number, cells)):
        return cells, line
    if _names_columns(name, line, cells, numeric) if stated is None else stated:
        return cells, line
    return [], skipped


def _is_title(cells: list[str], body: list[list[str]]) -> bool:
    """Whether a line is one piece of text above a table, as "Results" or "sep=;" are."""
    if any(cells[1:]) or cells[0] in MISSING or not re.search(r"[^\W\deE]", cells[0]):
        return False
    return any(len(row) > 1 for row in body) and all(row[0] != cells[0] for row in body)


def _names_columns(name: str, line: int, cells: list[str], numeric: list[int]) -> bool:
    above = [cells[k] for k in numeric if k < len(cells) and cells[k] not in MISSING]
    numbers = [cell for cell in above if _is_number(cell)]
    counting = len(numbers) > 2 and numbers == [str(k) for k in range(len(numbers))]
    if above and not numbers:
        return True
    if above and numbers == above and not counting:
        return False
    if not numeric or above:
        raise InputError(
            f"{name}, line {line} ({', '.join(cells[:6])[:60]}) could be a header or a row; "
            "set problem.header=true or problem.header=false"
        )
    return False


def _parse(name: str, body: str, separator: str, width: int, skipped: int, decimal: str) -> Any:
    try:
        frame = pd.read_csv(
            # The blank lines keep pandas' line numbers true to the file.
            io.BytesIO(("\n" * skipped + body).encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            index_col=False,
            decimal=decimal,
            skipinitialspace=True,
            skip_blank_lines=False,
            na_values=MISSING,
            keep_default_na=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        reason = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{name}: {reason}; give every row the same cells") from None
    frame.index += 1
    for column in _text_columns(frame):
        cells = frame[column].astype("string[python]").str.strip()
        frame[column] = cells.mask(cells.isin(MISSING))
    return frame.dropna(how="all")


def _text_columns(frame: Any) -> Any:
    return frame.select_dtypes(exclude=["number", "bool"]).columns


def _decimal_mark(name: str, frame: Any) -> str:
    doubtful = None
    for column in _text_columns(frame):
        cells = frame[column].dropna()
        cells = cells[cells.str.fullmatch(r"[-+−]?[\d., \xa0\u202f]*,[\d.]+(?:[eE][-+]?\d+)?")]
        as_thousands = cells.str.fullmatch(_GROUPED["."])
        if not as_thousands.all():
            return ","
        if not cells.str.fullmatch(r"[^,.]*,\d+").all():
            return "."
        if len(cells) and not doubtful:
            doubtful = f"line {cells.index[0]}, column {column + 1}: {cells.iloc[0]}"
    if doubtful:
        raise InputError(
            f"{name}, {doubtful} could have a decimal comma or a thousands separator; "
            "set problem.decimal to ',' or '.'"
        )
    return "."


def _plain_numbers(name: str, frame: Any, decimal: str) -> Any:
    """Respell the numbers that pandas left as text, so that Python can read them."""
    for column in _text_columns(frame):
        cells = frame[column]
        grouped = cells.str.fullmatch(_GROUPED[decimal]).fillna(False)
        cells = cells.mask(grouped, cells.str.replace(rf"[^-−\d{decimal}]", "", regex=True))
        numbers = cells.str.fullmatch(_NUMBER.pattern).fillna(False)
        stray = cells[numbers & cells.str.contains("." if decimal == "," else ",", regex=False)]
        if len(stray):
            raise InputError(
                f"{name}, line {stray.index[0]}, column {column + 1}: {stray.iloc[0]} does not "
                f"have the decimal mark {decimal!r} of other numbers; use one mark throughout"
            )
        frame[column] = cells.mask(numbers, cells.str.replace(",", ".").str.replace("−", "-"))
    return frame


def _named(name: str, frame: Any, header: list[str]) -> Any:
    if frame.empty:
        raise InputError(f"{name} has no rows")
    filled = frame.notna().any().to_numpy()
    if header and len(header) == len(filled) - 1 and frame.iloc[:, -1].notna().all():
        header = ["", *header]  # R writes no name above the rows' names
    names = header + [""] * (len(filled) - len(header))
    kept = [k for k, title in enumerate(names) if title or filled[k]]
    if header and names[0] in ("", "Unnamed: 0") and filled[0] and frame[0].is_unique:
        kept.remove(0)  # the rows' names, as pandas and R write them
    last = frame[kept[-1]].dropna() if kept else frame
    if kept and not names[kept[-1]] and 2 * len(last) < len(frame):
        raise InputError(
            f"{name}, line {last.index[0]} has more cells than most; give every row the same cells"
        )
    frame = frame[kept]
    frame.columns = [names[k] or str(position) for position, k in enumerate(kept, 1)]
    return frame
