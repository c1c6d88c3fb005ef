"""`analyze` on Paraver traces: their views in the store and the report, on several ranks, and bad input."""

import gzip
import re
import shutil

import pytest

from harness import ROOT, analyze, assert_golden, diagnostics, headroom, metrics, table
from mpi_traces import MpiTrace, simulate
from report_text import report_data

VIEWS = ROOT / "configs" / "views"


def steady_trace(ranks=2, steps=1000):
    """In every step of 10, each rank computes for 9 and is in a barrier for 1."""
    trace = MpiTrace(ranks)
    for start in range(0, 10 * steps, 10):
        for rank in range(ranks):
            trace.call(rank, "Barrier", start + 9, start + 10)
    return trace


def rows_of_view(store, name, view):
    return [row for row in table(store, name) if row["view"] == view]


def numbers(row):
    return [float(value) for value in row["values"].split()]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """One trace that several ranks split, and three that they take whole."""
    folder = tmp_path_factory.mktemp("traces")
    for seed, (ranks, steps) in enumerate([(2, 20), (3, 30), (4, 20), (7, 600)]):
        simulate(seed, ranks, steps, latency=17).write(folder / f"run{ranks}.prv")
    return folder


@pytest.fixture(scope="module")
def store(traces, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("store"), traces)


def test_default_views_are_those_whose_events_exist(store):
    assert [view["view"] for view in table(store, "views", "--run", "r0")] == [
        "states.w1", "states.h1", "mpi_calls.w1", "mpi_calls.h1", "useful_duration.w1", "useful_duration.h1",
        "messages.h1"]
    assert not [row for row in table(store, "diagnostics") if row["severity"] == "warning"]


@pytest.mark.parametrize("name", ["histograms", "mpi_calls", "timeline_values"])
def test_golden_tables(store, name):
    shown = headroom("show", store, name, "--run", "r0", "--top", 8, "--columns", "all")
    assert_golden(f"traces/{name}.txt", shown.stdout)


@pytest.mark.parametrize("ranks", [2, 5])
def test_store_and_report_are_the_same_bytes_at_any_rank_count(traces, store, tmp_path, ranks):
    ours = analyze(tmp_path, traces, ranks=ranks)
    assert ours.read_bytes() == store.read_bytes()
    assert ours.with_suffix(".html").read_text() == store.with_suffix(".html").read_text()


def test_a_stored_histogram_is_the_one_that_view_writes(traces, store, tmp_path):
    headroom("view", "-npr", traces / "run7.prv", VIEWS / "mpi_calls.cfg", tmp_path / "calls.csv")
    header, *lines = [line.split("\t")[:-1] for line in (tmp_path / "calls.csv").read_text().splitlines()[:8]]
    written = {(line[0], column): float(value)
               for line in lines for column, value in zip(header[1:], line[1:])}
    cells = [cell for cell in rows_of_view(store, "histograms", "mpi_calls.h1") if cell["run"] == "r3"]
    assert {(cell["row"], cell["column"]): cell["value"] for cell in cells} == pytest.approx(written)


def test_what_is_too_short_for_a_bin_keeps_its_share_of_the_timeline(tmp_path):
    store = analyze(tmp_path, steady_trace().write(tmp_path / "run.prv"))
    shares = {row["label"]: row["share_pct"] for row in rows_of_view(store, "timeline_values", "states.w1")}
    assert shares == pytest.approx({"Running": 90, "In MPI": 10}, abs=3)
    durations = numbers(rows_of_view(store, "timelines", "useful_duration.w1")[0])
    assert set(durations) == {0, 9} and durations.count(0) == round(5 * shares["In MPI"])


def test_ipc_is_that_of_the_time_before_each_reading(tmp_path):
    trace = MpiTrace(1).compute(0, 200, counters=(300, 100)).compute(0, 400, counters=(50, 100))
    store = analyze(tmp_path, trace.call(0, "Barrier", 400, 500).write(tmp_path / "run.prv"))
    [row] = rows_of_view(store, "timelines", "ipc.w5")
    assert numbers(row) == [3] * 200 + [0.5] * 200 + [0] * 100


def test_given_cfgs_replace_the_defaults_and_missing_events_are_named(traces, tmp_path):
    shutil.copy(VIEWS / "messages.cfg", tmp_path / "states.cfg")
    cfgs = [VIEWS / "states.cfg", tmp_path / "states.cfg", VIEWS / "ipc.cfg"]
    store = analyze(tmp_path, traces / "run2.prv", *(word for cfg in cfgs for word in ("--view", cfg)))
    assert [view["view"] for view in table(store, "views")] == ["states.w1", "states.h1", "states (2).h1"]
    assert "42000050" in diagnostics(store)["missing_events"]["message"]


