"""A bundle file: one line that says whose it is and which Python wrote it, and then a pickle."""

import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from netemu.driver import Bundle
from netemu.errors import InputError
from netemu.transport.endpoints import STARTUP_LIMIT, Address, Endpoints, ip_endpoints
from netemu.transport.zeromq.security import Keyring
from netemu.transport.zeromq.tcp import expecting_stalls

Role = Literal["node", "observe"]  # the command that starts the file
_MAGIC = "netemu-bundle-1"
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_LONGEST_HEADER = 100  # bytes


@dataclass(frozen=True)
class AgentFile:
    """What an agent's bundle file holds.

    with_rows: gives the bundle its objective, from rows on the agent's host, if it has none.
    saves_x: the node writes its x on its host.
    """

    bundle: Bundle
    endpoints: Endpoints
    with_rows: Callable[[Bundle], Bundle] | None = None
    saves_x: bool = False


def tcp_agent_files(
    bundles: Sequence[Bundle],
    addresses: Sequence[Address],
    observer: Address | None,
    keys: Mapping[int, Keyring],
    wait: float = STARTUP_LIMIT,
) -> list[AgentFile]:
    """One for each agent of a run over IP, with only its own keys and listeners."""
    if not bundles[0].datagram_bytes:
        bundles = list(map(expecting_stalls, bundles))
    return list(map(AgentFile, bundles, ip_endpoints(bundles, addresses, observer, keys, wait)))


def pack(role: Role, pickled: bytes) -> bytes:
    """The bytes of a bundle file."""
    return f"{_MAGIC} {role} {_PYTHON}\n".encode() + pickled


def unpack(role: Role, packed: bytes, name: str) -> Any:
    """Load what was packed, which runs its code. An InputError calls the file `name`."""
    header, _, pickled = packed.partition(b"\n")
    words = header[:_LONGEST_HEADER].decode(errors="replace").split()
    if len(words) != 3 or words[0] != _MAGIC:
        raise InputError(f"{name} is not a bundle; `netemu bundle` writes them")
    _, its_role, its_python = words
    if its_role != role:
        raise InputError(f"{name} is started with `netemu {its_role}`")
    if its_python != _PYTHON:
        raise InputError(f"{name} was written by Python {its_python}, and this is Python {_PYTHON}")
    try:
        return pickle.loads(pickled)
    except Exception as error:
        raise InputError(
            f"{name} failed to load: {type(error).__name__}: {error}; "
            "it needs the netemu and the packages that it was written with"
        ) from None


def read_bundle_file(role: Role, path: Path) -> Any:
    """An `AgentFile` for the role "node", and an `ObserverFile` for "observe"."""
    try:
        packed = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the bundle {path}: {error.strerror}") from None
    return unpack(role, packed, str(path))


def write_bundle_file(packed: bytes, path: Path) -> None:
    """The file must be new. Only its owner can read it, for it holds rows and a secret key."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(packed)
