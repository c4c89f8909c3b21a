"""Matplotlib figures that need no pyplot, show in a notebook, and keep users' names as text."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from netemu.errors import InputError
from netemu.paths import user_path

_KINDS = ("png", "svg", "pdf", "jpg", "jpeg", "webp", "eps")
_TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}


class Picture(Figure):
    """A figure that a notebook shows without pyplot, and whose fonts a publisher accepts."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """As Matplotlib's, but with TrueType fonts in PDF and PostScript in place of Type 3."""
        # A PdfPages embeds its fonts when it is closed, and its pages must agree with those.
        one_of_many_pages = hasattr(fname, "get_pagecount")
        with rc_context(None if one_of_many_pages else _TRUETYPE):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def render(figure: Figure, kind: str) -> bytes:
    """The figure as a file of this kind, such as "png" or "svg"."""
    drawn = io.BytesIO()
    with _any_script():
        figure.savefig(drawn, format=kind)
    return drawn.getvalue()


def save_figure(figure: Figure, path: str | PathLike[str]) -> None:
    """The file's ending chooses the format."""
    file = user_path(path)
    kind = file.suffix[1:].lower()
    if kind not in _KINDS:
        raise InputError(f"{file} names no kind of picture; end it in .png, .svg or .pdf")
    try:
        file.write_bytes(render(figure, kind))
    except OSError as error:
        raise InputError(f"cannot write the picture {file}: {error.strerror}") from None


def one_line(text: str, most: int) -> str:
    """Printable, and shortened in the middle, since names tend to differ at their ends."""
    text = "".join(c if c.isprintable() else " " for c in text)
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}…{text[1 - half :]}"


@contextmanager
def _any_script() -> Iterator[None]:
    """A name in a script that the font lacks is drawn as boxes, without a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
