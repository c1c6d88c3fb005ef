"""The least, mean and most time over ranks of functions and call paths, from one analysis."""

import os

import pytest
from pytest import approx

from harness import analyze, headroom, run, table
from perf_data import Program, Recording
from report_text import listed_functions, report_text

COLUMNS = ("rank_min_s", "rank_mean_s", "rank_max_s", "slowest_rank")
UNKNOWN = (None,) * 4
REGION = ("in_triad", "region_after_triad", "after_nest")


def balance(store, name):
    """By function, or in a tree by path."""
    paths, found = {-1: ""}, {}
    for row in table(store, name):
        key = row["module"] if row["function"] == "[unknown]" else row["function"]
        if "node" in row:
            key = paths[row["node"]] = f"{paths[row['parent']]} {key}".strip()
        found[key] = tuple(row[column] and round(row[column], 9) for column in COLUMNS)
    return found


@pytest.fixture(scope="module")
def uneven(program, tmp_path_factory):
    """`triad` takes 400 ms on each of four ranks, but by two paths. Only rank 2 runs `setup`."""
    folder = tmp_path_factory.mktemp("uneven")
    for rank, direct in enumerate([100, 400, 200, 100]):
        recording = Recording(program, pid=100 + 10 * rank).sample(direct, "in_triad", "after_triad")
        recording.sample(400 - direct, *REGION, tid=101 + 10 * rank)
        recording.sample(80 if rank == 2 else 0, "in_setup", "after_nest")
        recording.sample(10 + 10 * rank, "libc.so.6", "libmpi.so.40", "after_nest")
        recording.end(600).write(folder / f"rank{rank}.data")
    return folder


@pytest.fixture(scope="module")
def store(uneven, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("store"), uneven)


def test_an_even_function_can_have_uneven_call_paths(store):
    functions = balance(store, "functions")
    assert functions["triad"] == (0.4, 0.4, 0.4, 0) and functions["setup"] == (0, 0.02, 0.08, 2)
    assert functions["main"] == (0, 0, 0, None)
    assert balance(store, "top_down") == {
        "main": (0.41, 0.445, 0.51, 2), "main triad": (0.1, 0.2, 0.4, 1), "main setup": (0, 0.02, 0.08, 2),
        "main solve._omp_fn.0": (0, 0.2, 0.3, 0), "main solve._omp_fn.0 triad": (0, 0.2, 0.3, 0),
        "main libmpi.so.40": (0.01, 0.025, 0.04, 3)}
    bottom_up = balance(store, "bottom_up")
    assert bottom_up["triad"] == (0.4, 0.4, 0.4, 0) and bottom_up["triad main"] == (0.1, 0.2, 0.4, 1)
    assert balance(store, "hotspots")["libmpi.so.40"] == (0.01, 0.025, 0.04, 3)


def test_each_rank_is_as_in_an_analysis_of_its_own(uneven, store, tmp_path):
    rows = table(store, "function_ranks")
    assert [row["function"] for row in rows[::4]] == ["triad", "setup", "[unknown]"]
    for rank in range(4):
        alone = analyze(tmp_path, uneven, "--rank", rank)
        own = [row for row in rows if row["rank"] == rank and row["self_s"]]
        assert {row["function"]: approx(row["self_s"]) for row in own} == {
            row["function"]: row["self_s"] for row in table(alone, "functions") if row["self_s"]}
        assert balance(alone, "functions")["triad"] == (0.4, 0.4, 0.4, rank)
    assert balance(analyze(tmp_path, uneven, "--rank", "1-2"), "top_down")["main triad"] == (0.2, 0.3, 0.4, 1)


def test_the_report_shows_the_balance_of_several_ranks(uneven, store, tmp_path):
    figures = listed_functions(store)["setup"]
    assert [float(figures[f"{which} rank (s)"]) for which in ("Least", "Mean", "Most")] == [0, 0.02, 0.08]
    assert figures["Slowest rank"] == "2"
    one = analyze(tmp_path, uneven / "rank0.data")
    assert "Time by rank" in report_text(store) and "Time by rank" not in report_text(one)


