"""Real recordings, against what perf and an independent reader found in them."""

import collections
import csv
import gzip
import json
import re

import pytest

from harness import analyze, corpus, diagnostics, table

CORPUS = corpus("perf")
OWN = CORPUS / "own"


def recording_of(expectation, suffix):
    stem = expectation.with_name(expectation.name.removesuffix(suffix))
    return stem if stem.exists() else stem.with_name(stem.name + ".data")


def tsv(name):
    return list(csv.DictReader((OWN / name).open(), delimiter="\t"))


@pytest.fixture(scope="module")
def store_of(tmp_path_factory):
    stores = {}

    def analysed(recording):
        if recording not in stores:
            stores[recording] = analyze(tmp_path_factory.mktemp("store"), recording, "--search", OWN)
        return stores[recording]
    return analysed


@pytest.mark.parametrize("summary", sorted(CORPUS.glob("*/*.summary.json")), ids=lambda path: path.name)
def test_samples_and_periods(store_of, summary):
    events = table(store_of(recording_of(summary, ".summary.json")), "events")
    expected = json.loads(summary.read_text())
    if "recoverable_samples" in expected:
        assert [row["samples"] for row in events] == [expected["recoverable_samples"]]
        return
    assert [(row["samples"], row["period_sum"]) for row in events if row["samples"]] == [
        (event["samples"], event["period_sum"]) for event in expected["events"] if event["samples"]]


@pytest.mark.parametrize("report", sorted(OWN.glob("*.report.txt")), ids=lambda path: path.name)
def test_functions_agree_with_perf_report(store_of, report):
    """By symbol in the program, and by module in libraries, whose builds differ from machine to machine."""
    expected, found = collections.Counter(), collections.Counter()
    for samples, module, symbol in re.findall(r"% +(\d+) +(\S+) +\[\.\] (\S+)", report.read_text()):
        is_named = module.startswith("hybrid") and not symbol.startswith("0x")
        expected[module, symbol if is_named else None] += int(samples)
    for row in table(store_of(recording_of(report, ".report.txt")), "functions"):
        found[row["module"], row["symbol"] if row["module"].startswith("hybrid") else None] += row["samples"]
    if "outer" in report.name:  # perf counts the launcher too
        expected, found = ({key: count for key, count in side.items() if key[1] and count}
                           for side in (expected, found))
    assert expected and +collections.Counter(found) == expected


@pytest.mark.parametrize("name", sorted({row["file"] for row in tsv("loops.tsv")}))
def test_loop_samples(store_of, name):
    found = {row["start"]: (row["symbol"], row["samples"], row["instructions"])
             for row in table(store_of(OWN / name), "loops")}
    for row in tsv("loops.tsv"):
        if row["file"] == name:
            assert found[row["start"]] == (row["function"], int(row["samples"]), int(row["instructions"]))


@pytest.mark.parametrize("name", sorted({row["file"] for row in tsv("threads.tsv")}))
def test_thread_times(store_of, name):
    found = {row["tid"]: row for row in table(store_of(OWN / name), "threads")}
    for row in tsv("threads.tsv"):
        if row["file"] == name:
            thread = found[int(row["tid"])]
            assert (thread["samples"], thread["preempted_s"], thread["wait_s"]) == pytest.approx(
                (int(row["samples"]), int(row["preempted_ns"]) / 1e9, int(row["blocked_ns"]) / 1e9))
    assert "preempted" in diagnostics(store_of(OWN / name))


def test_unwound_totals_agree_with_perf_script(store_of):
    """Only stacks that start in the program: those through libraries need the recording machine's builds."""
    expected = collections.Counter()
    for stack in gzip.open(OWN / "dwarf-zstd.script.txt.gz", "rt").read().split("\n\n"):
        frames = re.findall(r"^\s+\w+ (\S+?)(?:\+0x\w+)? \((\S+)\)$", stack, re.MULTILINE)
        if len(frames) > 1 and all("hybrid" in module for _, module in frames[:2]):
            expected[frames[1][0]] += 1
    found = {row["symbol"]: row for row in table(store_of(OWN / "dwarf-zstd.data"), "functions")}
    regions = {name: count for name, count in expected.items() if "_omp_fn" in name}
    assert regions
    for name, count in regions.items():
        assert (found[name]["total_s"] - found[name]["self_s"]) * 999 == pytest.approx(count, abs=0.01)


def test_ranks_and_working_threads(tmp_path):
    store = analyze(tmp_path, OWN)
    runs = {row["name"]: (row["ranks"], row["threads"]) for row in table(store, "runs")}
    expected = {"gcc-1x1": (1, 1), "gcc-1x2": (1, 2), "gcc-2x1": (2, 2), "gcc-2x1-outer": (2, 2),
                "clang-1x2": (1, 2), "gcc-1x2-passive": (1, 2)}
    assert {name: runs[name] for name in expected} == expected
    assert analyze(tmp_path / "three", OWN, ranks=3).read_bytes() == store.read_bytes()


def test_loops_match_across_compilers(tmp_path):
    store = analyze(tmp_path, OWN / "gcc-1x1.rank0.data", OWN / "clang-1x2.rank0.data")
    functions = collections.defaultdict(list)
    for row in table(store, "matched_loops"):
        if row["samples"] > 30:
            functions[row["match"]].append(row["function"].split(".")[0])
    kernels = ("dot", "gather", "recur", "shortrows", "triad")
    assert sorted(functions.values()) == [[name] * 2 for name in kernels]
