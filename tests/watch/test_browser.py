"""The live page as headless Chromium shows it. NETEMU_SHOTS names a folder for screenshots."""

import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import netemu
from tests.shell import ends, flags, until
from tests.watch.tools import address_of

pytestmark = pytest.mark.slow

ONLY_LOOPBACK = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
NAMES = ["<script>alert(1)</script>", '"><img src=missing.png>', "=a, b -> c&d", "東京"]
PATIENCE = 120_000  # milliseconds


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt-get install chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=ONLY_LOOPBACK)


@pytest.fixture
def visit(browser, request):
    """Open an address. The test fails if the page logs anything, or asks for anything elsewhere."""
    page, logged, asked, own = browser.new_page(viewport={"width": 1280, "height": 760}), [], [], []
    page.set_default_timeout(PATIENCE)
    page.on("request", lambda request: asked.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda message: logged.append(str(message)))

    def open_page(address):
        own.append(address)
        page.goto(address)
        page.wait_for_selector(".agent")
        return page

    yield open_page
    if os.environ.get("NETEMU_SHOTS"):
        page.screenshot(path=Path(os.environ["NETEMU_SHOTS"], f"{request.node.name}.png"))
    page.close()
    assert logged == []
    assert [url for url in asked if not url.startswith(tuple(own))] == []


def agent(page, name):
    return page.get_by_role("img", name=f"agent {name}", exact=True)


def centre(page, name):
    box = agent(page, name).locator("circle").bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def click(page, name, towards=None):
    """On an agent, or on the link from it, which keeps to its right."""
    point = centre(page, name)
    if towards is not None:
        dx, dy = way = centre(page, towards) - point
        point = point + way / 2 + 3 * np.array([-dy, dx]) / np.hypot(dx, dy)
    page.mouse.click(*point)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()
    expect(page.locator("#answer")).to_contain_text(re.compile("^(Began|Ended) at"))


def plotted(page, plot="errors"):
    return page.evaluate(f"document.getElementById('{plot}').data?.[0].y ?? []")


def test_a_click_crashes_an_agent_and_the_survivors_converge(shell, visit):
    rows = np.random.default_rng(0).normal(size=(5, 3))
    np.save(shell.folder / "rows.npy", rows)
    settings = flags(topology="cycle:5", clock="wall", latency="5ms", duration="10min", out="run")
    problem = flags(problem="average", data="rows.npy", split="order", step=0.2)
    command = shell.netemu("run", *settings, *problem, "--protocol=pull-sum-gt", "--watch")
    page = visit(address_of(command))
    until(lambda: min(plotted(page), default=1) < 1e-3)

    click(page, "3")
    press(page, "Crash")
    expect(agent(page, "3")).to_have_class("agent crashed")
    expect(page.locator("#events")).to_contain_text("crash3")
    converged = re.compile(r"within ([\d.]+e-(09|[1-9]\d)|0) of the survivors' optimum")
    expect(page.locator("#headline")).to_contain_text(converged)
    until(lambda: plotted(page)[-1] is None or plotted(page)[-1] < 1e-8)

    command.send_signal(signal.SIGINT)
    expect(page.locator("#outcome")).to_have_text("interrupted")
    expect(page.locator("#refusal")).to_contain_text("has ended")
    ends(command, 130)
    survivors = np.delete(shell.x(), 3, axis=0)
    assert np.abs(survivors - np.delete(rows, 3, axis=0).mean(axis=0)).max() < 1e-7
    assert np.isnan(shell.x()[3]).all()


def test_every_control_acts_on_a_run_with_any_names(shell, visit):
    quoted = ['"' + name.replace('"', '""') + '"' for name in NAMES]
    links = [f"{quoted[i - step]},{quoted[i]}" for i in range(4) for step in (1, 3)]
    (shell.folder / "<i>.csv").write_text("\n".join(["sender,receiver", *links]), encoding="utf-8")
    settings = flags(topology="<i>.csv", clock="wall", latency="40ms", duration="10min", step=0.3)
    run = shell.netemu("run", *settings, "--out=run")
    shell.await_rows(run, 1)
    page = visit(address_of(shell.netemu("watch", "run")))
    first, second, third, _ = NAMES
    states = page.locator("#states")

    click(page, first)
    expect(page.locator("#chosen")).to_have_text(f"Agent {first}")
    press(page, "Pause")
    expect(states).to_have_text("1 paused")
    press(page, "Resume")
    press(page, "Crash")
    expect(states).to_have_text("1 crashed")
    press(page, "Restart")
    expect(states).to_have_text("")
    press(page, "Restart")
    expect(page.locator("#events td:text-is('restart')")).to_have_count(2)

    click(page, second, towards=third)
    expect(page.locator("#chosen")).to_have_text(f"Link {second} → {third}")
    page.fill("#loss", "30%")
    press(page, "Degrade")
    expect(page.locator("#about")).to_contain_text(re.compile(r"loss 0\.3\).* sent \d"))
    press(page, "Repair")
    page.check("#both")
    press(page, "Cut")
    expect(states).to_have_text("2 cut")
    page.keyboard.press("Escape")
    press(page, "Heal all")
    expect(page.locator("#events td:text-is('repair')")).to_have_count(1)
    expect(states).to_have_text("")

    assert "<i>.csv" in page.inner_text("h1")
    assert page.locator("body script, img, h1 i").count() == 0
    run.send_signal(signal.SIGINT)
    expect(page.locator("#outcome")).to_have_text("interrupted")
    ends(run, 130)
    events = netemu.load(shell.folder / "run").events.query("event != 'epoch'")
    link, back = f"{second} → {third}", f"{third} → {second}"
    kinds = ["pause", "resume", "crash", "restart", "crash", "restart", "degrade", "restore"]
    assert events.event.tolist() == [*kinds, "cut", "repair"]
    assert events.agents.tolist() == 6 * [first] + 2 * [link] + 2 * [f"{link}, {back}"]


def test_200_agents_on_the_virtual_clock_are_only_shown(shell, visit):
    settings = flags(engine="arrays", topology="geometric:200", step=0.1, iterations=10**7)
    command = shell.netemu("run", *settings, "--watch")
    page = visit(address_of(command))
    assert page.locator("#graph .agent").count() == 200
    count = len(until(lambda: plotted(page)))
    until(lambda: len(plotted(page)) > count)

    page.fill("#find", "137")
    expect(page.locator("#chosen")).to_have_text("Agent 137")
    expect(page.locator("#refusal")).to_contain_text("virtual clock")
    expect(page.locator("#controls")).to_be_hidden()
    page.mouse.move(*centre(page, "42"))
    page.mouse.wheel(0, -600)
    expect(agent(page, "42").locator("text")).to_be_visible()
    click(page, "42")
    expect(page.locator("#chosen")).to_have_text("Agent 42")

    command.send_signal(signal.SIGINT)
    expect(page.locator("#outcome")).to_have_text("interrupted")
    ends(command, 130)
    page.set_viewport_size({"width": 390, "height": 800})
    until(lambda: page.evaluate("document.documentElement.scrollWidth <= innerWidth"))
