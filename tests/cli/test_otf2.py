"""OTF2 traces, with wait states, delay costs and critical paths that were worked out by hand."""

import shutil

import pytest

from harness import analyze, diagnostics, headroom, metrics, table
from otf2_files import Otf2Trace, otf2, random_program


@pytest.fixture(scope="module", autouse=True)
def needs_the_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    result = headroom("analyze", chain().write(folder / "run"), "-o", folder / "results.h5", status=None)
    if "without the OTF2 library" in result.stderr:
        assert result.returncode == 2 and "libotf2-trace-dev" in result.stderr
        pytest.skip("this build has no OTF2 library")


def microseconds(store, name, key, column):
    rounded = {row[key]: round(1e6 * row[column], 3) for row in table(store, name)}
    return {key: value for key, value in rounded.items() if value}


def chain():
    """Rank 0 is 100 late. Rank 1 waits for that, and so passes it on to rank 2."""
    trace = Otf2Trace(3).work(0, "root_cause", 100).work(0, "steady", 10).send(0, 1, 110)
    trace.work(1, "steady", 10).receive(1, 0, 110).work(1, "steady", 20).send(1, 2, 130, size=1000)
    return trace.work(2, "steady", 30).receive(2, 1, 130, size=1000).work(2, "finish", 5)


def test_a_delay_is_followed_down_a_chain(tmp_path):
    store = analyze(tmp_path, chain().write(tmp_path / "run"))
    [delay] = table(store, "delays")
    assert [delay[name] for name in ("function", "short_s", "long_s", "worst_rank", "waiting_site")] == [
        "root_cause", pytest.approx(100e-6), pytest.approx(100e-6), 0, "MPI_Recv in main"]
    assert microseconds(store, "mpi_ranks", "rank", "wait_s") == {1: 100, 2: 100}
    assert [(row["sender"], row["receiver"], row["bytes"]) for row in table(store, "mpi_matrix")] == [
        (0, 1, 8), (1, 2, 1000)]
    assert [(row["least_bytes"], row["messages"]) for row in table(store, "mpi_message_sizes")] == [
        (8, 1), (512, 1)]
    first = table(store, "verdict")[0]
    assert (first["kind"], first["place"]) == ("rank_imbalance", "root_cause")
    assert first["evidence"].startswith(
        "root_cause takes 0.0001 s longer on rank 0, and the others wait for it in MPI_Recv in main.")


def every_wait():
    trace = Otf2Trace(3)
    trace.communicators["reversed"] = [2, 0]
    trace.work(1, "a", 10).collective("Barrier", 10)
    trace.work(2, "b", 20).collective("Allreduce", 30)
    trace.work(1, "c", 5).work(2, "c", 40).collective("Reduce", [70, 35, 70], root=0)
    trace.work(1, "idle", 35).work(2, "d", 80).collective("Bcast", 150, root=0, communicator="reversed")
    trace.work(1, "e", 230).send(0, 1, 310, "Ssend").receive(1, 0, 310)
    trace.work(2, "idle", 160).work(0, "f", 320).send(0, 0, 630, communicator="reversed")
    return trace.receive(2, 1, 630, communicator="reversed").work(2, "g", 7).region(2, "MPI_Finalize", 640)


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_six_wait_states_and_the_critical_path(tmp_path, ranks):
    store = analyze(tmp_path, every_wait().write(tmp_path / "run"), ranks=ranks)
    assert microseconds(store, "wait_states", "kind", "wait_s") == {
        "wait_barrier": 20, "wait_nxn": 40, "early_reduce": 40, "late_broadcast": 80, "late_receiver": 150,
        "late_sender": 320}
    assert microseconds(store, "critical_path", "function", "self_s") == {
        "a": 10, "b": 20, "c": 5, "idle": 35, "e": 230, "MPI_Ssend": 10, "f": 320, "g": 7}


def test_requests_match_in_the_order_of_their_posting(tmp_path):
    """The second receive is completed first, and waits for the second send."""
    trace = Otf2Trace(2).send(0, 1, 1).work(0, "pack", 99).send(0, 1, 101)
    for request in (1, 2):
        trace.region(1, "MPI_Irecv", request, [("mpi_irecv_request", request)])
    for request, end in ((2, 110), (1, 111)):
        trace.region(1, "MPI_Wait", end, at_leave=[("mpi_irecv", 0, "world", 0, 8, request)])
    assert metrics(analyze(tmp_path, trace.write(tmp_path / "run")))["late_sender_s"] == pytest.approx(98e-6)


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    return random_program(1, 5, 150).write(tmp_path_factory.mktemp("uneven") / "run")


def test_the_costs_add_up_to_the_waits_at_any_number_of_ranks(uneven, tmp_path):
    store = analyze(tmp_path, uneven)
    found = metrics(store)
    assert sum(row["cost_s"] for row in table(store, "delays")) == pytest.approx(
        found["late_sender_s"] + found["wait_nxn_s"], rel=1e-3)
    assert found["critical_path_s"] == pytest.approx(found["elapsed_s"], rel=1e-3)
    assert "corrected_clocks" not in diagnostics(store)
    for ranks in (2, 7):
        assert analyze(tmp_path / str(ranks), uneven, ranks=ranks).read_bytes() == store.read_bytes()


