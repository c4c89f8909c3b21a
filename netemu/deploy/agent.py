"""One agent from its bundle file, in a container or on any host."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import uvloop

from netemu.engines.node import serve
from netemu.engines.parcel import AgentParcel, read_parcel
from netemu.errors import InputError


def run_agent(path: Path, out: Path | None, wait: float | None) -> tuple[bool, str]:
    """Return whether it did all of its work, and a line that says how it ended."""
    # A container's first process ignores any signal that it has no handler for.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parcel: AgentParcel = read_parcel("node", path)
    bundle, wiring = parcel.bundle, replace(parcel.wiring, wait=wait or parcel.wiring.wait)
    if out := out or (Path(f"{path.stem}.npz") if parcel.saves else None):
        _require_new(out)
    if parcel.own_rows:
        bundle = replace(bundle, setup=replace(bundle.setup, objective=parcel.own_rows()))
    outcome = uvloop.run(serve(bundle, wiring, alone=True))
    ended, saved = outcome.ended, ""
    if out and outcome.x:
        with out.open("xb") as file:
            np.savez(file, x=np.frombuffer(outcome.x)[None], nodes=np.array([bundle.name]))
        saved = f"; its x is in {out}"
    how = f"{ended.how} after {ended.iterations:,} iterations" if ended else "did not start"
    why = (ended and ended.cause) or outcome.reason
    finished = ended is not None and ended.how == "finished"
    return finished, f"agent {bundle.name} {how}{why and f': {why}'}{saved}"


def _require_new(out: Path) -> None:
    if os.path.lexists(out):
        raise InputError(f"{out} is already there; name a new file with --out")
    if not os.access(out.parent, os.W_OK | os.X_OK) or not out.parent.is_dir():
        raise InputError(f"cannot write x to the folder {out.parent}; name another with --out")
