"""Standard streams that were closed, as by `2>&-`, a daemon or pythonw."""

import os
import sys

_LAST_STANDARD = 2  # the descriptor of standard error


def fill_closed_descriptors() -> None:
    """Put the null device in their place, or the next socket would get what is printed."""
    descriptor = os.open(os.devnull, os.O_RDWR)  # the lowest that is free
    while descriptor <= _LAST_STANDARD:
        os.set_inheritable(descriptor, True)
        descriptor = os.open(os.devnull, os.O_RDWR)
    os.close(descriptor)


def fill_closed_streams() -> None:
    """Also give Python an output and an error stream, where it has None for a closed one."""
    fill_closed_descriptors()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
