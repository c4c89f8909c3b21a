"""What runs the drivers. Each engine drives the same ones, and reports to the same observer.

`sim` steps them all in this process. Any other engine is one of the `launchers`, which starts a
`node` for each agent, and then leaves the run to the `coordinator`.
"""
