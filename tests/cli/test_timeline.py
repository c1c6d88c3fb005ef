"""The table `timeline`, from recordings and traces that know what each thread did, and when."""

import json
import math
from collections import Counter

import pytest
from pytest import approx

from harness import analyze, headroom, table
from mpi_traces import MpiTrace
from perf_data import SOURCE, Program, Recording

OVERLOADS = "".join(f"function {name}\nin{name}:\nret\n.size {name}, .-{name}\n"
                    for name in ("_Z5solvei", "_Z5solved"))


def stretch_at(rows, rank, time_s):
    [row] = [row for row in rows if row["rank"] == rank and row["begin_s"] <= time_s < row["end_s"]]
    return row


def doing_at(rows, rank, time_s):
    row = stretch_at(rows, rank, time_s)
    return row["work_pct"], row["mpi_pct"], row["call"] or "", row["function"] or ""


def seconds_by(rows, column, share):
    seconds = Counter()
    for row in rows:
        seconds[row[column]] += row[share] / 100 * (row["end_s"] - row["begin_s"])
    return seconds


def narrowest_s(rows):
    """The first and the last bin are cut to the run."""
    end_s = max(row["end_s"] for row in rows)
    return min(row["end_s"] - row["begin_s"] for row in rows if row["begin_s"] > 0 and row["end_s"] < end_s)


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """Three ranks take 40 steps of 100 ms. Rank 0 ends each with 6 ms in MPI."""
    folder = tmp_path_factory.mktemp("steps")
    source = SOURCE.replace("    function setup", OVERLOADS + "function setup")
    program = Program(folder / "program", source=source)
    for rank in range(3):
        recording = Recording(program, pid=100 + rank)
        for time_ms in range(4000):
            stack = [("in_Z5solvei", "after_triad"), ("in_Z5solved", "after_triad"),
                     ("libc.so.6", "region_after_triad", "after_triad"), ("libc.so.6", "after_triad"),
                     ("libc.so.6",)][time_ms % 100 // 20]
            if rank == 0 and time_ms % 100 >= 94:
                stack = ("libmpi.so.40", "region_after_triad", "after_nest")
            recording.sample(1, *stack, time_ms=2 + time_ms)
        recording.end(4000).write(folder / "run" / f"rank{rank}.data")
    return folder / "run"


@pytest.fixture(scope="module")
def store(steps, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("store"), steps)


def test_a_stretch_names_the_innermost_function_of_the_program(store):
    rows = table(store, "timeline")
    assert [stretch_at(rows, 1, 2 + time_ms / 1000)["function"] or "" for time_ms in range(10, 100, 20)] == [
        "solve(int)", "solve(double)", "solve._omp_fn.0", "main", ""]
    assert {(row["function"], row["qualifier"]) for row in table(store, "functions") if row["qualifier"]} == {
        ("solve", "(int)"), ("solve", "(double)")}


def test_few_threads_have_bins_of_two_samples_without_gaps(store):
    rows = table(store, "timeline")
    assert narrowest_s(rows) == approx(0.0021, abs=0.0001)
    assert {doing_at(rows, 0, step / 10 + 0.097) for step in range(40)} == {(0, 100, "", "solve._omp_fn.0")}
    assert {row["wait_pct"] for row in rows} == {0}
    assert seconds_by(rows, "rank", "mpi_pct") == approx({0: 0.24, 1: 0, 2: 0}, abs=0.005)
    assert 128 <= len(table(store, "timeline_usage")) <= 256


def test_the_chrome_trace_names_the_function(store, tmp_path):
    headroom("export", store, "-o", tmp_path / "run.json")
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    assert {event["args"]["function"] for event in events if event["name"] == "in MPI"} == {"solve._omp_fn.0"}


def test_a_filter_and_the_number_of_ranks_leave_the_timeline_as_it_is(store, steps, tmp_path):
    assert table(analyze(tmp_path, steps, "--to", 2, ranks=2), "timeline") == table(store, "timeline")


def test_an_otf2_trace_has_exact_shares_calls_and_functions(tmp_path):
    from otf2_files import Otf2Trace

    # In each step of 10 ms, rank 0 assembles for 2 ms, solves for 7.8, and waits for rank 1 in the rest.
    trace = Otf2Trace(2)
    for step in range(20):
        trace.work(0, "assemble", 2000).work(0, "solve", 7800).work(1, "solve", 10_000)
        trace.collective("Allreduce" if step % 2 else "Barrier", 10_000 * (step + 1))
    one, two = (analyze(tmp_path / str(ranks), trace.write(tmp_path / f"trace{ranks}"), ranks=ranks)
                for ranks in (1, 2))
    rows = table(one, "timeline")
    assert rows == table(two, "timeline")
    assert [doing_at(rows, 0, time_s) for time_s in (0.101, 0.105, 0.1099, 0.1199)] == [
        (100, 0, "", "assemble"), (100, 0, "", "solve"), (0, 100, "MPI_Barrier", "main"),
        (0, 100, "MPI_Allreduce", "main")]
    assert [(row["track"], row["begin_s"], row["end_s"], row["function"]) for row in rows if row["rank"]] == [
        ("rank 1 · 1", 0, 0.2, "solve")]
    assert seconds_by(rows, "rank", "mpi_pct") == approx({0: 0.004, 1: 0}, abs=1e-5)
    assert 0.2 / 4096 <= narrowest_s(rows) <= 0.2 / 2048


def test_a_paraver_trace_names_the_caller_during_a_call(tmp_path):
    trace = MpiTrace(2, threads=2).call(0, "Barrier", 300, 700).call(1, "Barrier", 700, 701)
    trace.compute(0, 1000).compute(1, 1000).compute(1, 500, thread=1)
    rows = table(analyze(tmp_path, trace.write(tmp_path / "run.prv"), ranks=2), "timeline")
    assert [(row["track"], round(1e6 * row["end_s"]), row["work_pct"], row["call"] or "",
             row["function"] or "") for row in rows] == [
        ("rank 0 · 1", 300, 100, "", ""), ("rank 0 · 1", 700, 0, "MPI_Barrier", "exchange_halo"),
        ("rank 0 · 1", 1000, 100, "", ""),
        ("rank 1 · 1", 700, 100, "", ""), ("rank 1 · 1", 701, 0, "MPI_Barrier", "exchange_halo"),
        ("rank 1 · 1", 1000, 100, "", ""),
        ("rank 1 · 2", 500, 100, "", ""), ("rank 1 · 2", 1000, 0, "", "")]


def test_many_threads_share_rows_and_have_fewer_bins(tmp_path):
    trace = MpiTrace(1100)
    for rank in range(1100):
        trace.call(rank, "Barrier", 50_000 if rank % 2 else 25_000, 100_000)
    path = trace.write(tmp_path / "run.prv")
    one, three = (analyze(tmp_path / str(ranks), path, ranks=ranks) for ranks in (1, 3))
    assert one.read_bytes() == three.read_bytes()
    rows = table(one, "timeline")
    assert {row["track"] for row in rows} == {f"ranks {r}-{r + 1}" for r in range(0, 1100, 2)}
    assert doing_at(rows, 1098, 0.03)[:3] == (50, 50, "MPI_Barrier")
    assert 128 <= math.ceil(0.1 / narrowest_s(rows)) <= 256
