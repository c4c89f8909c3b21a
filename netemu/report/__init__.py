"""Presenting runs: the summary in words, plots, and one HTML page."""
