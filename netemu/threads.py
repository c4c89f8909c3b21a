"""One BLAS thread everywhere: sums then run in one order, and give the same bits."""

import math
import os

from netemu.host import cgroups

ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def blas_settings() -> dict[str, str]:
    """What a process elsewhere needs in its environment to choose the same kernels as this one."""
    chosen = ("OPENBLAS_", "NPY_DISABLE_CPU_FEATURES", "MKL_CBWR")
    settings = {name: value for name, value in os.environ.items() if name.startswith(chosen)}
    return settings | ONE_THREAD


def usable_cores() -> int:
    """The number of cores that this process may run on, and has the quota to keep busy."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    return math.ceil(min(cores, cgroups.cores()))
