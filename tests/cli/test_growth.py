"""What will not scale: planted terms in a recorded program, and exact patterns in traces."""

import itertools
import math
from pathlib import Path

import pytest

from harness import HEADROOM, analyze, headroom, run, table
from mpi_traces import MpiTrace

SOURCE = Path(__file__).parent / "mpi" / "growing.c"
GROWTH_TABLES = ("growth_findings", "growth_models", "growth_points", "growth_predictions")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("growing") / "growing"
    run(["mpicc", "-O2", "-g", "-o", path, SOURCE])
    return path


def record(program, folder, counts, *terms):
    for ranks in counts:
        run(["mpirun", "-np", ranks, HEADROOM, "record", "--no-calibration", "-o", folder / f"n{ranks}", "--",
             program, 50, 100_000, *terms], env={"OMPI_MCA_mpi_yield_when_idle": "1"})
    return [folder / f"n{ranks}" for ranks in counts]


def findings(store, severity="serious"):
    return {row["name"].partition(" at ")[0].partition(" in ")[0]: row
            for row in table(store, "growth_findings") if row["severity"] == severity}


def predicted(store, name, quantity, scope="mean rank"):
    return {row["ranks"]: row["predicted"] for row in table(store, "growth_predictions")
            if row["name"].startswith(name) and (row["quantity"], row["scope"]) == (quantity, scope)}


def test_planted_calls_and_memory_are_named(program, tmp_path):
    runs = record(program, tmp_path, (2, 3, 5, 8), "alltoall", "gather", "collect", "memory")
    store = analyze(tmp_path, *runs, "--weak", "--predict", 64)
    found = findings(store)
    # main fills the array, and may get enough samples to be named for that.
    assert found.keys() - {"main"} == {"MPI_Alltoall", "MPI_Gather", "MPI_Recv", "peak memory"}
    assert "(rank 0) went from 50 at 2 ranks to 350 at 8" in found["MPI_Recv"]["evidence"]
    assert predicted(store, "MPI_Recv", "calls", "calling rank") == {64: pytest.approx(50 * 63)}
    assert predicted(store, "MPI_Alltoall", "bytes") == {64: pytest.approx(50 * 64 * 128)}
    assert predicted(store, "MPI_Gather", "bytes", "root") == {64: pytest.approx(50 * 64 * 128)}
    assert predicted(store, "MPI_Isend", "calls") == {64: pytest.approx(50 * 2 * 63 / 64)}
    report = store.with_suffix(".html").read_text()
    assert "What will not scale" in report and found["MPI_Gather"]["advice"] in report


def test_collectives_within_pairs_are_not_called_serious(program, tmp_path):
    store = analyze(tmp_path, *record(program, tmp_path, (2, 4, 6), "alltoall", "pairs"), "--weak")
    assert findings(store) == {}
    assert "only if the call spans all ranks" in findings(store, "unclear")["MPI_Alltoall"]["evidence"]


def exchange(path, ranks, messages):
    """A trace with one step of `messages`, each a sender, a receiver and bytes."""
    trace = MpiTrace(ranks)
    for index, (sender, receiver, size) in enumerate(messages):
        time = 1000 + 4 * index
        trace.call(sender, "Send", time, time + 1).call(receiver, "Recv", time + 1, time + 3)
        trace.message(sender, time, receiver, time + 1, time + 3, size)
    end = trace.end + 1
    for rank in range(ranks):
        trace.compute(rank, end)
    return trace.write(path)


