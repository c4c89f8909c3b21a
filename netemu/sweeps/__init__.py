"""A grid of runs: its cells, the workers that run them, and their comparison."""
