"""`headroom loops` against the loop bounds that objdump shows in the corpus's programs."""

import csv

import pytest
from harness import corpus, printed_table

OWN = corpus("perf") / "own"


@pytest.mark.parametrize("recordings, binary", [
    ("gcc", "hybrid-gcc"), ("gcc", "hybrid-stripped"), ("clang", "hybrid-clang")])
def test_loop_bounds(recordings, binary):
    found = {row["start"]: row for row in printed_table("loops", OWN / binary)}
    with open(OWN / "loops.tsv") as file:
        expected = [row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith(recordings)]
    assert len(expected) >= 5
    for loop in expected:
        row = found[loop["start"]]
        assert row["ranges"] == f"{loop['start']}-{loop['end']}"
        assert row["instructions"] == int(loop["instructions"])
        assert row["symbol"] == (None if binary == "hybrid-stripped" else loop["function"])
