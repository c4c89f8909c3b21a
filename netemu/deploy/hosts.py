"""The hosts file: the address of the observer and of each agent, and where an agent's rows are."""

import ipaddress
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from netemu.errors import InputError, suggest
from netemu.scenario.fields import Table
from netemu.scenario.files import read_tables
from netemu.scenario.load import explain
from netemu.transport.endpoints import Address

_HOST = r"[A-Za-z0-9][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\]"


class HostEntry(Table):
    """Where a party is called, and the interface that it listens on, if not the usual one."""

    address: str
    bind: str | None = Field(None, pattern=rf"^(\*|{_HOST})$")

    @field_validator("address")
    @classmethod
    def _host_and_port(cls, address: str) -> str:
        match = re.fullmatch(rf"({_HOST}):(?P<port>[0-9]{{1,5}})", address)
        if not match or not 0 < int(match["port"]) < 2**16:
            raise ValueError(f'{address!r} is not a host and a port, as in "node3.example:7000"')
        return address

    @property
    def resolved(self) -> Address:
        """A host may take its own name for loopback, so a name listens on every interface."""
        host, _, _ = self.address.rpartition(":")
        try:
            ipaddress.ip_address(host.strip("[]"))
        except ValueError:
            host = "127.0.0.1" if host == "localhost" else "*"
        return Address(self.address, self.bind or host)


class AgentEntry(HostEntry):
    """`data` is a file on the agent's host, which it reads its rows from, so many `rows`."""

    data: str | None = Field(None, min_length=1)
    rows: int | None = Field(None, gt=0)


def _short_form(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"address": entry}


class Hosts(Table):
    """`rows` counts the rows on all hosts, where the scenario's data is only a sample of them."""

    observer: Annotated[HostEntry, BeforeValidator(_short_form)] | None = None
    agents: dict[str, Annotated[AgentEntry, BeforeValidator(_short_form)]]
    rows: int | None = Field(None, gt=0)

    @property
    def all_rows(self) -> int | None:
        """`rows`, or else the sum of the agents' own."""
        return self.rows or sum(entry.rows or 0 for entry in self.agents.values()) or None

    def entries(self, names: Sequence[str]) -> list[AgentEntry]:
        """In the order of the graph's agents."""
        unknown = self.agents.keys() - set(names)
        if unknown:
            name = min(unknown)
            raise InputError(f"--hosts: the graph has no agent {name!r}; {suggest(name, names)}")
        missing = [name for name in names if name not in self.agents]
        if missing:
            raise InputError(f"--hosts: [agents] has no address for {', '.join(missing)}")
        return [self.agents[name] for name in names]


def read_hosts(path: Path) -> Hosts:
    """Raise InputError unless the file is well formed, and gives each party its own address."""
    if not path.is_file():
        raise InputError(f"--hosts: there is no file {path}")
    try:
        hosts = Hosts.model_validate(read_tables(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    holders = {hosts.observer.address: "the observer"} if hosts.observer else {}
    for name, entry in hosts.agents.items():
        if entry.address in holders:
            raise InputError(f"{path}: {holders[entry.address]} and {name} share {entry.address}")
        if hosts.all_rows and not entry.data:
            raise InputError(f"{path}: with rows, every agent needs its data, and {name} has none")
        holders[entry.address] = name
    _check_rows(hosts, path)
    return hosts


def _check_rows(hosts: Hosts, path: Path) -> None:
    """A wrong count would change the objective, so each must be one that somebody can check."""
    uncounted = [name for name, entry in hosts.agents.items() if entry.rows is None]
    counted = sum(entry.rows or 0 for entry in hosts.agents.values())
    if counted and uncounted:
        raise InputError(f"{path}: {uncounted[0]} has no rows; give every agent's, or none")
    if counted and hosts.rows not in (None, counted):
        raise InputError(f"{path}: rows is {hosts.rows:,}, and the agents' add up to {counted:,}")
    if hosts.rows and uncounted and not hosts.observer:
        raise InputError(
            f"{path}: with no observer, nobody can check rows; give each agent its own instead, "
            'as in { address = "...", data = "...", rows = 500 }'
        )
