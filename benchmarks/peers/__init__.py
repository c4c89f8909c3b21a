"""Gradient tracking on a cycle, as people write it without netemu.

Open MPI listens on every interface, even when mpi4py is merely imported. So start the MPI peers
only through `benchmarks.contenders.mpirun`, which gives them a network with nothing but loopback.
"""
