"""Keeping an event loop's hands off the protocols."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unhooked_generators() -> Iterator[None]:
    """A running loop adopts every async generator and closes it later. Agents step their own."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, None)
    try:
        yield
    finally:
        if hooks.firstiter:  # nodes that share a loop may end in any order
            sys.set_asyncgen_hooks(*hooks)
