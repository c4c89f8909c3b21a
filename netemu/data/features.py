"""Features made ready for a problem: dense where that pays, standardised, with an intercept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netemu.data.dataset import Dataset, check_size
from netemu.vectors import Rows, Vector

_DENSE_SHARE = 0.1  # of values that are set, from which dense products are the faster
_SMALL_COLUMNS, _SMALL_VALUES = 1000, 2**25  # so little that sparing the agents SciPy pays more
_ROUNDING = 1e-12  # of a mean square: a smaller variance is the rounding of a constant column


@dataclass(frozen=True, eq=False)
class Scaling:
    """What is taken from each column, what it is then divided by, and whether ones are added."""

    centre: Vector | None = None
    spread: Vector | None = None
    intercept: bool = False

    def apply(self, features: Rows) -> Rows:
        """The rows, scaled. Sparse ones stay sparse, unless they are centred."""
        if self.centre is not None:
            features = dense("the data", features) - self.centre
            features /= self.spread
        elif self.spread is not None:
            from scipy import sparse

            features = features @ sparse.diags_array(1 / self.spread)
        if not self.intercept:
            return features
        ones = np.ones((features.shape[0], 1), features.dtype)
        if isinstance(features, np.ndarray):
            return np.hstack([features, ones])
        from scipy import sparse

        return sparse.hstack([features, sparse.csr_array(ones)], format="csr")


def prepared(
    data: Dataset, dtype: Any, *, standardize: bool, intercept: bool
) -> tuple[Rows, Scaling]:
    """The features in `dtype`, and their scaling, which goes by the training rows alone."""
    features = data.features
    rows, columns = features.shape
    small = columns <= _SMALL_COLUMNS and rows * columns <= _SMALL_VALUES
    if isinstance(features, np.ndarray) or small or features.nnz >= _DENSE_SHARE * rows * columns:
        features = dense(data.name, features)
    scaling = Scaling(intercept=intercept)
    if standardize:
        scaling = _standardising(features[: data.training_rows], intercept)
    features = scaling.apply(features)
    if isinstance(features, np.ndarray):
        return np.ascontiguousarray(features, dtype), scaling
    from scipy import sparse

    return sparse.csr_array(features).astype(dtype, copy=False), scaling


def dense(name: str, features: Rows) -> Rows:
    """The features as an array, unless that would pass the limit."""
    if isinstance(features, np.ndarray):
        return features
    check_size(name, *features.shape)
    return features.toarray()


def _standardising(training: Rows, intercept: bool) -> Scaling:
    """Centring would fill in every zero, so sparse columns are only scaled."""
    if isinstance(training, np.ndarray):
        varies = training.max(axis=0) > training.min(axis=0)
        centre = np.where(varies, training.mean(axis=0, dtype=np.float64), 0)
        spread = np.where(varies, training.std(axis=0, dtype=np.float64), 1)
        return Scaling(centre, spread, intercept)
    squares = training.power(2).mean(axis=0)
    variance = squares - training.mean(axis=0) ** 2
    return Scaling(None, np.sqrt(np.where(variance > _ROUNDING * squares, variance, 1)), intercept)
