"""From the [protocol] table to a protocol and its checked options."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from netemu.agent import Protocol
from netemu.errors import InputError, suggest
from netemu.protocols import ALIASES, PROTOCOLS
from netemu.scenario.code import is_code, load_code
from netemu.scenario.load import explain
from netemu.scenario.model import ProtocolTable
from netemu.weights import Matrix

_CHECKED = (int, float, bool, str, int | None, float | None, Matrix)


def find_protocol(name: object) -> Protocol:
    """By name, from "file.py:function", or the function itself, decorated or not."""
    if isinstance(name, str) and not is_code(name):
        key = name.strip().lower().replace("_", "-")
        found = PROTOCOLS.get(ALIASES.get(key, key))
        if found is None:
            raise InputError(f"unknown protocol {name!r}; {suggest(key, [*PROTOCOLS, *ALIASES])}")
        return found
    rule: Any = load_code(name) if isinstance(name, str) else name
    try:
        return rule if isinstance(rule, Protocol) else Protocol(rule)
    except TypeError as error:
        raise InputError(f"protocol.name: {error}, and {rule!r:.60} is not") from None


def options_for(protocol: Protocol, table: ProtocolTable) -> dict[str, Any]:
    """The protocol function's keywords, with its defaults filled in."""
    _, *parameters = inspect.signature(protocol.rule).parameters.values() or [None]
    named = {p.name: p for p in parameters if p and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    options = dict(table.model_extra or {})
    for key in options:
        if key not in named and len(named) == len(parameters):
            hint = suggest(key, [*ProtocolTable.model_fields, *named])
            raise InputError(f"protocol: unknown key {key!r} for {protocol.name}; {hint}")
    if "schedule" in named and table.schedule is not None:  # the protocol's own keyword comes first
        options["schedule"] = table.schedule
    for key, parameter in named.items():
        if key in options:
            options[key] = _checked(key, options[key], parameter.annotation)
        elif parameter.default is parameter.empty:
            raise InputError(f"{protocol.name} needs a value for protocol.{key}")
        elif isinstance(parameter.default, int | float | str | list | dict | np.ndarray):
            options[key] = parameter.default
    return options


def with_chosen_matrix(protocol: Protocol, options: dict[str, Any]) -> Protocol:
    """A keyword of the type `Matrix` lets a scenario choose what the protocol mixes with."""
    for key, parameter in inspect.signature(protocol.rule).parameters.items():
        if parameter.annotation == Matrix:
            return replace(protocol, matrix=options[key])
    return protocol


def _checked(key: str, value: object, annotation: Any) -> object:
    try:
        return TypeAdapter(annotation).validate_python(value) if annotation in _CHECKED else value
    except ValidationError as error:
        raise InputError(f"protocol.{key}: {explain(error)}") from None
