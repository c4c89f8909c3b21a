"""Seeded runs with default settings, checked against independent optima and a grid of steps."""
