"""What the launcher asks of the fork server, and what it hears back."""

from pathlib import Path
from typing import NamedTuple


class Prepare(NamedTuple):
    """Import these modules from this `sys.path`, for a run of so many agents."""

    import_path: list[str]
    modules: list[str]
    agents: int


class Spawn(NamedTuple):
    """Fork a process that runs the agent's bundle file."""

    agent: int


class Kill(NamedTuple):
    """Send the agent's process SIGKILL. No `Exited` follows."""

    agent: int


class Spawned(NamedTuple):
    """The agent has a new process."""

    agent: int
    pid: int


class Exited(NamedTuple):
    """The agent's process has ended unasked, or could not be made."""

    agent: int
    cause: str


def bundle_path(folder: Path, agent: int) -> Path:
    """Where in the run's private folder the launcher puts an agent's bundle file."""
    return folder / f"{agent}.bundle"
