"""Real OTF2 traces, against sums over otf2-print's text and against Scalasca's analysis."""

from collections import Counter

import pytest

from harness import corpus, headroom
from test_profiles_corpus import Results, expected_of

CASES = expected_of("otf2")
BY_FUNCTION = {"self_s": ("functions", "self_s"), "total_s": ("functions", "total_s"),
               "critical_path_self_s": ("critical_path", "self_s"), "delay_cost_s": ("delays", "cost_s")}
# docs/otf2.md explains where headroom differs from the references.
TOLERANCES = {("partdiff-4x4-4nodes", "delay_long_s"): 0.012, ("partdiff-4x4-4nodes", "delay_cost_s"): 0.007,
              ("sst-10", "delay_short_s"): 1e-4, ("sst-10", "delay_long_s"): 2e-3,
              ("sst-10", "delay_cost_s"): 1e-4, ("stencil4d-32", "total_s"): 1e-4}
WARNINGS = {"stencil4d-32": {"measurement_off", "open_regions"}, "waits-eztrace": {"unmatched_messages"}}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("otf2")
    paths = [next((corpus("otf2") / case).glob("*.otf2")) for case in CASES]
    if "without the OTF2" in headroom("analyze", paths[0], "-o", folder / "one.h5", status=None).stderr:
        pytest.skip("this build has no OTF2 library")
    return dict(zip(CASES, Results.of_runs(folder, paths)))


@pytest.mark.parametrize("case", CASES)
def test_times_messages_waits_and_delays(results, case):
    run = results[case]
    figures = run.sums("metrics", "metric", "value")
    figures["ranks"] = run.rows("runs")[0]["ranks"]
    figures["threads"] = run.rows("runs")[0]["threads"] + (case == "apex")  # one only reads counters
    for term in ("short", "long"):
        figures[f"delay_{term}_s"] = sum(row[f"{term}_s"] for row in run.rows("delays"))
    sums = Counter()
    for quantity, _, value in CASES[case]:
        sums[quantity] += value
    for quantity, name, value in CASES[case]:
        if quantity == "events":
            continue
        found = (run.sums(BY_FUNCTION[quantity][0], "function", BY_FUNCTION[quantity][1])[name]
                 if quantity in BY_FUNCTION else figures[quantity])
        tolerance = TOLERANCES.get((case, quantity), 1e-3 if quantity == "delay_long_s" else 1e-6)
        assert found == pytest.approx(value, abs=tolerance * sums[quantity] + 1e-12, rel=0), (quantity, name)
    warnings = {row["code"] for row in run.rows("diagnostics") if row["severity"] == "warning"}
    assert warnings == WARNINGS.get(case, set())


def test_a_trace_with_clocks_far_apart_has_the_waits_of_one_without(results):
    """Two tracers have recorded the same program."""
    exact, skewed = (results[case].sums("metrics", "metric", "value") for case in ("waits", "waits-eztrace"))
    for name in ("wait_nxn_s", "early_reduce_s", "late_broadcast_s"):
        assert skewed[name] == pytest.approx(exact[name], rel=0.1)
