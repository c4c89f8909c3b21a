import pytest

from netemu.topology import load_graph


@pytest.fixture
def read(tmp_path):
    """The graph of a file with this text."""

    def read(text, name="graph.txt", **settings):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_graph(path, **settings)

    return read