def test_a_blank_view_is_kept_only_if_it_was_asked_for(tmp_path):
    path = MpiTrace(2).call(0, "Barrier", 0, 10).call(1, "Barrier", 0, 10).write(tmp_path / "run.prv")
    cfgs = ["--view", VIEWS / "messages.cfg", "--view", VIEWS / "useful_duration.cfg"]
    asked = {view["view"] for view in table(analyze(tmp_path, path, *cfgs), "views")}
    assert asked == {"messages.h1", "useful_duration.w1", "useful_duration.h1"}
    assert "It has no cells" in (tmp_path / "results.html").read_text()
    assert not asked & {view["view"] for view in table(analyze(tmp_path, path), "views")}


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_cfg_that_cannot_be_used_is_refused_once(traces, tmp_path, ranks):
    cfg = tmp_path / "odd.cfg"
    cfg.write_text((VIEWS / "states.cfg").read_text().replace("State As Is", "No Such Function"))
    for path, cause in ((cfg, "No Such Function"), (tmp_path / "gone.cfg", "gone.cfg")):
        result = headroom("analyze", traces, "--view", path, "-o", tmp_path / "out.h5", ranks=ranks, status=2)
        assert result.stderr.count("headroom: error") == 1 and cause in result.stderr
    assert not (tmp_path / "out.h5").exists()


def test_a_view_needs_a_trace(store, tmp_path):
    result = headroom("analyze", store, "--view", VIEWS / "ipc.cfg", "-o", tmp_path / "out.h5", status=2)
    assert "--view needs a trace" in result.stderr


def test_gzip_crlf_and_missing_labels_change_no_figure(traces, store, tmp_path):
    text = (traces / "run7.prv").read_bytes()
    (tmp_path / "a.prv.gz").write_bytes(gzip.compress(text))
    (tmp_path / "b.prv").write_bytes(text.replace(b"\n", b"\r\n"))
    (tmp_path / "c.prv").write_bytes(text + b"1:0:1:99:1:5:6:1\nnot a record\n")
    ours = analyze(tmp_path, *(tmp_path / name for name in ("a.prv.gz", "b.prv", "c.prv")), ranks=2)
    for each in ("r0", "r1", "r2"):
        for name in ("parallel_efficiency_pct", "serialisation_pct", "transfer_pct"):
            assert metrics(ours, each)[name] == metrics(store, "r3")[name]
    assert diagnostics(ours)["records_of_unknown_threads"]["count"] == 1
    assert diagnostics(ours)["malformed_records"]["count"] == 1


def test_one_unusable_trace_among_those_dealt_out_ends_all_ranks(traces, tmp_path):
    (tmp_path / "empty.prv").write_text("#Paraver (01/01/2024 at 00:00):10:0:1:1(1:0)\n")
    result = headroom("analyze", traces, tmp_path / "empty.prv", "-o", tmp_path / "out.h5", ranks=3, status=2)
    assert result.stderr.count("headroom: error") == 1 and "empty.prv: expected records" in result.stderr


def test_labels_stay_text(tmp_path):
    path = steady_trace(steps=3).write(tmp_path / "run.prv")
    markup = '"><img src=x>'
    path.with_suffix(".row").write_text(f"LEVEL THREAD SIZE 2\n{markup}\nsecond\n")
    labels = path.with_suffix(".pcf")
    labels.write_text(labels.read_text().replace("Running", markup).replace("MPI_Barrier", markup))
    page = analyze(tmp_path, path).with_suffix(".html").read_text()
    assert "&lt;img src=x&gt;" in page and "<img src=x" not in page


def test_the_report_of_70000_threads_is_small(tmp_path):
    trace = MpiTrace(70_000)
    for rank in range(trace.ranks):
        trace.call(rank, "Barrier", 1 + rank % 100, 110)
    store = analyze(tmp_path, trace.message(0, 1, 69_999, 100, 110).write(tmp_path / "run.prv"), ranks=2)
    assert metrics(store)["load_balance_pct"] == pytest.approx(50.5)
    assert metrics(store)["transfer_pct"] == pytest.approx(100 / 1.1)
    page = store.with_suffix(".html").read_text()
    assert len(page) < 400_000 and "128 of 70000 rows" in page
    assert len(report_data(store, "cells")) == len(table(store, "views")) + 2  # the matrix, and the timeline


def test_the_pointer_names_a_cell(browser, tmp_path):
    trace = MpiTrace(2).compute(0, 1000).call(1, "Barrier", 500, 1000)
    browser.open(analyze(tmp_path, trace.write(tmp_path / "run.prv")).with_suffix(".html"), "#r0/views")
    browser.point("canvas", across=0.99, down=0.6)
    assert re.fullmatch(r"THREAD 1.2.1 · 0.9\d+ ms\nIn MPI", browser.texts(".pointed")[0])
