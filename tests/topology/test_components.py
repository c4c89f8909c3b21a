"""The search for strong components that agents share with the planner."""

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from netemu.components import strong_components


@given(st.lists(st.tuples(st.integers(5, 14), st.integers(5, 14)), max_size=25))
def test_components_are_those_of_networkx_and_no_edge_leads_back(edges):
    graph = nx.DiGraph(edges)
    found = strong_components(nx.to_dict_of_lists(graph))
    assert sorted(map(sorted, found)) == sorted(
        map(sorted, nx.strongly_connected_components(graph))
    )
    place = {node: i for i, component in enumerate(found) for node in component}
    assert all(place[tail] <= place[head] for tail, head in edges)


def test_a_ring_longer_than_the_recursion_limit_is_one_component():
    (component,) = strong_components({node: [(node + 1) % 5000] for node in range(5000)})
    assert len(component) == 5000
