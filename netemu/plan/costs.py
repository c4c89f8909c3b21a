"""What a run's work costs, counted and never timed, so that no result depends on the machine.

The unit is one multiplication in a product of a matrix and a vector, about 0.4 ns. The figures need
only be right to a factor of two: they decide how often a run is measured, and nothing else.
"""

from dataclasses import dataclass

import numpy as np

from netemu.objectives import Problem
from netemu.objectives.linear import Linear

SECOND_OF_WORK = 2_500_000_000

# The interpreter's own time, beside the arithmetic.
_ITERATION = 30_000  # of one agent
_SAMPLE = 20_000  # to take, send and file one agent's sample
_POINT = 400_000  # to join the agents' samples, and to measure and write a row
_STACKED_ITERATION = 20_000  # of all agents together, on `arrays`
_STACKED_POINT = 150_000  # as `_POINT`, on `arrays`
_DATA_ROW = 50  # for the exponentials and logarithms of one row's loss
_DERIVATIVE = 10  # for one row's derivative alone, in a linear loss
# For each entry of an agent's x.
_MIXING = 10
_COPYING = 10
_SPARSE_PRODUCT = 3  # times a dense one
_DEAREST_GUESS = 200  # times `data_row`: what a row of a user's loss is taken to cost at worst


@dataclass(frozen=True)
class WorkPrices:
    """The cost of each thing that a run does.

    data_row: the loss and gradient of one row of data.
    iteration, gradient: one agent's, with the iteration's gradients left out.
    quick_gradient: the same gradient on the engine that is quickest at it.
    point: one sample of every agent, and every measure that needs no data.
    stacked_iteration, stacked_point: of all agents on `arrays`, with one gradient each.
    full_pass, test_pass: over all the training rows, and over all the test rows.
    guessed: the loss is a user's, and a row may cost any multiple of `data_row`.
    """

    data_row: float
    iteration: float
    gradient: float
    quick_gradient: float
    point: float
    stacked_iteration: float
    stacked_point: float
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
        """As much of `work` as a pass over the data can be compared with, on any engine."""
        doubt = _DEAREST_GUESS if self.guessed else 1
        return self.work(iterations, 0) / doubt + gradients * self.quick_gradient

    def is_slight(self, passes: float) -> bool:
        """Whether passes over the data of this cost add little to that of a point."""
        return not self.guessed and passes <= self.point


def costs_of(problem: Problem) -> WorkPrices:
    """From the sizes of the problem's data, batches and x."""
    agents, rows = len(problem.parts), len(problem.whole.loss)
    data_row = problem.work / rows + _DATA_ROW
    batch = problem.whole.batch or rows
    rows_a_gradient = float(problem.parts.sizes.clip(max=batch).mean())
    quick_gradient = _quick_row(problem) * rows_a_gradient
    numbers = agents * problem.dimension
    return WorkPrices(
        data_row=data_row,
        iteration=_ITERATION + _MIXING * problem.dimension,
        gradient=data_row * rows_a_gradient,
        quick_gradient=quick_gradient,
        point=_POINT + agents * _SAMPLE + _COPYING * numbers,
        stacked_iteration=_STACKED_ITERATION + agents * quick_gradient + _MIXING * numbers,
        stacked_point=_STACKED_POINT + _COPYING * numbers,
        full_pass=data_row * rows,
        test_pass=data_row * len(problem.test or ()),
        guessed=problem.is_users_code,
    )


def _quick_row(problem: Problem) -> float:
    """One row of a gradient, which may skip zeros or read float32 where a measure does neither."""
    loss = problem.whole.loss
    products = problem.work / len(loss)
    if not (isinstance(loss, Linear) and loss.dense):
        return products + _DATA_ROW
    if problem.whole.batch and problem.whole.batch < problem.parts.sizes.max():
        precision = np.dtype(loss.window_precision).itemsize / np.dtype(loss.dtype).itemsize
        return products * precision + _DERIVATIVE
    return products * min(_SPARSE_PRODUCT * loss.share_multiplied, 1) + _DERIVATIVE
