"""What this host has and allows: its operating system, memory, cores, threads and descriptors."""
