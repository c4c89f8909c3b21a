"""Strongly connected components, in plain Python.

SciPy and NetworkX both have this. But an agent's process imports neither, and importing either
takes far longer than searching the graph of a usual run.
"""

from collections.abc import Iterable, Mapping

Adjacency = Mapping[int, Iterable[int]]  # every node is a key


def strong_components(onward: Adjacency) -> list[list[int]]:
    """The components, by Kosaraju's algorithm. No edge leads from one to an earlier one."""
    backward: dict[int, list[int]] = {node: [] for node in onward}
    for node, heads in onward.items():
        for head in heads:
            backward[head].append(node)
    finished = [node for tree in _depth_first(onward, onward) for node in tree]
    return _depth_first(backward, reversed(finished))


def _depth_first(neighbours: Adjacency, roots: Iterable[int]) -> list[list[int]]:
    """The trees of a depth-first search, each in the order in which its nodes finish."""
    seen = set()
    trees = []
    for root in roots:
        if root in seen:
            continue
        seen.add(root)
        tree = []
        path = [(root, iter(neighbours[root]))]  # not recursion, which a long ring would overflow
        while path:
            node, untried = path[-1]
            for child in untried:
                if child not in seen:
                    seen.add(child)
                    path.append((child, iter(neighbours[child])))
                    break
            else:
                path.pop()
                tree.append(node)
        trees.append(tree)
    return trees
