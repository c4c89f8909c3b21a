"""The transport and the control sockets on ZeroMQ: over ipc, or over TCP with CURVE.

Plain sockets drained from `add_reader` are over twice as fast as `zmq.asyncio` ones. ZeroMQ's
descriptors are edge-triggered, so whoever is woken reads until the socket is empty.
"""