@pytest.mark.parametrize("with_collectives", [True, False])
@pytest.mark.parametrize("offset, drift", [(900, 0), (0, 2e-3), (-40_000, 5e-4)])
def test_clocks_with_offsets_and_drift_are_corrected(tmp_path, offset, drift, with_collectives):
    trace = random_program(2, 4, 300, with_collectives)
    true = analyze(tmp_path / "true", trace.write(tmp_path / "exact"))
    skewed = trace.write(tmp_path / "skewed",
                         lambda rank, time: time + [0, 1, -2, 3][rank] * (offset + drift * time))
    store = analyze(tmp_path, skewed)
    assert "corrected_clocks" in diagnostics(store)
    for column in ("wait_s", "delay_s"):
        assert microseconds(store, "mpi_ranks", "rank", column) == pytest.approx(
            microseconds(true, "mpi_ranks", "rank", column), rel=0.02)
    for name in ("parallel_efficiency_pct", "transfer_pct"):
        assert metrics(store)[name] == pytest.approx(metrics(true)[name], abs=1)
    assert analyze(tmp_path / "shared", skewed, ranks=3).read_bytes() == store.read_bytes()


def test_sends_without_receives_leave_only_the_waits_in_collectives(tmp_path):
    trace = Otf2Trace(2).work(0, "pack", 1).send(0, 1, 5).region(1, "MPI_Waitall", 8)
    store = analyze(tmp_path, trace.collective("Barrier", 10).write(tmp_path / "run"))
    found = metrics(store)
    assert found["wait_barrier_s"] == pytest.approx(3e-6)
    assert [found[name] for name in ("late_sender_s", "critical_path_s", "transfer_pct")] == [None] * 3
    assert "1 of 1 messages lack one end" in diagnostics(store)["unmatched_messages"]["message"]


def test_waiting_that_the_events_do_not_show_is_not_called_communication(tmp_path):
    trace = Otf2Trace(2).work(0, "small", 10).collective("Barrier", 10).work(1, "solve", 1000)
    for rank in (0, 1):
        trace.region(rank, "MPI_Iallreduce", trace.now[rank] + 1).region(rank, "MPI_Wait", 1012)
    store = analyze(tmp_path, trace.write(tmp_path / "run"))
    assert metrics(store)["mpi_analysed_pct"] < 2
    assert [row["kind"] for row in table(store, "verdict")] == ["mpi_time"]


def test_waiting_in_other_collectives_is_imbalance_too(tmp_path):
    trace = Otf2Trace(2).work(0, "small", 10).collective("Barrier", 10).work(1, "solve", 1000)
    store = analyze(tmp_path, trace.collective("Alltoallv", 1011).write(tmp_path / "run"))
    [entry] = table(store, "verdict")
    assert entry["kind"] == "rank_imbalance" and "MPI_Alltoallv" in entry["evidence"]


def test_a_master_is_charged_for_the_work_since_it_last_served_each_worker(tmp_path):
    trace = Otf2Trace(41)
    for _ in range(3):
        for worker in range(1, 41):
            trace.work(0, "deal", 10).send(0, worker, trace.now[0]).receive(worker, 0, trace.now[0])
            trace.work(worker, "deal", 390)
    found = metrics(store := analyze(tmp_path, trace.write(tmp_path / "run")))
    assert microseconds(store, "delays", "function", "short_s") == {"deal": 10 * 820 + 10 * 80}
    assert found["late_sender_s"] == pytest.approx(1e-6 * (10 * 820 + 10 * 80))


def test_a_measurement_that_was_switched_off_has_times_but_no_factors(tmp_path):
    trace = chain().region(0, "off", 120, [("measurement_on_off", otf2.MeasurementMode.OFF)])
    store = analyze(tmp_path, trace.write(tmp_path / "run"))
    assert "measurement_off" in diagnostics(store)
    assert (metrics(store)["parallel_efficiency_pct"], metrics(store)["late_sender_s"]) == (None, None)
    assert microseconds(store, "functions", "function", "self_s")["root_cause"] == 100


@pytest.mark.parametrize("kept", [None, 0, 2000])
def test_a_damaged_thread_is_named_and_spoils_no_figure(uneven, tmp_path, kept):
    events = shutil.copytree(uneven, tmp_path / "run") / "traces" / "3.evt"
    events.unlink() if kept is None else events.write_bytes(events.read_bytes()[:kept])
    store = analyze(tmp_path, tmp_path / "run", ranks=2)
    assert "3.evt" in diagnostics(store)["damaged_location"]["message"]
    assert [metrics(store)[name] for name in ("elapsed_s", "load_balance_pct", "wait_nxn_s")] == [None] * 3


@pytest.mark.parametrize("name, reason", [("traces.otf2", "cannot open"), ("traces.def", "definitions"),
                                          ("traces", "events are missing")])
def test_a_trace_that_cannot_be_used_is_refused(uneven, tmp_path, name, reason):
    path = shutil.copytree(uneven, tmp_path / "run") / name
    shutil.rmtree(path) if path.is_dir() else path.write_bytes(path.read_bytes()[:10])
    assert reason in headroom("analyze", tmp_path / "run", "-o", tmp_path / "results.h5", status=2).stderr


def test_a_scaling_study_of_traces_tells_where_time_is_lost(tmp_path):
    one = Otf2Trace(1).work(0, "solve", 1000).region(0, "MPI_Allreduce", 1000)
    two = Otf2Trace(2).work(0, "solve", 300).work(1, "solve", 700).collective("Allreduce", 750)
    store = analyze(tmp_path, one.write(tmp_path / "one"), two.write(tmp_path / "two"))
    assert microseconds(store, "lost_time", "part", "lost_s") == {
        "waiting in MPI_Allreduce in main": 200, "transfer in MPI_Allreduce in main": 50}


def test_a_folder_of_traces_is_a_series(tmp_path):
    for name in ("first", "second"):
        chain().write(tmp_path / "study" / name)
    store = analyze(tmp_path, tmp_path / "study", tmp_path / "study" / "first" / "traces.otf2")
    assert [(row["name"], row["source"]) for row in table(store, "runs")] == [
        ("first", "otf2"), ("second", "otf2"), ("first", "otf2")]
