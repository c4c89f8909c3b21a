"""The central solver of an operator problem."""

import numpy as np

from netemu.objectives.objective import Objective
from netemu.vectors import Vector

_DENSE = 200  # dimensions, up to which a Jacobian by differences is affordable
_NEWTON_STEPS = 30
_SOLVED = 1e-9  # of the operator's norm near the start


def find_zero(f: Objective) -> Vector | None:
    """Where f's operator vanishes, if Powell's hybrid method or Newton-Krylov soon gets there."""
    from scipy.optimize import root  # it is slow to import

    def operator(x: Vector) -> Vector:
        vector: Vector = f.evaluate(x[None]).gradients[0]
        return vector

    at_start = float(np.linalg.norm(operator(f.x0)))
    try:
        tolerance = _SOLVED * (at_start or float(np.linalg.norm(operator(f.x0 + 1))))
        if at_start <= tolerance:
            return f.x0
        if len(f.x0) <= _DENSE:
            found = root(operator, f.x0, method="hybr", options={"xtol": 1e-14})
        else:
            options = {"maxiter": _NEWTON_STEPS, "fatol": tolerance / len(f.x0)}
            found = root(operator, f.x0, method="krylov", options=options)
    except (ArithmeticError, ValueError):
        return None
    return np.asarray(found.x) if np.linalg.norm(found.fun) <= tolerance else None
