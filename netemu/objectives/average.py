"""The loss whose minimiser is the mean of the rows."""

import numpy as np

from netemu.objectives.loss import Gradient, Hessian, Labels, Loss, Rows
from netemu.vectors import Vector

_SMALL = 32  # dimensions, up to which a matrix is cheaper to work with than its products


class Average(Loss):
    """½ ‖x − z‖² for each row z. The labels are not used."""

    exact_hessian = True

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        gaps = x - features
        return float(np.vdot(gaps, gaps)) / 2, gaps.sum(axis=0)

    def gradient(self) -> Gradient:
        count, total = len(self), self.features.sum(axis=0)
        return lambda x: count * x - total

    def hessian(self, x: Vector) -> Hessian:
        count = len(self)
        if len(x) <= _SMALL:
            return count * np.eye(len(x))
        return lambda v: count * v
