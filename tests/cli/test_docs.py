"""The manual's commands run, and its links lead somewhere."""

import os
import re
import sys

import pytest

from harness import HEADROOM, ROOT, headroom, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_first_study_and_the_h5py_example(tmp_path):
    path = {"PATH": f"{HEADROOM.parent}:{os.environ['PATH']}"}
    run(["bash", "-e", "-c", "".join(blocks("first-study.md", "sh"))], cwd=tmp_path, env=path)
    assert "add_repulsion" in (tmp_path / "compared.html").read_text()
    assert "r0 trap.cpp:" in run([sys.executable, "-c", *blocks("store.md", "python")], cwd=tmp_path).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", words).lower().replace(" ", "-") for words in headings]
    for command, rest in re.findall(r"(?:^|`|\d )headroom (\w+) ([^`\n|]*)", text, re.MULTILINE):
        options = re.findall(r"(?<!\S)--[a-z-]+", rest.split(" -- ")[0])
        if options and command != "COMMAND":
            assert set(options) <= set(re.findall(r"--[a-z-]+", headroom(command, "--help").stdout)), rest


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
