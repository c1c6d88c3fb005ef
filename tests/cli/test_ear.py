"""EAR's CSV files, in `view` and as runs."""

import re
import shutil
import time

import pytest
from harness import HEADROOM, ROOT, analyze, diagnostics, headroom, metrics, run, table
from ovni_files import two_workers, write_trace
from step_functions import steps_by_window

BATCH = 4294967291
START = 1_700_000_000
APPS = ["NODENAME;JOBID;STEPID;APPID;JOBNAME;POLICY;START_TIME;END_TIME;TIME_SEC;CPI;PERC_MPI;"
        "DC_NODE_POWER_W;CPU-GFLOPS;GPU0_POWER_W;GPU0_GFLOPS;GPU1_POWER_W;GPU1_GFLOPS",
        f"a;7;{BATCH};0;solver; ;{START - 5};{START + 100};105.0;0;0;500.0;0;0;0;0;0",
        f"a;7;0;0;solver; ;{START - 2};{START - 1};1.0;0;0;100.0;0;0;0;0;0",
        f"a;7;1;11;solver;monitoring;{START};{START + 30};30.0;0.5;20.0;400.5;100.0;150.0;300.0;0;0",
        f"b;7;1;11;solver;monitoring;{START};{START + 30};29.0;0.7;30.0;300.0;50.0;0;0;0;0",
        f"a;7;2;12;solver;min_energy;{START + 40};{START + 80};40.0;0.5;10.0;250.0;80.0;0;0;0;0",
        f"b;7;2;12;solver;min_energy;{START + 40};{START + 80};40.0;0.5;10.0;200.0;80.0;0;0;0;0"]
LOOPS = ["JOBID;STEPID;APPID;NODENAME;CPI;DC_NODE_POWER_W;CYCLES;GPU0_POWER_W;GPU1_POWER_W;TIMESTAMP",
         f"7;1;11;a;0.5;380.25;9e13;140.0;0;{START + 10}", f"7;1;11;b;0.7;300.0;5;0;0;{START + 12}",
         f"7;1;11;a;0.5;420.0;5;160.0;0;{START + 25}", f"7;2;12;a;0.5;250.0;5;0;0;{START + 60}"]
FIRST_J = 30 * 400.5 + 29 * 300


def write_files(folder, **lines_by_name):
    folder.mkdir(exist_ok=True)
    for name, lines in lines_by_name.items():
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")
    return folder


def energies(store):
    return [(row["run"], row["step"], row["role"], row["nodes"], row["time_s"], row["energy_j"])
            for row in table(store, "energy")]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("job"), apps=APPS, loops=LOOPS, notes=["0;9;DC_NODE_POWER_W"])


@pytest.fixture(scope="module")
def store(job, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("store"), job)


def test_steps_become_runs_and_the_batch_step_is_added_to_none(store):
    assert [(row["name"], row["ranks"]) for row in table(store, "runs")] == [
        ("7.1 solver", None), ("7.2 solver", None)]
    assert energies(store) == [("r0", 1, "run", 2, 30, FIRST_J), ("r0", 0, "other", 1, 1, 100),
                               ("r0", BATCH, "batch", 1, 105, 52500), ("r1", 2, "run", 2, 40, 18000)]
    first = metrics(store)
    assert (first["elapsed_s"], first["energy_j"], first["edp_js"]) == (30, FIRST_J, 30 * FIRST_J)
    assert first["gflops_per_w"] == pytest.approx((30 * 400 + 29 * 50) / FIRST_J)


@pytest.mark.parametrize("option, value, ranks", [("--rank", 0, 1), ("--to", 1, 2)])
def test_a_sample_filter_needs_a_recording(job, study, tmp_path, option, value, ranks):
    options = (option, value, "-o", tmp_path / "a.h5")
    refusal = headroom("analyze", job, *options, ranks=ranks, status=2).stderr
    assert f"{option} {value} selects samples of perf recordings, and {job} is" in refusal
    assert not (tmp_path / "a.h5").exists()
    warnings = headroom("analyze", study[0], job, *options, ranks=ranks).stderr
    assert warnings.count(f"{option} {value} does not apply to {job}") == 1


