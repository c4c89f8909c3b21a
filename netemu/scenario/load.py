"""From a file and settings such as "links.loss" to a validated scenario."""

import inspect
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from netemu import limits
from netemu.errors import InputError, suggest
from netemu.paths import user_path
from netemu.protocols import PROTOCOLS
from netemu.scenario.fields import Table
from netemu.scenario.links import LinksTable
from netemu.scenario.model import AgentsTable, ProtocolTable, Scenario
from netemu.scenario.problem import ProblemTable
from netemu.scenario.topology import TopologyTable

Source = str | PathLike[str] | Mapping[str, Any] | None

TABLES: dict[str, type[Table]] = {
    "topology": TopologyTable,
    "problem": ProblemTable,
    "protocol": ProtocolTable,
    "links": LinksTable,
    "agents": AgentsTable,
}
# A table's name alone stands for its main key, as the flags --topology and --protocol do.
MAIN_KEYS = {"topology": "graph", "problem": "kind", "protocol": "name"}
_OTHER_LENGTH = {"iterations": "duration", "duration": "iterations"}


def load_scenario(
    source: Source, settings: Mapping[str, Any], in_file: Collection[str] = ()
) -> Scenario:
    """Settings beat the file. Its paths are relative to it, and theirs to the working folder.

    `in_file` names the settings that were taken from the file, as a sweep's are.
    """
    tables = read_tables(source)
    tables.pop("sweep", None)
    _refuse_misplaced(tables)
    dotted = dotted_settings(settings)
    for key, value in dotted.items():
        table, _, name = key.rpartition(".")
        if _OTHER_LENGTH.get(key) not in dotted:
            tables.pop(_OTHER_LENGTH.get(key, ""), None)
        if table:
            tables[table] = {**tables.get(table, {}), name: value}
        else:
            tables[name] = value
    try:
        scenario = Scenario.model_validate(tables)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    folder = user_path(source).parent if isinstance(source, str | PathLike) else Path()
    return _anchored(scenario, folder, dotted.keys() - in_file)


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
    try:
        if path.stat().st_size > limits.SCENARIO_FILE_BYTES:
            raise InputError(f"{path} is too large for a scenario; is it data? Then use --data")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the scenario {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise InputError(f"{path} is empty; to run the defaults, name no scenario")
    try:
        # A scenario copied from a web page often has no-break spaces, which TOML forbids.
        return tomllib.loads(re.sub(r"(?m)^[^\"'\n]*", lambda m: m[0].replace("\xa0", " "), text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}{_offending(text, error)}") from None


def _offending(text: str, error: Exception) -> str:
    if not (where := re.search(r"at line (\d+)", str(error))):
        return ""
    hint = (
        '; text needs quotes, as in "50ms"'
        if "value" in str(error) or "newline" in str(error)
        else ""
    )
    return f", in {text.split(chr(10))[int(where[1]) - 1][:60]!a}{hint}"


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
    """The keyword `name` of the Python interface, which holds dotted keys."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f'{name} takes a dict, as in {name}={{"links.loss": ...}}')
    return dict(given or {})


def dotted_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings, each under its full dotted name."""
    return dict(pair for key, value in settings.items() for pair in _dotted(key, value))


def full_key(key: str) -> str:
    """The dotted name of a key, which may go without its table: "loss" is "links.loss"."""
    if key in MAIN_KEYS:
        return f"{key}.{MAIN_KEYS[key]}"
    table, dot, inner = key.partition(".")
    if "." in inner:
        raise InputError(f"{key} goes too deep; give {table}.{inner.partition('.')[0]} as a whole")
    if dot and table not in TABLES:
        raise InputError(f"unknown table in {key!r}; {suggest(table, TABLES)}")
    if dot or key in Scenario.model_fields:
        return key
    homes = _homes()
    if key not in homes:
        elsewhere = f"write it with its table, as in protocol.{key} for a protocol's own key"
        nearest = get_close_matches(key.lower(), [*Scenario.model_fields, *homes], n=1)
        hint = suggest(key, nearest) if nearest else elsewhere
        raise InputError(f"unknown key {key!r}; {hint}")
    return f"{homes[key]}.{key}"


def explain(error: ValidationError) -> str:
    """The first thing wrong, in one line."""
    first = error.errors()[0]
    where = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        message = "this is required, and missing"
    elif first["type"] == "list_type" and isinstance(first["input"], dict):
        message = f"this is a list of tables; in a file, begin each with [[{where[1:]}]]"
    elif first["type"] == "list_type":
        message = f"this is a list; write it in brackets, as in [{first['input']!r:.60}]"
    elif first["type"] != "value_error":
        message = f"{message[0].lower()}{message[1:]}, not {first['input']!r:.60}"
    return f"{where[1:]}: {message}" if where else message


@cache
def _homes() -> dict[str, str]:
    rules = (inspect.signature(protocol.rule) for protocol in PROTOCOLS.values())
    homes = {key: "protocol" for rule in rules for key in list(rule.parameters)[1:]}
    return homes | {key: name for name, table in TABLES.items() for key in table.model_fields}


def _dotted(key: str, value: Any) -> Iterable[tuple[str, Any]]:
    if key in TABLES and isinstance(value, dict):
        return [(f"{key}.{name}", inner) for name, inner in value.items()]
    if key in TABLES and key not in MAIN_KEYS:
        raise InputError(f"{key} is a table, whose keys are {', '.join(TABLES[key].model_fields)}")
    return [(full_key(key), value)]


def _refuse_misplaced(tables: Mapping[str, Any]) -> None:
    homes = _homes()
    for key, value in tables.items():
        if key in homes:
            raise InputError(f"the key {key!r} belongs under [{homes[key]}]")
        if key in TABLES and not isinstance(value, dict):
            example = MAIN_KEYS.get(key, "key")
            raise InputError(f"{key} is a table: write [{key}], and under it {example} = ...")
        for inner in value if key in TABLES else ():
            if inner in Scenario.model_fields and inner not in TABLES[key].model_fields:
                raise InputError(f"the key {inner!r} belongs at the top, not under [{key}]")


def _anchored(scenario: Scenario, folder: Path, dotted: Collection[str]) -> Scenario:
    here, there = Path.cwd(), folder.absolute()
    update: dict[str, Any] = {}
    for name in MAIN_KEYS:
        table = getattr(scenario, name)
        from_here = table.relative_to(here)
        given = [key for key in type(table).model_fields if f"{name}.{key}" in dotted]
        update[name] = table.relative_to(there).model_copy(
            update={key: getattr(from_here, key) for key in given}
        )
    if isinstance(scenario.start, Path):
        update["start"] = (here if "start" in dotted else there) / scenario.start
    return scenario.model_copy(update=update)
