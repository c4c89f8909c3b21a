"""The `emulate` fixture. Every pytest beside netemu loads this, so it imports nothing of ours."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from netemu.result import Result


@pytest.fixture
def emulate(tmp_path: Path) -> Callable[..., "Result"]:
    """`netemu.testing.run`, with each run's folder kept under the test's tmp_path."""
    from netemu.testing import run

    numbers = count(1)

    def run_and_keep(scenario: Any = None, /, **settings: Any) -> "Result":
        settings.setdefault("out", tmp_path / f"run-{next(numbers)}")
        return run(scenario, **settings)

    return run_and_keep