def test_without_stacks_and_with_a_missing_rank(program, tmp_path):
    for rank in range(3):
        recording = Recording(program, pid=100 + rank, with_chains=False).sample(100 + 50 * rank, "in_triad")
        recording.end(300).write(tmp_path / "run" / f"rank{rank}.data")
    whole = analyze(tmp_path, tmp_path / "run")
    assert balance(whole, "functions") == balance(whole, "top_down") == {"triad": (0.1, 0.15, 0.2, 2)}

    # Rank 1 has stacks and the others have none, so only the functions can be compared.
    Recording(program, pid=101).sample(950, "in_triad", "after_triad").sample(50, "in_setup").end(1100).write(
        tmp_path / "run" / "rank1.data")
    mixed = analyze(tmp_path, tmp_path / "run")
    assert balance(mixed, "functions")["triad"] == approx((0.1, 1.25 / 3, 0.95, 1))
    assert [row["rank_max_s"] for row in table(mixed, "top_down")] == [None] * 3

    (tmp_path / "run" / "rank1.data").unlink()
    partial = analyze(tmp_path, tmp_path / "run")
    assert balance(partial, "functions") == balance(partial, "top_down") == {"triad": UNKNOWN}
    assert table(partial, "function_ranks") == []


def test_thousands_of_ranks_past_the_bound(tmp_path):
    """Each rank has 1,000 values: 40 instructions of `work`, each below 25 call sites in `main`."""
    program = Program(tmp_path, source=".text\n" + "".join(
        f".globl {name}\n.type {name}, @function\n{name}:\n.fill 50, 1, 0x90\nret\n.size {name}, .-{name}\n"
        for name in ("main", "work", "extra")) + '.section .note.GNU-stack, "", @progbits\n')
    program.places |= {(name, step): program.places[name] + step
                       for name in ("main", "work") for step in range(50)}

    def write(name, extra_ms):
        recording = Recording(program).sample(extra_ms, "extra", ("main", 40))
        for site in range(25):
            for step in range(40):
                recording.sample(1, ("work", step), ("main", 1 + site))
        return recording.end(2000).write(tmp_path / f"{name}.data")

    usual, files = write("usual", 20), {7: write("idle", 0), 1234: write("slow", 900)}
    (tmp_path / "run").mkdir()
    for rank in range(2050):
        os.link(files.get(rank, usual), tmp_path / "run" / f"rank{rank}.data")
    store = analyze(tmp_path / "one", tmp_path / "run")
    assert analyze(tmp_path / "three", tmp_path / "run", ranks=3).read_bytes() == store.read_bytes()

    mean_s = round((2048 * 0.02 + 0.9) / 2050, 9)
    extra, work = (0, mean_s, 0.9, 1234), (1, 1, 1, 0)
    assert balance(store, "top_down") == {
        "main": (1, round(1 + mean_s, 9), 1.9, 1234), "main work": work, "main extra": extra}
    assert balance(store, "bottom_up") == {
        "work": work, "work main": work, "extra": extra, "extra main": extra}
    assert balance(store, "functions") == balance(store, "hotspots") == {
        "work": work, "extra": extra, "main": (0, 0, 0, None)}
    times = [row["self_s"] for row in table(store, "function_ranks") if row["function"] == "extra"]
    assert (len(times), times[7], times[1234]) == approx((2050, 0, 0.9))


SOURCE = r"""
#include <mpi.h>
#include <time.h>

volatile double sink;

/// Works for that much CPU time, however busy the machine is.
static inline __attribute__((always_inline)) void work(double seconds) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    for (int i = 0; i < 50000; ++i) sink = sink * 0.999 + 1;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while (now.tv_sec - start.tv_sec + 1e-9 * (now.tv_nsec - start.tv_nsec) < seconds);
}

static inline __attribute__((always_inline)) void even(void) { work(0.3); }
static inline __attribute__((always_inline)) void uneven(int rank) { work(0.2 + 0.4 * rank); }
__attribute__((noinline)) void solve(int rank) { even(); uneven(rank); }

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  solve(rank);
  MPI_Finalize();
}
"""


def test_a_recorded_program_with_an_uneven_inlined_function(tmp_path):
    (tmp_path / "main.c").write_text(SOURCE)
    run(["mpicc", "-O2", "-g", "main.c", "-o", "main"], cwd=tmp_path)
    headroom("record", "--frequency", 999, "-o", tmp_path / "run", "--", tmp_path / "main", ranks=2)
    store = analyze(tmp_path, tmp_path / "run")
    nodes = {row["function"]: [row[column] for column in COLUMNS] for row in table(store, "top_down")}
    assert nodes["solve"] == approx([0.5, 0.7, 0.9, 1], rel=0.2)
    assert nodes["uneven"] == approx([0.2, 0.4, 0.6, 1], rel=0.2)
    assert nodes["even"][:3] == approx([0.3] * 3, rel=0.2)
    store = analyze(tmp_path / "alone", tmp_path / "run", "--rank", 1)
    alone = {row["function"]: row["total_s"] for row in table(store, "top_down")}
    assert nodes["uneven"][2] == approx(alone["uneven"], rel=0.01)
