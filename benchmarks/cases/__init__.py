"""The cases, by name. The first line of each one's docstring is its help."""

from collections.abc import Callable

from benchmarks.bench import Bench, Case
from benchmarks.cases.arrays import giant, matrix, sweep
from benchmarks.cases.measuring import measuring
from benchmarks.cases.peers import headline, lossy, million, startup
from benchmarks.cases.size import agents, crash, crowds, faults, memory, sparse, tenfold
from benchmarks.cases.wide import wide

_ALL = (
    *(headline, lossy, faults, startup, memory, crowds, crash, agents, tenfold, million, sparse),
    *(matrix, sweep, giant, measuring, wide),
)
CASES: dict[str, Callable[[Bench], Case]] = {case.__name__: case for case in _ALL}
