"""Real ONE View folders: our formulas against MAQAO's own figures."""

import csv
import tarfile
from collections import defaultdict

import pytest
from harness import analyze, corpus, table

DATA = corpus("maqao")
METRICS = {
    "profiled_time": "profiled_s", "loops_time": "loops_pct", "innerloops_time": "innermost_loops_pct",
    "user_time": "user_code_pct", "array_access_efficiency": "array_access_pct",
    "speedup_if_perfect_MPI_OMP_PTHREAD": "speedup_no_runtime",
    "speedup_if_perfect_MPI_OMP_PTHREAD_LOAD_DISTRIBUTION": "speedup_balanced",
    "flow_complexity": "speedup_flow",
    "speedup_if_clean": "speedup_no_scalar_int", "nb_loops_80_if_clean": "loops80_no_scalar_int",
    "speedup_if_fp_vect": "speedup_fp_vector", "nb_loops_80_if_fp_vect": "loops80_fp_vector",
    "speedup_if_fully_vectorised": "speedup_full_vector", "nb_loops_80_if_fully_vect": "loops80_full_vector",
    "speedup_if_FP_only": "speedup_fp_only", "nb_loops_80_if_FP_only": "loops80_fp_only",
}
EXPECTED = defaultdict(list)
for line in csv.DictReader((DATA / "expected.csv").read_text().splitlines()):
    EXPECTED[line["experiment"]].append(line)


def unpacked(name, folder):
    with tarfile.open(DATA / "experiments" / f"{name}.tar.gz") as archive:
        archive.extractall(folder)
    return folder / name


def maqao_rows(path):
    return {row[0]: [float(cell) for cell in row[1:] if cell]
            for row in list(csv.reader(path.read_text().splitlines(), delimiter=";"))[1:] if row}


def check_histogram(kind, buckets, run_folder):
    def column(profile, name):
        return [row[name] for row in buckets if row["profile"] == profile]

    if kind == "path_profile_matches":
        coverage, counts = zip(*maqao_rows(run_folder / "report_path_number_profile.csv").values())
        assert column("paths", "coverage_pct") == pytest.approx(coverage, abs=0.011)
        assert column("paths", "loops") == list(counts)
        return
    theirs = maqao_rows(run_folder / "report_application_loop_profile.csv")
    for profile, coverage, counts in [("innermost", "inner_simple", "count_inner"),
                                      ("inbetween", "inbetween", "count_inbetween"),
                                      ("outermost", "outer", "count_outer")]:
        assert column(profile, "coverage_pct") == pytest.approx(theirs[coverage], abs=0.011)
        assert column(profile, "loops") == theirs[counts]


@pytest.mark.parametrize("name", EXPECTED)
def test_recomputed_figures_agree(name, tmp_path):
    folder = unpacked(name, tmp_path)
    store = analyze(tmp_path, folder)
    figures = {(row["run"], row["metric"]): row for row in table(store, "metrics")}
    threads, buckets = table(store, "threads"), table(store, "loop_profiles")
    for line in EXPECTED[name]:
        run, key = "r" + line["run"], line["metric"]
        own_threads = [row for row in threads if row["run"] == run]
        if key == "nb_threads":
            assert len(own_threads) == int(line["reported"])
        elif key.endswith("_matches"):
            check_histogram(key, [row for row in buckets if row["run"] == run],
                            folder / "shared" / f"run_{line['run']}")
        else:
            row = figures[run, METRICS[key]]
            assert row["reported"] == pytest.approx(float(line["reported"]), rel=1e-8), line
            if METRICS[key] == "speedup_balanced" and not all(thread["is_working"] for thread in own_threads):
                assert 1 <= row["value"] < row["reported"]
            else:
                assert row["value"] == pytest.approx(row["reported"], abs=float(line["tolerance"])), line


def test_helper_threads_are_no_workers(tmp_path):
    store = analyze(tmp_path, unpacked("btmz-b", tmp_path))
    assert [row["threads"] for row in table(store, "runs")] == [4, 6, 10]
    both = {(row["run"], row["metric"]): (row["value"], row["reported"]) for row in table(store, "metrics")}
    assert both["r0", "speedup_balanced"] == pytest.approx((1.03, 2.19), abs=0.005)
    assert both["r1", "scalability_gap"] == pytest.approx((1.33, 0.80), abs=0.005)
