"""What a click asks of the run. It goes the way of `netemu inject` and `netemu heal`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from netemu.errors import InputError
from netemu.live import connect


class _Request(BaseModel, extra="forbid"):
    """One with no `kind` heals. It admits only what the page offers, and so names no file."""

    kind: Literal["crash", "pause", "cut", "degrade"] | None = None
    nodes: list[str] | None = None
    links: list[tuple[str, str]] | None = None
    duration: str | None = None
    settings: dict[Literal["loss", "latency"], str] = {}


def act(folder: Path, body: bytes) -> str:
    """Carry out a request in JSON, and say what was done. Raise InputError if it cannot be."""
    try:
        request = _Request.model_validate_json(body)
    except ValidationError:
        raise InputError("that is not a request that the page makes") from None
    run, nodes, links = connect(folder), request.nodes, request.links
    if request.kind is None:
        verb, done = "Ended", run.heal(nodes=nodes, links=links)
    else:
        settings = {str(key): value for key, value in request.settings.items()}
        verb = "Began"
        done = run.inject(
            request.kind, nodes=nodes, links=links, duration=request.duration, **settings
        )
    return f"{verb} at {done.time:.2f} s: {'; '.join(done.faults)}."
