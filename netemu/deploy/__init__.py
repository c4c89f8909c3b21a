"""Runs that are planned in one place and started elsewhere: by Compose, or by hand."""
