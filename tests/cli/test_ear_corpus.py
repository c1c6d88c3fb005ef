"""EAR's files against paramedir's views of their converted traces, and the energies worked out from them."""

import csv

import pytest
from harness import analyze, corpus, headroom, table
from step_functions import read_text, steps, value_at

CORPUS = corpus("ear")
JOBS = CORPUS / "jobs"
with open(CORPUS / "cases.tsv") as file:
    WINDOWS = [case for case in csv.DictReader(file, delimiter="\t")
               if case["cfg"].startswith("cfg/seed/") and "refused" not in case["expected"]]
CONVERTED = sorted({case["trace"].split("/")[1] for case in WINDOWS})


def assert_same_timeline(ours, theirs, seconds):
    """A GPU that is not there may be left out."""
    assert set(ours) <= set(theirs)
    for row, expected in theirs.items():
        times = range(500_000, seconds * 1_000_000, 1_000_000)
        assert [value_at(ours.get(row, [(0, 0)]), time) for time in times] == pytest.approx(
            [value_at(expected, time) for time in times], abs=0.0101), row


@pytest.mark.parametrize("source, job", [*((job, job) for job in CONVERTED), ("legacy-bt-4node", "bt-4node"),
                                         *((f"{job}/trace.prv", job) for job in CONVERTED)])
def test_each_window_is_as_paramedir_gives_it(source, job, tmp_path):
    cases = [case for case in WINDOWS if case["trace"] == f"jobs/{job}/trace.prv"]
    outputs = [tmp_path / f"{number}.csv" for number in range(len(cases))]
    pairs = [word for case, output in zip(cases, outputs) for word in (CORPUS / case["cfg"], output)]
    headroom("view", "-tu", JOBS / source, *pairs, ranks=3 if source == "synth-2step" else 1)

    _, begin, duration, _ = read_text(outputs[0]).splitlines()[-1].split("\t")
    for case, output in zip(cases, outputs):
        assert_same_timeline(steps(output), steps(CORPUS / case["expected"]),
                             (int(begin) + int(duration)) // 1_000_000)


@pytest.mark.parametrize("expected", sorted(JOBS.glob("*/energy.tsv")), ids=lambda path: path.parent.name)
def test_the_energy_table(expected, tmp_path):
    rows = table(analyze(tmp_path, expected.parent), "energy")
    rows.sort(key=lambda row: (row["job"], row["step"]))

    with open(expected) as file:
        wanted = list(csv.DictReader(file, delimiter="\t"))
    columns = ["job", "step", "nodes", "time_s", "energy_j", "edp_js", "gflops_per_w"]
    assert [[row[name] for name in columns] for row in rows] == [
        pytest.approx([float(row[name.replace("time_s", "time_max_s")]) for name in columns], rel=1e-8)
        for row in wanted]


def test_a_summary_gives_ears_own_energy(tmp_path):
    rows = table(analyze(tmp_path, JOBS / "legacy-summary"), "metrics")

    energies = [row for row in rows if row["metric"] == "energy_j"]
    assert len(energies) == 27
    assert [row["value"] for row in energies] == pytest.approx(
        [row["reported"] for row in energies], rel=1e-5)
