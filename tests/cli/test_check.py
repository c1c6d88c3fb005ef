"""The gate on stores, and the history that it keeps."""

import itertools
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import h5py
import pytest
from pytest import approx

from harness import ROOT, analyze, assert_golden, headroom, printed_table, run, table
from perf_data import Recording


@pytest.fixture(scope="module")
def night(program, tmp_path_factory):
    """Makes a store of one-second runs; each dictionary says how a run differs from that."""
    numbers = itertools.count(1)

    def write_run(path, triad=700, mpi=100, threads=1, host="node1", cpu="Test CPU", preempted=False):
        recording = Recording(program).sample(triad, "in_triad").sample(200, "in_inner")
        recording.features.update({3: host, 8: cpu})
        if threads == 2:
            recording.sample(100, "in_inner", tid=101)
        if preempted:
            recording.off_cpu(2, 500, preempted=True)
        return recording.sample(mpi, "libmpi.so.40").end(triad + 200 + mpi + next(numbers) / 1e5).write(path)

    def make(*runs, **only_run):
        folder = tmp_path_factory.mktemp("night")
        return analyze(folder, *(write_run(folder / f"run{index}.data", **own)
                                 for index, own in enumerate(runs or [only_run])))
    return make


def check(store, *options):
    """The exit status, and the rows printed."""
    result = headroom("check", store, *options, "--format", "json", status=None)
    assert result.returncode != 2, result.stderr
    return result.returncode, json.loads(result.stdout)


def verdict(store, history, *options):
    status, [row] = check(store, "--history", history, *options)
    return status, row["verdict"]


@pytest.fixture(scope="module")
def calm_history(night, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm") / "history"
    assert [verdict(night(), folder) for _ in range(6)] == [(3, "unknown")] * 5 + [(0, "pass")]
    return folder


@pytest.fixture
def history(calm_history, tmp_path):
    return shutil.copytree(calm_history, tmp_path / "history")


@pytest.fixture(scope="module")
def slow(night):
    return [night(triad=900, host="node2") for _ in range(6)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_regression_is_confirmed_and_stands_until_it_recovers(night, slow, history):
    assert [verdict(store, history) for store in slow] == [(0, "suspect")] * 2 + [(1, "regression")] * 4
    assert verdict(night(preempted=True), history) == (3, "unknown")
    assert verdict(night(), history) == (0, "pass")


def test_an_accepted_level_is_the_reference(slow, history):
    for store in slow[:3]:
        verdict(store, history)
    assert verdict(slow[2], history, "--accept") == (0, "pass")
    assert [verdict(store, history) for store in slow[2:5]] == [(0, "pass")] * 3


def test_an_earlier_night_can_be_pinned(night, slow, history):
    release = night()
    verdict(release, history)
    for store in slow[:3]:
        verdict(store, history, "--accept")
    assert verdict(release, history, "--pin") == (0, "pass")
    status, [row] = check(slow[3], "--history", history)
    assert (status, row["reference_s"]) == (1, approx(1, abs=1e-3)) and "triad" in row["cause"]


def test_a_large_step_with_repetitions_need_not_wait(night, history):
    assert verdict(night({"triad": 1000}, {"triad": 1010}, {"triad": 700}), history) == (0, "suspect")
    assert verdict(night({"triad": 1000}, {"triad": 1010}, {"triad": 990}), history) == (1, "regression")


def test_one_store_is_recorded_once_and_no_file_is_rewritten(slow, history, tmp_path):
    before = contents(history)
    again = analyze(tmp_path, slow[0], "--weak")
    assert [verdict(store, history) for store in (slow[0], slow[0], again)] == [(0, "suspect")] * 3
    after = contents(history)
    assert set(after) - set(before) == {"000007.h5"} and before.items() <= after.items()


def test_jobs_at_the_same_time_lose_nothing_and_record_nothing_twice(slow, tmp_path):
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda store: verdict(store, tmp_path), slow * 2))
    assert sorted(contents(tmp_path)) == [f"{number:06}.h5" for number in range(1, 7)]
    assert results[:6] == results[6:] and results.count((0, "pass")) == 2


