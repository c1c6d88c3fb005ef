"""Wait states and their causes in recordings, against a program that times its own."""

import json
import os
import re
import shutil
import struct
import subprocess
import time
from collections import Counter

import pytest

from harness import analyze, diagnostics, metrics, table
from test_mpi_recording import SOURCES, Mpi

# The calls of a step: the wait state, and the ranks that can wait in it.
STEP = [("wait_nxn_s", {0, 1}), ("late_sender_s", {1}), ("late_receiver_s", {0}), ("wait_barrier_s", {0, 1}),
        ("early_reduce_s", {0}), ("late_broadcast_s", {1}), ("late_sender_s", {0})]


def own_waits(folder, step=STEP):
    enters = [[int(line) for line in (folder / f"enters.{rank}").read_text().split()] for rank in (0, 1)]
    waits = Counter()
    for index, (first, second) in enumerate(zip(*enters)):
        kind, waiters = step[index % len(step)]
        waits[kind] += 1e-9 * abs(first - second) * (int(second < first) in waiters)
    return dict(waits)


def recorded(folder, library, *arguments, options=()):
    mpi = Mpi(library, folder)
    mpi.record(*options, mpi.build("-O2", SOURCES / "waits.c"), *arguments)
    return folder


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def folder(request, tmp_path_factory):
    return recorded(tmp_path_factory.mktemp(request.param), request.param, 20, 1)


@pytest.fixture(scope="module")
def store(folder):
    return analyze(folder, folder / "run")


def assert_waits(store, expected):
    found = metrics(store)
    assert {kind: found[kind] for kind in expected} == pytest.approx(expected, rel=0.05)


def test_each_wait_state_is_as_the_program_measures_it(folder, store):
    assert_waits(store, own_waits(folder))
    assert metrics(store)["mpi_analysed_pct"] == 100
    assert all(0 <= row["wait_s"] <= row["time_s"] for row in table(store, "mpi_sites"))


def test_the_planted_cause_comes_first(folder, store):
    delays = {row["function"]: row for row in table(store, "delays")}
    assert list(delays)[0] == "solve_rows"
    # The program works by the wall clock, so on a busy machine some of that work is preemption.
    preempted_s = delays.get("[off CPU]", {"cost_s": 0})["cost_s"]
    waits_s = own_waits(folder)["wait_nxn_s"]
    assert 0.9 * waits_s - preempted_s <= delays["solve_rows"]["cost_s"] <= 1.1 * waits_s
    assert [delays[name]["worst_rank"] for name in ("produce", "digest", "refine")] == [0, 1, 0]
    [entry] = [row for row in table(store, "verdict") if row["kind"] == "rank_imbalance"]
    assert entry["place"].startswith("solve_rows") and entry["speedup"] > 1.5
    assert re.match(r"solve_rows takes 0\.[4-6]\d* s longer on rank 1, and the others wait for it in "
                    r"MPI_Allreduce at waits\.c:\d+\.", entry["evidence"])
    assert all(row["speedup"] < 1.1 for row in table(store, "verdict") if row["kind"] == "communication")


def test_the_factors_and_the_critical_path_are_of_the_time_between_start_and_end(store):
    """Of the 73 ms of a step, the ranks work for 28 and 55, and no message takes time."""
    found = metrics(store)
    factors = [found[name] for name in ("load_balance_pct", "serialisation_pct", "transfer_pct")]
    assert factors == pytest.approx([100 * 41.5 / 55, 100 * 55 / 73, 100], abs=5)
    path = table(store, "critical_path")
    assert found["critical_path_s"] == pytest.approx(found["ideal_elapsed_s"], rel=0.05)
    assert (path[0]["function"], path[0]["self_pct"]) == ("solve_rows", pytest.approx(100 * 30 / 73, abs=5))


def test_waiting_for_a_preempted_rank_is_not_blamed_on_the_function_that_it_was_in(tmp_path):
    """The rival makes rank 1 late by 80 ms in all, and `uneven` by 60 ms."""
    mpi = Mpi("openmpi", tmp_path)
    program = mpi.build("-O2", SOURCES / "preempted.c")
    os.mkfifo(tmp_path / "orders")
    with subprocess.Popen([program, "orders", "rival"], cwd=tmp_path) as rival:
        try:
            mpi.record(program, "orders")
        finally:
            rival.kill()
    store = mpi.analyze()
    costs_s = Counter({row["function"]: row["cost_s"] for row in table(store, "delays")})
    assert costs_s["[off CPU]"] > max(0.05, costs_s["balanced"])
    assert costs_s["uneven"] == pytest.approx(0.06, abs=0.015 + costs_s["[off CPU]"] / 10)
    verdict = {row["kind"]: row for row in table(store, "verdict")}
    if "preempted" in diagnostics(store):  # other programs took the CPUs too
        assert "balanced" not in verdict.get("rank_imbalance", {"evidence": ""})["evidence"]
    else:
        assert costs_s["balanced"] < costs_s["[off CPU]"] / 2
        assert verdict["rank_imbalance"]["place"].startswith("uneven")
        assert verdict["rank_imbalance"]["share_pct"] < 4


