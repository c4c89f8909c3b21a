"""Delimited text: finds the comments and the separator, and lets pandas split the cells.

Whatever is skipped leaves an empty line, so every row keeps its line's number.
"""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from netemu.errors import InputError
from netemu.tables.numbers import is_number
from netemu.tables.table import MISSING, text_columns

# #N/A and #DIV/0! are a spreadsheet's cells.
_COMMENT = re.compile(r'^[ \t]*(?:"?(?:#(?!N/A|[A-Z/0]+[!?])|%|//)|sep=).*', re.MULTILINE)
_TRAILING_COMMENT = re.compile(r' #(?: (?:[^"\n\t;|,]|, )*)?$|\t# [^\t\n]*$', re.MULTILINE)
_HASHTAG = re.compile(r'#[^\W_][^\s,;|"]*')
_LATER_HASHTAG = re.compile(r'#(?:(?<=[\t,;| ]#)|(?<=[\t,;| ]"#))[^\W_][^\s,;|"]*')
_PROSE = re.compile(r"(?:#\s|%\s|//).*")
_UNSPACED_MARK = re.compile(r'[ \t]*"?(?:#+|%+|/+)[^\s#%/]')
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 2**17  # enough to get past any title
_SAMPLE_COLUMNS = 100  # enough to tell a separator
_EVEN_SHARE = 0.8  # of the rows that have one width, where a separator is the right one
# Before 3.1, pandas by default reads only 17 digits, leading zeros included, and rounds them badly.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


class Row(NamedTuple):
    """One line's cells, and its number."""

    line: int
    cells: list[str]


class Sheet:
    """Text that is split into cells, of which none is yet taken for a title or a header.

    `top` has the first rows, `comments` the cells of the `preamble` above them, and `width`
    their most cells.
    """

    def __init__(self, name: str, text: str, separator: str | None = None) -> None:
        self.name, self.text, self._written = name, text, text
        # Where every row starts with #, that is part of a cell, such as a colour.
        marked = any(mark in text for mark in "#%/") or text.startswith("sep=")
        if marked and not text.count("\n#") - text.count("\n# ") >= text.rstrip().count("\n") > 1:
            self.text = _without_comments(text)
        self.separator = separator or _separator(self.text)
        self.top = _sample(self.text, self.separator)
        self.width = max((len(row.cells) for row in self.top), default=1)
        above = text.split("\n", self.top[0].line - 1)[:-1] if self.top else []
        self.preamble = "\n".join(above)
        remarks = [line.lstrip("#%/ \t") for line in above if not line.startswith("sep=")]
        self.comments = [r.cells for line in remarks for r in _sample(line, _separator(line))]

    def rows(self) -> list[Row]:
        """Every row that holds something, each with just the cells that it has."""
        return _split(self.text, self.separator)

    def refuse_doubtful_comments(self) -> None:
        """Where rows start with text, one that starts with #1 or //host looks like a comment."""
        if self.text == self._written or not self.top or is_number(self.top[-1].cells[0]):
            return
        lines = zip(self._written.split("\n"), self.text.split("\n"), strict=True)
        for number, (written, kept) in enumerate(lines, 1):
            if kept or not _UNSPACED_MARK.match(written):
                continue
            for row in _split(written, self.separator):
                if len(row.cells) == len(self.top[-1].cells) and any(map(is_number, row.cells)):
                    raise InputError(
                        f"{self.name}, line {number} ({written[:40]}) could be a comment or a "
                        "row; put a space after a comment's mark, or make another column the first"
                    )

    def cells(self, skipped: int = 0, decimal: str | None = None) -> Any:
        """The rows below line `skipped`, as a data frame that is indexed by line.

        With a `decimal` mark, columns of numbers are parsed, and missing cells are NaN.
        Without one, every cell is text.
        """
        body = "\n" * skipped + "".join(self.text.split("\n", skipped)[skipped:])
        missing = MISSING if decimal else ("",)
        frame = self._parsed(body.encode(), self.width, decimal, missing)
        frame.index += 1
        for column in text_columns(frame):
            codes, distinct = pd.factorize(frame[column])
            stripped = [str(cell).strip() for cell in distinct]
            kept = [None if cell in missing else cell for cell in stripped]
            frame[column] = pd.Series([*kept, None], dtype=object).take(codes).set_axis(frame.index)
        return frame.dropna(how="all")

    def _parsed(self, body: bytes, width: int, decimal: str | None, missing: Any) -> Any:
        try:
            return pd.read_csv(
                io.BytesIO(body),
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(width),
                index_col=False,
                dtype=None if decimal else object,
                decimal=decimal or ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                na_values=missing,
                keep_default_na=False,
                low_memory=False,
                **_EXACT,
            )
        except pd.errors.ParserError as error:
            reason = str(error).rpartition("error: ")[2].strip()
            wider = re.search(r"saw (\d+)", reason)
            if wider and not decimal:
                return self._parsed(body, int(wider[1]), decimal, missing)
            raise InputError(f"{self.name}: {reason}; give every row the same cells") from None


