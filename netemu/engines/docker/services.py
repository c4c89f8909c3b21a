"""The compose file: one service an agent, each with its own bundle, on an internal network."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from netemu.engines.wiring import Address

Service = dict[str, Any]
PORT = 7000
OBSERVER_ADDRESS = Address(f"observer:{PORT}")
BUNDLE = "/netemu/own.bundle"
UNPRIVILEGED = 65532  # the image's user


def service_names(agents: Sequence[str]) -> list[str]:
    """By the agents' names where every one is plain enough for a host or file, else by number."""
    plain = all(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) and len(name) < 40 for name in agents)
    return [f"agent-{name if plain else number}" for number, name in enumerate(agents)]


def addresses(agents: Sequence[str]) -> list[Address]:
    return [Address(f"{service}:{PORT}") for service in service_names(agents)]


def container_user() -> str:
    """The user of containers that read this process's private files. It is never root."""
    return f"{os.getuid()}:{os.getgid()}" if os.getuid() else f"{UNPRIVILEGED}:{UNPRIVILEGED}"


def hand_over(path: Path) -> None:
    """Give a private file to `container_user`."""
    if not os.getuid():
        os.chown(path, UNPRIVILEGED, UNPRIVILEGED)


def literal(text: str) -> str:
    """Compose substitutes variables in every value."""
    return text.replace("$", "$$")


def mounted(file: str, target: str = BUNDLE) -> dict[str, Any]:
    """A file beside the compose file."""
    return {"type": "bind", "source": f"./{file}", "target": target, "read_only": True}


def agent_services(agents: Sequence[str]) -> dict[str, Service]:
    """Each mounts the bundle that lies beside the compose file."""
    return {
        service: {
            "command": ["node", BUNDLE],
            "user": container_user(),
            "labels": {"netemu.agent": literal(name)},
            "volumes": [mounted(f"{service}.bundle")],
        }
        for name, service in zip(agents, service_names(agents), strict=True)
    }


def compose_text(
    services: Mapping[str, Service],
    image: str,
    environment: Mapping[str, str | None],
    **more: Any,
) -> str:
    """A variable of None takes its value from wherever Compose runs."""
    common = {
        "image": image,
        "pull_policy": "never",
        "environment": {name: value and literal(value) for name, value in environment.items()},
        "read_only": True,
        "tmpfs": ["/tmp"],
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges:true"],
        # The name of a dead peer must fail soon, and not be asked of the world outside.
        "dns": ["127.0.0.1"],
        "dns_opt": ["timeout:1", "attempts:1"],
        "dns_search": ["."],
    }
    document = {
        "x-node": common,
        # Unlike a service's name, a host name survives `docker network connect`.
        "services": {
            name: {_MERGE: common, "hostname": name, **service}
            for name, service in services.items()
        },
        "networks": {"default": {"internal": True}},
        **more,
    }
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=200)


class _Merge(str):
    """YAML's "<<" key."""


class _Dumper(yaml.SafeDumper):
    ANCHOR_TEMPLATE = "shared%d"


_MERGE = _Merge("<<")
_Dumper.add_representer(_Merge, lambda d, key: d.represent_scalar("tag:yaml.org,2002:merge", "<<"))
