"""How bytes travel between processes: frames along the links, and control messages beside them.

`interface` is all that a node knows of either, and `connect` chooses what stands behind it.
"""
