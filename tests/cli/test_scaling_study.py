"""Lost time and predictions of `analyze`, on recordings whose right values are known."""

import struct

import pytest
from pytest import approx

from harness import analyze, assert_golden, diagnostics, headroom, table
from perf_data import SOURCE, Program, Recording, padded
from report_text import report_text


def topology(cores):
    """perf's lists of the CPUs of each socket, and of each core."""
    def listed(texts):
        return struct.pack("<I", len(texts)) + b"".join(
            struct.pack("<I", len(padded(text))) + padded(text) for text in texts)
    return listed([f"0-{cores - 1}"]) + listed([str(core) for core in range(cores)])


def write_ranks(program, folder, ranks, slower=1.0, preempted=False, node_cores=None):
    """`triad` scales ideally, every rank repeats `nest`, and MPI grows with the ranks."""
    triad, nest, mpi = int(1600 * slower) // ranks, 100, 5 * (ranks - 1)
    for rank in range(ranks):
        part = Recording(program, pid=200 + rank).sample(triad, "in_triad").sample(nest, "in_inner")
        if node_cores:
            part.features |= {3: f"node{rank // node_cores}", 13: topology(node_cores)}
        if preempted:
            part.off_cpu(2, 2 + triad, preempted=True)
        part.sample(mpi, "libmpi.so.40").end(triad + nest + mpi).write(folder / f"rank{rank}.data")
    return folder


