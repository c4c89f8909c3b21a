"""Graphs: the built-in families, people's files, and what can be measured of them."""

from netemu.topology.families import FAMILIES
from netemu.topology.graph import Graph
from netemu.topology.parts import strong_parts
from netemu.topology.source import load_graph

__all__ = ["FAMILIES", "Graph", "load_graph", "strong_parts"]
