"""ovni's traces as runs."""

import pytest
from harness import analyze, diagnostics, metrics, table
from ovni_files import Thread, event, start, two_workers, write_trace


def nanoseconds(store, name, run="r0"):
    return {row["label"]: round(row["time_s"] * 1e9) for row in table(store, name, "--run", run)}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_trace(folder / "new" / "ovni", two_workers())
    write_trace(folder / "old" / "ovni", two_workers(stencil_ns=400), generation=0)
    return analyze(folder, folder / "new", folder / "old")


def test_time_by_task_type_and_subsystem_has_the_same_labels_in_every_release(store):
    assert [(row["name"], row["ranks"], row["threads"]) for row in table(store, "runs")] == [
        ("new", 1, 2), ("old", 1, 2)]
    assert nanoseconds(store, "task_types") == {"main": 400, "stencil": 300}
    assert nanoseconds(store, "task_types", "r1") == {"main": 300, "stencil": 400}
    for run in ("r0", "r1"):
        assert nanoseconds(store, "subsystems", run) == {
            "Task: In body": 700, "Scheduler: Hungry": 300, "Thread: Worker": 190}


def test_a_cpu_is_idle_without_a_thread_or_with_one_that_waits(store):
    figures = metrics(store)

    assert (figures["task_pct"], figures["cpu_idle_pct"], figures["cpu_empty_pct"]) == (35, 45, 30)
    assert (figures["unpinned_s"], figures["oversubscribed_s"]) == (150e-9, 0)
    assert figures["switched_out_s"] is None
    assert [row["speedup"] for row in table(store, "verdict")] == [pytest.approx(1.6)]


def test_the_report_has_the_seven_views_and_the_tasks(store):
    assert [row["name"] for row in table(store, "views", "--run", "r1")] == [
        "Task type", "Runtime subsystem", "Running threads", "Task id", "Application id",
        "Process id", "Thread id"]
    report = store.with_suffix(".html").read_text()
    assert "Time by task type" in report and "idle for 45.0% of their time" in report


def test_oversubscription(tmp_path):
    threads = [Thread(tid, [start(10 * tid, -1), event(100, "OHe")]) for tid in (1, 2, 3)]
    crowded = analyze(tmp_path, write_trace(tmp_path / "ovni", threads))

    assert metrics(crowded)["oversubscribed_s"] == 80e-9
    assert [row["most_threads"] for row in table(crowded, "cpus")] == [0, 0, 3]


def test_looms_shared_among_ranks_give_the_same_tables(tmp_path):
    trace = write_trace(tmp_path / "ovni", [thread for loom in range(5) for thread in two_workers(
        at=100 * loom, loom=f"node.{loom}", stencil_ns=50 * loom + 1)])
    alone, shared = (analyze(tmp_path / str(ranks), trace, "--rows", "thread", ranks=ranks)
                     for ranks in (1, 3))

    for name in ("metrics", "task_types", "subsystems", "cpus", "timelines"):
        assert table(shared, name) == table(alone, name)
    assert {row["row"] for row in table(alone, "timelines")} == {"TH 1.11", "TH 1.12"}
    assert len(table(alone, "cpus")) == 15


def test_a_killed_job_has_task_times_but_no_idleness(tmp_path):
    threads = two_workers()
    del threads[0].events[9:]
    killed = analyze(tmp_path, write_trace(tmp_path / "ovni", threads))

    assert nanoseconds(killed, "task_types") == {"main": 100, "stencil": 300}
    assert (metrics(killed)["cpu_idle_pct"], metrics(killed)["elapsed_s"]) == (None, None)
    assert diagnostics(killed)["unfinished_stream"]["count"] == 1
