"""From whatever `problem.data` holds to a `Dataset`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from netemu import limits
from netemu.data import NAMED, named
from netemu.data.arrays import from_arrays, label_array
from netemu.data.dataset import Dataset, Reading, joined, with_test
from netemu.data.idx import holds_idx, read_idx_folder
from netemu.data.libsvm import NamedText, is_libsvm, read_libsvm
from netemu.data.matrices import read_matrices
from netemu.data.npz import read_npz
from netemu.errors import InputError
from netemu.tables.arrays import ARRAY_FILES
from netemu.tables.files import SPREADSHEETS, STORED_TABLES, format_suffix, read_text
from netemu.tables.table import Table, from_frame

_NEAR_FILES, _NEAR_NAME = 1000, 0.75  # files to compare a missing name with, and how like it


class Part(NamedTuple):
    """A name, and a path, a data frame, a matrix or the pair (X, y)."""

    name: str
    source: Any


def load(source: Any, reading: Reading, agents: Sequence[str] = (), test: Any = None) -> Dataset:
    """Read `source`, with `test` as its test rows. A folder's files may be named after `agents`."""
    try:
        parts = _parts(source, "data", agents)
        blocks = _blocks(parts + ([] if test is None else _parts(test, "test data", ())), reading)
    except OSError as error:
        raise InputError(f"cannot read the data: {error}") from None
    data = blocks[0]
    if comes_in_parts(source):
        name = Path(source).name if _is_path(source) else "data"
        data = joined(name, blocks[: len(parts)])
    return data if test is None else with_test(data, joined("test data", blocks[len(parts) :]))


def comes_in_parts(source: Any) -> bool:
    """Whether `source` is a folder or a list that has one file, frame or pair an agent."""
    if _is_path(source):
        return os.path.isdir(source) and not holds_idx(Path(source))  # noqa: PTH112
    if isinstance(source, tuple) and len(source) == 2 and _is_frame(source[0]):
        return False
    return isinstance(source, list | tuple) and bool(source) and all(map(_is_part, source))


def _parts(source: Any, name: str, agents: Sequence[str]) -> list[Part]:
    if comes_in_parts(source):
        if _is_path(source):
            return [Part(file.name, file) for file in _files(Path(source), agents)]
        return [Part(f"{name}[{k}]", part) for k, part in enumerate(source)]
    if _is_path(source):
        return [Part(Path(source).name, _existing(Path(source)))]
    if not isinstance(source, str):
        return [Part(name, source)]
    if source in named.BUNDLED:
        return [Part(source, named.bundled(source))]
    if source in named.PUBLISHED:
        return [Part(source, named.cached(source, lambda path: load(path, Reading())))]
    raise InputError(f"{source} cannot be the {name} here; give a file")


def _is_path(value: Any) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and value not in NAMED)


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "iloc")


def _is_part(value: Any) -> bool:
    return _is_frame(value) or (isinstance(value, tuple) and _is_pair(value))


def _is_pair(value: Any) -> bool:
    if not isinstance(value, list | tuple) or len(value) != 2:
        return False
    if isinstance(value, tuple):
        return hasattr(value[0], "__len__")
    return len(getattr(value[0], "shape", ())) > 1


def _existing(path: Path) -> Path:
    if not path.exists():
        beside = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        nearest = get_close_matches(
            path.name, [*NAMED, *beside[:_NEAR_FILES]], n=1, cutoff=_NEAR_NAME
        )
        advice = f"did you mean {nearest[0]}?" if nearest else f"names are {', '.join(NAMED)}"
        raise InputError(f"there is no data file or folder {path}; {advice}")
    return path


def _files(folder: Path, agents: Sequence[str]) -> list[Path]:
    """By the agents' names if the files bear them, and otherwise with 2 before 10."""
    files = [
        file
        for file in folder.iterdir()
        if file.is_file() and not file.name.lower().startswith((".", "readme", "license", "~$"))
    ]
    if not files:
        raise InputError(f"the folder {folder} has no data files; put in one an agent")
    for stems in ({f.stem: f for f in files}, {Path(f.stem).stem: f for f in files}):
        if len(stems) == len(files) and set(stems) == set(agents):
            return [stems[agent] for agent in agents]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def _blocks(parts: list[Part], reading: Reading) -> list[Dataset]:
    """One block a part. LIBSVM files are read together, as are tables, to share their columns."""
    blocks: dict[int, Dataset] = {}
    texts: dict[int, NamedText] = {}
    frames: dict[int, Table] = {}
    for k, (name, part) in enumerate(parts):
        if _is_frame(part):
            frames[k] = from_frame(name, part)
        elif not isinstance(part, Path):
            x, y = part if _is_pair(part) else (part, None)
            if _is_frame(x):
                frames[k] = from_frame(name, _labelled(name, x, y, reading))
            else:
                blocks[k] = from_arrays(name, x, y, reading)
        elif part.is_dir():
            blocks[k] = replace(read_idx_folder(part), name=name)
        elif part.suffix.lower() == ".npz":
            blocks[k] = read_npz(part, reading)
        elif format_suffix(part) in ARRAY_FILES:
            content = read_matrices(part, reading)
            if isinstance(content, Table):
                frames[k] = content
            else:
                blocks[k] = content
        elif format_suffix(part) in (*SPREADSHEETS, *STORED_TABLES):
            frames[k] = _table(name, part, None, reading)
        elif is_libsvm(text := read_text(part, limits.DATA_FILE_BYTES)):
            texts[k] = NamedText(name, text)
        else:
            frames[k] = _table(name, part, text, reading)
    if texts:
        blocks.update(zip(texts, read_libsvm(list(texts.values()), reading), strict=True))
    if frames:
        from netemu.data.frames import from_frames

        blocks.update(zip(frames, from_frames(list(frames.values()), reading), strict=True))
    elif reading.label is not None or reading.ignore:
        raise InputError(
            f"problem.label and problem.ignore name columns of a table, and {parts[0].name} is "
            "not one; leave them out"
        )
    return [blocks[k] for k in range(len(parts))]


def read_cells(path: Path, reading: Reading) -> Table:
    """The table in one file, with its cells as they are."""
    return _table(path.name, _existing(path), None, reading)


def _table(name: str, path: Path, text: str | None, reading: Reading) -> Table:
    """The table of a file, whose `text` has been read if it has one."""
    from netemu.data.frames import checked
    from netemu.tables.read import read_table, sheet_table
    from netemu.tables.sheet import Sheet

    options: dict[str, Any] = {"header": reading.header, "decimal": reading.decimal}
    options["advice"] = "set problem.decimal to ',' or '.'"
    if text is None:
        return checked(read_table(path, limits.DATA_FILE_BYTES, **options), reading)
    return checked(sheet_table(Sheet(name, text), **options), reading)


def _labelled(name: str, frame: Any, y: Any, reading: Reading) -> Any:
    """The frame with y as its last column, matched by position."""
    if reading.label is not None:
        raise InputError(f"{name} comes with its labels; leave out problem.label")
    if y is None or not reading.labelled:
        return frame
    frame = frame.copy(deep=False)
    frame.insert(frame.shape[1], "(label)", label_array(name, y, len(frame)))
    return frame
