"""The POP factors of traces, and the replay on an ideal network. Times in comments are on that network."""

import pytest

from harness import analyze, diagnostics, metrics, table
from mpi_traces import EAGER_LIMIT, MpiTrace, simulate
from report_text import report_text


def pipeline():
    """Each rank computes for 100 once it has its neighbour's message: 300."""
    trace = MpiTrace(3).call(0, "Send", 100, 105)
    trace.call(1, "Recv", 0, 120).message(0, 100, 1, 0, 120).call(1, "Send", 220, 225)
    return trace.call(2, "Recv", 0, 240).message(1, 220, 2, 0, 240).compute(2, 340)


def late_receiver(size, call="Send", returns=320):
    """The sender computes for 100 and 200 more, the receiver for 300: 500 if the sender must wait."""
    trace = MpiTrace(2).call(0, call, 100, returns).compute(0, returns + 200)
    return trace.call(1, "Recv", 300, 320).message(0, 100, 1, 300, 320, size)


def sub_communicators():
    """Ranks 0 and 1 meet at 100 and end at 400. Ranks 2 and 3 meet at 300 and end at 350."""
    trace = MpiTrace(4)
    trace.call(0, "Allreduce", 50, 110, 2).compute(0, 410).call(1, "Allreduce", 100, 110, 2)
    return trace.call(2, "Allreduce", 300, 310, 3).call(3, "Allreduce", 20, 310, 3).compute(3, 360)


def broadcast():
    """The root leaves at 100, rank 1 gets its data then and ends at 400, and nobody waits for rank 2."""
    trace = MpiTrace(3).call(0, "Bcast", 100, 110, 1, is_root=True)
    return trace.call(1, "Bcast", 10, 120, 1).compute(1, 420).call(2, "Bcast", 350, 360, 1)


def exchange():
    """Two large messages cross at 200, and rank 0 computes for 100 more."""
    trace = MpiTrace(2).call(0, "Sendrecv", 50, 230).compute(0, 330).call(1, "Sendrecv", 200, 230)
    return trace.message(0, 50, 1, 200, 230, 10**6).message(1, 200, 0, 50, 230, 10**6)


def skewed_clock():
    """The message seems to arrive before it is sent. The receiver still waits until 100, and ends at 200."""
    trace = MpiTrace(2).call(0, "Send", 100, 210)
    return trace.call(1, "Recv", 0, 99).message(0, 100, 1, 0, 99).compute(1, 199)


def cut_inside_a_barrier():
    """Rank 0 was in the first barrier as the trace began. They meet in the second at 100, and end at 200."""
    trace = MpiTrace(2).call(0, "Barrier", 100, 120, 1)
    return trace.call(1, "Barrier", 5, 10, 1).call(1, "Barrier", 50, 120, 1).compute(1, 220)


HAND_COMPUTED = {
    "pipeline": (pipeline(), 300),
    "rendezvous": (late_receiver(EAGER_LIMIT), 500),
    "eager": (late_receiver(EAGER_LIMIT - 1), 300),
    "synchronous": (late_receiver(8, "Ssend"), 500),
    "large_but_immediate": (late_receiver(EAGER_LIMIT, "Isend"), 300),
    "large_but_buffered": (late_receiver(EAGER_LIMIT, returns=110), 300),
    "sub_communicators": (sub_communicators(), 400),
    "broadcast": (broadcast(), 400),
    "exchange": (exchange(), 300),
    "skewed_clock": (skewed_clock(), 200),
    "cut_inside_a_barrier": (cut_inside_a_barrier(), 200),
    "file_access": (MpiTrace(1).call(0, "File_write", 100, 150).call(0, "Barrier", 200, 210), 200),
}


def metrics_by_name(store):
    name_of_run = {row["run"]: row["name"] for row in table(store, "runs")}
    found = {name: {} for name in name_of_run.values()}
    for row in table(store, "metrics"):
        found[name_of_run[row["run"]]][row["metric"]] = row["value"]
    return found


def test_replays_of_hand_computed_traces(tmp_path):
    paths = [trace.write(tmp_path / f"{name}.prv") for name, (trace, _) in HAND_COMPUTED.items()]
    found = metrics_by_name(analyze(tmp_path, *paths))
    assert {name: round(1e6 * run["ideal_elapsed_s"], 6) for name, run in found.items()} == {
        name: ideal for name, (_, ideal) in HAND_COMPUTED.items()}
    assert found["pipeline"]["serialisation_pct"] == pytest.approx(100 * 100 / 300)
    assert found["pipeline"]["transfer_pct"] == pytest.approx(100 * 300 / 340)