def _without_comments(text: str) -> str:
    """A line that starts with a name such as #news is a row, if a later column has that name."""
    names = set(_LATER_HASHTAG.findall(_PROSE.sub("", text))) if _LATER_HASHTAG.search(text) else ()

    def kept(comment: re.Match[str]) -> str:
        start = _HASHTAG.match(comment[0].removeprefix('"'))
        return comment[0] if start and start[0] in names else ""

    return _TRAILING_COMMENT.sub("", _COMMENT.sub(kept, text))


def _sample(text: str, separator: str) -> list[Row]:
    head = text[: text.find("\n", len(text) - len(text.lstrip()) + _SAMPLE_CHARACTERS) + 1 or None]
    return _split(head, separator, _SAMPLE_ROWS)


def _split(text: str, separator: str, most: int | None = None) -> list[Row]:
    lines: Any = text.split("\n")
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = (Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    try:
        return list(islice((row for row in rows if any(row.cells)), most))
    except csv.Error:
        return []  # a long line in which this separator does not occur


class _Fit(NamedTuple):
    """How well a separator splits the rows. Fits compare in the order of these fields."""

    splits: bool
    even: bool
    known: int  # cells that are numbers, or names that occur in two columns, as nodes do
    share: float  # of the cells that are known


def _fit(text: str, separator: str) -> _Fit:
    sample = _sample(text, separator) if separator in text or separator == " " else []
    rows = [row.cells for row in sample[len(sample) // 2 :]]
    placed = {(k, cell) for row in sample for k, cell in enumerate(row.cells[:_SAMPLE_COLUMNS])}
    columns = Counter(cell for _, cell in placed)
    judged = [cell for cells in rows for cell in cells[:_SAMPLE_COLUMNS] if cell]
    known = [columns[cell] > 1 or is_number(cell) for cell in judged]
    splits = 2 * sum(len(cells) > 1 for cells in rows) > len(rows)
    even = max(Counter(map(len, rows)).values(), default=0) >= _EVEN_SHARE * len(rows)
    return _Fit(splits, even, sum(known), sum(known) / max(len(known), 1))


def _separator(text: str) -> str:
    """The mark that fits best. Spaces occur within cells too, so they have to do better."""
    head = text.lstrip("\n")[: 2 * _SAMPLE_CHARACTERS]
    fits = {mark: _fit(head, mark) for mark in "\t;|,"}
    mark = max(fits, key=lambda mark: fits[mark]._replace(share=0))
    if not fits[mark].splits:
        return " "
    spaces = _fit(head, " ")
    clearer = spaces.splits and spaces.even >= fits[mark].even and spaces.share > fits[mark].share
    return " " if clearer and (mark == "," or spaces.share == 1) else mark
