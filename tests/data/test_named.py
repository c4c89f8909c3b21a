import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from netemu.data import NAMED, named
from netemu.data.dataset import Reading
from netemu.data.load import load
from netemu.errors import InputError

BANKNOTE = "data_banknote_authentication.txt"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server in the publishers' place, which serves `tmp_path / "site"`."""
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NETEMU_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NETEMU_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def go_offline(server):
    server.shutdown()
    server.server_close()


def test_a_set_is_fetched_once_with_progress_on_standard_error(mirror, tmp_path, capsys):
    (tmp_path / "site" / BANKNOTE).write_text("1,2,3,4,0\n5,6,7,8,1\n" * 686)
    assert load("banknote", Reading()).features.shape == (1372, 4)
    output = capsys.readouterr()
    assert "100%" in output.err and not output.out
    go_offline(mirror)
    assert load("banknote", Reading()).name == "banknote"


def test_offline_names_the_address_and_the_way_out(mirror):
    go_offline(mirror)
    with pytest.raises(InputError, match=r"download http://127.0.0.1:\d+/a9a: .*your own copy"):
        load("a9a", Reading())


@pytest.mark.parametrize("content", [None, "<html>Please sign in</html>", "1,2,3,4,0\n" * 1000])
def test_a_wrong_download_is_not_cached(mirror, tmp_path, content):
    if content:
        (tmp_path / "site" / BANKNOTE).write_text(content)
    with pytest.raises(InputError, match="not the 1,372 rows" if content else "not found"):
        load("banknote", Reading())
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize(("name", "columns"), [("a9a", 123), ("ijcnn1", 22), ("mnist", 784)])
@pytest.mark.slow
def test_the_published_files_pass_the_check(mirror, tmp_path, shared, name, columns):
    for file in named.PUBLISHED[name].files:
        (tmp_path / "site" / file).symlink_to(next((shared / "datasets").rglob(file)))
    data = load(name, Reading())
    assert NAMED[name].startswith(f"{data.training_rows:,} × {columns}")
    assert data.features.shape[1] == columns


@pytest.mark.parametrize(("name", "shape"), [("breast-cancer", (569, 30)), ("digits", (1797, 64))])
def test_bundled_sets_need_no_download(mirror, name, shape):
    go_offline(mirror)
    assert load(name, Reading()).features.shape == shape