@pytest.mark.parametrize("name", ["rendezvous", "synchronous", "broadcast", "cut_inside_a_barrier"])
def test_a_replay_among_more_ranks_than_threads(tmp_path, name):
    trace, ideal = HAND_COMPUTED[name]
    store = analyze(tmp_path, trace.write(tmp_path / "run.prv"), ranks=4)
    assert metrics(store)["ideal_elapsed_s"] == pytest.approx(1e-6 * ideal)


def test_a_replay_gives_the_time_of_the_same_program_without_latency(tmp_path):
    shapes = {f"seed{seed}": (seed, 2 + seed % 9, 200) for seed in range(20)}
    for name, shape in shapes.items():
        simulate(*shape, latency=17).write(tmp_path / "traces" / f"{name}.prv")
    found = metrics_by_name(analyze(tmp_path, tmp_path / "traces"))
    assert {name: round(1e6 * run["ideal_elapsed_s"]) for name, run in found.items()} == {
        name: simulate(*shape, latency=0).end for name, shape in shapes.items()}


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_replay_of_several_batches(tmp_path, ranks):
    shape = (1, 5, 12_000)
    store = analyze(tmp_path, simulate(*shape, latency=17).write(tmp_path / "run.prv"), ranks=ranks)
    assert round(1e6 * metrics(store)["ideal_elapsed_s"]) == simulate(*shape, latency=0).end


@pytest.mark.parametrize("trace, reason", [
    (MpiTrace(2).call(0, "Recv", 10, 20).call(0, "Send", 30, 40).call(1, "Recv", 10, 20)
     .call(1, "Send", 30, 40).message(0, 30, 1, 10, 20).message(1, 30, 0, 10, 20), "contradict"),
    (MpiTrace(1).call(0, "Iallreduce", 10, 20).call(0, "Wait", 30, 40), "non-blocking collectives"),
    (MpiTrace(1, 2).call(0, "Barrier", 10, 20).call(0, "Barrier", 30, 40, thread=1), "Several threads"),
    (MpiTrace(1, 2).compute(0, 10).compute(0, 20, thread=1), "no MPI calls")])
def test_what_cannot_be_replayed_is_absent_with_its_reason(tmp_path, trace, reason):
    store = analyze(tmp_path, trace.write(tmp_path / "run.prv"))
    rows = {row["metric"]: row for row in table(store, "metrics")}
    for name in ("serialisation_pct", "transfer_pct"):
        assert rows[name]["value"] is None and reason in rows[name]["reason"]
    assert rows["communication_efficiency_pct"]["value"] > 0
    assert reason in store.with_suffix(".html").read_text()


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """One rank computes for 1000 at IPC 2 and 2 GHz; two for 500 and 700, at IPC 1.5 and 1.5 GHz."""
    folder = tmp_path_factory.mktemp("series")
    one = MpiTrace(1).compute(0, 1000, counters=(4_000_000, 2_000_000)).call(0, "Allreduce", 1000, 1000)
    two = MpiTrace(2)
    for rank, useful in enumerate([500, 700]):
        two.compute(rank, useful, counters=(2250 * useful, 1500 * useful))
        two.call(rank, "Allreduce", useful, 800)
        two.add(2, rank, 0, 800, 42000050, 999_999, 42000059, 999_999)  # spinning is not useful
    return one.write(folder / "one.prv"), two.write(folder / "two.prv")


