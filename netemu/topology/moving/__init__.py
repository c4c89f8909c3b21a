"""Graphs whose links change over time. Each source becomes a `History`, and that a `Graph`.

history.py   the rows of all links, and the graph that replays them
radios.py    links from positions and ranges, and the random waypoint model
tables.py    traces, contact lists, K7 files and tables of positions
headings.py  which of such a table's columns say when, who and where
cells.py     reading those columns
mahimahi.py  files of capacity
sampled.py   a function of time
saved.py     the file in which a run folder keeps a trace that was given in memory
"""
