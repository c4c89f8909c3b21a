"""The loss whose minimiser is the mean of the rows."""

import numpy as np

from netemu.objectives.loss import Gradient, Hessian, Labels, Loss, Rows
from netemu.vectors import Vector


class Average(Loss):
    """½ ‖x − z‖²."""

    exact_hessian = True

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        gaps = x - features
        return float(np.vdot(gaps, gaps)) / 2, gaps.sum(axis=0)

    def gradient(self) -> Gradient:
        count, total = len(self), self.features.sum(axis=0)
        return lambda x: count * x - total

    def hessian(self, x: Vector) -> Hessian:
        count = len(self)
        return count * np.eye(len(x)) if len(x) <= 32 else lambda v: count * v
