"""`view` against paramedir's own output on real and generated traces."""

import csv
import gzip
import math
import re
import tarfile
from collections import defaultdict

import pytest
from harness import corpus, headroom

CORPUS = corpus("paraver")


def cases_by_trace():
    cases = defaultdict(list)
    with open(CORPUS / "cases.tsv") as file:
        for case in csv.DictReader(file, delimiter="\t"):
            cases[case["trace"]].append(case)
    return cases


CASES = cases_by_trace()


def is_same_field(ours, theirs):
    if ours == theirs:
        return True
    try:
        ours, theirs = float(ours), float(theirs)
    except ValueError:
        return False
    return (math.isnan(ours) and math.isnan(theirs)) or abs(ours - theirs) <= 0.0101 + 1e-9 * abs(theirs)


def is_same_view(ours, theirs):
    if ours == theirs:
        return True
    ours, theirs = (re.split(b"([\t\n])", text) for text in (ours, theirs))
    return len(ours) == len(theirs) and all(map(is_same_field, ours, theirs))


def write_views(trace, folder, ranks):
    outputs = {case["case"]: folder / f"{case['case']}.csv" for case in CASES[trace]}
    pairs = [word for case in CASES[trace] for word in (CORPUS / case["cfg"], outputs[case["case"]])]
    headroom("view", CORPUS / trace, *pairs, ranks=ranks)
    return {name: path.read_bytes() for name, path in outputs.items()}


def expected_view(case):
    data = (CORPUS / case["expected"]).read_bytes()
    return gzip.decompress(data) if case["expected"].endswith(".gz") else data


@pytest.mark.parametrize("trace", CASES)
def test_every_case_matches_paramedir_at_one_and_three_ranks(trace, tmp_path):
    alone = write_views(trace, tmp_path / "1", ranks=1)
    shared = write_views(trace, tmp_path / "3", ranks=3)

    assert [case["case"] for case in CASES[trace]
            if not is_same_view(alone[case["case"]], expected_view(case))] == []
    assert [name for name in alone if shared[name] != alone[name]] == []


def test_every_cfg_of_the_library_loads_or_names_what_is_unknown(tmp_path):
    with tarfile.open(CORPUS / "cfg-library-4.6.1.tar.gz") as archive:
        members = [member for member in archive if member.name.endswith(".cfg")]
        cfgs = [tmp_path / f"{number}.cfg" for number in range(len(members))]
        for member, cfg in zip(members, cfgs):
            cfg.write_bytes(archive.extractfile(member).read())

    result = headroom("view", CORPUS / "traces/heat_2x2.prv", *cfgs, "--all", tmp_path / "views", status=2)

    errors = [line for line in result.stderr.splitlines() if line.startswith("headroom: error")]
    refusals = [line for line in errors if "has no events of type" not in line]
    assert sum("unknown thread function 'Event BandWidth'" in line for line in refusals) == 2
    # Paraver drops these histograms too, in silence.
    assert sum("it must be at the control window's" in line for line in refusals) == len(refusals) - 2 == 4
    answered = {path.name.partition(".")[0] for path in (tmp_path / "views").iterdir()}
    answered |= {re.search(r"(\d+)\.cfg: ", line)[1] for line in errors}
    assert len(answered) == len(cfgs) == 329
