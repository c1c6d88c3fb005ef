"""What `analyze` makes of a probe file whose figures are known."""

import json
import struct

import pytest
from pytest import approx

from harness import analyze, diagnostics, metrics, table
from perf_data import MS, Recording

BINS = {10: 50, 100: 60}  # of durations, by their upper edge in ms
USE = {"read_bytes": 10, "write_bytes": 30, "reads": 1, "writes": 3, "calls": 6, "time_ns": 5 * MS}
RESOURCES = {"format_version": 2, "counts_all_files": True,
             "used_files": [{"path": "/data", "use": USE}, {"path": "[other files]", "use": USE}],
             "memory": {"peak_bytes": 9_000_000, "step_ns": 500 * MS, "bytes_by_step": [9_000_000, 1]}}


def durations(count, each_ms):
    return {"count": count, "sum_ns": count * each_ms * MS, "shortest_ns": each_ms * MS,
            "longest_ns": each_ms * MS}


def write_run(program, folder, **changes):
    """1,000 ms with a pause of 200, and a region that takes 600 with two threads, of which 400 are ideal."""
    recording = Recording(program).thread(103, 2, 1001)
    recording.sample(300, "in_triad", "region_after_triad", "libgomp.so.1", "after_triad", time_ms=500)
    recording.sample(500, "in_triad", "region_after_triad", "libgomp.so.1", tid=103, time_ms=500)
    recording.sample(150, "in_setup", time_ms=100).sample(100, "in_inner", "after_nest", time_ms=900)
    recording.end(1000).write(folder / "rank0.data")
    (folder / "rank0.json").write_text(json.dumps({
        "format_version": 1, "rank": 0, "ranks": 1, "host": "node1", "command": ["solver"], "affinity": "0-1",
        "cpu_id": "", "vector_bits": 0, "summary": {}, "exit_status": 0}))
    sums = {"instances_by_bin": [[BINS[10], durations(10, 10)], [BINS[100], durations(5, 100)]],
            "work_ns_by_team_size": [[2, 800 * MS]], "ns_by_working_threads": [[1, 200 * MS], [2, 100 * MS]],
            "imbalance_ns": 150 * MS}
    (folder / "rank0.probe").write_text(json.dumps({
        "format_version": 1, "probed_processes": 1, "unseen_threads": 0, "lost_sums": 0,
        "files": [{"path": str(program.path), "build_id": program.build_id, "end_offset": 0,
                   "is_program": True}],
        "locations": [{"file": 0, "offset": program.places["in_region"]}],
        "threads": [{"pid": 100, "tid": 100, "until_ns": 801 * MS, "on_cpu_ns": 560 * MS,
                     "preempted_ns": 40 * MS, "waits": 7}],
        "regions": [{"pid": 100, "location": 0, "sums": sums}],
        "barriers": [{"pid": 100, "region": 0, "location": 0, "team_size": 2, "waits": durations(30, 4)}],
        "calls": [], "marked": [], "intervals": [], "pauses": [{"begin_ns": 2 * MS, "end_ns": 202 * MS}],
        **changes}))
    return folder


