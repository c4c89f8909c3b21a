"""The observer from its bundle file, for a run whose nodes somebody else starts."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from netemu.deploy.rows import RowCount
from netemu.driver import Bundle
from netemu.engines.coordinator import Coordinator
from netemu.engines.interface import Supervisor, Watcher
from netemu.host.quotas import require_open_files
from netemu.plan.plan import Plan
from netemu.recording.recorder import Progress, Recorder
from netemu.result import Result
from netemu.runfolder.folder import RunFolder, require_free
from netemu.runner import record
from netemu.transport.zeromq.control_server import ControlServer
from netemu.transport.zeromq.security import Keyring


@dataclass(frozen=True)
class ObserverFile:
    """What the observer's bundle file holds.

    first_files: what the run folder begins with: scenario.toml, and what it refers to.
    address: what the control socket binds.
    wait: the seconds for which it waits for the nodes to appear.
    rows: those on all hosts, by the hosts file, where only the nodes can confirm it.
    """

    plan: Plan
    first_files: dict[str, bytes]
    address: str
    keys: Keyring
    wait: float
    rows: int | None = None


def observe(
    file: ObserverFile, out: Path | None, progress: Progress | None, launched: float
) -> Result:
    """Wait for the nodes, start them, and record the run in `out`, or in a new folder in runs/."""
    plan = file.plan
    require_open_files(len(plan.bundles), "use fewer agents")
    if out:
        require_free(out)
    with closing(ControlServer(file.address, plan.bundles, file.keys)) as server:
        folder = RunFolder(out, plan.method.protocol.name)
        for name, content in file.first_files.items():
            (folder.path / name).write_bytes(content)

        def coordinate(bundles: Sequence[Bundle], watcher: Watcher) -> None:
            objection = RowCount(file.rows, len(bundles)).objection if file.rows else None
            Coordinator(
                server, bundles, Supervisor(), watcher, by_hand=True, objection=objection
            ).run(file.wait)

        return record(coordinate, Recorder(plan, folder, progress, launched))


def become_owner_of(folder: Path) -> None:
    """So that what a container writes there belongs to the user outside."""
    owner = folder.stat()
    os.setgroups([])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)
