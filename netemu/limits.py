"""The largest inputs that netemu takes. Anything past them is refused before work starts."""

AGENTS = 100_000
EDGES = 5_000_000
DIMENSIONS = 50_000_000  # columns of the data, and parameters of a model
DATA_VALUES = 2**30  # stored values, which take 8 GiB in float64
DATA_FILE_BYTES = 8 * 2**30  # once it is unpacked
GRAPH_FILE_BYTES = 256 * 2**20
SCENARIO_FILE_BYTES = 16 * 2**20
SWEEP_CELLS = 10_000
