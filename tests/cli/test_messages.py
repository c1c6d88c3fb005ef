"""Messages name every troubled file, tell of options without effect, and state only measured causes."""

import shutil

import pytest

import ovni_files
from harness import ROOT, analyze, diagnostics, headroom, run, table
from mpi_traces import MpiTrace
from perf_data import Recording

VIEWS = ROOT / "configs" / "views"


@pytest.fixture(scope="module")
def inputs(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    trace = MpiTrace(2)
    for rank in range(2):
        trace.compute(rank, 1000)
    trace.write(folder / "run.prv")
    (folder / "timings.csv").write_text("series,resources,seconds\na,1,8\na,2,4.2\na,4,2.3\na,8,1.4\n")
    return {"recording": study[0], "store": analyze(folder, study[0]), "trace": folder / "run.prv",
            "ovni": ovni_files.write_trace(folder / "ovni", ovni_files.two_workers()),
            "timings": folder / "timings.csv"}


def with_damaged_ranks(study, folder, ranks):
    shutil.copytree(study[2], folder)
    for rank in ranks:
        (folder / f"rank{rank}.data").write_text("")
    return folder


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_damaged_file_is_named(study, tmp_path, ranks):
    folder = with_damaged_ranks(study, tmp_path / "run", [1, 3])
    said = headroom("analyze", folder, "-o", tmp_path / "a.h5", ranks=ranks).stderr
    rows = [row for row in table(tmp_path / "a.h5", "diagnostics") if row["code"] == "damaged_rank_file"]
    assert [row["count"] for row in rows] == [1, 1]
    for row, name in zip(rows, ["rank1.data", "rank3.data"]):
        assert name in row["message"] and name in said and name in (tmp_path / "a.html").read_text()


def test_the_messages_of_many_damaged_files_are_bounded_alike_on_any_ranks(study, tmp_path):
    folder = with_damaged_ranks(study, tmp_path / "run", range(1, 1201))
    said = headroom("analyze", folder, "-o", tmp_path / "a.h5").stderr
    assert said.count("[damaged_rank_file]") == 11 and "rank2.data" in said
    rows = [row for row in table(tmp_path / "a.h5", "diagnostics") if row["code"] == "damaged_rank_file"]
    assert (len(rows), sum(row["count"] for row in rows)) == (1001, 1200)
    assert analyze(tmp_path, folder, ranks=3).read_bytes() == (tmp_path / "a.h5").read_bytes()


@pytest.mark.parametrize("kind, options, ranks", [
    ("recording", {"--rows": "thread", "--frame-thresholds": "10,20"}, 2),
    ("store", {"--inline-mode": "off", "--cpu": "znver3", "--target": "znver4", "--cpus": "2",
               "--search": "."}, 1),
    ("trace", {"--rows": "thread", "--loop-mode": "loop-only", "--usage-thresholds": "0.1,0.2,0.3"}, 1),
    ("ovni", {"--loop-mode": "loop-only", "--rules": ROOT / "configs" / "spin.toml"}, 1)])
def test_analyze_warns_once_of_each_option_that_does_not_apply(inputs, tmp_path, kind, options, ranks):
    words = [word for option in options.items() for word in option]
    said = headroom("analyze", inputs[kind], *words, "-o", tmp_path / "a.h5", ranks=ranks).stderr
    assert [said.count(f"{option} does not apply") for option in options] == [1] * len(options)


def test_only_the_runs_that_ignore_an_option_are_named(inputs, tmp_path):
    options = ("--inline-mode", "off", "-o", tmp_path / "a.h5")
    assert "does not apply" not in headroom("analyze", inputs["recording"], *options).stderr
    said = headroom("analyze", inputs["recording"], inputs["store"], *options).stderr
    assert f"--inline-mode does not apply to {inputs['store']} (store input)\n" in said
    said = headroom("analyze", inputs["ovni"], "--rows", "thread", *options[2:]).stderr
    assert "does not apply" not in said


@pytest.mark.parametrize("command, kind, words, option", [
    ("show", "store", ["--top", "3"], "--top"),
    ("scale", "timings", ["--models", "--predict", "64"], "--predict"),
    ("view", "trace", [VIEWS / "useful_duration.cfg", "out.csv", "--rows", "cpu"], "--rows"),
    ("view", "trace", [VIEWS / "useful_duration.cfg", "out.csv", "--many-files"], "--many-files")])
def test_other_commands_warn_of_options_without_effect(inputs, tmp_path, command, kind, words, option):
    said = headroom(command, inputs[kind], *words, cwd=tmp_path).stderr
    assert said.count("does not apply") == 1 and f"{option} does not apply" in said


@pytest.mark.parametrize("output", ["-o counts.data true", "true | cat > counts.data"])
def test_a_file_of_counts_is_not_taken_for_a_short_run(tmp_path, output):
    if run(["perf", "stat", "-e", "task-clock", "true"], status=None).returncode:
        pytest.skip("perf may not count here")
    run(["sh", "-c", f"perf stat record -e task-clock {output}"], cwd=tmp_path)
    said = headroom("analyze", "counts.data", "-o", "a.h5", status=2, cwd=tmp_path).stderr
    assert "counts.data holds counts" in said


def test_a_long_run_without_samples_is_not_called_short(program, tmp_path):
    recording = Recording(program).end(5000).write(tmp_path / "perf.data")
    message = diagnostics(analyze(tmp_path, recording))["no_samples"]["message"]
    assert message.startswith("the run has no samples of cpu-clock") and "CPU time" not in message
