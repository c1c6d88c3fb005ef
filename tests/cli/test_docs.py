"""The manual's commands run, and its links lead somewhere."""

import os
import re
import sys

import pytest

from harness import HEADROOM, ROOT, headroom, run

README = ROOT / "README.md"
GUIDES = sorted((ROOT / "docs").glob("*.md"))
REFERENCES = sorted((ROOT / "docs" / "reference").glob("*.md"))
PAGES = [README, *GUIDES, *REFERENCES]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def links(page):
    """The file and the anchor of each link or picture that stays in the project."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / target if target else page).resolve(), anchor) for target, anchor in found]


def not_linked(files, pages):
    linked = {target for page in pages for target, _ in links(page)}
    return [path.name for path in files if path.resolve() not in linked]


def test_the_first_study_and_the_h5py_example(tmp_path):
    path = {"PATH": f"{HEADROOM.parent}:{os.environ['PATH']}"}
    run(["bash", "-e", "-c", "".join(blocks("first-study.md", "sh"))], cwd=tmp_path, env=path)
    assert "add_repulsion" in (tmp_path / "compared.html").read_text()
    assert "r0 trap.cpp:" in run([sys.executable, "-c", *blocks("store.md", "python")], cwd=tmp_path).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_options_exist(page):
    text = page.read_text()
    for linked, anchor in links(page):
        assert linked.exists(), linked
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", words).lower().replace(" ", "-") for words in headings]
    for command, rest in re.findall(r"(?:^|`|\d )headroom (\w+) ([^`\n|]*)", text, re.MULTILINE):
        options = re.findall(r"(?<!\S)--[a-z-]+", rest.split(" -- ")[0])
        if options and command != "COMMAND":
            assert set(options) <= set(re.findall(r"--[a-z-]+", headroom(command, "--help").stdout)), rest


def test_the_readme_lists_every_page():
    assert not_linked(GUIDES, [README]) == []


def test_a_listed_page_leads_to_each_reference_page():
    assert REFERENCES and not_linked(REFERENCES, GUIDES) == []


def test_every_picture_is_shown():
    assert not_linked(sorted((ROOT / "docs" / "images").glob("*")), PAGES) == []
