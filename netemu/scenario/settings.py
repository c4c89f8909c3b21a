"""Settings: the values that flags, `--set` and keywords lay over a scenario file.

A setting's full name is dotted, as in "links.loss". It may go without its table ("loss"), so no
two tables have a key of the same name, but for `seed`, which alone is the run's, and
`override`, which alone is the links'.
"""

import inspect
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

from netemu.errors import InputError, suggest
from netemu.protocols import PROTOCOLS
from netemu.scenario.agents import AgentsTable
from netemu.scenario.fields import Table
from netemu.scenario.links import LinksTable
from netemu.scenario.model import ProtocolTable, Scenario
from netemu.scenario.problem import ProblemTable
from netemu.scenario.topology import TopologyTable

TABLES: dict[str, type[Table]] = {
    "topology": TopologyTable,
    "problem": ProblemTable,
    "protocol": ProtocolTable,
    "links": LinksTable,
    "agents": AgentsTable,
}
# A table's name alone stands for its main key, as the flags --topology and --protocol do.
MAIN_KEYS = {"topology": "graph", "problem": "kind", "protocol": "name"}
COLUMNS = "topology.columns"  # the one key with keys of its own: a file's headings


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """The settings in "table.key=value" texts."""
    settings = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{text!r} needs a value, as in links.loss=0.1")
        settings[key.strip()] = parse_value(value)
    return settings


def parse_value(text: str) -> Any:
    """A TOML value, where text needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def keyed(name: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """What was given for a Python keyword, such as `set`, that takes a dict of dotted keys."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f'{name} takes a dict, as in {name}={{"links.loss": ...}}')
    return dict(given or {})


def dotted_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings, each under its full name. A whole table becomes one setting a key."""
    dotted: dict[str, Any] = {}
    for key, value in settings.items():
        if key in TABLES and isinstance(value, dict):
            dotted |= {f"{key}.{name}": inner for name, inner in value.items()}
        elif key in TABLES and key not in MAIN_KEYS:
            keys = ", ".join(TABLES[key].model_fields)
            raise InputError(f"{key} is a table, whose keys are {keys}")
        else:
            dotted[full_key(key)] = value
    return dotted


def full_key(key: str) -> str:
    """The dotted name of a key, which may go without its table: "loss" is "links.loss"."""
    if key in MAIN_KEYS:
        return f"{key}.{MAIN_KEYS[key]}"
    if key.startswith((f"{COLUMNS}.", "columns.")):
        return f"topology.{key.removeprefix('topology.')}"
    if "." in key:
        table, name, *deeper = key.split(".")
        if deeper:
            raise InputError(f"{key} goes too deep; give {table}.{name} as a whole")
        if table not in TABLES:
            raise InputError(f"unknown table in {key!r}; {suggest(table, TABLES)}")
        return key
    if key in Scenario.model_fields:
        return key
    homes = table_of_each_key()
    if key in homes:
        return f"{homes[key]}.{key}"
    nearest = get_close_matches(key.lower(), [*Scenario.model_fields, *homes], n=1)
    if nearest:
        raise InputError(f"unknown key {key!r}; {suggest(key, nearest)}")
    raise InputError(
        f"unknown key {key!r}; write it with its table, as in protocol.{key} "
        "for a protocol's own key"
    )


@cache
def table_of_each_key() -> dict[str, str]:
    """For every key below the top level, the built-in protocols' own included, its table."""
    homes: dict[str, str] = {}
    for protocol in PROTOCOLS.values():
        _node, *options = inspect.signature(protocol.rule).parameters
        homes |= dict.fromkeys(options, "protocol")
    for name, table in TABLES.items():
        homes |= {key: name for key in table.model_fields if key not in Scenario.model_fields}
    return homes | {"override": "links"}
