"""Spin, CPU usage, call trees, filters, differences and export, on recordings with known values."""

import collections
import json
import random

import pytest
from pytest import approx

from harness import analyze, assert_golden, diagnostics, headroom, metrics, table
from perf_data import Recording

REGION = ("in_triad", "region_after_triad", "libgomp.so.1", "after_triad")


@pytest.fixture(scope="module")
def phases(program, tmp_path_factory):
    """Two ranks. Both work for a second; one works while the other waits in MPI; then both sleep."""
    folder = tmp_path_factory.mktemp("phases")
    for rank in range(2):
        recording = Recording(program, pid=100 + rank)
        for time_ms in range(2, 2002):
            stack = REGION if time_ms < 1002 else ("libmpi.so.40", "after_nest") if rank else (
                "in_inner", "after_nest")
            recording.sample(1, *stack, time_ms=time_ms)
        recording.end(2500).write(folder / f"rank{rank}.data")
    return folder


@pytest.fixture(scope="module")
def store(phases, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("store"), phases, "--cpus", 2)


def paths(store, name="top_down", run="r0"):
    """Own seconds by path, for the nodes that have any."""
    names, found = {-1: ()}, {}
    for row in table(store, name, "--run", run):
        names[row["node"]] = (*names[row["parent"]], row["function"])
        if row["self_s"]:
            found[" ".join(names[row["node"]])] = approx(row["self_s"])
    return found


def test_cpu_time_is_effective_spin_or_overhead(store, study, tmp_path):
    found = metrics(store)
    assert [found[name] for name in ("cpu_s", "effective_s", "overhead_s", "average_cpu_usage")] == approx(
        [4, 3, 1, 1.2])
    team = analyze(tmp_path, study[1])
    assert [(row["tid"], row["spin_s"]) for row in table(team, "threads") if row["spin_s"]] == [(103, 0.4)]


def test_the_usage_histogram(store, phases, tmp_path):
    rows = table(store, "cpu_usage")
    assert [(row["level"], row["class"]) for row in rows] == [(0, "idle"), (1, "poor"), (2, "ideal")]
    assert [row["elapsed_s"] for row in rows] == approx([0.5, 1, 1], abs=0.002)
    other = analyze(tmp_path, phases, "--cpus", 2, "--usage-thresholds", "0.4,0.6,0.9")
    assert [row["class"] for row in table(other, "cpu_usage")] == ["idle", "ok", "over"]


