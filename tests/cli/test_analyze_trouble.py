"""What `analyze` does with input that is bad, or only partly sound."""

import os
import random
import shutil

import pytest

from harness import analyze, diagnostics, headroom, metrics, table
from perf_data import CYCLES, SOURCE, Program, Recording


def refusal(folder, *arguments):
    result = headroom("analyze", *arguments, "-o", folder / "out" / "results.h5", status=2)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert not list(folder.glob("out/*")) + list(folder.glob("out/.*"))
    return result.stderr


@pytest.fixture
def four_ranks(study, tmp_path):
    return shutil.copytree(study[2], tmp_path / "4x1")


@pytest.mark.parametrize("content, cause", [
    (b"", "is empty"), (b"hello\n", "no known format"), (b"PERFILE2" + bytes(30), "no usable perf.data"),
    (b"2ELIFREP" + bytes(200), "big-endian"), (b"\x89HDF\r\n\x1a\n" + bytes(200), "input")])
def test_an_unusable_run_is_refused(study, tmp_path, content, cause):
    (tmp_path / "input").write_bytes(content)
    message = refusal(tmp_path, study[0], tmp_path / "input")
    assert cause in message and str(tmp_path / "input") in message


def test_a_missing_path_is_refused(tmp_path):
    assert "no such file" in refusal(tmp_path, f"name={tmp_path}/gone")


def test_a_recording_is_never_overwritten(study, four_ranks):
    before = (four_ranks / "rank0.data").read_bytes()
    result = headroom("analyze", study[0], "-o", four_ranks / "rank0.data", status=2)
    assert "belongs to a recording" in result.stderr
    assert (four_ranks / "rank0.data").read_bytes() == before


@pytest.mark.parametrize("damage, code", [(os.unlink, "missing_ranks"),
                                          (lambda path: path.write_text(""), "damaged_rank_file")])
def test_without_a_rank_there_is_no_balance(study, four_ranks, tmp_path, damage, code):
    damage(four_ranks / "rank1.data")
    store = analyze(tmp_path, study[0], four_ranks)
    assert diagnostics(store)[code]["severity"] == "warning"
    found = metrics(store, "r1")
    assert found["speedup_balanced"] is None and found["scalability_gap"] is None
    assert found["cpu_s"] == pytest.approx(0.96)


def test_a_cut_off_file_is_used_as_far_as_it_goes(program, tmp_path):
    path = Recording(program).sample(100, "in_triad").end(100).write(tmp_path / "cut.data")
    os.truncate(path, path.read_bytes().index(b"\x09\0\0\0\x02\0") + 64 * 40 + 10)
    store = analyze(tmp_path, path)
    assert table(store, "functions")[0]["samples"] == 40
    assert "cut_short" in diagnostics(store) and metrics(store)["elapsed_s"] is None


@pytest.mark.parametrize("lost, has_seconds", [(1, True), (500, False)])
def test_lost_samples(program, tmp_path, lost, has_seconds):
    recording = Recording(program).sample(1000, "in_triad").lose(lost).end(1500)
    store = analyze(tmp_path, recording.write(tmp_path / "lost.data"))
    assert diagnostics(store)["lost_samples"]["count"] == lost
    assert (metrics(store)["cpu_s"] is not None) == has_seconds


@pytest.mark.parametrize("with_build_id", [True, False])
def test_a_rebuilt_binary_gives_no_names(tmp_path, with_build_id):
    program = Program(tmp_path / "bin")
    recording = Recording(program, with_build_id=with_build_id).sample(9, "in_triad").end(9)
    path = recording.write(tmp_path / "a.data")
    os.utime(program.path, (500, 500))
    os.utime(path, (1000, 1000))
    assert table(analyze(tmp_path, path), "functions")[0]["function"] == "triad"

    (tmp_path / "kept" / "deep").mkdir(parents=True)
    shutil.copy(program.path, tmp_path / "kept" / "deep" / ("renamed" if with_build_id else "solver"))
    Program(tmp_path / "bin", source=SOURCE.replace("triad", "other"))
    store = analyze(tmp_path, path, "--search", tmp_path / "bin")
    assert table(store, "functions")[0]["function"] == "[unknown]"
    assert "missing_binary" in diagnostics(store) and metrics(store)["loops_pct"] is None

    store = analyze(tmp_path, path, "--search", tmp_path / "kept")
    assert table(store, "functions")[0]["function"] == "triad"
    assert table(store, "sources") == [], "the source has changed too"


