"""Seeded files for the cases, each written when it is first needed."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

FORMATS = ("csv", "csv.gz", "libsvm", "npz")


@cache
def sparse_rows(folder: Path, rows: int, columns: int) -> Path:
    """A LIBSVM file with 0.1% of its values set, and two classes."""
    rng, path = np.random.default_rng(0), folder / f"sparse-{rows}x{columns}.libsvm"
    features = sparse.random(rows, columns, 0.001, "csr", random_state=rng)
    dump_svmlight_file(features, np.sign(features @ rng.standard_normal(columns) + 1e-9), str(path))
    return path


@cache
def dense_rows(folder: Path, kind: str, rows: int, columns: int) -> Path:
    """Gaussian rows with two classes, in one of the FORMATS."""
    rng, path = np.random.default_rng(0), folder / f"dense-{rows}x{columns}.{kind}"
    features = rng.standard_normal((rows, columns)).round(4)
    labels = np.where(rng.logistic(size=rows) < features[:, 0], 1, -1)
    if kind == "npz":
        np.savez(path, X=features, y=labels)
    elif kind == "libsvm":
        dump_svmlight_file(features, labels, str(path), zero_based=False)
    else:
        np.savetxt(path, np.column_stack([features, labels]), "%g", ",")
    return path


@cache
def edge_table(folder: Path, nodes: int) -> Path:
    """A one-way ring with three random chords a node, each link with a latency and a loss."""
    rng, path = np.random.default_rng(0), folder / f"edges-{nodes}.csv"
    lines = [
        f"n{node},n{(node + hop) % nodes},{rng.integers(1, 80)}ms,{rng.integers(20)}%"
        for node in range(nodes)
        for hop in (1, *rng.choice(nodes - 2, 3, replace=False) + 2)
    ]
    path.write_text("\n".join(["sender,receiver,latency,loss", *lines]) + "\n")
    return path