def varints(*numbers):
    def digits(number):
        return [number] if number < 128 else [number % 128 + 128, *digits(number // 128)]
    return bytes(byte for number in numbers for byte in digits(number))


def write_mpi_run(program, folder, **changes):
    """One rank sends itself 8 bytes and leaves five sends out. Its first and last calls are collectives."""
    names = ["MPI_Init", "MPI_Send", "MPI_Recv", "MPI_Finalize"]
    whole_world = [6 * 8 + 4, 0, 1, 0, 0, 1, 1]
    pattern = varints(0, *whole_world, 1 * 8, 2, 0, 0, 0, 0, 1, 1, 8, 2 * 8, 3, 0, 0, 0, 0, 1, 1, 8, 1,
                      3 * 8, *whole_world)
    times = varints(300 * MS, MS, MS, 2 * MS, MS, 3 * MS, 5, MS, 10 * MS, 500 * MS, MS)
    chunk = struct.pack("<5I", 0, *2 * [len(pattern), len(times)]) + pattern + times
    totals = [(1, 1, 0), (6, 12, 48), (1, 3, 0), (1, 1, 0)]
    sites = [{"site": site, "calls": calls, "time_ns": time_ms * MS, "sent_bytes": sent_bytes}
             for site, (calls, time_ms, sent_bytes) in enumerate(totals)]
    thread = {"tid": 100, "log": 0, "logged_calls": 9, "log_bytes": len(chunk), "sites": sites}
    traffic = {"messages": 6, "bytes": 48}
    process = {"pid": 100, "rank": 0, "world_size": 1, "span": {"begin_ns": 301 * MS, "end_ns": 819 * MS},
               "sites": [{"call": name, "location": 0} for name in names], "threads": [thread],
               "sent_to": [[0, traffic]], "sizes": [[4, traffic]], "unplaced": 0, "has_too_many_tags": False}
    write_run(program, folder, pauses=[], mpi={"processes": [{**process, **changes}], "has_events": True,
                                               "has_unknown_library": False, "has_lost_calls": False})
    (folder / "rank0.mpi").write_bytes(b"headroom mpi 1\n" + chunk)
    return folder


def test_the_figures_follow_from_the_sums(program, tmp_path):
    store = analyze(tmp_path, write_run(program, tmp_path / "run"))
    expected = {"elapsed_s": 0.8, "paused_s": 0.2, "cpu_s": 0.9, "region_s": 0.6, "serial_s": 0.2,
                "region_gain_s": 0.2, "speedup_omp_balanced": 0.8 / 0.6}
    assert {name: metrics(store)[name] for name in expected} == approx(expected)
    assert [row["serial_s"] for row in table(store, "openmp_ranks")] == [approx(0.2)]
    assert [(row["threads"], row["elapsed_s"], row["class"]) for row in table(store, "region_usage")] == [
        (1, approx(0.4), "poor"), (2, approx(0.2), "ideal")]
    assert [(row["to_s"], row["instances"], row["class"]) for row in table(store, "region_durations")] == [
        (approx(0.01), 10, "fast"), (approx(0.1), 5, "slow")]
    assert [(row["instances"], row["wait_s"]) for row in table(store, "barriers")] == [(15, approx(0.06))]
    gains = {row["kind"]: row["speedup"] for row in table(store, "verdict")}
    assert (gains["balance_region"], gains["region_overhead"]) == approx((0.8 / 0.65, 0.8 / 0.75))

    assert [row["wait_s"] for row in table(store, "threads")] == [None, None]  # its sums include the pause


def test_counts_are_extended_to_the_end_of_a_thread(program, tmp_path):
    store = analyze(tmp_path, write_run(program, tmp_path / "run", pauses=[]))
    main, worker = table(store, "threads")  # the first was last looked at after four fifths of its life
    assert (main["wait_s"], main["preempted_s"], main["waits"]) == approx((0.25, 0.05, 7))
    assert worker["wait_s"] is None


def test_files_and_memory_came_with_version_2(program, tmp_path):
    expected = {"peak_rss_mb": 9, "io_read_bytes": 20, "io_write_bytes": 60, "io_s": approx(0.01)}
    assert not expected.keys() & metrics(analyze(tmp_path, write_run(program, tmp_path / "old"))).keys()
    store = analyze(tmp_path, write_run(program, tmp_path / "run", **RESOURCES))
    assert {name: metrics(store)[name] for name in expected} == expected
    assert [(row["end_s"], row["largest_mb"]) for row in table(store, "memory")] == [(0.5, 9), (1, 1e-6)]


@pytest.mark.parametrize("changes, code", [
    ({"unseen_threads": 3}, "unseen_threads"),
    ({"lost_sums": 1}, "regions_from_samples"),
    ({"format_version": 3}, "damaged_probe_file"),
    ({"format_version": 2}, "damaged_probe_file"),
    ({"locations": []}, "damaged_probe_file"),
    ({"files": []}, "damaged_probe_file"),
    ({"pauses": [{"begin_ns": 5, "end_ns": 1}]}, "damaged_probe_file"),
    ({"regions": 7}, "damaged_probe_file"),
])
def test_samples_stand_in_for_unsound_sums(program, tmp_path, changes, code):
    store = analyze(tmp_path, write_run(program, tmp_path / "run", **changes))
    assert code in diagnostics(store)
    [region] = table(store, "regions")
    assert (region["timed_by"], region["elapsed_s"]) == ("samples", approx(0.5))


def mpi_totals(store):
    return {row["call"]: (row["calls"], row["sent_bytes"]) for row in table(store, "mpi_calls")}


@pytest.mark.parametrize("kept_bytes, fault", [(None, None), (-3, "cut off"), (15, "not all there"),
                                               (0, "no file of MPI events")])
def test_the_totals_of_mpi_calls_outlast_their_events(program, tmp_path, kept_bytes, fault):
    events = write_mpi_run(program, tmp_path / "run") / "rank0.mpi"
    events.write_bytes(events.read_bytes()[:kept_bytes])
    store = analyze(tmp_path, tmp_path / "run")
    assert mpi_totals(store)["MPI_Send"] == (6, 48)
    damage = diagnostics(store).get("damaged_mpi_events")
    assert fault in damage["message"] if fault else not damage


@pytest.mark.parametrize("changes, code, words", [
    ({"rank": 1}, "damaged_probe_file", "an MPI rank is out of range"),
    ({"sites": []}, "damaged_probe_file", "an MPI call has no site"),
    ({"rank": 1, "world_size": 2}, "unseen_mpi", "another number in MPI_COMM_WORLD")])
def test_unsound_totals_of_mpi_calls_are_left_out(program, tmp_path, changes, code, words):
    store = analyze(tmp_path, write_mpi_run(program, tmp_path / "run", **changes))
    assert words in diagnostics(store)[code]["message"]
    assert "message_bytes" not in metrics(store)