def test_the_probe_files_of_a_recording_are_not_searched(tmp_path):
    folder = write_files(tmp_path / "job", apps=APPS[:5])
    (folder / "rank0.probe").write_text("\n".join(APPS[:1] + APPS[5:]) + "\n")
    assert [row["name"] for row in table(analyze(tmp_path, folder), "runs")] == ["7.1 solver"]


def test_the_report_names_the_fastest_and_the_most_frugal_run(store):
    report = store.with_suffix(".html").read_text()

    assert "Fastest: r0 7.1 solver" in report and "Most frugal: r1 7.2 solver" in report
    assert "Power over time" in report
    assert [(row["run"], row["speedup"], row["other_runs"]) for row in table(store, "verdict")] == [
        ("r1", pytest.approx(10 / 9), "In r0 it is worth 1.33x.")]


def test_power_is_the_mean_of_the_nodes_that_have_a_period(store):
    watts = [row["node_w"] for row in table(store, "power", "--run", "r0")]

    assert watts == [340.125] * 10 + [360] * 2 + [420] * 13


def test_gpus_that_drew_no_power_are_hidden(store):
    rows = [row["row"] for row in table(store, "timelines") if row["view"] == "ear.w8"]

    assert [row for row in rows if "GPU" in row] == ["GPU 0 @ a"]


def test_a_store_and_any_number_of_ranks_give_the_same_tables(job, store, tmp_path):
    for again in (analyze(tmp_path / "stored", store), analyze(tmp_path / "shared", job, ranks=2)):
        for name in ("energy", "energy_ranking", "power", "timelines"):
            assert table(again, name) == table(store, name)


def test_a_row_holds_from_the_time_stamp_before_it(job, tmp_path):
    cfg = tmp_path / "ear.cfg"
    cfg.write_text((ROOT / "configs/views/ear.cfg").read_text().replace('"GFLOPS"', '"CYCLES"'))
    headroom("view", "-tu", job, cfg, "--all", tmp_path / "views", status=2, ranks=2)
    views = steps_by_window(tmp_path / "views")

    assert views["Node_power_W"] == {
        "1.1": [(0, 380.25), (10e6, 420), (25e6, 0)], "1.2": [(0, 300), (12e6, 0)],
        "2.1": [(0, 0), (40e6, 250), (60e6, 0)]}
    assert views["GPU_power_W"]["1.1.1"] == [(0, 140), (10e6, 160), (25e6, 0)]
    assert "1.1.2" not in views["GPU_power_W"]
    assert views["CPU_GFlop_s"]["1.1"][0] == (0, 9e13)


def in_spreadsheet(lines):
    return ["\ufeffEnergy of job 7\r", "\r",
            *(re.sub(r"(\d)\.(\d)", r"\1,\2", line) + ";;\r" for line in lines)]


def reordered(lines):
    return ["\t".join(f'"{cell}"' for cell in reversed(line.lower().split(";"))) for line in lines]


def as_release_6(lines):
    return [lines[0].replace("START_TIME;END_TIME", "JOB_EARL_START_TIME;JOB_EARL_END_TIME")
            .replace("CPU-GFLOPS", "CPU_GFLOPS"), *lines[1:]]


@pytest.mark.parametrize("change", [in_spreadsheet, reordered, as_release_6, lambda lines: lines + lines])
def test_columns_are_found_by_name_however_the_file_was_saved(change, store, tmp_path):
    again = analyze(tmp_path, write_files(tmp_path / "job", apps=change(APPS), loops=change(LOOPS)))

    assert table(again, "energy") == table(store, "energy")
    assert table(again, "power") == table(store, "power")


