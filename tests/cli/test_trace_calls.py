"""Functions and call trees of traces with instrumented functions. Times are in microseconds."""

import h5py
from harness import analyze, diagnostics, table
from mpi_traces import MpiTrace

USER, OUTLINED = 60000019, 60000018
MAIN, SOLVE, HALO = 3, 4, 5
LABELS = f"""
EVENT_TYPE
0 {USER} User function
VALUES
0 End
{MAIN} main
{SOLVE} solve
{HALO} exch..halo [exchange_halo]

EVENT_TYPE
0 {OUTLINED} Executed OpenMP parallel function
VALUES
3 solve._omp_fn.0
"""


def visit(trace, rank, value, enter, leave, kind=USER, thread=0):
    trace.add(2, rank, thread, enter, kind, value)
    if leave is not None:
        trace.add(2, rank, thread, leave, kind, 0)


def written(trace, path):
    pcf = trace.write(path).with_suffix(".pcf")
    pcf.write_text(pcf.read_text() + LABELS)
    return path


def solver(ranks=3):
    """Rank r computes for 10 before main, and solves for 100 (r + 1). The halo's barrier ends at 500.

    Rank 0 never leaves main, and has a worker that helps it for 50."""
    trace = MpiTrace(ranks, threads=2)
    for rank in range(ranks):
        solved = 20 + 100 * (rank + 1)
        trace.call(rank, "Barrier", solved + 5, 500).compute(rank, 520)
        visit(trace, rank, MAIN, 10, 520 if rank else None)
        visit(trace, rank, SOLVE, 20, solved)
        visit(trace, rank, HALO, solved, 510)
    trace.now[0, 1] = 30
    trace.compute(0, 80, thread=1)
    visit(trace, 0, 3, 30, 80, OUTLINED, thread=1)
    return trace


def in_us(row, *columns):
    return [round(1e6 * row[column], 6) for column in columns]


def test_functions_with_their_spread_over_ranks(tmp_path):
    path = written(solver(), tmp_path / "run.prv")
    store = analyze(tmp_path, path)
    for ranks in (3, 4):  # with 4, the threads of a task have different owners
        assert analyze(tmp_path / str(ranks), path, ranks=ranks).read_bytes() == store.read_bytes()
    found = {row["function"]: in_us(row, "self_s", "total_s", "rank_min_s", "rank_mean_s", "rank_max_s")
             + [row["slowest_rank"], row["category"]] for row in table(store, "functions")}
    assert found == {
        "MPI_Barrier": [825, 825, 175, 275, 375, 0, "mpi"],
        "solve": [600, 600, 100, 200, 300, 2, "binary"],
        "main": [60, 1530, 20, 20, 20, 0, "binary"],
        "solve._omp_fn.0": [50, 50, 0, round(50 / 3, 6), 50, 0, "binary"],
        "exchange_halo": [45, 870, 15, 15, 15, 0, "binary"],
        "[outside functions]": [30, 30, 10, 10, 10, 0, "binary"]}
    assert stacks(store) == {"main;exchange_halo;MPI_Barrier": 825, "main;solve": 600, "main": 60,
                             "solve._omp_fn.0": 50, "main;exchange_halo": 45, "[outside functions]": 30}
    assert "exchange_halo" in store.with_suffix(".html").read_text()


def stacks(store):
    def path(row):
        return ";".join(filter(None, [*reversed((row["callers"] or "").split(" <- ")), row["function"]]))
    return {path(row): in_us(row, "self_s")[0] for row in table(store, "stacks")}


def test_events_that_do_not_nest(tmp_path):
    """A leave without an enter, recursion, and a function that ends within an MPI call."""
    trace = MpiTrace(1).call(0, "Barrier", 60, 80).compute(0, 100)
    trace.add(2, 0, 0, 5, USER, 0)
    visit(trace, 0, SOLVE, 10, 70)
    visit(trace, 0, SOLVE, 20, 30)
    store = analyze(tmp_path, written(trace, tmp_path / "run.prv"))
    assert stacks(store) == {"solve": 40, "solve;solve": 10, "solve;MPI_Barrier": 10,
                             "[outside functions]": 30, "[outside functions];MPI_Barrier": 10}


def test_functions_that_are_never_left_keep_their_own_time(tmp_path):
    trace = MpiTrace(1).compute(0, 3000)
    for time in range(3000):
        visit(trace, 0, (MAIN, SOLVE, SOLVE)[time % 3], time, None)
    store = analyze(tmp_path, written(trace, tmp_path / "run.prv"))
    assert {row["function"]: in_us(row, "self_s") for row in table(store, "functions")} == {
        "solve": [2000], "main": [1000]}


def test_a_trace_without_functions_has_no_call_tree(tmp_path):
    store = analyze(tmp_path, written(MpiTrace(1).call(0, "Barrier", 10, 20), tmp_path / "run.prv"))
    assert "functions" not in h5py.File(store)


def test_a_trace_that_contradicts_itself_has_no_call_tree(tmp_path):
    trace = solver()
    trace.add(1, 1, 0, 300, 400, 1)  # Running, in the barrier
    store = analyze(tmp_path, written(trace, tmp_path / "run.prv"))
    assert "overlapping_states" in diagnostics(store) and "functions" not in h5py.File(store)


def test_two_traces_are_compared_by_function(tmp_path):
    store = analyze(tmp_path, *(written(solver(ranks), tmp_path / f"{ranks}.prv") for ranks in (2, 3)))
    changes = {row["function"]: row for row in table(store, "differences") if row["kind"] == "function"}
    assert in_us(changes["solve"], "reference_s", "self_s") == [300, 600]
    assert changes["solve"]["margin_s"] is None
