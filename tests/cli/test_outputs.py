"""Commands replace only their own earlier outputs, and a pair of outputs comes from one run."""

import contextlib
import os
import shutil
import xml.etree.ElementTree as ElementTree

import h5py
import pytest

from harness import HEADROOM, ROOT, headroom, run, table
from mishaps import build_library, id_in, started, with_mishap
from mpi_traces import simulate
from ordinary_user import contents
from perf_data import Recording

VIEWS = ROOT / "configs" / "views"
VERSION_1 = ROOT / "tests" / "cli" / "fixtures" / "version-1"
# By output: its kind, and the arguments that come before its name.
WRITERS = {
    "a.h5": ("store", ["analyze", "a.data", "-o"]),
    "report.html": ("report", ["report", "run.h5", "-o"]),
    "report.md": ("report", ["report", "run.h5", "-o"]),
    "trends.html": ("trends", ["history", "nights", "-o"]),
    "trends.md": ("trends", ["history", "nights", "-o"]),
    "gate.md": ("summary", ["check", "run.h5", "--baseline", "run.h5", "--markdown"]),
    "gate.xml": ("junit", ["check", "run.h5", "--baseline", "run.h5", "--junit"]),
    "a.folded": ("folded", ["export", "run.h5", "-o"]),
    "a.json": ("chrome", ["export", "run.h5", "-o"]),
    "timeline.csv": ("view", ["view", "run.prv", "timeline.cfg"]),
    "histogram.csv": ("view", ["view", "run.prv", VIEWS / "mpi_calls.cfg"]),
}
# What users keep under such names, and which looks much like ours.
FOREIGN = {
    ".h5": ["\x89HDF\r\n"],
    ".html": ["<!DOCTYPE html>\n<title>Notes · headroom</title><b>headroom</b>: One run\n"],
    ".md": ["# headroom\n\nOne run\n\n## Usage\n", "# Performance check: how to\n\nRun it.\n\n## Why\n"],
    ".xml": ['<?xml version="1.0"?>\n<testsuites>\n  <testsuite name="pytest" tests="1"/>\n</testsuites>\n'],
    ".folded": ["main;solve 90\nmain;write 10\n", "a;main;read 1010101\na;main;solve 90909090\n"],
    ".json": ['{"traceEvents":[{"name":"process_name","ph":"M","pid":1,"args":{"name":"python"}}]}\n'],
    ".csv": ["series,seconds\na,1.00\n", "1\t0.50\t2.00\t3.00\n1\t70.00\t2.00\t3.00\n"],
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="module")
def inputs(program, tmp_path_factory):
    """Inputs of each kind, and in `own` an output of each kind."""
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copytree(VERSION_1 / "history", folder / "nights")
    shutil.copytree(VERSION_1 / "perf", folder / "recording")
    simulate(1, ranks=2, steps=5, latency=5).write(folder / "run.prv")
    simulate(2, ranks=2, steps=6, latency=5).write(folder / "other.prv")
    (folder / "timeline.cfg").write_text((VIEWS / "states.cfg").read_text().split("< NEW ANALYZER2D >")[0])
    Recording(program).sample(900, "in_triad").end(1000).write(folder / "a.data")
    headroom("analyze", "a.data", "-o", "run.h5", cwd=folder)
    for name, (_, arguments) in WRITERS.items():
        headroom(*arguments, f"own/{name}", cwd=folder)
    return folder


@pytest.fixture
def here(inputs, tmp_path):
    return shutil.copytree(inputs, tmp_path / "here")


def refusal(folder, *arguments, **options):
    """The one message with which a command ends, having changed nothing."""
    before = contents(folder)
    errors = headroom(*arguments, cwd=folder, status=2, **options).stderr
    [message] = [line for line in errors.splitlines() if line.startswith("headroom: ")]
    assert contents(folder) == before
    return message


