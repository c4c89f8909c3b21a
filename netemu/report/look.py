"""What a user may choose of a figure, to fit it to a paper."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from netemu.errors import InputError

if TYPE_CHECKING:
    from matplotlib.text import Text

_LARGEST_INCHES = 100
_FUNCTION_IN_FILE = re.compile(r".*\.py:(?P<name>\w+)")
_ENDINGS = r"(\.(?:[a-z][a-z0-9]*|[A-Z]{3,}))"  # and not the second word of Sepal.Length
_FILE = re.compile(rf"(.*[/\\])?(?P<name>[^/\\:]+?){_ENDINGS}(\.(gz|bz2|xz|zip))?")
_FOLDER = re.compile(r"(?:\.{1,2}|~[^/]*)?/(?:.*/)?(?P<name>[^/]+)/?")


class LookKeywords(TypedDict, total=False):
    """The fields of `Look`, as the keywords of `plot`."""

    title: str | None
    ylabel: str | None
    size: tuple[float, float] | None
    math: bool


@dataclass(frozen=True)
class Look:
    """None keeps what netemu would choose, and an empty text leaves it out.

    size: the width and the height, in inches.
    math: in the user's own texts, what stands between two $ is typeset. Otherwise all is plain.
    """

    title: str | None = None
    ylabel: str | None = None
    size: tuple[float, float] | None = None
    math: bool = False

    def inches(self, usual: tuple[float, float]) -> tuple[float, float]:
        """The figure's size."""
        try:
            width, height = map(float, usual if self.size is None else self.size)
        except (TypeError, ValueError):
            width = height = math.nan
        if self.size is None or (0 < width <= _LARGEST_INCHES and 0 < height <= _LARGEST_INCHES):
            return width, height
        raise InputError(f"size is a width and a height in inches, as (3.5, 2.6), not {self.size}")

    def plain(self, text: str) -> str:
        """A name that must appear as it is, in a form that can stand beside the user's text."""
        return text.replace("$", r"\$") if self.math else text

    def own(self, text: str) -> str:
        """The user's text. Raise InputError if it has mathematics that cannot be typeset."""
        if self.math and "$" in text:
            from matplotlib.mathtext import MathTextParser

            try:
                MathTextParser("path").parse(text.replace("\n", " "))
            except ValueError as error:
                cause = str(error).strip().splitlines()[-1]
                raise InputError(f"cannot typeset {text!r}: {cause}") from None
        return text

    def write(self, place: "Text", text: str | None) -> None:
        """Put the user's text, if there is one, in place of a label."""
        if text is not None:
            place.set(text=self.own(text), parse_math=self.math)


def without_file(name: str) -> str:
    """What a file stands for: "extra" for mine.py:extra, and "a9a" for data/a9a.libsvm.gz."""
    for pattern in (_FUNCTION_IN_FILE, _FILE, _FOLDER):
        found = pattern.fullmatch(name)
        if found:
            return found["name"]
    return name