def test_unlike_nights_are_not_compared_and_the_difference_is_named(night, history):
    store = night(triad=2000, cpu="Old CPU")
    status, [row] = check(store, "--history", history)
    assert status == 3 and "another cpu ('Test CPU', not 'Old CPU')" in row["note"]
    status, [row] = check(store, "--history", history, "--ignore", "cpu")
    assert row["verdict"] == "suspect" and "Changed CPU model: Test CPU to Old CPU" in row["cause"]


def test_a_missing_configuration_is_no_pass_until_that_is_accepted(night, history):
    for _ in range(2):
        check(night({}, {"threads": 2}), "--history", history)
    for store in (night(), night()):
        status, rows = check(store, "--history", history)
        assert (status, {row["series"]: row["verdict"] for row in rows}) == (
            3, {"solver 1x1": "pass", "solver 1x2": "unknown"})
    assert verdict(store, history, "--accept") == (0, "pass")
    assert verdict(night(), history) == (0, "pass")


def test_the_summaries_for_ci(slow, history, tmp_path):
    for store in slow[:2]:
        verdict(store, history)
    result = headroom("check", slow[2], "--history", history, "--junit", tmp_path / "gate.xml",
                      "--markdown", tmp_path / "gate.md", status=1)
    assert "(100% of the change): the loop in triad" in result.stdout
    suite = ElementTree.parse(tmp_path / "gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("1", "1", "0")
    assert "Changed machine: node1 to node2" in suite.find("testcase/failure").text
    assert_golden("check/summary.md", (tmp_path / "gate.md").read_text())


def test_names_stay_text_in_the_summaries(night, tmp_path):
    name = "<b>a|b</b>\x01]]>"
    headroom("check", night(triad=1500, host=name), "--baseline", night(), "--junit", tmp_path / "gate.xml",
             "--markdown", tmp_path / "gate.md", status=1)
    assert "<b>a|b</b>" in ElementTree.parse(tmp_path / "gate.xml").find(".//failure").text
    assert r"\<b\>a\|b\</b\>" in (tmp_path / "gate.md").read_text()


def test_a_baseline_needs_no_history(night):
    old = night()
    for store, expected in ((night(), (0, "pass")), (night(triad=800), (0, "suspect")),
                            (night(triad=400), (0, "improvement")), (night(threads=2), (3, "unknown")),
                            (night(triad=1400, preempted=True), (3, "unknown"))):
        status, rows = check(store, "--baseline", old)
        assert (status, rows[0]["verdict"]) == expected
    causes = printed_table("check", night(triad=800, mpi=400), "--baseline", old, "--causes", status=1)
    assert [(row["kind"], round(row["share_pct"]), row["change"]) for row in causes] == [
        ("mpi", 75, "more"), ("loop", 25, "noise"), ("other", 0, None)]


def test_history_finds_the_step_with_its_cause_and_draws_it(slow, history, tmp_path):
    said = [verdict(store, history)[1] for store in slow]
    [change] = printed_table("history", history, "-o", tmp_path / "trends.html")
    assert (change["series"], change["index"], round(change["change_pct"])) == ("solver 1x1", 6, 20)
    assert "the loop in triad" in change["cause"]
    assert [row["verdict"] for row in printed_table("history", history, "--verdicts")[6:]] == said
    assert "<svg" in (tmp_path / "trends.html").read_text()


def test_bad_usage_records_nothing(slow, history, tmp_path):
    before = contents(history)
    for options, message in ((["--baseline", slow[1]], "either --history"), (["--ignore", "moon"], "one of"),
                             (["--junit", slow[0]], "not a JUnit"), (["--markdown", tmp_path], "a folder")):
        assert message in headroom("check", slow[0], "--history", history, *options, status=2).stderr
    assert contents(history) == before


def test_a_damaged_or_newer_history_is_refused_by_name(slow, history):
    with h5py.File(history / "000003.h5", "r+") as entry:
        entry["entry/history_version"][0] = 2
    assert "000003.h5 has history format 2" in headroom("history", history, status=2).stderr
    (history / "000003.h5").write_bytes((history / "000002.h5").read_bytes()[:3000])
    assert "000003.h5 is damaged" in headroom("check", slow[0], "--history", history, status=2).stderr
    (history / "000003.h5").rename(history / "000003.h5.damaged")
    assert verdict(slow[0], history) == (0, "suspect")


def test_a_history_of_version_1_keeps_opening(night, tmp_path):
    """Written by hand, so that it stays as it is when the program's own writer changes."""
    for number in range(1, 6):
        tables = {
            "entry": {"history_version": 1, "kind": "night", "digest": str(number), "store": "", "date": ""},
            "timings": {"measurement": 0, "run": "r0", "elapsed_s": 0.5, "problem": "", "configuration": "",
                        "program": "solver", "arguments": "", "layout": "1x1", "cpu": "Test CPU"}}
        with h5py.File(tmp_path / f"{number:06}.h5", "w") as file:
            file.attrs["format_version"] = 1
            for name, columns in tables.items():
                group = file.create_group(name, track_order=True)
                group.attrs["description"] = ""
                for column, value in columns.items():
                    group.create_dataset(column, data=[value]).attrs.update(unit="", description="")
    status, [row] = check(night(), "--history", tmp_path)
    assert (status, row["verdict"], row["reference_s"]) == (0, "suspect", approx(0.5))


def test_a_named_configuration_that_loses_its_threads_has_regressed(night):
    stores = [night(threads=2), night(triad=1400)]
    for store in stores:
        with h5py.File(store, "r+") as file:
            keys = list(file["summary/key"].asstr())
            for unused, key, value in (("os_version", "configuration", "small"),
                                       ("call_stacks", "environment", "OMP_NUM_THREADS=2 OMP_PLACES=cores")):
                file["summary/key"][keys.index(unused)] = key
                file["summary/value"][keys.index(unused)] = value
    status, [row] = check(stores[1], "--baseline", stores[0])
    assert (status, row["series"]) == (1, "small") and "working threads: 2 to 1" in row["cause"]


def as_if_undisturbed(store):
    """Tests share their cores. That hardly changes sampled CPU time, so it stands in for wall time."""
    cpu_s = next(row["value"] for row in table(store, "metrics") if row["metric"] == "cpu_s")
    with h5py.File(store, "r+") as file:
        file["metrics/value"][list(file["metrics/metric"].asstr()).index("elapsed_s")] = cpu_s
        file["runs/doubt"][0] = ""
    return store


def test_the_demo_without_vectorisation_is_caught_with_its_cause(tmp_path):
    stores = []
    for name, flags in (("old", []), ("new", ["-fno-tree-vectorize"])):
        (tmp_path / name).mkdir()
        demo = tmp_path / name / "demo"
        run(["mpicxx", "-O3", "-march=native", "-g", "-fopenmp", "-DOMPI_SKIP_MPICXX", *flags,
             ROOT / "jobs" / "demo" / "trap.cpp", "-o", demo])
        headroom("record", "-o", tmp_path / name / "run", "--", demo, 4096, 20, env={"OMP_NUM_THREADS": "1"})
        stores.append(as_if_undisturbed(analyze(tmp_path / name, tmp_path / name / "run")))
    status, [row] = check(stores[1], "--baseline", stores[0])
    assert status == 1 and "Added to the flags: -fno-tree-vectorize." in row["cause"]
    assert "another build" in row["cause"] and not re.search(r"\b[0-9a-f]{7}", row["cause"])
    cause = printed_table("check", stores[1], "--baseline", stores[0], "--causes", status=1)[0]
    assert "add_repulsion" in cause["part"] and cause["source"].startswith("trap.cpp:")
    assert cause["kind"] == "loop" and cause["evidence"].startswith("lost its vectorisation")
