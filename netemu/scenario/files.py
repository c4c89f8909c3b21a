"""Reading a scenario's TOML, with a plain message for each way that a file can be wrong."""

import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from netemu import limits
from netemu.errors import InputError
from netemu.paths import user_path

Source = str | PathLike[str] | Mapping[str, Any] | None  # a file, its tables, or the defaults

_BEFORE_ANY_QUOTE = re.compile(r"(?m)^[^\"'\n]*")


def read_tables(source: Source) -> dict[str, Any]:
    """The scenario as it is written, unchecked."""
    if source is None or isinstance(source, Mapping):
        return dict(source or {})
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"a scenario is a file or a dict, not {type(source).__name__}; "
            "give other things by keyword, as in topology=... or data=..."
        )
    path = user_path(source)
    text = _read_text(path)
    try:
        return tomllib.loads(_with_plain_spaces(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}{_offending_line(text, error)}") from None


def folder_of(source: Source) -> Path:
    """The folder that the scenario's own paths are relative to."""
    if isinstance(source, str | PathLike):
        return user_path(source).parent.absolute()
    return Path.cwd()


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > limits.SCENARIO_FILE_BYTES:
            raise InputError(f"{path} is too large for a scenario; is it data? Then use --data")
        text = path.read_text(encoding="utf-8-sig")
    except IsADirectoryError:
        raise InputError(
            f"{path} is a folder; name a file, such as a run's scenario.toml"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read the scenario {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise InputError(f"{path} is empty; to run the defaults, name no scenario")
    return text


def _with_plain_spaces(text: str) -> str:
    """A scenario copied from a web page often has no-break spaces, which TOML forbids."""
    return _BEFORE_ANY_QUOTE.sub(lambda found: found[0].replace("\N{NO-BREAK SPACE}", " "), text)


def _offending_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    message = str(error)
    place = re.search(r"at line (?P<number>\d+)", message)
    if not place:
        return ""
    line = text.split("\n")[int(place["number"]) - 1]
    quoted = f", in {line[:60]!a}"
    if "value" in message or "newline" in message:
        return f'{quoted}; text needs quotes, as in "50ms"'
    return quoted
