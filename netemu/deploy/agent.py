"""One agent from its bundle file, in a container or on any host."""

import signal
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import uvloop

from netemu.deploy.model_file import ModelFile
from netemu.engines.bundle_file import AgentFile, read_bundle_file
from netemu.engines.node import NodeResult, serve
from netemu.host.quotas import require_open_files

_DESCRIPTORS_A_LISTENER = 4  # the connection, and the mailboxes of its socket and its monitor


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
    descriptors = len(bundle.links) + _DESCRIPTORS_A_LISTENER * len(bundle.listeners)
    require_open_files(descriptors, "give the agent fewer links")
    endpoints = replace(file.endpoints, wait=wait or file.endpoints.wait)
    if out is None and file.saves_x:
        out = Path(f"{path.stem}.npz")
    model = ModelFile(out, file) if out else None
    if file.with_rows:
        bundle = file.with_rows(bundle)
    if model and model.earlier_x is not None:
        bundle = replace(bundle, setup=replace(bundle.setup, x0=model.earlier_x))
    keep = partial(_keep, model, file) if model else None
    result = uvloop.run(serve(bundle, endpoints, alone=True, keep=keep))
    finished = result.ended is not None and result.ended.how == "finished"
    remarks = [f"agent {bundle.name} {_describe(result)}"]
    if finished and not endpoints.observer:  # so nobody else can say how it went
        shortfall = _shortfall(file, result)
        finished = not shortfall
        remarks.append(shortfall or f"its last map had {result.map_size} of the agents")
    if result.refusal:
        remarks.append(f"not everything was let in: {result.refusal}")
    if model and _spares_earlier_x(model, file, result):
        remarks.append(f"{out} is left as it was")
    elif model and result.x:
        model.save(result.x, finished=finished)
        remarks.append(model.failure or f"its x is in {out}")
        if model.earlier_x is not None:
            remarks.append("it began from the x that was there")
        finished &= not model.failure
    return AgentExit(finished, "; ".join(remarks))


def _keep(model: ModelFile, file: AgentFile, result: NodeResult) -> None:
    if result.x and not _spares_earlier_x(model, file, result):
        model.save(result.x)


def _spares_earlier_x(model: ModelFile, file: AgentFile, result: NodeResult) -> bool:
    """A node that returns after the end trains on its own rows alone, which spoils a shared x."""
    if file.endpoints.observer or model.earlier_x is None:
        return False
    return bool(file.bundle.links) and not result.had_company


def _shortfall(file: AgentFile, result: NodeResult) -> str | None:
    """Why the x of an agent that finished is not one that it shares with others, if it is not.

    To hear a sender is not enough: agents work together only if each has a path to the other.
    """
    if file.bundle.links and not result.heard:
        return "it never heard another agent"
    if result.map_size is None:
        return "it never found a whole map"
    if file.bundle.links and result.map_size == 1:
        return "it ended alone, since no other agent had a path both to it and from it"
    return None


def _describe(result: NodeResult) -> str:
    how, why = "did not start", result.reason
    if result.ended:
        how = f"{result.ended.how} after {result.ended.iterations:,} iterations"
        why = result.ended.cause or why
    return f"{how}: {why}" if why else how
