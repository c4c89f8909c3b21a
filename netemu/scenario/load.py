"""From a file and settings such as "links.loss" to a validated scenario."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from netemu.errors import InputError
from netemu.scenario.fields import with_files_in
from netemu.scenario.files import Source, folder_of, read_tables
from netemu.scenario.formats import refuse_later_format, upgraded
from netemu.scenario.model import Scenario
from netemu.scenario.settings import COLUMNS, MAIN_KEYS, TABLES, dotted_settings, table_of_each_key

__all__ = ["explain", "load_scenario"]

_LENGTHS = {"iterations", "duration"}
_TABLES_WITH_PATHS = ("topology", "problem", "protocol", "links", "agents")


def load_scenario(
    source: Source, settings: Mapping[str, Any], in_file: Collection[str] = ()
) -> Scenario:
    """Settings beat the file. Its paths are relative to it, and theirs to the working folder.

    `in_file` names the settings that were taken from the file, as a sweep's are.
    """
    tables = read_tables(source)
    refuse_later_format(tables)
    tables.pop("sweep", None)
    _refuse_misplaced(tables)
    dotted = dotted_settings(settings)
    if dotted.get("engine") == "sim" and "engine" not in in_file:
        tables = _off_the_wall(tables)
    tables = upgraded(_overlaid(tables, dotted))
    try:
        scenario = Scenario.model_validate(tables)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    return _with_absolute_paths(scenario, folder_of(source), dotted.keys() - in_file)


def explain(error: ValidationError) -> str:
    """The first thing wrong, in one line, as in "faults[2].kind: ..."."""
    first = error.errors()[0]
    where = "".join(map(_step_of_path, first["loc"])).removeprefix(".")
    given = f"{first['input']!r:.60}"
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        message = "this is required, and missing"
    elif first["type"] == "list_type" and isinstance(first["input"], dict):
        message = f"this is a list of tables; in a file, begin each with [[{where}]]"
    elif first["type"] == "list_type":
        message = f"this is a list; write it in brackets, as in [{given}]"
    elif first["type"] != "value_error":  # pydantic's own sentence
        message = f"{message[0].lower()}{message[1:]}, not {given}"
    return f"{where}: {message}" if where else message


def _step_of_path(step: int | str) -> str:
    return f"[{step + 1}]" if isinstance(step, int) else f".{step}"


def _refuse_misplaced(tables: Mapping[str, Any]) -> None:
    homes = table_of_each_key()
    for key, value in tables.items():
        if key in homes:
            raise InputError(f"the key {key!r} belongs under [{homes[key]}]")
        if key not in TABLES:
            continue
        if not isinstance(value, dict):
            example = MAIN_KEYS.get(key, "key")
            raise InputError(f"{key} is a table: write [{key}], and under it {example} = ...")
        for inner in value:
            if inner in Scenario.model_fields and inner not in TABLES[key].model_fields:
                raise InputError(f"the key {inner!r} belongs at the top, not under [{key}]")


def _off_the_wall(tables: dict[str, Any]) -> dict[str, Any]:
    """A wall-clock scenario as `sim` replays it: on the virtual clock, with its links emulated."""
    if tables.get("clock") != "wall":
        return tables
    links = {**tables.get("links", {}), "transport": "zmq", "inject": True}
    return tables | {"clock": "virtual", "links": links}


def _overlaid(tables: Mapping[str, Any], dotted: Mapping[str, Any]) -> dict[str, Any]:
    """The tables with the settings in them. A length replaces the file's, of either kind."""
    replaced = _LENGTHS if _LENGTHS & dotted.keys() else ()
    merged = {key: value for key, value in tables.items() if key not in replaced}
    roles = {}
    for key, value in dotted.items():
        table, _, name = key.rpartition(".")
        if key.startswith(f"{COLUMNS}."):
            roles[key.removeprefix(f"{COLUMNS}.").strip('"')] = value
        elif table:
            merged[table] = {**merged.get(table, {}), name: value}
        else:
            merged[name] = value
    if roles:
        merged["topology"] = _with_roles(merged.get("topology", {}), roles)
    return merged


def _with_roles(topology: Mapping[str, Any], roles: dict[str, Any]) -> dict[str, Any]:
    """The table, with these columns' roles beside those that it gives."""
    given = topology.get("columns") or {}
    if not isinstance(given, Mapping):
        raise InputError(f"{COLUMNS} is a list already; give all the columns' roles in one way")
    return {**topology, "columns": {**given, **roles}}


def _with_absolute_paths(scenario: Scenario, folder: Path, given: Collection[str]) -> Scenario:
    """The keys in `given` are relative to the working folder, and the others to `folder`."""
    update: dict[str, Any] = {}
    for name in _TABLES_WITH_PATHS:
        table = getattr(scenario, name)
        from_here = table.relative_to(Path.cwd())
        keys = [key for key in type(table).model_fields if f"{name}.{key}" in given]
        update[name] = table.relative_to(folder).model_copy(
            update={key: getattr(from_here, key) for key in keys}
        )
    faults_folder = Path.cwd() if "faults" in given else folder
    update["faults"] = [with_files_in(faults_folder, fault) for fault in scenario.faults]
    if isinstance(scenario.start, Path):
        base = Path.cwd() if "start" in given else folder
        update["start"] = base / scenario.start
    return scenario.model_copy(update=update)
