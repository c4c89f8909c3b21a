"""The transport on UDP, in which nothing travels against a link: no handshake, no acknowledgement.

    frame ─► `pieces` ─► `sealing` ─► `outbox` ─► the network ─► `inbox` ─► frame

`pieces`, `sealing` and `inbox` have no I/O, and `links` joins them to the sockets.
"""
