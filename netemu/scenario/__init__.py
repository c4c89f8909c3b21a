"""The scenario: every setting of a run, as validated tables."""
