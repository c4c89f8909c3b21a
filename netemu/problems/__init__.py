"""Building the problem of a run from its [problem] table: the data, the split and the loss."""