def test_factors_under_strong_and_weak_scaling(series, tmp_path):
    strong = {
        "elapsed_s": 800e-6, "speedup": 1.25, "scaled_speedup": 1.25, "scalability_gap": 1.6,
        "parallel_efficiency_pct": 75, "load_balance_pct": 600 / 7, "communication_efficiency_pct": 87.5,
        "serialisation_pct": 100, "transfer_pct": 87.5, "computation_scalability_pct": 1000 / 12,
        "global_efficiency_pct": 62.5, "ipc_scalability_pct": 75, "frequency_scalability_pct": 75,
        "instruction_scalability_pct": 400 / 2.7, "ipc": 1.5, "frequency_ghz": 1.5}
    doubled = ["scaled_speedup", "computation_scalability_pct", "global_efficiency_pct",
               "instruction_scalability_pct"]
    weak = strong | {name: 2 * strong[name] for name in doubled} | {"scalability_gap": 0.8}
    for expected, options in ((strong, []), (weak, ["--weak"])):
        found = metrics(analyze(tmp_path, *series, *options), "r1")
        assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_verdict_names_the_worst_factor_and_the_longest_calls(series, tmp_path):
    store = analyze(tmp_path, *series)
    verdict = {row["kind"]: row for row in table(store, "verdict")}
    assert list(verdict) == ["computation_scalability", "load_balance", "transfer"]
    assert [row["speedup"] for row in verdict.values()] == pytest.approx([1.2, 7 / 6, 8 / 7])
    assert "loses most" in verdict["computation_scalability"]["evidence"]
    assert verdict["load_balance"]["evidence"].endswith(
        "Ranks wait longest in MPI_Allreduce (25.0% of the run, most on rank 0 and from exchange_halo, "
        "halo.c:41).")
    [call] = table(store, "mpi_calls", "--run", "r1")
    figures = [call[name] for name in ("calls", "mean_s", "ideal_wait_s", "longest_s", "longest_rank")]
    assert figures == pytest.approx([2, 200e-6, 100e-6, 300e-6, 0])


def test_the_split_between_mpi_and_openmp(tmp_path):
    trace = MpiTrace(2, threads=2).call(0, "Barrier", 600, 1000).compute(0, 200, thread=1)
    trace.call(1, "Barrier", 800, 1000).compute(1, 400, thread=1)
    store = analyze(tmp_path, trace.write(tmp_path / "run.prv"))
    expected = {
        "parallel_efficiency_pct": 50, "mpi_parallel_efficiency_pct": 70, "mpi_load_balance_pct": 87.5,
        "mpi_communication_efficiency_pct": 80, "mpi_serialisation_pct": 100, "transfer_pct": 80,
        "omp_parallel_efficiency_pct": 500 / 7, "omp_load_balance_pct": 500 / 7,
        "omp_communication_efficiency_pct": 100, "ipc": None}
    found = metrics(store)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert table(store, "verdict")[0]["kind"] == "omp_load_balance"


def test_stores_of_traces_merge_as_the_traces_do(series, tmp_path):
    stores = [analyze(tmp_path / path.stem, path, "--weak") for path in series]
    assert analyze(tmp_path / "merged", *stores).read_bytes() == analyze(tmp_path, *series).read_bytes()


def test_traces_and_profiles_stand_in_one_comparison(series, study, tmp_path):
    store = analyze(tmp_path, study[0], series[1])
    assert [run["source"] for run in table(store, "runs")] == ["perf", "paraver"]
    profile, trace = metrics(store), metrics(store, "r1")
    assert trace["speedup"] == pytest.approx(profile["elapsed_s"] / 800e-6)
    assert trace["parallel_efficiency_pct"] == pytest.approx(75)
    assert trace["computation_scalability_pct"] is None
    first = table(store, "verdict")[0]
    assert (first["run"], first["kind"]) == ("r1", "load_balance")
    assert first["other_runs"] == "In r0 it does not matter."
    assert metrics(analyze(tmp_path, series[0], study[0]), "r1")["speedup"] == pytest.approx(
        1e-3 / profile["elapsed_s"])


@pytest.mark.parametrize("cut_bytes", [0, 5])
def test_a_trace_that_stops_short_is_judged_by_the_part_that_is_there(tmp_path, cut_bytes):
    trace = MpiTrace(2)
    trace.add(2, 0, 0, 0, 40000001, 1)
    for start in range(0, 10_000, 100):
        trace.call(0, "Barrier", start + 40, start + 100).call(1, "Barrier", start + 80, start + 100)
    path = trace.write(tmp_path / "run.prv")
    text = path.read_text()
    path.write_text(text[:text.index("1:0:1:1:1:5040:") + cut_bytes])
    store = analyze(tmp_path, path, ranks=2)
    found = metrics(store)
    assert [found[name] for name in ("elapsed_s", "parallel_efficiency_pct", "transfer_pct", "useful_s")] == [
        pytest.approx(0.01), pytest.approx(60), pytest.approx(80), None]
    assert "first 0.005 s of 0.01 s" in diagnostics(store)["partial_factors"]["message"]
    assert max(view["end_s"] for view in table(store, "views")) < 0.0051


def test_the_report_has_each_factor_once(series, tmp_path):
    assert report_text(analyze(tmp_path, *series)).count("Load balance | 100.0 | 85.7 |") == 1
