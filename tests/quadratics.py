"""Uneven quadratics, whose gradients and optimum are known in closed form."""

import numpy as np


class Quadratics:
    """f_i(x) = ½ Σ_j h_ij (x_j − c_ij)²."""

    def __init__(self, agents, dimension=3, seed=0):
        rng = np.random.default_rng(seed)
        self.h = rng.uniform(0.5, 2, (agents, dimension))
        self.c = rng.normal(1, 2, (agents, dimension))
        self.optimum = (self.h * self.c).sum(0) / self.h.sum(0)

    def gradients(self, x):
        return self.h * (x - self.c)

    @property
    def problem(self):
        """The [problem] table."""
        h, c = self.h, self.c

        def quadratic(x, agent):
            return h[agent] @ (x - c[agent]) ** 2 / 2, h[agent] * (x - c[agent])

        return {"kind": quadratic, "parameters": h.shape[1], "convex": True, "l2": 0}

    @property
    def averaging(self):
        """The [problem] table in which agent i holds the vector c_i."""
        return {"kind": "average", "data": (self.c, np.zeros(len(self.c))), "split": "order"}