@pytest.mark.parametrize("name", WRITERS)
def test_only_an_output_of_the_same_kind_is_replaced(here, name):
    kind, arguments = WRITERS[name]
    output = here / "own" / name
    own = output.read_bytes()
    for earlier in (own, b""):
        output.write_bytes(earlier)
        headroom(*arguments, output, cwd=here)
        assert output.read_bytes() == own
    others = [(here / "own" / other).read_bytes() for other in WRITERS
              if WRITERS[other][0] != kind and other.endswith((output.suffix, ".xml"))]
    for foreign in others + [text.encode() for text in FOREIGN[output.suffix]]:
        output.write_bytes(foreign)
        assert f"{name} exists and is not a" in refusal(here, *arguments, output)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_simulations_files_stay(here, ranks):
    with h5py.File(here / "sim.h5", "w") as simulation:
        simulation.attrs["format_version"] = 1
        simulation["runs/temperature"] = [1, 2, 3]
    (here / "index.html").write_text("<h1>mine</h1>")
    assert "sim.h5 exists" in refusal(here, "analyze", "a.data", "-o", "sim.h5", ranks=ranks)
    assert "index.html exists" in refusal(here, "analyze", "a.data", "-o", "index.h5", ranks=ranks)
    (here / "rows.csv_00002").write_text("mine")
    cfg = "timeline.cfg"
    assert "rows.csv_00002" in refusal(here, "view", "-m", "run.prv", cfg, "first", cfg, "rows", ranks=ranks)


def test_stores_that_are_earlier_outputs(here):
    shutil.copy(VERSION_1 / "results.h5", here / "released.h5")
    shutil.copy(here / "run.h5", here / "270101.h5")
    damaged = bytearray((here / "run.h5").read_bytes())
    damaged[100] ^= 1
    (here / "damaged.h5").write_bytes(damaged)
    for name in ("released.h5", "270101.h5", "damaged.h5"):
        headroom("analyze", "run.prv", "-o", name, cwd=here)
        assert table(here / name, "runs")[0]["name"] == "run"
    with h5py.File(here / "run.h5", "r+") as store:
        store["notes/fit"] = [1.5]
    assert "not a store" in refusal(here, "analyze", "run.prv", "-o", "run.h5")


def test_an_input_stays_by_any_name(here):
    (here / "link.h5").symlink_to("run.h5")
    os.link(here / "run.h5", here / "hard.h5")
    (here / "same").symlink_to("own")
    for name in ("run.h5", "link.h5", "hard.h5", "new/../run.h5", "same/a.h5"):
        assert "is the input" in refusal(here, "analyze", "x=run.h5", "own/a.h5", "-o", name)
    (here / "stores").mkdir()
    shutil.copy(here / "run.h5", here / "stores")
    assert "is the input" in refusal(here, "analyze", "stores", "-o", "stores/run.h5")
    assert "is the input" in refusal(here, "view", "run.prv", VIEWS / "mpi_calls.cfg", "run.row")


def test_histories_and_recordings_stay_as_they_are(here):
    shutil.copy(here / "nights" / "000001.h5", here / "kept.h5")
    assert "is a night" in refusal(here, "analyze", "a.data", "-o", "kept.h5")
    for name in ("000003.h5", "000010.h5"):
        assert "belongs to a history" in refusal(here, "analyze", "a.data", "-o", f"nights/{name}")
    check = ["check", "run.h5", "--history", "new"]
    assert "belongs to a history" in refusal(here, *check, "--junit", "new/000001.h5")
    for name in ("rank0.json", "rank7.json", "binaries/a.json"):
        assert "belongs to a recording" in refusal(here, "export", "run.h5", "-o", f"recording/{name}")
    assert "both name" in refusal(here, *check, "--junit", "g", "--markdown", "./g")
    headroom("history", "nights", "-o", "nights/trends.html", cwd=here)
    headroom("export", "run.h5", "-o", "recording/trace.json", cwd=here)


def test_links_pipes_and_standard_output(here):
    (here / "README.md").write_text("mine\n")
    os.mkfifo(here / "pipe.md")
    for link, target in (("link.md", "README.md"), ("lost.md", "nowhere"), ("stdout.md", "/proc/self/fd/1")):
        (here / link).symlink_to(target)
    for name in ("link.md", "lost.md", "pipe.md", "stdout.md", "new/../README.md"):
        run(["sh", "-c", '"$0" report run.h5 -o $1 >redirected', HEADROOM, name], cwd=here, status=2)
    assert (here / "README.md").read_text() == "mine\n" and (here / "pipe.md").is_fifo()
    assert all((here / link).is_symlink() for link in ("link.md", "lost.md", "stdout.md"))


