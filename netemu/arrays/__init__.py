"""The `arrays` engine: one call of the protocol runs all agents, on arrays with a row for each.

With no fault, all agents make each exchange together, so a run is a series of rounds. Protocols,
objectives, link models and draws are those of every engine. Only the bookkeeping of an exchange,
and of time, has a second form here, and it follows the drivers' to rounding.

    support.py    what it can run
    probe.py      whether a user's protocol is right when stacked
    run.py        one run, from its draft to its samples
    abreast.py    several runs at once, that differ in their step
    node.py       what the protocol sees
    channel.py    `average` and `conserve`
    backlog.py    what `conserve` has yet to deliver
    varying.py    a matrix that changes
    products.py   matrices, and their powers
    pacing.py     time, samples and the end
    discovery.py  what finding the map would have cost
    late_start.py whether some agent would find it only after T₀
    links.py      the links' rounds, and their counts
    fates.py      what becomes of each message
"""
