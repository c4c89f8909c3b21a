"""The only code with sockets, processes and real time. Each engine drives the same drivers."""
