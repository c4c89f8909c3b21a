"""The largest inputs that netemu takes. Anything past them is refused before work starts."""

AGENTS = 100_000
EDGES = 5_000_000
DIMENSIONS = 50_000_000
DATA_VALUES = 2**30
DATA_FILE_BYTES = 8 * 2**30
GRAPH_FILE_BYTES = 256 * 2**20
SCENARIO_FILE_BYTES = 16 * 2**20
SWEEP_CELLS = 10_000