def test_each_missing_binary_is_named(program, tmp_path):
    recording = Recording(program).sample(30, "libmpi.so.40").sample(10, "libgomp.so.1")
    store = analyze(tmp_path, recording.sample(60, "in_triad").end(110).write(tmp_path / "a.data"))
    messages = [row["message"] for row in table(store, "diagnostics") if row["code"] == "missing_binary"]
    assert len(messages) == 2
    for name, share in [("libmpi.so.40", "30.0%"), ("libgomp.so.1", "10.0%")]:
        assert any(name in message and share in message for message in messages)


def test_an_unknown_cpu_gives_no_loop_speedups(program, tmp_path):
    recording = Recording(program).sample(9, "in_triad").end(9)
    del recording.features[9]
    store = analyze(tmp_path, recording.write(tmp_path / "a.data"))
    assert "--cpu" in diagnostics(store)["no_cycle_model"]["message"]
    assert (metrics(store)["loops_pct"], metrics(store)["speedup_full_vector"]) == (100, None)
    assert metrics(analyze(tmp_path, tmp_path / "a.data", "--cpu", "znver3"))["speedup_full_vector"] > 2


def test_a_run_without_samples(program, tmp_path):
    store = analyze(tmp_path, Recording(program).end(5).write(tmp_path / "idle.data"))
    assert "no_samples" in diagnostics(store)
    assert {name for name, value in metrics(store).items() if value is not None} <= {
        "elapsed_s", "speedup", "scaled_speedup"}


def test_files_without_a_rank_in_their_name_must_overlap_in_time(program, tmp_path):
    for pid in (7, 8):
        Recording(program, pid=pid).sample(9, "in_triad").end(9).write(tmp_path / "run" / f"perf.data.{pid}")
    assert table(analyze(tmp_path, tmp_path / "run"), "runs")[0]["ranks"] == 2
    later = Recording(program, pid=9)
    later.records.clear()
    later.start(9, "solver", time_ms=500)
    later.sample(9, "in_triad", time_ms=501).write(tmp_path / "run" / "perf.data.9")
    assert "did not run at the same time" in refusal(tmp_path, tmp_path / "run")


def test_different_events_are_not_added_up(program, four_ranks, tmp_path):
    Recording(program, event=CYCLES).sample(9, "in_triad").write(four_ranks / "rank3.data")
    assert "different events" in refusal(tmp_path, four_ranks)


def test_a_failed_run_is_named_also_after_a_merge(study, tmp_path):
    store = analyze(tmp_path, study[0], "--failed", "8x1=it timed out")
    for _ in range(2):
        assert "it timed out" in store.with_suffix(".html").read_text()
        store = analyze(tmp_path, store.rename(tmp_path / "earlier.h5"))


def test_damage_anywhere_ends_in_a_result_or_a_message(program, tmp_path):
    recording = Recording(program).sample(3, "in_triad", "after_triad").off_cpu(3, 5, preempted=True).end(9)
    sound = recording.write(tmp_path / "a.data").read_bytes()
    chance = random.Random(1)
    for _ in range(60):
        damaged = bytearray(sound[:chance.choice([len(sound), chance.randrange(9, len(sound))])])
        for _ in range(4):
            damaged[chance.randrange(8, len(damaged))] = chance.choice([0, 1, 0x80, 0xFF])
        (tmp_path / "a.data").write_bytes(damaged)
        result = headroom("analyze", tmp_path / "a.data", "-o", tmp_path / "a.h5", status=None, timeout=30)
        assert result.returncode in (0, 2) and "internal error" not in result.stderr, result.stderr


def test_missing_ranks_are_no_improvement(study, four_ranks, tmp_path):
    os.unlink(four_ranks / "rank1.data")
    assert table(analyze(tmp_path, study[2], four_ranks), "differences") == []


def test_a_rank_left_over_from_another_launch(program, four_ranks, tmp_path):
    later = Recording(program)
    later.records.clear()
    later.start(9, "solver", time_ms=9000)
    later.sample(9, "in_triad", time_ms=9001).write(four_ranks / "rank3.data")
    store = analyze(tmp_path, four_ranks)
    assert "separate_launches" in diagnostics(store) and metrics(store)["speedup_balanced"] is None


def test_no_run_of_a_folder_is_passed_over(study, tmp_path):
    runs = shutil.copytree(study[0].parent, tmp_path / "runs")
    shutil.copy(runs / "1x1" / "rank0.data", runs / "perf.data")
    assert "name the ones that you mean" in refusal(tmp_path, runs)
    os.unlink(runs / "perf.data")
    (runs / "1x1" / "rank0.data").rename(runs / "1x1" / "rank0.json")
    assert "without its samples" in refusal(tmp_path, runs)
