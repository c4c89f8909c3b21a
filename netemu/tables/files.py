"""A file's bytes and its text, unpacked if its name says that it is compressed."""

import bz2
import gzip
import lzma
import math
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from netemu.errors import InputError

UNREADABLE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STORED_TABLES = (".parquet", ".pq", ".feather", ".arff")  # these state their columns' names

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CHUNK_BYTES = 2**24
_REASON_CHARACTERS = 200  # a parser may quote a whole line


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case: ".csv" for "rows.CSV.gz"."""
    packed = path.suffix.lower() in (*_OPENERS, ".zip")
    return Path(path.stem if packed else path).suffix.lower()


def read_bytes(path: Path, limit: int) -> bytes:
    """The unpacked content, which is refused once it passes `limit` bytes."""
    chunks, size = [], 0
    try:
        check_bytes(path, path.stat().st_size, limit)
        with _opened(path, limit) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                check_bytes(path, size, limit)
                chunks.append(chunk)
    except UNREADABLE as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from None
    return b"".join(chunks)


def read_text(path: Path, limit: int) -> str:
    """The content of a UTF-8, UTF-16 or Windows-1252 file, with Unix line ends, in NFC."""
    from charset_normalizer import from_bytes

    # A table need not look like any language, so the library is given next to nothing to judge
    # that by. It then takes the first encoding in which all the bytes are valid.
    match = from_bytes(
        read_bytes(path, limit),
        steps=1,
        chunk_size=1,
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252, and its name ends in no "
            "other format that netemu reads; save it as CSV UTF-8, or convert it from its own "
            "encoding, as in: iconv -f SHIFT_JIS -t UTF-8 old.csv > new.csv"
        )
    text = str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def check_bytes(path: Path, size: int, limit: int) -> None:
    """Refuse a file that holds `size` bytes, if that is past `limit`."""
    if size > limit:
        shown = f"{limit / 2**30:g} GiB" if limit >= 2**30 else f"{limit / 2**20:g} MiB"
        raise InputError(
            f"{path.name} is past the limit of {shown} for such a file, unpacked; use a part of it"
        )


@contextmanager
def parsing(name: str, form: str, extra: str = "") -> Iterator[None]:
    """Report whatever a library's parser raises as bad input. `extra` is what installs it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if extra and isinstance(error, ImportError):
            raise InputError(f'to read {name}, run: pip install "netemu[{extra}]"') from None
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        reason = " ".join(reason.split())[:_REASON_CHARACTERS]
        raise InputError(f"{name} cannot be read as {form}: {reason}") from None


def _opened(path: Path, limit: int) -> Any:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return _OPENERS.get(suffix, open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files; unpack it and name one")
        check_bytes(path, archive.getinfo(names[0]).file_size, limit)
        return archive.open(names[0])
