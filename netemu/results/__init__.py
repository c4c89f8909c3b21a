"""What a run leaves: the observer's measures, the run folder, and the ways to read it."""
