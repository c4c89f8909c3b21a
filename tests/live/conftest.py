import pytest

from tests.live.stage import Stage
from tests.shell import shell

__all__ = ["shell"]


@pytest.fixture
def stage(tmp_path):
    made = []

    def make(**settings):
        made.append(Stage(tmp_path / f"run{len(made)}", **settings))
        return made[-1]

    yield make
    for one in made:
        one.folder.close()