DOTTED_LOOPS = "JID;STEPID;NODENAME;TIME;CPI;DC-NODE-POWER;GFLOPS;TIMESTAMP"
LOOPS_4_3 = "JOBID;STEPID;NODENAME;ITER_TIME_SEC;DC_NODE_POWER_W;TIMESTAMP"


@pytest.mark.parametrize("files, expected", [
    ({"a": ["NODE_ID;JOB_ID;STEP_ID;APP_ID;TIME;DC-NODE-POWER;GFLOPS;GPU1_POWER", "a;7;3;vasp;10.5;200;4"],
      "b": ["NODE_ID;JOB_ID;STEP_ID;APP_ID;TIME;DC-NODE-POWER;GFLOPS;GPU1_POWER", "b;7;3;vasp;10;100;4"]},
     (2, 10.5, 3100)),
    ({"a": [DOTTED_LOOPS, "7;3;a;1.1;0.5;100;4;30", "7;3;a;1.1;0.5;200;4;40"]}, (1, 40, 5000)),
    ({"loops": [LOOPS_4_3, f"7;3;a;1;100;{START + 30}", f"7;3;a;1;200;{START + 40}"],
      "out_jobs": ["id;step_id;app_id;start_time;end_time", f"7;3;vasp;{START};{START + 45}"]},
     (1, 40, 5000)),
    ({"loops": [LOOPS_4_3, f"7;3;a;1;100;{START + 30}", f"7;3;a;1;200;{START + 40}"]}, (1, 20, 3000)),
    ({"summary": ["JOB-STEP,APPLICATION,NODES#,TIME(s),POWER(Watts),GFLOPS/WATT,G-FREQ,DEF FREQ",
                  "7-3,bqcd,4,10.5,200,---,---,TURBO"]}, (4, 10.5, 8400)),
    ({"apps": ["JOBID;STEPID;NODENAME;JOB_EARL_START_TIME;TIME_SEC;DC_NODE_POWER_W", f"7;3;a;{START};10;150"],
      "loops": [LOOPS_4_3, f"7;3;a;1;100;{START + 9}", f"7;3;b;1;200;{START + 9}"]}, (2, 10, 3000)),
], ids=["dotted", "dotted loops", "out_jobs", "loops alone", "summary", "mean over nodes"])
def test_other_dialects(files, expected, tmp_path):
    store = analyze(tmp_path, write_files(tmp_path / "job", **files))

    assert energies(store) == [("r0", 3, "run", *expected)]


def test_loops_without_time_stamps_give_power_and_say_why_no_energy(tmp_path):
    folder = write_files(tmp_path / "job", early=["NODENAME;AVG.FREQ;TIME;DC-NODE-POWER;ITERATIONS",
                                                  "a;2100000;1.0;200;10", "a;2100000;1.0;300;20"])
    rows = {row["metric"]: row for row in table(analyze(tmp_path, folder), "metrics")}

    assert (rows["node_power_w"]["value"], rows["energy_j"]["value"]) == (250, None)
    assert "time stamps" in rows["energy_j"]["reason"]
    assert "no timeline" in headroom("view", folder, ROOT / "configs/views/ear.cfg", status=2).stderr


def test_a_last_row_that_was_cut_short_is_left_out(store, tmp_path):
    folder = write_files(tmp_path / "job", apps=APPS)
    (folder / "loops.csv").write_text("\n".join([*LOOPS, "7;2;12;a;0.5;2"]))
    cut = analyze(tmp_path, folder)

    assert table(cut, "power") == table(store, "power")
    assert "cut_row" in diagnostics(cut)


