"""`headroom history` on plain tables, and on the results of Google Benchmark and ReFrame."""

import json
import os
import random
import re

import pytest
from harness import headroom, printed_table


def noisy(*levels):
    """(level, nights) pairs, with 1% of noise."""
    generator = random.Random(1)
    return [level * generator.gauss(1, 0.01) for level, nights in levels for _ in range(nights)]


def save(folder, **series):
    path = folder / "nights.csv"
    rows = [f"{name},{value}\n" for name, values in series.items() for value in values]
    path.write_text("series,value\n" + "".join(rows))
    return path


def test_steps_in_both_directions_are_found_and_spikes_are_not(tmp_path):
    path = save(tmp_path, steps=noisy((100, 30), (120, 25), (90, 30)), constant=[5] * 40,
                spikes=noisy((100, 30), (300, 2), (100, 20), (150, 1), (100, 20)))
    changes = printed_table("history", path)
    assert [(change["series"], change["index"]) for change in changes] == [("steps", 30), ("steps", 55)]
    assert [change["change_pct"] for change in changes] == pytest.approx([20, -25], abs=1)


def test_a_failed_night_keeps_its_row(tmp_path):
    path = save(tmp_path, solve=["", *noisy((10, 15)), "NA", *noisy((13, 15))])
    assert [change["index"] for change in printed_table("history", path)] == [17]
    assert printed_table("history", path, "--verdicts")[16]["verdict"] == "unknown"


def test_the_replayed_gate_accepts_a_regression_after_five_rows(tmp_path):
    rows = printed_table("history", save(tmp_path, solve=noisy((10, 8), (12, 7))), "--verdicts")
    assert [row["verdict"] for row in rows] == (
        ["unknown"] * 5 + ["pass"] * 3 + ["suspect"] * 2 + ["regression"] * 3 + ["pass"] * 2)


def test_a_spreadsheet_export_gives_the_same_result(tmp_path):
    path = save(tmp_path, solve=noisy((10, 15), (13, 15)))
    expected = printed_table("history", path)
    text = path.read_text().replace(",", ";").replace(".", ",").replace("series;value", "Series;VALUE")
    path.write_text("\ufeffNights;\n;\n" + text, newline="\r\n")
    assert printed_table("history", path) == expected and len(expected) == 1


def test_rows_with_the_newest_first_are_refused(tmp_path):
    path = tmp_path / "nights.csv"
    path.write_text("date,value\n" + "".join(f"2026-03-{day:02},{day}\n" for day in range(20, 0, -1)))
    assert "line 2: date is '2026-03-20', the newest" in headroom("history", path, status=2).stderr


def test_series_that_cannot_be_judged_are_named(tmp_path):
    assert "'short' cannot show a level change" in headroom("history", save(tmp_path, short=[1, 2])).stderr
    assert "line 3: value is '0'" in headroom("history", save(tmp_path, zero=[1, 0]), status=2).stderr


def test_a_rate_regresses_by_falling_and_the_gate_gives_the_status(tmp_path):
    path = tmp_path / "nights.csv"
    path.write_text("commit,series,value\n" + "".join(
        f"c{night},gflops,{value}\n" for night, value in enumerate(noisy((50, 8), (40, 3)))))
    headroom("history", path, "--gate")
    headroom("history", path, "--higher-is-better", "gflops")
    printed = headroom("history", path, "--higher-is-better", "gflops", "--gate", status=1).stdout
    assert "It began between c7 and c8." in printed
    headroom("history", path, "--higher-is-better", "gflops", "--gate", "--watch", "gflops:30")
    refusal = headroom("history", path, "--higher-is-better", "gflop", status=2).stderr
    assert "did you mean 'gflops'" in refusal
    headroom("history", save(tmp_path, young=[1, 1]), "--gate", status=3)


def test_a_drift_stands_while_it_goes_on(tmp_path):
    values = [10] * 10 + [10 * 1.004 ** night for night in range(35)] + [11.5] * 25
    rows = printed_table("history", save(tmp_path, solve=values), "--verdicts")
    failed = [row for row in rows if row["verdict"] == "regression"]
    assert 11 < failed[0]["value"] < 11.2 and failed[0]["reference"] == pytest.approx(10)
    assert re.fullmatch(rf"It built up between row 1\d and row {failed[0]['index']}\.", failed[0]["note"])
    assert (rows[44]["verdict"], rows[-1]["verdict"]) == ("regression", "pass")