def test_the_timeline_names_the_call(store):
    seconds = Counter()
    for row in table(store, "timeline"):
        seconds[row["rank"], row["call"]] += row["mpi_pct"] * (row["end_s"] - row["begin_s"])
    assert seconds.most_common(1)[0][0] == (0, "MPI_Allreduce")
    assert "in MPI_Allreduce" in store.with_suffix(".html").read_text()


def test_any_number_of_ranks_gives_the_same_store(folder, store, tmp_path):
    assert analyze(tmp_path, folder / "run", ranks=3).read_bytes() == store.read_bytes()


def move_to_another_host(run, rank, ahead_ns):
    side = run / f"rank{rank}.json"
    side.write_text(json.dumps(json.loads(side.read_text()) | {"host": "elsewhere"}))
    path = run / f"rank{rank}.data"
    data = bytearray(path.read_bytes())
    # The header has the wall clock's time after a version and the number of the sampler's clock.
    [at] = [found.end() for found in re.finditer(rb"(?=\x01\0\0\0[\x01\x04]\0\0\0.{8})", data, re.S)
            if abs(struct.unpack_from("<q", data, found.end() + 8)[0] - time.time_ns()) < 3600e9]
    struct.pack_into("<q", data, at + 8, struct.unpack_from("<q", data, at + 8)[0] + ahead_ns)
    path.write_bytes(data)


@pytest.mark.parametrize("ahead_ns", [-2_000_000, 700_000_000])
def test_the_clock_of_another_host_is_corrected(folder, tmp_path, ahead_ns):
    move_to_another_host(shutil.copytree(folder / "run", tmp_path / "run"), 1, ahead_ns)
    store = analyze(tmp_path, tmp_path / "run")
    assert_waits(store, own_waits(folder))
    assert "corrected_clocks" in diagnostics(store)


def test_damaged_events_leave_the_totals(folder, store, tmp_path):
    events = shutil.copytree(folder / "run", tmp_path / "run") / "rank1.mpi"
    events.write_bytes(events.read_bytes()[:100])
    damaged = analyze(tmp_path, tmp_path / "run")
    assert "rank1.mpi" in diagnostics(damaged)["damaged_mpi_events"]["message"]
    found, whole = metrics(damaged), metrics(store)
    assert (found["wait_nxn_s"], found["transfer_pct"]) == (None, None)
    assert (found["messages"], found["load_balance_pct"]) == (whole["messages"], whole["load_balance_pct"])


def test_a_missing_rank_leaves_no_factors(folder, tmp_path):
    shutil.copytree(folder / "run", tmp_path / "run", ignore=shutil.ignore_patterns("rank1.*"))
    found = metrics(analyze(tmp_path, tmp_path / "run"))
    assert (found["parallel_efficiency_pct"], found["late_sender_s"]) == (None, None)


def test_the_kept_part_of_a_long_run_stands_for_all_of_it(tmp_path):
    folder = recorded(tmp_path, "openmpi", 400_000, 0.0001, "few")
    store = analyze(folder, folder / "run")
    assert metrics(store)["mpi_analysed_pct"] < 90 and "thinned_mpi_events" in diagnostics(store)
    assert_waits(store, own_waits(folder, STEP[:1]))
    assert table(store, "delays")[0]["function"] == "solve_rows"


def test_a_pause_is_no_part_of_the_critical_path(tmp_path):
    folder = recorded(tmp_path, "openmpi", 16, 1, "few", "pause")
    found = metrics(analyze(folder, folder / "run"))
    assert [found[name] for name in ("critical_path_s", "ideal_elapsed_s", "wait_nxn_s")] == pytest.approx(
        [8 * 0.04, 8 * 0.04, 8 * 0.03], rel=0.15)


def test_lost_time_splits_mpi_by_site_into_waiting_and_transfer(tmp_path):
    mpi = Mpi("openmpi", tmp_path)
    program = mpi.build("-O2", SOURCES / "waits.c")
    for ranks in (1, 2):
        mpi.record(program, 15, 1, "few", ranks=ranks)
        (tmp_path / "run").rename(tmp_path / f"on{ranks}")
    store = analyze(tmp_path, tmp_path / "on1", tmp_path / "on2", "--weak")
    [waiting] = [row for row in table(store, "lost_time")
                 if row["part"].startswith("waiting in MPI_Allreduce at waits.c")]
    assert waiting["lost_s"] == pytest.approx(own_waits(tmp_path, STEP[:1])["wait_nxn_s"] / 2, rel=0.15)