@pytest.mark.parametrize("lines, message", [
    ([*APPS[:3], APPS[3].replace("400.5", "400 W")], "line 4: dc_node_power_w is '400 W'"),
    ([*APPS[:3], APPS[3].replace(";7;", ";seven;")], "line 4: jobid is 'seven'"),
    ([*APPS, APPS[3].replace("a;", "Total;", 1)], "line 8: nodename is 'Total'"),
    ([APPS[0].replace("NODENAME", "Node name") + ";TPI", *APPS[1:]], "has no column NODENAME"),
    ([LOOPS[0], *[LOOPS[1] + " " * 4000] * 2500, "7;x"], "line 2502: stepid is 'x'"),
    (APPS[:1], "has no measurements"),
], ids=["unit", "word", "totals", "heading", "in a later piece", "no rows"])
def test_bad_files_are_refused_with_the_place(lines, message, tmp_path):
    folder = write_files(tmp_path / "job", apps=lines)

    assert message in headroom("analyze", folder, "-o", tmp_path / "out.h5", status=2).stderr


def test_files_in_the_folder_of_another_run_join_it(tmp_path):
    write_trace(write_files(tmp_path / "job", apps=APPS[:5], loops=LOOPS[:4]) / "ovni", two_workers())
    joined = analyze(tmp_path, tmp_path / "job")

    assert [row["source"] for row in table(joined, "runs")] == ["ovni"]
    assert (metrics(joined)["elapsed_s"], metrics(joined)["energy_j"]) == (1e-6, FIRST_J)


@pytest.mark.parametrize("lines, energy_j, code", [
    (APPS[:5], FIRST_J, None), (APPS, None, "unmatched_energy"), ([APPS[0], "a;b;c"], None, "unread_energy")])
def test_a_recording_gets_the_energy_of_its_one_step_or_a_warning(lines, energy_j, code, study, tmp_path):
    joined = analyze(tmp_path, write_files(shutil.copytree(study[0], tmp_path / "run"), apps=lines))

    assert metrics(joined)["elapsed_s"] == pytest.approx(1.1, abs=0.01)
    assert metrics(joined).get("energy_j") == energy_j
    assert [found for found in diagnostics(joined) if "energy" in found] == ([code] if code else [])


def test_of_several_steps_a_recording_gets_the_one_that_it_ran_in(tmp_path):
    headroom("record", "-o", tmp_path / "run", "--", "true")
    now = int(time.time())
    lines = ["NODENAME;JOBID;STEPID;START_TIME;END_TIME;TIME_SEC;DC_NODE_POWER_W",
             f"a;7;0;{now - 900};{now - 600};300;100", f"a;7;1;{now - 599};{now + 101};700;100"]

    assert metrics(analyze(tmp_path, write_files(tmp_path / "run", apps=lines)))["energy_j"] == 70000


@pytest.mark.parametrize("runs", ["job", "job/runs"])
def test_files_beside_several_runs_neither_hide_them_nor_go_unmentioned(study, tmp_path, runs):
    shutil.copytree(study[0].parent, tmp_path / runs)
    store = analyze(tmp_path, write_files(tmp_path / "job", apps=APPS))

    assert [row["name"] for row in table(store, "runs")] == ["1x1", "1x2", "4x1"]
    assert "apps.csv lies outside this run's folder" in diagnostics(store)["unmatched_energy"]["message"]


def times_opened(folder):
    """How often `analyze` opens a table that is of no use to it."""
    write_files(folder, notes=["a;b"])
    calls = run(["strace", "-e", "openat", HEADROOM, "analyze", folder, "-o", folder.with_suffix(".h5")])
    return calls.stderr.count("notes.csv")


def test_the_runs_of_one_folder_share_the_search_for_energy_and_gpu_files(study, tmp_path):
    one_step, two_steps = write_files(tmp_path / "a", apps=APPS[:5]), write_files(tmp_path / "b", apps=APPS)
    assert times_opened(two_steps) == times_opened(one_step) > 0

    three_runs = shutil.copytree(study[0].parent, tmp_path / "c")
    two_runs = shutil.copytree(three_runs, tmp_path / "d", ignore=shutil.ignore_patterns("4x1"))
    assert times_opened(three_runs) == times_opened(two_runs) > 0
