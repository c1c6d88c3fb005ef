"""The recipes of docs/nightly.md run as they are written. That for cron is in test_slurm.py."""

import os
import re
import shutil
from xml.etree import ElementTree

from harness import HEADROOM, ROOT, headroom, run, table
from ordinary_user import IS_ROOT

SOLVER = """#!/bin/sh
i=0; while [ $((i += 1)) -lt 20000 ]; do :; done
echo 'GFLOP/s: 1.0'; echo 'GFLOP/s: 4.25D+01'; echo 'GFLOP/s: unknown'
"""


def block(language):
    [text] = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "nightly.md").read_text(), re.DOTALL)
    return text


def write_project(folder, more=""):
    folder.mkdir()
    (folder / "solver.sh").write_text(SOLVER)
    (folder / "Makefile").write_text("solver: solver.sh\n\tinstall solver.sh solver\n")
    experiment = block("toml").replace("repetitions = 3", "oversubscribe = true")
    (folder / "nightly.toml").write_text(experiment + more)
    (folder / "nightly.sh").write_text(block("bash"))
    if IS_ROOT:
        shutil.chown(folder, "nobody")
    return folder


def test_the_gitlab_job_takes_the_figure_to_the_gate(tmp_path):
    project = write_project(tmp_path / "project")
    script = re.search(r"  script:\n((?:    .*\n)+)", block("yaml"))[1]
    commands = [" ".join(command.split()) for command in script.split("    - ")]
    run(["bash", "-e", "-c", "\n".join(commands)], cwd=project, status=3,
        env={"HOME": str(tmp_path), "PATH": f"{HEADROOM.parent}:{os.environ['PATH']}",
             "CI_PROJECT_PATH_SLUG": "team-solver", "CI_COMMIT_SHORT_SHA": "1a2b3c4d"})
    assert table(project / "tonight" / "results.h5", "figures") == [
        {"run": "r0", "name": "gflops", "value": 42.5, "is_higher_better": 1}]
    assert [case.get("name") for case in ElementTree.parse(project / "gate.xml").iter("testcase")] == [
        "2x1", "2x1 gflops", "2x1 peak_rss_mb"]
    assert "1a2b3c4d" in (project / "trends.html").read_text()
    for artifact in re.search(r"paths: \[(.*)\]", block("yaml"))[1].split(", "):
        assert (project / artifact).exists()


def test_a_figure_that_cannot_work_is_refused_before_any_run(tmp_path):
    for old, new, message in ((r"(\S+)", r"\S+", "needs parentheses"),
                              (r"(\S+)", "(", "no regular expression"),
                              ('"gflops"', '"a=b"', "no '='"), ("true", "'yes'", "true or false")):
        (tmp_path / "nightly.toml").write_text(block("toml").replace(old, new))
        assert message in headroom("run", tmp_path / "nightly.toml", "--dry-run", status=2).stderr
