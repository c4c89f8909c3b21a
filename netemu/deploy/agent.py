"""One agent from its bundle file, in a container or on any host."""

import os
import signal
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import uvloop

from netemu.engines.bundle_file import AgentFile, read_bundle_file
from netemu.engines.node import NodeResult, serve
from netemu.errors import InputError


class AgentExit(NamedTuple):
    """Whether the agent did all of its work, and a line that says how it ended."""

    finished: bool
    message: str


def run_agent(path: Path, out: Path | None, wait: float | None) -> AgentExit:
    """Run the bundle file at `path`. `out` and `wait` take the place of its own defaults."""
    # Until the node has its own: a container's first process ignores a signal with no handler.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    file: AgentFile = read_bundle_file("node", path)
    bundle = file.bundle
    endpoints = replace(file.endpoints, wait=wait or file.endpoints.wait)
    if out is None and file.saves_x:
        out = Path(f"{path.stem}.npz")
    if out:
        _require_new(out)
    if file.read_objective:
        bundle = replace(bundle, setup=replace(bundle.setup, objective=file.read_objective()))
    result = uvloop.run(serve(bundle, endpoints, alone=True))
    message = f"agent {bundle.name} {_describe(result)}"
    if out and result.x:
        with out.open("xb") as saved:
            np.savez(saved, x=np.frombuffer(result.x)[None], nodes=np.array([bundle.name]))
        message += f"; its x is in {out}"
    return AgentExit(result.ended is not None and result.ended.how == "finished", message)


def _describe(result: NodeResult) -> str:
    how, why = "did not start", result.reason
    if result.ended:
        how = f"{result.ended.how} after {result.ended.iterations:,} iterations"
        why = result.ended.cause or why
    return f"{how}: {why}" if why else how


def _require_new(out: Path) -> None:
    if os.path.lexists(out):
        raise InputError(f"{out} is already there; name a new file with --out")
    if not os.access(out.parent, os.W_OK | os.X_OK) or not out.parent.is_dir():
        raise InputError(f"cannot write x to the folder {out.parent}; name another with --out")