@pytest.fixture(scope="module")
def sweep(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return [write_ranks(program, folder / f"n{ranks}", ranks) for ranks in (1, 2, 4, 8)]


def lost(store, run):
    return {(row["kind"], row["part"]): row["lost_s"] for row in table(store, "lost_time", "--run", run)}


def test_lost_time_is_split_and_adds_up(study, tmp_path):
    store = analyze(tmp_path, *study)
    team = {kind: lost_s for (kind, _), lost_s in lost(store, "r1").items()}
    assert team == approx({"serial": 0.2, "openmp": 0.149, "mpi": 0.002, "other": -0.001})
    ranks = table(store, "lost_time", "--run", "r2")
    assert [(row["kind"], row["part"], round(row["lost_s"], 4)) for row in ranks] == [
        ("mpi", "MPI", 0.07), ("loop", "nest", 0.0375), ("kernel", "in the kernel", 0.0285),
        ("blocked", "blocked or not sampled", 0.0265), ("loop", "nest", -0.0125),
        ("function", "setup", -0.025), ("other", "everything else", 0)]
    for configuration in table(store, "configurations")[1:]:
        parts = table(store, "lost_time", "--run", configuration["run"])
        assert sum(row["lost_s"] for row in parts) == approx(configuration["lost_s"])
        assert sum(row["time_s"] for row in parts) == approx(configuration["elapsed_s"])


def test_threads_that_sleep_lose_as_much_as_those_that_spin(program, study, tmp_path):
    region = ("in_triad", "region_after_triad", "libgomp.so.1")
    team = Recording(program).sample(300, *region, "after_triad").sample(400, "in_setup")
    team.sample(100, "libmpi.so.40").sample(300, *region, tid=103).end(800).write(tmp_path / "team.data")
    parts = lost(analyze(tmp_path, study[0], tmp_path / "team.data"), "r1")
    assert parts["serial", "waiting for serial code"] == approx(0.2)
    assert parts["mpi", "MPI"] == approx(0.1)


def test_weak_scaling_expects_equal_times(sweep, tmp_path):
    parts = lost(analyze(tmp_path, *sweep, "--weak"), "r3")
    assert parts["mpi", "MPI"] == approx(0.035) and ("loop", "nest") not in parts


def test_repetitions_are_grouped_but_layouts_and_builds_are_not(program, study, tmp_path):
    runs = [write_ranks(program, tmp_path / f"two{slower}", 2, slower) for slower in (1, 2, 1.1)]
    runs.append(write_ranks(program, tmp_path / "disturbed", 2, 3, preempted=True))
    rebuilt = Program(tmp_path / "rebuilt", source=SOURCE.replace("$100", "$101"))
    store = analyze(tmp_path, study[0], *runs, study[1], write_ranks(rebuilt, tmp_path / "new", 2))
    rows = table(store, "configurations")
    assert [(row["layout"], row["resources"], row["runs"]) for row in rows] == [
        ("1x1", 1, "r0"), ("2x1", 2, "r1 r2 r3"), ("1x2", 2, "r5"), ("2x1", 2, "r6")]
    assert [rows[1][name] for name in ("min_s", "elapsed_s", "max_s")] == approx([0.905, 0.985, 1.705])
    assert (rows[0]["spread_pct"], rows[1]["spread_pct"]) == (None, approx(100 * 0.8 / 0.985))
    assert sum(row["lost_s"] for row in table(store, "lost_time", "--run", "r1")) == approx(0.985 - 0.55)


def test_the_program_and_its_parts_are_predicted(sweep, tmp_path):
    store = analyze(tmp_path, *sweep, "--predict", 16)
    rows = {row["series"]: row for row in table(store, "scaling_predictions")}
    assert list(rows) == ["whole program", "triad", "nest", "MPI"]
    assert (rows["triad"]["predicted_s"], rows["nest"]["predicted_s"]) == approx((0.1, 0.1))
    for series, true_s in (("whole program", 0.275), ("MPI", 0.075)):
        assert rows[series]["low_s"] < true_s < rows[series]["high_s"]
    serial_pct = {row["series"]: row["serial_pct"] for row in table(store, "scaling_models")}
    assert (serial_pct["triad"], serial_pct["nest"]) == approx((0, 100))
    assert table(store, "scaling_backtest")[0]["resources"] == 8

    text = report_text(store)
    assert_golden("scaling/report.md", text[text.index("## Scalability"):text.index("\n### whole program")])


def test_a_growing_part_widens_the_interval_of_the_whole(sweep, tmp_path):
    whole = table(analyze(tmp_path, *sweep, "--predict", 64), "scaling_predictions")[0]
    assert whole["predicted_s"] < 0.025 + 0.1 + 0.315 < whole["high_s"]


@pytest.mark.parametrize("node_cores, signs", [
    (8, [None, "all runs were on one node, and a larger one may need several"]),
    (2, 2 * ["only the largest run was on more than one node"]),
    (1, [None, None]),
])
def test_the_hosts_show_the_step_to_several_nodes(program, tmp_path, node_cores, signs):
    runs = [write_ranks(program, tmp_path / f"n{ranks}", ranks, node_cores=node_cores) for ranks in (1, 2, 4)]
    store = analyze(tmp_path, *runs, "--predict", 8, "--predict", 16)
    assert [row["regime_change"] for row in table(store, "scaling_predictions")[:2]] == signs
    note = f"change of regime: {signs[1] or ''}"
    assert (note in report_text(store)) == bool(signs[1])


def test_too_few_points_say_so(sweep, tmp_path):
    result = headroom("analyze", *sweep[:2], "--predict", 16, "-o", tmp_path / "two.h5")
    assert "too few points for a prediction: 2 of the 3" in result.stderr
    assert table(tmp_path / "two.h5", "scaling_predictions")[0]["predicted_s"] is None


def test_runs_of_an_older_build_are_no_points(sweep, tmp_path):
    rebuilt = Program(tmp_path / "rebuilt", source=SOURCE.replace("$100", "$101"))
    store = analyze(tmp_path, *sweep, write_ranks(rebuilt, tmp_path / "new", 16), "--predict", 32)
    assert "1 of the 3 resource counts needed. Only sound runs" in diagnostics(store)["prediction"]["message"]


def test_the_verdict_names_what_does_not_scale(program, sweep, tmp_path):
    crowded = write_ranks(program, tmp_path / "n16", 16, slower=4)
    found = {row["kind"]: row for row in table(analyze(tmp_path, *sweep, crowded), "verdict")[::-1]}
    assert found["scaling"]["place"].startswith("triad")
    assert found["scaling"]["speedup"] == approx(575 / 275)
    assert found["resources"]["action"] == "Run on 8x1, not on 16x1"


def test_a_preempted_run_is_marked_and_feeds_neither_models_nor_verdict(program, sweep, tmp_path):
    crowded = write_ranks(program, tmp_path / "n16", 16, slower=4, preempted=True)
    store = analyze(tmp_path, *sweep, crowded)
    assert {row["doubt"] for row in table(store, "lost_time", "--run", "r4")} == {"preempted"}
    assert "r4" not in {row["run"] for name in ("verdict", "scaling_points") for row in table(store, name)}
