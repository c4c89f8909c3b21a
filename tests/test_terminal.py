"""The table layout and the progress bar."""

import io
import sys
import threading

from netemu.progress import progress_bar, share_bar
from netemu.text_table import WIDTH, text_table


def test_columns_line_up_and_markup_stays_text():
    rows = [("[bold]a", "1", ":smile:"), (), ("b", "22", "")]
    assert text_table(rows) == "[bold]a  1   :smile:\n\nb        22"


def test_the_last_cell_wraps_under_itself():
    first, second = text_table([("key", "word " * 20)], indent=" ").splitlines()
    assert len(first) <= WIDTH
    assert second.index("word") == first.index("word") == 6


def test_the_bar_needs_only_a_carriage_return_and_clears_itself(capsys):
    with progress_bar(True) as show:
        show(0.5, {"iteration": 1000, "objective": 0.25})
    *drawn, cleared, rest = capsys.readouterr().err.split("\r")
    assert "50%" in drawn[-1]
    assert "iteration 1,000  objective 0.25" in drawn[-1]
    assert not {"\n", "\x1b"} & set("".join(drawn))
    assert (cleared.strip(), rest) == ("", "")


def test_the_bar_is_redrawn_while_the_work_reports_nothing(monkeypatch):
    redrawn = threading.Event()

    class Screen(io.StringIO):
        def flush(self):
            if self.getvalue().count("planning") > 1:
                redrawn.set()

    monkeypatch.setattr(sys, "stderr", Screen())
    with share_bar(True, "planning"):
        assert redrawn.wait(timeout=30)
