"""The memory that this process may use: the host's, or less in a container or a Slurm job."""

import psutil

from netemu.errors import InputError
from netemu.host import cgroups


def total_memory() -> int:
    """In bytes, whoever holds it now."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit()))


def free_memory() -> int:
    """The bytes that this process, and those that it starts, can still take."""
    return int(min(psutil.virtual_memory().available, cgroups.free_memory()))


def require_free_memory(needed: int, what: str, way_out: str, *, in_own_group: bool = True) -> None:
    """Raise InputError unless `what`, such as "40 processes", can have so many more bytes."""
    on_host = psutil.virtual_memory().available
    in_group = cgroups.free_memory() if in_own_group else on_host
    if needed <= min(on_host, in_group):
        return
    free = f"{in_units(on_host)} is free"
    if in_group < on_host:
        free = f"the memory limit of this container or job leaves {in_units(in_group)}"
    raise InputError(f"{what} need about {in_units(needed)}, and {free}; {way_out}")


def in_units(size: float) -> str:
    """A number of bytes, as in "480 MiB" or "1.5 GiB"."""
    if size < 2**30:
        return f"{size / 2**20:,.0f} MiB"
    return f"{size / 2**30:,.1f} GiB"
