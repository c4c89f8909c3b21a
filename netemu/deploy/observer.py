"""The observer from its bundle file, for a run whose nodes somebody else starts."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from netemu.driver import Bundle
from netemu.engines.conductor import Conductor
from netemu.engines.interface import Fleet, Watcher
from netemu.engines.line import Line
from netemu.engines.security import Keyring
from netemu.plan.plan import Plan
from netemu.recording.recorder import Progress, Recorder
from netemu.result import Result
from netemu.runfolder.folder import RunFolder, require_free
from netemu.runner import record


@dataclass(frozen=True)
class ObserverParcel:
    """`files` begin the run folder: scenario.toml, and what it refers to."""

    plan: Plan
    files: dict[str, bytes]
    address: str
    keys: Keyring
    wait: float


def observe(
    parcel: ObserverParcel, out: Path | None, progress: Progress | None, launched: float
) -> Result:
    plan = parcel.plan
    if out:
        require_free(out)
    with closing(Line(parcel.address, plan.bundles, parcel.keys)) as line:
        folder = RunFolder(out, plan.method.protocol.name)
        for name, content in parcel.files.items():
            (folder.path / name).write_bytes(content)

        def conduct(bundles: Sequence[Bundle], watcher: Watcher) -> None:
            Conductor(line, bundles, Fleet(), watcher).run(parcel.wait)

        return record(conduct, Recorder(plan, folder, progress, launched))


def become_owner_of(folder: Path) -> None:
    """So that what a container writes there belongs to the user outside."""
    owner = folder.stat()
    os.setgroups([])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)
