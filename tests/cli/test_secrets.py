"""Passwords and tokens among a program's arguments reach no output, and do not part a history."""

import json
import shutil
import struct
from pathlib import Path

import h5py
import pytest

from harness import analyze, headroom, table
from perf_data import Recording, padded

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"
SECRET = "opensesame"
ARGUMENTS = ["--password", f"{SECRET} {SECRET}", "--max-tokens=512", f"postgres://me:{SECRET}@db/runs"]
MASKED = "--password *** --max-tokens=512 postgres://me:***@db/runs"


def application(store):
    return {row["key"]: row["value"] for row in table(store, "summary")}["application"]


def text_of(path):
    """Stores are compressed."""
    if path.suffix != ".h5":
        return path.read_text(errors="replace")
    with h5py.File(path) as file:
        return str([column[:].tolist() for group in file.values() for column in group.values()])


def leaks(folder):
    """Samples are copies of memory, which only their owner can read."""
    return sorted(path.name for path in folder.rglob("*")
                  if path.is_file() and path.suffix != ".data" and SECRET in text_of(path))


def test_the_program_alone_gets_the_secret(tmp_path):
    result = headroom("record", "-o", "run", "--", "echo", *ARGUMENTS, cwd=tmp_path)
    assert result.stdout.split() == " ".join(ARGUMENTS).split()
    store = analyze(tmp_path, tmp_path / "run")
    headroom("check", store, "--history", "nights", "--junit", "gate.xml", "--markdown", "gate.md",
             cwd=tmp_path, status=3)
    assert application(store) == f"echo {MASKED}" and leaks(tmp_path) == []


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_older_recording_is_masked(tmp_path, ranks):
    folder = shutil.copytree(VERSION_1 / "perf", tmp_path / "run")
    for path in folder.glob("*.json"):
        path.write_text(json.dumps({**json.loads(path.read_text()), "command": ["./solver", *ARGUMENTS]}))
    assert application(analyze(tmp_path / "out", folder, ranks=ranks)) == f"./solver {MASKED}"
    assert leaks(tmp_path / "out") == []


def test_perfs_own_command_line_is_masked(program, tmp_path):
    words = ["perf", "record", "--", "./solver", *ARGUMENTS]
    recording = Recording(program).sample(100, "in_triad").end(100)
    recording.features[11] = struct.pack("<I", len(words)) + b"".join(
        struct.pack("<I", len(padded(word))) + padded(word) for word in words)
    assert application(analyze(tmp_path, recording.write(tmp_path / "perf.data"))) == f"./solver {MASKED}"


def test_vtunes_command_line_is_masked(tmp_path):
    (tmp_path / "a_hotspots.csv").write_text("Function,CPU Time,Module\nmain,1.0,solver\n")
    (tmp_path / "a_summary.csv").write_text(
        "Hierarchy Level,Metric Name,Metric Value\n0,Elapsed Time,1.0\n"
        f'1,Application Command Line,./solver "--token" "{SECRET}" "-n" "3" \n')
    assert application(analyze(tmp_path, tmp_path / "a_hotspots.csv")) == './solver "--token" *** "-n" "3"'


def test_an_experiment_keeps_and_prints_no_secret(tmp_path):
    def study(command, secret, *options, **keywords):
        (tmp_path / "study.toml").write_text(
            f"command = ['sh', '-c', 'test $1 = $API_TOKEN && test $1 != \"***\"', '--token', '{secret}']\n"
            f"env = {{API_TOKEN = '{secret}', MESH = 'fine'}}\n[[run]]\nname = 'a'")
        result = headroom(command, "study.toml", *options, cwd=tmp_path, **keywords)
        assert SECRET not in result.stdout + result.stderr
        return result

    assert "API_TOKEN='***' MESH=fine" in study("run", SECRET, "-o", "out", "--dry-run").stdout
    study("run", SECRET, "-o", "out")
    assert leaks(tmp_path / "out") == []
    assert "already holds every run" in study("run", "another", "-o", "out", status=2).stderr
    settings = tmp_path / "out" / "jobs" / "a.settings"
    settings.write_text(settings.read_text().replace("'***'", SECRET))
    assert "already holds every run" in study("run", SECRET, "-o", "out", status=2).stderr

    study("submit", SECRET, "-o", "batch", "--dry-run")
    needed = leaks(tmp_path / "batch")
    assert [Path(name).suffix for name in needed] == [".sbatch", ".toml"]
    assert all((tmp_path / "batch" / "jobs" / name).stat().st_mode & 0o077 == 0 for name in needed)
