"""The sizes of packets, which the planner and the UDP transport must agree on. All are in bytes."""

DEFAULT_DATAGRAM = 1280  # the packet that every IPv6 path must carry whole, tunnels included
SHORTEST_DATAGRAM = 256  # in less, the headers would leave hardly any room
LONGEST_DATAGRAM = 65_535  # that IP can carry
DATAGRAM_OVERHEAD = 144  # at most: IPv6 and UDP 48, the seal 40, a piece's header 39, and a tag
