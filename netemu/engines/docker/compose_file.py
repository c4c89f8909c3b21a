"""The compose file: one service an agent, each with its own bundle, on an internal network.

`compose_text` writes every such file: the compose engine's, `netemu bundle`'s and a clone's. They
differ only in their observer, and in whether the bundles are there before `up`.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from netemu.threads import blas_settings
from netemu.transport.endpoints import Address

Service = dict[str, Any]
PORT = 7000
OBSERVER_SERVICE = "observer"
OBSERVER_ADDRESS = Address(f"{OBSERVER_SERVICE}:{PORT}")
OWN_BUNDLE = PurePosixPath("/netemu/own.bundle")  # in each container
VOLUMES = PurePosixPath("/volumes")  # in the `plan` container, which has every party's
_UNPRIVILEGED = 65532  # the image's user
_LONGEST_NAME = 39  # a host name holds 63 characters, with the project's name before it
_RELAYED_SOCKET = "/netemu/launcher"
_BLAS_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_NO_NEW_PRIVILEGES = "no-new-privileges:true"
# For a service that reaches the launcher's socket or the user's own folder. Under SELinux no label
# lets a container connect to the one, and the other is not ours to relabel.
_WITHOUT_SELINUX = {"security_opt": [_NO_NEW_PRIVILEGES, "label=disable"]}


def compose_text(
    agents: Sequence[str], image: str, observer: Service, plan: Service | None = None
) -> str:
    """The file for agents of these names. `observer` is a `relay` or a `recorder`.

    Without `plan`, each bundle is a file beside the compose file, written on this host. With it,
    nothing in the file depends on this host: that service runs first, and writes each bundle into
    a volume of its own.
    """
    nodes: dict[str, Service] = {
        service: {"command": ["node", str(OWN_BUNDLE)], "labels": {"netemu.agent": _literal(name)}}
        for name, service in zip(agents, service_names(agents), strict=True)
    }
    services = {OBSERVER_SERVICE: observer | _WITHOUT_SELINUX, **nodes}
    parties = [name for name, service in services.items() if "command" in service]
    document: dict[str, Any] = {"networks": {"default": {"internal": True}}}
    environment: Mapping[str, str | None]
    if plan is None:
        environment = {name: _literal(value) for name, value in blas_settings().items()}
        for party in parties:
            service = {"user": container_user()} | services[party]
            services[party] = _mounting(service, _bind(f"{party}.bundle", str(OWN_BUNDLE)))
    else:
        environment = dict.fromkeys(_BLAS_VARIABLES)  # their values are taken at `up`
        planned = {"depends_on": {"plan": {"condition": "service_completed_successfully"}}}
        for party in parties:
            volume = f"{party}:{OWN_BUNDLE.parent}:ro"
            services[party] = _mounting(services[party] | planned, volume)
        plan = _mounting(plan, *(f"{party}:{VOLUMES / party}" for party in parties))
        services = {"plan": plan | _WITHOUT_SELINUX, **services}
        document["volumes"] = {party: {} for party in parties}
    return _dump(_confined(image, environment), services, document)


def relay(socket_file: str) -> Service:
    """An observer that only leads to the launcher's socket, which lies beside the compose file."""
    return {
        "entrypoint": ["python", "-m", "netemu.engines.docker.relay", str(PORT), _RELAYED_SOCKET],
        "user": container_user(),
        "volumes": [_bind(socket_file, _RELAYED_SOCKET)],
    }


def recorder(source: str, target: str) -> Service:
    """An observer that writes /project/runs, with the folder `source` mounted at `target`.

    It is root only until it has read its bundle, and then the owner of that folder.
    """
    return {
        "command": ["observe", str(OWN_BUNDLE), "--as-owner-of", target],
        "user": "0:0",
        "cap_add": ["DAC_OVERRIDE", "SETGID", "SETUID"],
        "working_dir": "/project",
        "volumes": [f"{source}:{target}"],
    }


def service_names(agents: Sequence[str]) -> list[str]:
    """By the agents' names where every one is plain enough for a host or file, else by number."""
    if all(map(_is_plain, agents)):
        return [f"agent-{name}" for name in agents]
    return [f"agent-{number}" for number in range(len(agents))]


def addresses(agents: Sequence[str]) -> list[Address]:
    """Where the containers of agents with these names call each other."""
    return [Address(f"{service}:{PORT}") for service in service_names(agents)]


def container_user() -> str:
    """The user of containers that read this process's private files. It is never root."""
    if os.getuid() == 0:
        return f"{_UNPRIVILEGED}:{_UNPRIVILEGED}"
    return f"{os.getuid()}:{os.getgid()}"


def hand_over(path: Path) -> None:
    """Give a private file to `container_user`."""
    if os.getuid() == 0:
        os.chown(path, _UNPRIVILEGED, _UNPRIVILEGED)


def _is_plain(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and bool(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name))


def _literal(text: str) -> str:
    """Compose substitutes variables in every value, unless the $ is doubled."""
    return text.replace("$", "$$")


def _bind(file: str, target: str) -> str:
    """`z` labels the file for SELinux, which only Compose's short syntax is sure to do."""
    return f"./{file}:{target}:ro,z"


def _mounting(service: Service, *volumes: object) -> Service:
    return service | {"volumes": [*service.get("volumes", ()), *volumes]}


def _confined(image: str, environment: Mapping[str, str | None]) -> Service:
    """What every service has in common."""
    return {
        "image": image,
        "pull_policy": "never",
        "environment": environment,
        "read_only": True,
        "tmpfs": ["/tmp"],
        "cap_drop": ["ALL"],
        "security_opt": [_NO_NEW_PRIVILEGES],
        # The name of a dead peer must fail soon, and not be asked of the world outside.
        "dns": ["127.0.0.1"],
        "dns_opt": ["timeout:1", "attempts:1"],
        "dns_search": ["."],
    }


def _dump(common: Service, services: Mapping[str, Service], rest: Mapping[str, Any]) -> str:
    # Unlike a service's name, a host name survives `docker network connect`.
    merged = {
        name: {_MergeKey("<<"): common, "hostname": name, **service}
        for name, service in services.items()
    }
    document = {"x-node": common, "services": merged, **rest}
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=200)


class _MergeKey(str):
    """YAML's "<<", which PyYAML would otherwise quote as text."""


class _Dumper(yaml.SafeDumper):
    ANCHOR_TEMPLATE = "shared%d"


_Dumper.add_representer(
    _MergeKey, lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:merge", "<<")
)
