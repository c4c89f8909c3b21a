import pytest

from netemu.problems.build import build_problem
from netemu.scenario.problem import ProblemTable


@pytest.fixture
def build():
    def build(agents=4, seed=0, **keys):
        return build_problem(ProblemTable(**keys), [str(i) for i in range(agents)], seed)

    return build