def halo(grid, is_periodic, has_corners, is_weak):
    """The messages between the parts of a cube, with a halo that is one cell wide."""
    places = list(itertools.product(*map(range, grid)))
    sides = [12 if is_weak else 192 // ranks for ranks in grid]
    for place, step in itertools.product(places, itertools.product((-1, 0, 1), repeat=len(grid))):
        other = tuple((at + by) % ranks if is_periodic else at + by
                      for at, by, ranks in zip(place, step, grid))
        stays = any(by and ranks == 1 for by, ranks in zip(step, grid))
        if other in places and not stays and 0 < sum(map(abs, step)) <= (3 if has_corners else 1):
            yield (places.index(place), places.index(other),
                   8 * math.prod(side for side, by in zip(sides, step) if by == 0))


GRIDS = {1: [(2,), (4,), (8,), (16,), (64,)], 2: [(2, 1), (2, 2), (4, 2), (4, 4), (8, 8)],
         3: [(2, 1, 1), (2, 2, 1), (2, 2, 2), (4, 2, 2), (4, 4, 4)]}


@pytest.mark.parametrize("dimensions, is_periodic, has_corners, is_weak", [
    (1, False, False, True), (2, False, True, False), (2, True, False, True), (3, False, True, True),
    (3, False, False, False), (3, True, True, True), (3, True, False, False)])
def test_halos_are_predicted_and_are_no_finding(tmp_path, dimensions, is_periodic, has_corners, is_weak):
    *small, large = [list(halo(grid, is_periodic, has_corners, is_weak)) for grid in GRIDS[dimensions]]
    traces = [exchange(tmp_path / f"n{ranks}.prv", ranks, messages)
              for ranks, messages in zip((2, 4, 8, 16), small)]
    store = analyze(tmp_path, *traces, *["--weak"] * is_weak)
    assert table(store, "growth_findings") == []
    assert predicted(store, "MPI_Send", "calls") == {64: pytest.approx(len(large) / 64, rel=0.001)}
    assert predicted(store, "MPI_Send", "bytes") == {
        64: pytest.approx(sum(size for _, _, size in large) / 64, rel=0.02)}


def all_to_all(folder, counts):
    return [exchange(folder / f"n{ranks}.prv", ranks,
                     [(*pair, 8) for pair in itertools.permutations(range(ranks), 2)]) for ranks in counts]


def test_eight_ranks_cannot_tell_an_all_to_all_from_a_halo(tmp_path):
    *small, large = all_to_all(tmp_path, (2, 4, 8, 16))
    store = analyze(tmp_path, *small, "--weak")
    assert findings(store) == {} and "MPI_Send" in findings(store, "unclear")
    assert "MPI_Send" in findings(analyze(tmp_path, *small, large, "--weak"))


def test_a_gather_at_the_call_site_of_a_halo_shows_on_the_busiest_rank(tmp_path):
    traces = [exchange(tmp_path / f"n{ranks}.prv", ranks,
                       [*halo((ranks,), True, False, True), *((rank, 0, 8) for rank in range(1, ranks))])
              for ranks in (2, 4, 8, 16)]
    store = analyze(tmp_path, *traces, "--weak", "--predict", 100, "--predict", 1000)
    assert findings(store).keys() == {"point-to-point messages"}
    messages = predicted(store, "point-to-point", "messages", "busiest rank")
    assert messages == pytest.approx({100: 103, 1000: 1003})


@pytest.mark.parametrize("is_weak", [True, False])
def test_small_functions_that_grow_on_all_ranks_or_on_one(tmp_path, is_weak):
    from otf2_files import Otf2Trace
    for ranks in (2, 4, 8, 16):
        trace = Otf2Trace(ranks)
        for rank in range(ranks):
            trace.work(rank, "solve", 10_000 if is_weak else 160_000 // ranks).work(rank, "set_up", 300)
            trace.work(rank, "find_owners", 5 * ranks)
        trace.work(0, "merge_lists", 8 * ranks).collective("Barrier", max(trace.now) + 5)
        trace.write(tmp_path / f"n{ranks}")
    store = analyze(tmp_path, *(tmp_path / f"n{ranks}" for ranks in (2, 4, 8, 16)), *["--weak"] * is_weak)
    found = findings(store)
    assert found.keys() == {"find_owners", "merge_lists"} and found["find_owners"]["time_pct"] < 1
    assert predicted(store, "find_owners", "time") == {64: pytest.approx(320e-6)}
    assert predicted(store, "merge_lists", "time", "busiest rank") == {64: pytest.approx(512e-6)}


def test_stores_give_the_same_tables_and_two_runs_give_none(tmp_path):
    traces = all_to_all(tmp_path, (3, 6, 12))
    for trace in traces:
        headroom("analyze", trace, "-o", trace.with_suffix(".h5"))
    store = analyze(tmp_path, *traces)
    direct = [table(store, name) for name in GROWTH_TABLES]
    assert all(direct)
    analyze(tmp_path, *(trace.with_suffix(".h5") for trace in traces))
    assert [table(store, name) for name in GROWTH_TABLES] == direct
    assert "growth" not in headroom("show", analyze(tmp_path, *traces[:2])).stdout
