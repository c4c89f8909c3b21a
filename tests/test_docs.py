"""The manual's examples run, its scenarios load, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from tests.examples import blocks, run_examples

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
QUICK = "data.md"  # the one page that the everyday suite runs
WITH_EXAMPLES = [
    pytest.param(page, marks=[] if page.name == QUICK else [pytest.mark.slow], id=page.name)
    for page in PAGES
    if blocks(page)
]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run_in_order(page, tmp_path):
    run_examples(page, ROOT, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target
