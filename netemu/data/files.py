"""A data file's bytes, unpacked if its name says that it is compressed."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

from netemu import limits
from netemu.errors import InputError

UNREADABLE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def read_bytes(path: Path) -> bytes:
    chunks, size = [], 0
    try:
        check_bytes(path, path.stat().st_size)
        with _opened(path) as stream:
            while chunk := stream.read(2**24):
                check_bytes(path, size := size + len(chunk))
                chunks.append(chunk)
    except UNREADABLE as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from None
    return b"".join(chunks)


def read_text(path: Path) -> str:
    text = read_bytes(path).decode("utf-8-sig", "backslashreplace")
    if "\0" in text:
        raise InputError(
            f"{path.name} is not UTF-8 text; save it as CSV UTF-8, as LIBSVM text or as .npz"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_bytes(path: Path, size: int) -> None:
    if size > limits.DATA_FILE_BYTES:
        raise InputError(
            f"{path.name} is past the limit of {limits.DATA_FILE_BYTES / 2**30:g} GiB for a data "
            "file, unpacked; use a sample of its rows"
        )


def _opened(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(suffix, open)
        return opener(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files; unpack it and name one")
        check_bytes(path, archive.getinfo(names[0]).file_size)
        return archive.open(names[0])