@pytest.mark.parametrize("seconds", [240, 260])
def test_usage_over_time_on_both_sides_of_the_samples_that_are_kept(program, tmp_path, seconds):
    """Work in the first quarter, MPI in the second, and work again."""
    recording = Recording(program, with_chains=False)
    for step in range(1000 * seconds):
        recording.sample(1, "libmpi.so.40" if step // (250 * seconds) == 1 else "in_inner", time_ms=2 + step)
    store = analyze(tmp_path, recording.end(1000 * seconds + 1).write(tmp_path / "long.data"))
    bins = table(store, "timeline_usage")
    busy = [next(row["effective_cpus"] for row in bins if row["end_s"] > share * seconds)
            for share in (0.1, 0.4, 0.6, 0.9)]
    assert busy == approx([1, 0, 1, 1], abs=0.01)
    assert sum(row["effective_cpus"] * (row["end_s"] - row["begin_s"]) for row in bins) == approx(
        0.75 * seconds, abs=0.01)


def test_the_timeline(store):
    def state_at(rank, time_s):
        [row] = [row for row in table(store, "timeline")
                 if row["rank"] == rank and row["begin_s"] <= time_s < row["end_s"]]
        return row["work_pct"], row["mpi_pct"], row["wait_pct"]
    assert [state_at(0, 1.5), state_at(1, 0.5), state_at(1, 1.5), state_at(1, 2.3)] == [
        (100, 0, 0), (100, 0, 0), (0, 100, 0), (0, 0, 100)]
    bins = table(store, "timeline_usage")
    assert sum(row["effective_cpus"] * (row["end_s"] - row["begin_s"]) for row in bins) == approx(3, abs=0.01)


@pytest.mark.parametrize("options, expected", [
    ([], {"main [unknown] solve._omp_fn.0 triad": 2, "main nest": 1, "main [unknown]": 1}),
    (["--call-stack-mode", "user-only"], {"main solve._omp_fn.0 triad": 2, "main nest": 1, "main": 1}),
    (["--loop-mode", "loop-only"], {
        "[Loop at line 11 in main] [Loop at line 23 in triad]": 2, "[Loop at line 11 in main]": 1,
        "[Loop at line 11 in main] [Loop at line 35 in nest] [Loop at line 37 in nest]": 1})])
def test_attribution_shapes_the_trees_but_not_the_functions(store, phases, tmp_path, options, expected):
    shaped = analyze(tmp_path, phases, *options)
    assert paths(shaped) == expected
    assert table(shaped, "functions") == table(store, "functions")


@pytest.mark.parametrize("name", ["bottom_up", "hotspots", "calls", "stacks", "lines"])
def test_golden_tables(store, name):
    rows = [{key: value for key, value in row.items() if "file" not in key} for row in table(store, name)]
    assert_golden(f"hotspots/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def test_recursion_counts_once(program, tmp_path):
    recording = Recording(program).sample(30, "in_triad", "after_triad", "region_after_triad", "after_triad")
    store = analyze(tmp_path, recording.sample(10, "in_setup").end(50).write(tmp_path / "a.data"))
    for name in ("functions", "hotspots"):
        assert {row["function"]: row["total_pct"] for row in table(store, name)}["main"] == 75
    assert [row["callee_pct"] for row in table(store, "loops") if row["function"] == "main"] == [75]


def test_deep_recursion_is_folded_without_changing_totals(program, tmp_path):
    chance = random.Random(7)
    recording = Recording(program)
    for _ in range(20_000):
        recording.sample(1, "in_triad", *chance.choices(["after_triad", "region_after_triad"], k=24))
    store = analyze(tmp_path, recording.end(20_000).write(tmp_path / "a.data"))
    assert [row["total_pct"] for row in table(store, "hotspots")] == approx([100] * 3)
    assert sum(row["self_pct"] for row in table(store, "stacks")[:2]) == approx(90, abs=0.1)


def test_childrens_time_adds_up_to_the_parents(program, tmp_path):
    chance = random.Random(5)
    callers = ["after_triad", "after_nest", "region_after_triad", "libgomp.so.1", "libmpi.so.40"]
    recording = Recording(program)
    for _ in range(2000):
        recording.sample(chance.randint(1, 4), chance.choice(["in_triad", "in_inner", "libc.so.6"]),
                         *chance.choices(callers, k=chance.randrange(8, 30)))
    store = analyze(tmp_path, recording.end(9000).write(tmp_path / "a.data"),
                    "--call-stack-mode", "all", "--loop-mode", "loop-and-function")
    nodes = table(store, "top_down")
    assert any(node["function"] == "[others]" for node in nodes), "the tree is too small to be pruned"
    below = collections.Counter()
    for node in nodes:
        below[node["parent"]] += node["total_s"]
    assert below[-1] == approx(metrics(store)["cpu_s"])
    assert all(abs(node["self_s"] + below[node["node"]] - node["total_s"]) < 1e-9 for node in nodes)


@pytest.mark.parametrize("options, expected", [
    (["--rank", "1"], {"triad": 1000, "[unknown]": 1000}),
    (["--thread", "7,100-100"], {"triad": 1000, "nest": 1000}),
    (["--module", "libmpi*"], {"[unknown]": 1000}),
    (["--from", "0.5", "--to", "1.25"], {"triad": 1000, "nest": 250, "[unknown]": 250}),
    (["--usage", "poor", "--rank", "0"], {"nest": 1000})])
def test_filters(store, phases, tmp_path, options, expected):
    filtered = analyze(tmp_path, phases, "--cpus", 2, *options, ranks=2 if "--usage" in options else 1)
    found = {row["function"]: row["samples"] for row in table(filtered, "functions") if row["samples"] > 3}
    assert found == approx(expected, abs=3)
    assert " ".join(options[:2]) in diagnostics(filtered)["filtered"]["message"]
    assert metrics(filtered)["speedup_balanced"] is None
    for name in ("events", "timeline", "cpu_usage"):
        assert table(filtered, name) == table(store, name)


@pytest.mark.parametrize("options", [["--rank", "3-1"], ["--from", "1,5"], ["--from", "2", "--to", "1"],
                                     ["--usage", "bad"], ["--usage-thresholds", "0.9,0.5,1"]])
def test_bad_filters_are_refused(phases, tmp_path, options):
    assert options[0] in headroom("analyze", phases, *options, "-o", tmp_path / "a.h5", status=2).stderr


def test_a_store_takes_a_filter_only_beside_a_recording(store, phases, tmp_path):
    message = headroom("analyze", store, "--rank", 1, "-o", tmp_path / "a.h5", status=2).stderr
    assert f"--rank 1 selects samples of perf recordings, and {store} is a store" in message
    both = analyze(tmp_path, f"old={store}", f"new={phases}", "--rank", 1)
    assert [row["run"] for row in table(both, "diagnostics") if row["code"] == "filtered"] == ["r1"]


def test_differences_tell_noise_from_change(program, tmp_path):
    runs = [Recording(program).sample(triad, *REGION).sample(nest, "in_inner", "after_nest").end(3000)
            .write(tmp_path / f"{triad}.data") for triad, nest in ((1000, 400), (1100, 200))]
    rows = table(analyze(tmp_path, *runs), "differences")
    assert [(row["kind"], row["function"], row["change"]) for row in rows] == [
        (kind, *change) for kind in ("function", "path") for change in (("nest", "less"), ("triad", "noise"))]
    assert (rows[0]["change_s"], rows[0]["margin_s"]) == approx((-0.2, 0.003 * 600 ** 0.5))
    assert rows[2]["callers"] == "main"


def test_export(store, study, tmp_path):
    headroom("export", store, "-o", tmp_path / "a.folded")
    assert_golden("hotspots/stacks.folded", (tmp_path / "a.folded").read_text())
    headroom("export", store, "-o", tmp_path / "a.json")
    seconds = collections.Counter()
    for event in json.loads((tmp_path / "a.json").read_text())["traceEvents"]:
        seconds[event["name"]] += event.get("dur", 0) / 1e6
    assert [seconds[name] for name in ("running", "in MPI", "main", "triad")] == approx(
        [3, 1, 4, 2], abs=0.03)
    several = analyze(tmp_path, *study)
    assert "--run" in headroom("export", several, "-o", tmp_path / "b.folded", status=2).stderr
    headroom("export", several, "--run", "4x1", "-o", tmp_path / "b.folded")
