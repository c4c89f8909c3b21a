"""Refusing a target that the problem cannot be measured against."""

from netemu.errors import InputError
from netemu.objectives import Problem
from netemu.scenario.model import Accuracy, Scenario


def check_target(scenario: Scenario, problem: Problem) -> None:
    """An accuracy needs a classifier, and test rows."""
    target = scenario.target
    if not isinstance(target, Accuracy):
        return
    if problem.test is None:
        raise InputError(
            f"the target {target} is an accuracy, and there are no test rows; set problem.test"
        )
    if problem.test.take(slice(1)).accuracy(problem.whole.x0) is None:
        raise InputError(
            f"the target {target} is an accuracy, and this problem has none; "
            "give an error, such as 1e-3"
        )
