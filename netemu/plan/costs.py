"""What a run's work costs, counted and never timed, so that no result depends on the machine.

The unit is one multiplication in a product of a matrix and a vector, about 0.4 ns. The figures need
only be right to a factor of two: they decide how often a run is measured, and nothing else.
"""

from dataclasses import dataclass

from netemu.objectives import Problem

SECOND_OF_WORK = 2_500_000_000

# The interpreter's own time, beside the arithmetic.
_ITERATION = 30_000  # of one agent
_SAMPLE = 20_000  # to take, send and file one agent's sample
_POINT = 400_000  # to join the agents' samples, and to measure and write a row
_DATA_ROW = 50  # for the exponentials and logarithms of one row's loss
# For each entry of an agent's x.
_MIXING = 10
_COPYING = 10
_DEAREST_GUESS = 200  # times `data_row`: what a row of a user's loss is taken to cost at worst


@dataclass(frozen=True)
class WorkPrices:
    """The cost of each thing that a run does.

    data_row: the loss and gradient of one row of data.
    iteration, gradient: one agent's, with the iteration's gradients left out.
    point: one sample of every agent, and every measure that needs no data.
    full_pass, test_pass: over all the training rows, and over all the test rows.
    guessed: the loss is a user's, and a row may cost any multiple of `data_row`.
    """

    data_row: float
    iteration: float
    gradient: float
    point: float
    full_pass: float
    test_pass: float
    guessed: bool

    @property
    def exact_row(self) -> float:
        """The passes over the data that one exact row of the curve takes."""
        return self.full_pass + self.test_pass

    def work(self, iterations: int, gradients: int) -> float:
        """The cost of so many of each, summed over the agents."""
        return iterations * self.iteration + gradients * self.gradient

    def sure_work(self, iterations: int, gradients: int) -> float:
        """As much of `work` as a pass over the data can be compared with."""
        doubt = _DEAREST_GUESS if self.guessed else 1
        return self.work(iterations, 0) / doubt + self.work(0, gradients)

    def is_slight(self, passes: float) -> bool:
        """Whether passes over the data of this cost add little to that of a point."""
        return not self.guessed and passes <= self.point


def costs_of(problem: Problem) -> WorkPrices:
    """From the sizes of the problem's data, batches and x."""
    agents, rows = len(problem.parts), len(problem.whole.loss)
    data_row = problem.work / rows + _DATA_ROW
    batch = problem.whole.batch or rows
    rows_a_gradient = float(problem.parts.sizes.clip(max=batch).mean())
    return WorkPrices(
        data_row=data_row,
        iteration=_ITERATION + _MIXING * problem.dimension,
        gradient=data_row * rows_a_gradient,
        point=_POINT + agents * (_SAMPLE + _COPYING * problem.dimension),
        full_pass=data_row * rows,
        test_pass=data_row * len(problem.test or ()),
        guessed=problem.is_users_code,
    )
