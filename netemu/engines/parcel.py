"""A bundle file: one line that says whose it is and which Python wrote it, and then a pickle."""

import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from netemu.agent.setup import LocalObjective
from netemu.driver import Bundle
from netemu.engines.wiring import Wiring
from netemu.errors import InputError

Role = Literal["node", "observe"]  # the command that starts it
_MARK = "netemu-bundle-1"
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


@dataclass(frozen=True)
class AgentParcel:
    """own_rows: reads the objective on the agent's host. saves: it writes its last x there."""

    bundle: Bundle
    wiring: Wiring
    own_rows: Callable[[], LocalObjective] | None = None
    saves: bool = False


def seal(role: Role, pickled: bytes) -> bytes:
    return f"{_MARK} {role} {_PYTHON}\n".encode() + pickled


def unseal(role: Role, sealed: bytes, name: str) -> Any:
    head, _, pickled = sealed.partition(b"\n")
    words = head[:100].decode(errors="replace").split()
    if len(words) != 3 or words[0] != _MARK:
        raise InputError(f"{name} is not a bundle; `netemu bundle` writes them")
    if words[1] != role:
        raise InputError(f"{name} is started with `netemu {words[1]}`")
    if words[2] != _PYTHON:
        raise InputError(f"{name} was written by Python {words[2]}, and this is Python {_PYTHON}")
    try:
        return pickle.loads(pickled)
    except Exception as error:
        raise InputError(
            f"{name} failed to load: {type(error).__name__}: {error}; "
            "it needs the netemu and the packages that it was written with"
        ) from None


def read_parcel(role: Role, path: Path) -> Any:
    try:
        sealed = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the bundle {path}: {error.strerror}") from None
    return unseal(role, sealed, str(path))


def write_parcel(role: Role, pickled: bytes, path: Path) -> None:
    """Only its owner can read it, for it holds rows and a secret key."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(seal(role, pickled))
