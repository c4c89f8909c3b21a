import pytest


@pytest.fixture
def file(tmp_path):
    """The path of a new file with this text."""

    def file(text, name="table.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return file
