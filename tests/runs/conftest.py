from functools import partial

import pytest

from tests.shell import shell

__all__ = ["shell"]


@pytest.fixture
def command(shell):
    """`shell.run`, with `summary` at hand."""
    command = partial(shell.run)
    command.summary = shell.summary
    return command
