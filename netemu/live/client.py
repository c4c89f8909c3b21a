"""Injecting and healing faults in a run, from any process of its owner."""

import os
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from netemu.errors import InputError
from netemu.live.injected import Selection, checked
from netemu.live.mailbox import MAILBOX, Message, Request
from netemu.paths import user_path
from netemu.runfolder.reading import read_summary
from netemu.scenario.faults import FaultTable
from netemu.scenario.fields import with_files_in
from netemu.units import format_duration, parse_duration

_LOOK_EVERY = 0.01  # seconds between looks for the answer
_PATIENCE = 120.0  # seconds; a run answers only when its agents have started
_HOW_TO_PLAY = "start one with `netemu run --clock wall --duration 10min`"

Names = Iterable[Any] | str | int | None  # several, or just one


class Done(NamedTuple):
    """The `faults` that began or ended, in words, at a `time` in seconds as in metrics.csv."""

    time: float
    faults: list[str]


class Client:
    """The live faults of the run in `folder`. Whatever cannot be done raises InputError."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def inject(
        self,
        /,
        kind: str,
        *,
        nodes: Names = None,
        links: Names = None,
        duration: str | timedelta | None = None,
        **settings: Any,
    ) -> Done:
        """Begin a fault now. If the agents are still starting, wait for that.

        Example:
            run.inject("crash", nodes=[3])
            run.inject("degrade", links=["0->1"], loss=0.5, duration="5s")

        Args:
            kind: As in a scenario's [[faults]], whose keys the others are too.
            duration: How long it lasts. Without one, it lasts until it is healed.
        """
        for key in ("at", "until"):
            if key in settings:
                raise InputError(f"a live fault begins now, so it takes a duration and no {key}")
        keys = {"kind": kind, "nodes": _listed(nodes), "links": _listed(links), **settings}
        if duration is not None:
            keys["until"] = _length(duration)
        table = with_files_in(Path.cwd(), checked(FaultTable, keys))
        return self._ask({"inject": table.model_dump(exclude_none=True)})

    def heal(self, *, nodes: Names = None, links: Names = None) -> Done:
        """End every fault that was injected, or only those on these agents or links."""
        which = checked(Selection, {"nodes": _listed(nodes), "links": _listed(links)})
        return self._ask({"heal": which.model_dump()})

    def refusal(self) -> str | None:
        """Why this run takes no live faults, if so."""
        summary = read_summary(self.folder)
        if summary["status"] != "running":
            return (
                f"the run in {self.folder} has ended ({summary['status']}); "
                f"to break a running one, {_HOW_TO_PLAY}"
            )
        if summary["clock"] != "wall":
            return (
                f"the run in {self.folder} is on the virtual clock, which takes only scheduled "
                f"faults; {_HOW_TO_PLAY}"
            )
        mailbox = self.folder / MAILBOX
        if not os.access(mailbox, os.W_OK | os.X_OK) and mailbox.exists():
            return self._not_the_owner()
        return None

    def _not_the_owner(self) -> str:
        return f"only the user who started the run in {self.folder} can inject and heal faults"

    def _ask(self, message: Message) -> Done:
        deadline = time.monotonic() + _PATIENCE
        with closing(Request(self.folder, message)) as request:
            while True:
                answer = self._poll(request)
                if answer:
                    break
                if time.monotonic() > deadline:
                    raise InputError(
                        f"the run in {self.folder} has not answered in {_PATIENCE:g} s; "
                        "it may be suspended, or still starting"
                    )
                time.sleep(_LOOK_EVERY)
        if "refusal" in answer:
            raise InputError(answer["refusal"])
        return Done(**answer)

    def _poll(self, request: Request) -> Message | None:
        refusal = self.refusal()
        if refusal:
            raise InputError(refusal)
        try:
            return request.poll()
        except PermissionError:
            raise InputError(self._not_the_owner()) from None


def connect(run_dir: str | os.PathLike[str]) -> Client:
    """The client of the run in this folder. It holds nothing open, and any thread may use it."""
    return Client(user_path(run_dir))


def _listed(names: Names) -> list[Any] | None:
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [names]
    return list(names)


def _length(duration: str | timedelta) -> str:
    try:
        nanoseconds = parse_duration(duration)
    except ValueError as error:
        raise InputError(f"the fault's duration: {error}") from None
    if not nanoseconds:
        raise InputError("a fault must last longer than nothing; to leave it on, give no duration")
    return format_duration(nanoseconds)
