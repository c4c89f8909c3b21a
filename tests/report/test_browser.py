"""The report as headless Chromium shows it."""

import base64
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

import netemu
from netemu.report.text import headline

NO_NETWORK = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=NO_NETWORK)


@pytest.fixture
def visit(browser):
    """Open a file at a phone's width. Return the page, and all that it asked for or logged."""
    page, noise = browser.new_page(viewport={"width": 390, "height": 800}, offline=True), []
    page.on("request", lambda request: noise.append(request.url))
    for kind in ("console", "pageerror"):
        page.on(kind, lambda message: noise.append(str(message)))

    def open_file(path):
        page.goto(path.as_uri())
        return page, [said for said in noise if said != path.as_uri()]

    yield open_file
    page.close()


@pytest.fixture
def show(visit, runs, tmp_path):
    """The report of these runs, checked to be quiet, whole and no wider than the screen."""

    def open_report(*kinds):
        first, *others = (netemu.load(runs(kind)) for kind in kinds)
        page, noise = visit(first.report(tmp_path / "page.html", beside=others))
        assert noise == []
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return open_report


def words_in(page, description):
    """The texts in the picture whose description ends so."""
    address = page.locator(f"img[alt$='{description}']").first.get_attribute("src")
    picture = ElementTree.fromstring(base64.b64decode(address.partition(",")[2]))
    return [text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")]


def first_row(page, heading):
    table = page.locator(f"h2:text('{heading}') ~ .scroll").first
    return table.locator("tbody tr").first.locator("td").all_inner_texts()


def test_a_request_or_an_error_would_be_noticed(visit, tmp_path):
    (tmp_path / "noisy.html").write_text("<img src=missing.png><script>boom()</script>")
    _, noise = visit(tmp_path / "noisy.html")
    assert (tmp_path / "missing.png").as_uri() in noise
    assert any("boom" in said for said in noise)


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("converged", "Converged: after 100 iterations"),
        ("split", "its part's optimum"),
        ("dead", "the survivors' optimum"),
        ("diverged", "Diverged: "),
        ("failed", "ValueError: <b>no more</b>"),
        ("interrupted", "Interrupted after"),
        ("alone", "after 30 iterations"),
        ("mlp", "the gradient's norm"),
        ("crowd", "after 2 iterations"),
    ],
)
def test_every_kind_of_run_has_its_verdict_curves_and_scenario(show, runs, kind, words):
    page = show(kind)
    verdict = page.inner_text(".verdict")
    assert words in verdict
    assert verdict == headline(netemu.load(runs(kind)).summary)
    assert "iterations" in words_in(page, "against iterations")
    assert 'engine = "sim"' in page.inner_text(".scenario")


def test_faults_are_marked_and_the_worst_come_first(show):
    page = show("faulty")
    for against in ("iterations", "emulated time (s)", "bytes sent"):
        assert "pause" in words_in(page, f"against {against}")
    link, lost, *_ = first_row(page, "Worst links")
    assert link == "2 → 3"
    assert float(lost.rstrip("%")) == pytest.approx(40, abs=10)
    assert first_row(page, "Slowest agents")[0] == "1"
    assert {lost.replace(".0%", "%"), "5 ms"} <= set(words_in(page, "graph cycle:4"))


def test_names_stay_text_and_the_graph_needs_no_file(show, names):
    page = show("named")
    assert page.locator("script, img:not([src^='data:'])").count() == 0
    for name in names:
        assert name in page.inner_text(".pair")
    assert {"$x^$ {{ 7*7 }}", "東京", "35 ms"} <= set(words_in(page, "graph.csv"))


def test_several_runs_overlay(show):
    page = show("converged", "faulty", "diverged")
    assert page.inner_text("h1") == "3 runs compared"
    assert page.inner_text(".legend").split() == ["converged", "faulty", "diverged"]
    assert "links.latency = 5ms" in page.inner_text(".overview")
    assert "engine" not in page.inner_text(".overview")
    last = page.locator("details.run").last
    last.locator("summary").first.click()
    assert last.locator(".verdict").inner_text().startswith("Diverged")