@pytest.mark.parametrize("name", ["results.h5", "results.html", "jobs/analysis.sbatch", "jobs/a.sbatch",
                                  "logs/a.log", "runs/a/output.dat"])
def test_a_study_keeps_the_files_that_it_finds(tmp_path, name):
    (tmp_path / "study.toml").write_text('command = ["touch", "ran"]\n[[run]]\nname = "a"\n')
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("#!/bin/bash\n#SBATCH --job-name=mine\n")
    assert "is not replaced" in refusal(tmp_path, "run", "study.toml", "-o", ".")
    assert "is not replaced" in refusal(tmp_path, "submit", "study.toml", "-o", ".", "--dry-run")


PAIRS = {
    "analyze": ([["analyze", name, "-o", "out/a.h5"] for name in ("run.prv", "other.prv")], "a.html"),
    "check": ([["check", name, "--baseline", name, "--junit", "out/a.xml", "--markdown", "out/a.md"]
               for name in ("run.h5", VERSION_1 / "results.h5")], "a.md"),
}


@pytest.mark.parametrize("pair", PAIRS)
def test_a_job_that_is_overtaken_between_its_two_files(library, here, pair):
    (first, second), last = PAIRS[pair]
    headroom(*first, cwd=here)
    whole = contents(here / "out")
    with started([*with_mishap(library, "wait", f"rename out/{last}"), *first], here) as job:
        id_in(here / "held")
        headroom(*second, cwd=here, status=None)
        assert all(path.read_bytes() != content for path, content in whole.items())
        (here / "go").touch()
        assert job.wait(60) == 0
    assert contents(here / "out") == whole


def test_a_job_that_is_killed_between_its_two_files_leaves_no_false_pair(library, here):
    (first, second), last = PAIRS["analyze"]
    headroom(*first, cwd=here)
    with started([*with_mishap(library, "hold", f"rename out/{last}"), *second], here):
        id_in(here / "held")
    assert table(here / "out" / "a.h5", "runs")[0]["name"] == "other" and not (here / "out" / last).exists()


def test_a_file_that_appears_during_the_work_stays(library, here):
    command = [*with_mishap(library, "wait", "open out/.a.html"), "analyze", "run.prv", "-o", "out/a.h5"]
    with started(command, here) as job:
        id_in(here / "held")
        (here / "out" / "a.html").write_text("mine")
        (here / "go").touch()
        assert job.wait(60) == 2
    assert contents(here / "out") == {here / "out" / "a.html": b"mine"}


def test_a_file_system_without_hard_links(library, here, program):
    linkless = with_mishap(library, "unsupported", "link ")
    for night in range(4):
        recording = Recording(program).sample(900, "in_triad").end(1000 + night).write(here / "a.data")
        headroom("analyze", recording, "-o", here / f"{night}.h5")
    with contextlib.ExitStack() as jobs:
        for job in [jobs.enter_context(started([*linkless, "check", f"{night}.h5", "--history", "new"], here))
                    for night in range(4)]:
            assert job.wait(60) == 3
    nights = sorted((here / "new").iterdir())
    assert sorted(table(night, "entry")[0]["store"] for night in nights) == ["0.h5", "1.h5", "2.h5", "3.h5"]

    run(["mpirun", "-np", 2, *linkless, "record", "-o", "run", "--", "true"], cwd=here)
    assert (here / "run" / "rank1.data").exists() and os.listdir(here / "run" / "binaries")
    again = run([*linkless, "record", "-o", "run", "--", "true"], cwd=here, status=2)
    assert "never overwritten" in again.stderr


def test_junit_has_the_verdict_in_its_text_too(here, program):
    recording = Recording(program).sample(1800, "in_triad").end(2000).write(here / "a.data")
    headroom("analyze", recording, "-o", here / "slow.h5")
    headroom("check", "slow.h5", "--baseline", "run.h5", "--junit", "gate.xml", cwd=here, status=1)
    failure = ElementTree.parse(here / "gate.xml").find(".//failure")
    assert failure.text.startswith(failure.get("message") + "\n") and "triad" in failure.text
