"""Features made ready for a problem: dense where that pays, standardised, with an intercept."""

from typing import Any

import numpy as np

from netemu.data.dataset import Dataset, check_size
from netemu.vectors import Rows

_DENSE_SHARE = 0.1  # of values that are set, from which dense products are the faster
_SMALL_COLUMNS, _SMALL_VALUES = 1000, 2**25  # so little that sparing the agents SciPy pays more
_ROUNDING = 1e-12  # of a mean square: a smaller variance is the rounding of a constant column


def prepared(data: Dataset, dtype: Any, *, standardize: bool, intercept: bool) -> Rows:
    """The features in `dtype`. Standardising goes by the training rows alone."""
    features = data.features
    rows, columns = features.shape
    if not isinstance(features, np.ndarray):
        small = columns <= _SMALL_COLUMNS and rows * columns <= _SMALL_VALUES
        if not small and features.nnz < _DENSE_SHARE * rows * columns:
            return _sparse(data, standardize, intercept).astype(dtype, copy=False)
        features = dense(data.name, features)
    if standardize:
        training = features[: data.training_rows]
        varies = training.max(axis=0) > training.min(axis=0)
        features = features - np.where(varies, training.mean(axis=0, dtype=np.float64), 0)
        features /= np.where(varies, training.std(axis=0, dtype=np.float64), 1)
    if intercept:
        features = np.hstack([features, np.ones((rows, 1), features.dtype)])
    return np.ascontiguousarray(features, dtype)


def dense(name: str, features: Rows) -> Rows:
    """The features as an array, unless that would pass the limit."""
    if isinstance(features, np.ndarray):
        return features
    check_size(name, *features.shape)
    return features.toarray()


def _sparse(data: Dataset, standardize: bool, intercept: bool) -> Rows:
    """Centring would fill in every zero, so sparse columns are only scaled."""
    from scipy import sparse

    features = data.features
    if standardize:
        training = features[: data.training_rows]
        squares = training.power(2).mean(axis=0)
        variance = squares - training.mean(axis=0) ** 2
        spread = np.sqrt(np.where(variance > _ROUNDING * squares, variance, 1))
        features = features @ sparse.diags_array(1 / spread)
    if intercept:
        features = sparse.hstack([features, sparse.csr_array(np.ones((features.shape[0], 1)))])
    return sparse.csr_array(features)
