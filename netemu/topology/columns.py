"""`topology.columns`: what the user says that a file's columns, or its edges' attributes, are."""

from collections.abc import Mapping, Sequence

from netemu.errors import InputError, suggest
from netemu.topology.moving.headings import ROLES, is_traced
from netemu.topology.quantities import QUANTITIES, check_unit, quantity_of, unit_in

Columns = Sequence[str] | Mapping[str, str]  # a role for each column in turn, or for some by name

SOURCE, TARGET, TIME, IGNORE = "source", "target", "time", "ignore"
_PLAIN_ROLES = (SOURCE, TARGET, TIME, IGNORE, *ROLES)


def check_roles(columns: Columns) -> None:
    """Refuse a role that is unknown, or given twice."""
    roles = _roles(columns)
    for role in roles:
        if role not in _PLAIN_ROLES and not quantity_of(role) and not is_traced(role):
            advice = suggest(role, [*_PLAIN_ROLES, *QUANTITIES])
            raise InputError(f"no column can be {role!r}; {advice}")
        if role != IGNORE and roles.count(role) > 1:
            raise InputError(f"only one column can be {role!r}")


def names_values(columns: Columns | None) -> bool:
    """Whether some column is given a quantity, such as latency, for its role."""
    return any(map(quantity_of, _roles(columns or ())))


def names_percent(columns: Columns | None) -> bool:
    """Whether some column is given a role in per cent, such as loss_pct."""
    return any(
        meaning.unit == "%" for meaning in map(quantity_of, _roles(columns or ())) if meaning
    )


def _roles(columns: Columns) -> list[str]:
    return list(columns.values() if isinstance(columns, Mapping) else columns)


def stated_roles(name: str, headings: Sequence[str], columns: Columns | None) -> dict[int, str]:
    """The roles that the user gives, by each column's place. A heading's unit carries over."""
    if columns is None:
        return {}
    check_roles(columns)
    if isinstance(columns, Mapping):
        roles = {_place(name, headings, str(key)): role for key, role in columns.items()}
    elif len(columns) > len(headings):
        raise InputError(
            f"topology.columns lists {len(columns)} columns, but {name} has {len(headings)}, "
            "leaving aside an unnamed index"
        )
    else:
        roles = dict(enumerate(columns))
    return {k: _with_unit(name, role, headings[k]) for k, role in roles.items()}


def _place(name: str, headings: Sequence[str], key: str) -> int:
    """A column by its heading, in any case, or by its number from 1."""
    for spelling in (str, str.casefold):
        known = [spelling(heading) for heading in headings]
        if spelling(key) in known:
            return known.index(spelling(key))
    if key.isdecimal() and 0 < int(key) <= len(headings):
        return int(key) - 1
    named = [heading for heading in headings if heading]
    advice = suggest(key, named) if named else f"it has {len(headings)} unnamed column(s)"
    raise InputError(f"topology.columns names {key!r}, which {name} does not have; {advice}")


def _with_unit(name: str, role: str, heading: str) -> str:
    meaning = quantity_of(role)
    unit = unit_in(heading)
    if meaning is None or meaning.unit or not unit:
        return role
    check_unit(f"{name}: {heading!r}", meaning.quantity, unit)
    return f"{role} ({unit})"
