"""The run folder: its layout, and how it is written and read.

It knows nothing of how a run is planned, carried out or presented.
"""
