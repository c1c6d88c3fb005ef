"""Real VTune results, reports and projects, against the values that VTune printed or stored."""

import csv
import gzip
import shutil
from collections import defaultdict

import pytest
from harness import analyze, corpus, diagnostics, headroom, metrics, table

DATA = corpus("vtune")
EXPECTED = defaultdict(dict)
for line in csv.DictReader((DATA / "expected.tsv").read_text().splitlines(), delimiter="\t"):
    EXPECTED[line["case"]][line["key"]] = (line["value"], 0.01 if line["basis"] == "computed" else 0.001)
REFUSED = {"results/no-database/r000hs": "dicer.db", "exports/assembly-quoted-head.csv": "by address"}
METRICS = {"cpu_s": "cpu_s", "effective_s": "effective_s", "spin_s": "spin_s", "overhead_s": "overhead_s",
           "elapsed_s": "elapsed_s", "avg_cpus": "average_cpu_usage", "serial_s": "serial_s",
           "region_s": "region_s", "gain_s": "region_gain_s"}


def unpacked(case, folder):
    source, copy = DATA / case, folder / case.replace("/", "-")
    for path in source.rglob("*") if source.is_dir() else [source]:
        if path.is_file():
            target = copy / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".gz":
                target.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
            else:
                shutil.copyfile(path, target)
    return copy.with_suffix("") if copy.suffix == ".gz" else copy


def figures_of(store, keys):
    """What headroom gives for those keys of expected.tsv that it has a place for."""
    values = metrics(store)
    found = {key: values[name] for key, name in METRICS.items()}
    if "top_function" in keys:
        top = table(store, "functions")[0]
        found.update(top_function=top["function"], top_module=top["module"], top_s=top["self_s"])
    if "top_row" in keys and "top_s" in keys:
        top = max(table(store, "exported_rows"), key=lambda row: row["cpu_s"])
        found.update(top_row=top["name"], top_s=top["cpu_s"])
    if "total" in keys:
        found["total"] = {row["event"]: row["period_sum"] for row in table(store, "events")}[
            "CPU_CLK_UNHALTED.REF_TSC"]
        found["top_row"] = table(store, "functions")[0]["function"]
    if "poor_s" in keys:
        found.update({row["class"] + "_s": row["effective_s"] for row in table(store, "effective_usage")})
    if "wait_rows" in keys:
        threads = table(store, "threads")
        found.update(wait_rows=sum(row["waits"] for row in threads),
                     wait_sum_s=sum(row["wait_s"] for row in threads))
    for kind, name, count, seconds in [("region", "regions", "instances", "elapsed_s"),
                                       ("task", "itt_tasks", "count", "time_s"),
                                       ("frame", "itt_frames", "frames", "time_s")]:
        if f"{kind}_rows" in keys:
            rows = table(store, name)
            found[f"{kind}_rows"] = sum(row[count] for row in rows)
            found[f"{kind}_sum_s"] = sum(row[seconds] for row in rows)
    if "max_depth" in keys:
        found["max_depth"] = 1 + max(row["depth"] for row in table(store, "top_down"))
    summary = {row["key"]: row["value"] for row in table(store, "summary")}
    found.update(product=summary["measured_by"], logical_cpus=summary.get("logical_cpus"),
                 threads=summary.get("threads"), paused_s=values.get("paused_s", 0))
    return found


@pytest.mark.parametrize("case", [case for case in EXPECTED
                                  if case.startswith(("results", "exports")) and case not in REFUSED])
def test_figures_agree(case, tmp_path):
    store = analyze(tmp_path, unpacked(case, tmp_path))
    expected = dict(EXPECTED[case])
    if "empty" in case:
        assert "no_samples" in diagnostics(store) and metrics(store)["cpu_s"] is None
        del expected["cpu_s"]
    found = figures_of(store, expected.keys())
    assert found.keys() & expected.keys()
    for key in found.keys() & expected.keys():
        value, tolerance = expected[key]
        if key in ("product", "top_function", "top_module", "top_row"):
            assert found[key] == value
        else:
            assert float(found[key]) == pytest.approx(float(value), abs=tolerance), key
    if "usage_histogram_s" in expected:
        stored = dict(pair.split(":") for pair in expected["usage_histogram_s"][0].split())
        ours = {str(row["level"]): row["elapsed_s"] for row in table(store, "cpu_usage")}
        for level in stored.keys() | ours.keys():
            assert ours.get(level, 0) == pytest.approx(float(stored.get(level, 0)), abs=0.001)


@pytest.mark.parametrize("case", REFUSED)
def test_unusable_input_names_its_cause(case, tmp_path):
    result = headroom("analyze", unpacked(case, tmp_path), "-o", tmp_path / "out.h5", status=2)
    assert REFUSED[case] in result.stderr


@pytest.mark.parametrize("result, report", [
    ("nfa-2019/r006hs", "hotspots-nfa-2019-t8.txt"), ("paused-2018/r001hs", "hotspots-paused-2018.txt"),
    ("hw-2015/r000ah", "hotspots-hw-2015.txt")])
def test_every_row_equals_that_of_vtunes_own_report(result, report, tmp_path):
    store = analyze(tmp_path, unpacked(f"results/{result}", tmp_path), DATA / "exports" / report)
    ours, theirs = (sorted((row["function"], row["self_s"], row["spin_s"])
                           for row in table(store, "functions", "--run", run) if row["self_s"] > 0)
                    for run in ("r0", "r1"))
    assert [row[0] for row in ours] == [row[0] for row in theirs]
    for own, printed in zip(ours, theirs):
        assert own[1:] == pytest.approx(printed[1:], abs=0.001)


def test_a_thread_series_gives_a_scalability_report(tmp_path):
    runs = [unpacked(f"results/nfa-2019/r00{number}hs", tmp_path) for number in (0, 2, 4, 6)]
    store = analyze(tmp_path, *runs, ranks=2)
    assert [row["threads"] for row in table(store, "runs")] == [1, 2, 4, 8]
    assert metrics(store, "r3")["scalability_gap"] == pytest.approx(8 * 12.336 / 61.765, abs=0.001)


def test_a_dry_run_shows_the_projects_settings(tmp_path):
    expected = {key: value for key, (value, _) in EXPECTED["seed.amplxeproj"].items()}
    shown = headroom("run", DATA / "seed.amplxeproj", "-o", tmp_path / "out", "--dry-run").stdout
    for part in (f"cd {expected['working_folder']}\n", f"-- {expected['app']} {expected['args']}\n", "r000hs",
                 "--data-limit=500", "--usage-thresholds=0.5001,0.85,1.15", "--frame-thresholds=40,100"):
        assert part in shown
