"""The values that one key takes in a sweep, each with the form in which tables show it."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from netemu import limits
from netemu.errors import InputError
from netemu.scenario.settings import full_key, parse_value

Shown = str | int | float
_RANGE = re.compile(r"(\d{1,19})\.\.(\d{1,19})")
# A quoted string, or any one character.
_PIECE = re.compile(r"""  "(?:\\.|[^"\\])*"  |  '[^']*'  |  .  """, re.VERBOSE | re.DOTALL)


@dataclass(frozen=True)
class Value:
    """One value of a varied key: as the user gave it, and as tables show it."""

    given: Any
    shown: Shown
    in_file: bool  # then a path is relative to the scenario file


def make_axis(key: str, values: Any, *, in_file: bool = False) -> list[Value]:
    """From a list, a range such as "0..4", or a single value. Repeats count once."""
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    listed = list(islice(_unrolled(values if several else [values]), limits.SWEEP_CELLS + 1))
    if not listed:
        raise InputError(f"the sweep gives {key} no values; list at least one")
    if len(listed) > limits.SWEEP_CELLS:
        raise InputError(
            f"{key} has more values than the limit of {limits.SWEEP_CELLS:,} cells; give it fewer"
        )
    distinct = {_identity(value): value for value in listed}.values()
    names = [_name(value, key) for value in distinct]
    counts = Counter(names)
    return [
        Value(value, name if counts[name] == 1 else f"{name} #{number}", in_file)
        for number, (value, name) in enumerate(zip(distinct, names, strict=True), 1)
    ]


def parse_vary(texts: Iterable[str]) -> dict[str, list[Any]]:
    """The values in "table.key=a,b,c" texts."""
    varied: dict[str, list[Any]] = {}
    for text in texts:
        key, _, values = text.partition("=")
        parts = [part.strip() for part in _split(values)]
        if not all(parts):
            raise InputError(f"--vary {text} lacks a value; write it like links.loss=0,0.1,0.2")
        varied.setdefault(full_key(key.strip()), []).extend(map(parse_value, parts))
    return varied


def _split(text: str) -> Iterator[str]:
    """At the commas outside brackets and quotes."""
    depth, part = 0, ""
    for piece in _PIECE.findall(text):
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        if piece == "," and not depth:
            yield part
            part = ""
        else:
            part += piece
    yield part


def _unrolled(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, str) and (ends := _RANGE.fullmatch(value)):
            yield from range(int(ends[1]), int(ends[2]) + 1)
        else:
            yield value.item() if isinstance(value, np.generic) else value


def _plain(value: Any) -> Shown | None:
    """The value as a number or as text, unless it is an object such as a graph or a function."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike | timedelta):
        return str(value)
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        return None


def _identity(value: Any) -> Shown:
    plain = _plain(value)
    return id(value) if plain is None else plain


def _name(value: Any, key: str) -> Shown:
    plain = _plain(value)
    if plain is not None:
        return plain
    names = (getattr(value, attribute, None) for attribute in ("name", "__name__"))
    return next((n for n in names if isinstance(n, str) and n), key.rpartition(".")[2])
