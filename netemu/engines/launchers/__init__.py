"""The engines that start a node for each agent: as a process, a container or a Ray actor."""
