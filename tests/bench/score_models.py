#!/usr/bin/env python3
"""Scores `headroom scale` and `headroom history` on the reference corpus, through the command line.

Usage: score_models.py HEADROOM CORPUS
       score_models.py HEADROOM FOLDER   for the scaling series of FOLDER/measurements.csv alone
"""

import csv
import gzip
import io
import math
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]
Score = dict[str, float]
# By name: the values, and the indices of the labelled slowdowns.
Labelled = dict[str, tuple[list[float], list[int]]]


@dataclass
class Forecast:
    kind: str
    code: str
    measured_s: float
    predicted_s: float
    low_s: float
    high_s: float


def read_rows(path: Path) -> list[Row]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return list(csv.DictReader(io.StringIO(data.decode())))


def by_series(rows: Iterable[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["series"]].append(row)
    return groups


def values_by_series(path: Path, column: str) -> dict[str, list[float]]:
    return {name: [float(row[column]) for row in rows] for name, rows in by_series(read_rows(path)).items()}


def run_on_table(headroom: Path, command: str, header: list[str], rows: Sequence[Sequence[object]],
                 *options: str) -> list[Row]:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        csv.writer(file).writerows([header, *rows])
        file.flush()
        printed = subprocess.run([str(headroom), command, file.name, "--format", "csv", *options],
                                 capture_output=True, text=True, check=True).stdout
    return list(csv.DictReader(io.StringIO(printed)))


def held_out_forecasts(headroom: Path, folder: Path, every_point: bool = False) -> list[Forecast]:
    """Predicts each series' largest point, or every point, from all smaller ones and from all but one."""
    table: list[Sequence[object]] = []
    truths = {}
    for name, rows in by_series(read_rows(folder / "measurements.csv")).items():
        counts = sorted({int(row["resources"]) for row in rows})
        for target in range(len(counts)) if every_point else [len(counts) - 1]:
            for kept in (kept for kept in (target, target - 1) if kept >= 3):
                case = f"{name} {kept} {target}"
                table += [(case, row["resources"], row["seconds"], row["kind"])
                          for row in rows if int(row["resources"]) in counts[:kept]]
                times = [float(row["seconds"]) for row in rows if int(row["resources"]) == counts[target]]
                truths[case, counts[target]] = (rows[0]["kind"], name.split("-")[0], statistics.median(times))
    options = [f"--predict={count}" for count in sorted({count for _, count in truths})]
    printed = run_on_table(headroom, "scale", ["series", "resources", "seconds", "kind"], table, *options)
    predictions = {(row["series"], int(row["resources"])): row for row in printed}
    return [Forecast(*truth, *(float(predictions[key][name]) for name in ("predicted_s", "low_s", "high_s")))
            for key, truth in truths.items()]


def forecast_score(cases: list[Forecast]) -> Score:
    errors = [100 * abs(case.predicted_s / case.measured_s - 1) for case in cases]
    return {
        "cases": len(cases),
        "median_pct": statistics.median(errors),
        "p90_pct": statistics.quantiles(errors, n=10, method="inclusive")[-1],
        "inside_pct": 100 * statistics.mean(case.low_s <= case.measured_s <= case.high_s for case in cases),
        "high_over_low": statistics.median(case.high_s / case.low_s for case in cases),
        "least_s": min(case.low_s for case in cases),
    }


def labelled_series(folder: Path, prefix: str) -> Labelled:
    values = values_by_series(folder / "values.csv", "value")
    return {row["series"]: (values[row["series"]], [int(index) for index in row["change_points"].split()])
            for row in read_rows(folder / "labels.csv") if row["series"].startswith(prefix)}


def freshly_injected(folder: Path, seed: int = 2) -> Labelled:
    """Ten times as many windows and steps as the corpus has, made as it made its own."""
    generator, series = random.Random(seed), {}
    for name, (values, labels) in labelled_series(folder, "sap-").items():
        for number, factor in enumerate([] if labels else [1, 1.05, 1.1, 1.2] * 20):
            start, step = generator.randrange(len(values) - 80), generator.randint(30, 65)
            window = [values[start + i] * (factor if i >= step else 1) for i in range(80)]
            series[f"{name} {number}"] = (window, [step] if factor > 1 else [])
    return series


def scan_score(headroom: Path, series: Labelled) -> Score:
    """Slowdowns found, matched one to one with labels within 5 rows."""
    table = [(name, value) for name, (values, _) in series.items() for value in values]
    unmatched = {name: list(labels) for name, (_, labels) in series.items()}
    found = false_alarms = 0
    for change in run_on_table(headroom, "history", ["series", "value"], table):
        if float(change["change_pct"]) > 0:
            near = [label for label in unmatched[change["series"]] if abs(label - int(change["index"])) <= 5]
            if near:
                unmatched[change["series"]].remove(near[0])
            found += bool(near)
            false_alarms += not near
    missed = sum(map(len, unmatched.values()))
    return {"found": found, "false_alarms": false_alarms, "missed": missed,
            "f1": 2 * found / (2 * found + false_alarms + missed)}


def calm_nights(values: list[float]) -> list[int]:
    """Those where the week after is at the level of the 20 nights before."""
    return [night for night in range(20, len(values) - 10)
            if abs(statistics.median(values[night + 3:night + 10])
                   / statistics.median(values[night - 20:night]) - 1) <= 0.02]


def calm_windows(folder: Path) -> dict[str, list[list[float]]]:
    """By problem: the 20 nights before each calm one, and three from it on."""
    windows: dict[str, list[list[float]]] = defaultdict(list)
    for name, values in values_by_series(folder / "fenics-nightly.csv.gz", "seconds").items():
        windows[name.split("-")[1]] += [values[night - 20:night + 3] for night in calm_nights(values)]
    return windows


def gate_score(headroom: Path, windows: list[list[float]], factor: float) -> Score:
    """How often any of the last three nights, slowed by `factor`, is a regression, and the third is."""
    table = [(number, value * (factor if night >= 20 else 1))
             for number, window in enumerate(windows) for night, value in enumerate(window)]
    printed = by_series(run_on_table(headroom, "history", ["series", "value"], table, "--verdicts"))
    verdicts = [[row["verdict"] for row in rows] for rows in printed.values()]
    return {"any_night_pct": 100 * sum("regression" in own[20:] for own in verdicts) / len(windows),
            "third_night_pct": 100 * sum(own[22] == "regression" for own in verdicts) / len(windows)}


def drift_score(headroom: Path, windows: list[list[float]], pct_a_night: float) -> Score:
    """After 20 nights, each is slower than the last up to 15%. Their noise is drawn from the 20."""
    generator, growth = random.Random(3), 1 + pct_a_night / 100
    factors = [growth ** night for night in range(1, int(math.log(1.15, growth)) + 1)]
    table = [(number, value) for number, window in enumerate(windows)
             for value in window[:20] + [factor * generator.choice(window[:20]) for factor in factors]]
    printed = by_series(run_on_table(headroom, "history", ["series", "value"], table, "--verdicts"))
    firsts = [next((factor for factor, row in zip(factors, rows[20:]) if row["verdict"] == "regression"), 0)
              for rows in printed.values()]
    found = [100 * (factor - 1) for factor in firsts if factor]
    return {"found_pct": 100 * len(found) / len(windows), "median_at_pct": statistics.median(found or [0])}


def whole_series_score(headroom: Path, folder: Path) -> Score:
    """How many of the calm nights are a regression when the gate has seen all nights before them."""
    series = values_by_series(folder / "fenics-nightly.csv.gz", "seconds")
    table = [(name, value) for name, values in series.items() for value in values]
    printed = by_series(run_on_table(headroom, "history", ["series", "value"], table, "--verdicts"))
    verdicts = [printed[name][night]["verdict"] for name, values in series.items()
                for night in calm_nights(values)]
    return {"nights": len(verdicts), "regressions": verdicts.count("regression")}


def show(title: str, score: Score) -> None:
    print(f"{title:34}", "  ".join(f"{name} {value:.4g}" for name, value in score.items()))


def show_forecasts(headroom: Path, folder: Path) -> None:
    for title, every_point in (("largest point", False), ("every point", True)):
        cases = held_out_forecasts(headroom, folder, every_point)
        for kind in sorted({case.kind for case in cases}):
            of_kind = [case for case in cases if case.kind == kind]
            show(f"{title}, {kind}", forecast_score(of_kind))
            for code in sorted({case.code for case in of_kind}):
                show(f"  {code}", forecast_score([case for case in of_kind if case.code == code]))


def main(headroom: Path, corpus: Path) -> None:
    if (corpus / "measurements.csv").exists():
        show_forecasts(headroom, corpus)
        return
    show_forecasts(headroom, corpus / "scaling")
    folder = corpus / "regression"
    show("level changes, SAP", scan_score(headroom, labelled_series(folder, "sap-")))
    show("level changes, injected", scan_score(headroom, labelled_series(folder, "inj-")))
    show("level changes, freshly injected", scan_score(headroom, freshly_injected(folder)))
    by_problem = calm_windows(folder)
    pooled = [window for windows in by_problem.values() for window in windows]
    for problem, windows in {"all": pooled, **by_problem}.items():
        for factor in (1, 1.1, 1.2):
            show(f"gate, {problem}, times {factor}", gate_score(headroom, windows, factor))
        for pct_a_night in (0.2, 0.5, 1):
            show(f"gate, {problem}, drift {pct_a_night}%", drift_score(headroom, windows[::10], pct_a_night))
    show("gate, whole series", whole_series_score(headroom, folder))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