def benchmark_json(day, time_ns, aggregates=False, unit=("ns", 1)):
    def entry(factor, aggregate=None):
        kind = {"run_type": "iteration"}
        if aggregate:
            kind = {"run_type": "aggregate", "aggregate_name": aggregate}
        return {"name": "BM_copy/8" + (f"_{aggregate}" if aggregate else ""), "run_name": "BM_copy/8", **kind,
                "iterations": 1000, "real_time": factor * time_ns / unit[1], "cpu_time": 50 / unit[1],
                "time_unit": unit[0], "bytes_per_second": 8e9 / time_ns / factor, "misses": float("nan")}
    repetitions = [] if aggregates else [entry(1), entry(3), entry(0.9)]
    return json.dumps({
        "context": {"date": f"2026-03-{day:02}T02:00:00+01:00", "executable": "./bench", "commit": f"c{day}"},
        "benchmarks": [*repetitions, entry(1.6, "mean"), entry(1, "median"), entry(0.7, "stddev"),
                       {"name": "BM_copy_BigO", "run_name": "BM_copy", "run_type": "aggregate",
                        "aggregate_name": "BigO", "real_coefficient": 2}]}, indent=1)


def test_google_benchmarks_files_are_nights_in_the_order_of_their_dates(tmp_path):
    for day in range(1, 12):
        unit = ("us", 1000) if day % 3 else ("ns", 1)
        text = benchmark_json(day, 100 if day < 7 else 130, aggregates=day % 2 == 0, unit=unit)
        (tmp_path / f"{99 - day}.json").write_text(text)
    (tmp_path / "settings.json").write_text("{}")
    [change] = printed_table("history", tmp_path, "--gate", status=1)
    assert (change["series"], change["previous_night"], change["night"]) == ("BM_copy/8", "c6", "c7")
    assert (change["before"], change["after"]) == pytest.approx((100e-9, 130e-9))
    changes = printed_table("history", *tmp_path.glob("[0-9]*"), "--watch", "bytes_per_second")
    assert {(row["series"], round(row["change_pct"]), row["change"]) for row in changes} == {
        ("BM_copy/8", 30, "worse"), ("BM_copy/8 bytes_per_second", -23, "worse")}

    failed = json.loads(benchmark_json(12, 1))
    failed["benchmarks"] = [{**failed["benchmarks"][0], "error_occurred": True}]
    (tmp_path / "1.json").write_text(json.dumps(failed))
    headroom("history", tmp_path, "--gate", status=3)
    (tmp_path / "1.json").write_text(benchmark_json(12, 130)[:400])
    assert "1.json: expected the JSON that Google Benchmark" in headroom("history", tmp_path, status=2).stderr


def write_benchmark(folder, day, name, time_ns, program="bench", minute=0, **counters):
    entries = [{"name": name, "run_type": "iteration", "real_time": time_ns, **counters}] if name else []
    context = {"date": f"2026-03-{day:02}T02:{minute:02}:00", "executable": program}
    (folder / f"{day}-{minute}.json").write_text(json.dumps({"context": context, "benchmarks": entries}))


@pytest.mark.parametrize("other_name, other_program", [("BM_b", "bench"), ("BM_a/threads:4", "other")])
def test_a_later_file_of_the_night_hides_no_regression(tmp_path, other_name, other_program):
    for day in range(1, 11):
        write_benchmark(tmp_path, day, "BM_a/threads:4", 100 if day < 8 else 150)
        write_benchmark(tmp_path, day, other_name, 1000, other_program, minute=5)
    headroom("history", tmp_path, "--gate", status=1)
    if other_name == "BM_b":
        headroom("history", tmp_path, "--gate", "--watch", "BM_a/threads:4", status=1)
        for day in (11, 12):
            write_benchmark(tmp_path, day, "BM_b", 1000)
        headroom("history", tmp_path, "--gate")


