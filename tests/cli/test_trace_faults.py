"""Traces that lack records, or whose records contradict each other."""

import random

import pytest
from pytest import approx

from harness import analyze, diagnostics, metrics, table
from mpi_traces import MpiTrace, simulate

S = 10**6


def two_barriers(threads=1):
    """Of 10 s, rank 0 waits from 2 to 3 s and from 8 to 9 s; rank 1 comes half a second later."""
    trace = MpiTrace(2, threads)
    for rank in range(2):
        for entry in (2 * S, 8 * S):
            trace.call(rank, "Barrier", entry + rank * S // 2, entry + S)
        for thread in range(threads):
            trace.compute(rank, 10 * S, thread)
    return trace


def without(trace, *events):
    """Drops rank 0's events at these times."""
    trace.records = [(time, line) for time, line in trace.records
                     if not (line.startswith("2:0:1:1:") and time in events)]
    return trace


def analysed(trace, folder, **options):
    return analyze(folder, trace.write(folder / "trace.prv"), **options)


def times(store):
    return [(row["useful_s"], row["mpi_s"]) for row in table(store, "trace_threads")]


@pytest.mark.parametrize("leave", [3 * S, 9 * S])
def test_the_states_stand_in_for_a_lost_leave_event(tmp_path, leave):
    whole = analysed(two_barriers(), tmp_path / "whole")
    store = analysed(without(two_barriers(), leave), tmp_path)
    assert times(store) == [(8, 2), (9, 1)]
    assert metrics(store) == metrics(whole) and table(store, "mpi_calls") == table(whole, "mpi_calls")
    message = diagnostics(store)["missing_leave"]["message"]
    assert "rank 0 (" in message and f"at {leave // S - 1} s" in message
    assert "missing_leave" not in diagnostics(whole)


@pytest.mark.parametrize("enter", [2 * S, 8 * S])
def test_a_call_without_its_enter_event_has_a_time_but_no_name(tmp_path, enter):
    store = analysed(without(two_barriers(), enter), tmp_path)
    assert times(store) == [(8, 2), (9, 1)]
    assert {row["call"]: row["calls"] for row in table(store, "mpi_calls")} == {
        "MPI_Barrier": 3, "[no enter event]": 1}
    assert (metrics(store)["parallel_efficiency_pct"], metrics(store)["transfer_pct"]) == (approx(85), None)
    assert f"at {enter // S + 1} s" in diagnostics(store)["missing_enter"]["message"]


def test_a_call_that_spans_computation_has_no_time(tmp_path):
    store = analysed(without(two_barriers(threads=2), 3 * S, 8 * S), tmp_path)
    assert times(store) == [(8, None), (10, 0), (9, 1), (10, 0)]
    assert [row["mean_s"] for row in table(store, "mpi_calls")] == [None]
    found = metrics(store)
    assert [found[name] for name in ("load_balance_pct", "mpi_load_balance_pct", "transfer_pct")] == [
        approx(92.5), None, None]
    assert "at 3 s" in diagnostics(store)["running_in_mpi"]["message"]


def test_without_states_a_lost_event_leaves_the_call_without_a_time(tmp_path):
    trace = without(two_barriers(), 3 * S)
    trace.records = [record for record in trace.records if not record[1].startswith("1:")]
    store = analysed(trace, tmp_path)
    assert [row["mean_s"] for row in table(store, "mpi_calls")] == [None]
    assert "missing_leave" in diagnostics(store)


@pytest.mark.parametrize("state", [1, 5])
def test_overlapping_states_leave_no_useful_time(tmp_path, state):
    trace = two_barriers()
    trace.add(1, 0, 0, 4 * S, 5 * S, state)
    store = analysed(trace, tmp_path)
    assert times(store) == [(None, 2), (9, 1)]
    assert metrics(store)["parallel_efficiency_pct"] is None and metrics(store)["elapsed_s"] == 10
    assert "at 4 s" in diagnostics(store)["overlapping_states"]["message"]


def test_a_slight_overlap_or_a_repeated_state_costs_no_figure(tmp_path):
    trace = two_barriers()
    trace.add(1, 0, 0, 10 * S - 5, 10 * S, 5)
    trace.add(1, 1, 0, 3 * S, 8 * S + S // 2, 1)
    store = analysed(trace, tmp_path)
    assert metrics(store)["parallel_efficiency_pct"] == approx(85, abs=0.001)
    row = diagnostics(store)["overlapping_states"]
    assert (row["severity"], row["count"]) == ("note", 1)


@pytest.mark.parametrize("seed", range(3))
def test_no_loss_of_records_gives_more_time_than_the_trace_holds(tmp_path, seed):
    trace = simulate(seed, ranks=4, steps=40, latency=20)
    trace.records = random.Random(seed).sample(trace.records, len(trace.records) * 9 // 10)
    store = analysed(trace, tmp_path)
    assert all((useful or 0) + (mpi or 0) <= trace.end / S + 1e-12 for useful, mpi in times(store))
    assert {"missing_leave", "missing_enter"} <= set(diagnostics(store))
    if seed == 0:
        assert analysed(trace, tmp_path / "two", ranks=2).exists()
        assert times(tmp_path / "two" / "results.h5") == times(store)


def test_communicators_that_do_not_fit_give_one_message(tmp_path):
    path = two_barriers().write(tmp_path / "trace.prv")
    header, records = path.read_text().split("\n", 1)
    path.write_text(header + "\n" + "".join(f"c:1:{number}:1:9\n" for number in range(5, 25)) + records)
    found, = (row for row in table(analyze(tmp_path, path), "diagnostics")
              if row["code"] == "communicators_skipped")
    assert found["count"] == 20 and "c:1:5:1:9" in found["message"]
