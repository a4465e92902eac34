"""Links in the manual, and the names of its pages in the code, lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")]
SOURCE_FOLDERS = ("device", "host_tools", "deploy", "systemd", "benchmarks")
SOURCE_SUFFIXES = {".py", ".html", ".js", ".toml", ".sh", ".service"}


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links_of(page):
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, start):
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_every_link_of_the_manual_resolves():
    links = [(page, link) for page in PAGES for link in links_of(page)]
    assert links
    assert [(page.name, link) for page, link in links if not resolves(link, page)] == []


def test_every_page_that_the_code_names_exists():
    files = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
    named = {
        link
        for path in files
        if path.suffix in SOURCE_SUFFIXES
        for link in re.findall(r"\b(?:docs|models)/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }
    assert named
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []


def test_the_readme_lists_every_page():
    listed = {(ROOT / link) for link in links_of(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) <= listed