def test_a_counter_of_zero_counts_and_a_night_without_results_is_no_pass(tmp_path):
    for day in range(1, 11):
        write_benchmark(tmp_path, day, "BM_a", 100, allocs=50 * (day >= 8), items_per_second=9 * (day < 8))
    headroom("history", tmp_path, "--gate")
    for counter in ("allocs", "items_per_second"):
        headroom("history", tmp_path, "--gate", "--watch", counter, status=1)
    write_benchmark(tmp_path, 11, None, 0)
    headroom("history", tmp_path, "--gate", status=3)
    (tmp_path / "11-0.json").write_text("")
    os.utime(tmp_path / "11-0.json", (2e9, 2e9))
    assert "11-0.json, is empty" in headroom("history", tmp_path, "--gate", status=3).stderr
    (tmp_path / "11-0.json").write_text('{"context": {"executable": "bench", ')
    headroom("history", tmp_path, "--gate", status=2)


PERFLOG_LAYOUTS = {
    "all variables": ("result|job_completion_time|env_vars|environ|name|partition|copy_value|copy_unit|"
                      "copy_ref|copy_lower_thres|copy_upper_thres|step_value|step_unit|system\n",
                      'pass|{time}|{{"A": "1", "B": "2"}}|gnu|stream|cpu|{rate}|MB/s|0|None|None|'
                      '2|s/step|big\n'),
    "commas": ("job_completion_time,name,copy_value,copy_unit,copy_lower_thres,copy_upper_thres\n",
               "{time},stream,{rate},points,-0.1,None\n"),
    "one variable": ("job_completion_time|info|perf_var|perf_value|perf_unit\n",
                     "{time}|stream /0123ab{day:02} @big:cpu+gnu|copy|{rate}|GFlops\n"),
    "no header": ("", "{time}|reframe 3.9.2|stream on big:cpu using gnu|jobid={day}|copy={rate}|"
                      "ref=0 (l=null, u=null)|MB/s\n"),
    "unit first": ("", "{time}|reframe 3.0|stream on big:cpu using gnu|jobid={day}|copy={rate}|ns/day|"
                       "ref=0 (l=None, u=None)|a,b=2\n")}


def perflog(layout, rates, first_day=1):
    header, line = PERFLOG_LAYOUTS[layout]
    return header + "".join(line.format(time=f"2026-03-{day:02}T02:00:00", day=day, rate=rate)
                            for day, rate in enumerate(rates, first_day))


@pytest.mark.parametrize("layout", PERFLOG_LAYOUTS)
def test_a_rate_falls_in_reframes_perflogs(tmp_path, layout):
    folder = tmp_path / "big" / "cpu"
    folder.mkdir(parents=True)
    (folder / "stream.log.h0").write_text(perflog(layout, [900] * 4))
    (folder / "stream.log").write_text(perflog(layout, [900, None, 900] + [720] * 5, first_day=5))
    [change] = printed_table("history", tmp_path, "--gate", status=1)
    assert change["series"].startswith("stream ") and change["series"].endswith(" copy")
    assert (change["index"], round(change["change_pct"]), change["change"], change["night"]) == (
        7, -20, "worse", "2026-03-08T02:00:00")
    headroom("history", tmp_path, "--gate", "--lower-is-better", "copy")
    (folder / "stream.log").write_text(perflog(layout, ["fast"]))
    assert "expected a number for copy, not 'fast'" in headroom("history", tmp_path, status=2).stderr


@pytest.mark.parametrize("unit, status", [("GB/s/node", 1), ("Mop/s total", 1), ("Gbps", 1), ("s/step", 0)])
def test_the_perflogs_of_two_partitions_stay_apart_and_their_unit_gives_the_direction(tmp_path, unit, status):
    for partition, rates in (("a", [900] * 7 + [600] * 3), ("b", [300] * 10)):
        (tmp_path / partition).mkdir()
        text = perflog("one variable", rates).replace("GFlops", unit)
        (tmp_path / partition / "stream.log").write_text(text)
    headroom("history", tmp_path, "--gate", status=status)
