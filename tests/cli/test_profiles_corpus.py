"""Real profiles of Score-P, Scalasca, HPCToolkit and Caliper, against what their own readers give."""

import csv
from collections import Counter, defaultdict

import h5py
import pytest
from harness import analyze, corpus

WAITS = ["late_sender_s", "late_receiver_s", "wait_barrier_s", "wait_nxn_s", "early_reduce_s",
         "late_broadcast_s"]


def expected_of(topic):
    cases = defaultdict(list)
    for case, *row in list(csv.reader((corpus(topic) / "expected.tsv").read_text().splitlines(),
                                      delimiter="\t",
                                      quoting=csv.QUOTE_NONE))[1:]:
        cases[case].append((row[0], row[1], float(row[2])))
    return cases


class Results:
    """Of one run of a store."""

    def __init__(self, tables, run):
        self.tables, self.run = tables, run

    @staticmethod
    def of_runs(folder, paths):
        with h5py.File(analyze(folder, *paths)) as store:
            tables = {name: {key: (data.asstr() if data.dtype.kind in "OS" else data)[:]
                             for key, data in table.items()}
                      for name, table in store.items()}
        return [Results(tables, f"r{index}") for index in range(len(paths))]

    def rows(self, name):
        table = self.tables.get(name, {})
        return [row for row in (dict(zip(table, values)) for values in zip(*table.values()))
                if row["run"] == self.run]

    def sums(self, name, key, column, **where):
        sums = Counter()
        for row in self.rows(name):
            if where.items() <= row.items():
                sums[row[key]] += row[column]
        return sums


def figure(results, quantity, name, metric):
    metrics = results.sums("metrics", "metric", "value")
    if quantity == "ranks":
        return results.rows("runs")[0]["ranks"]
    if quantity == "threads":
        return len(results.rows("threads"))
    if quantity == "records":
        return int({row["key"]: row["value"] for row in results.rows("summary")}["records"])
    if quantity == "metric_total":
        return results.sums("counters", "counter", "total").get(name, metrics["cpu_s"])
    if quantity in ("self_s", "total_s"):
        return results.sums("functions", "function", quantity)[name]
    if quantity.startswith(("self_", "total_")):
        return results.sums("function_counters", "function", quantity.split("_")[0], counter=metric)[name]
    return metrics[quantity]


@pytest.mark.parametrize("topic", ["cube", "hpctoolkit", "caliper"])
def test_every_case_has_its_ranks_threads_and_times(tmp_path, topic):
    cases = expected_of(topic)
    for case, results in zip(cases, Results.of_runs(tmp_path, [corpus(topic) / case for case in cases])):
        metric, whole = next(((name, value) for quantity, name,
                              value in cases[case] if quantity == "metric_total"), ("", 0))
        for quantity, name, value in cases[case]:
            assert figure(results, quantity, name,
                          metric) == pytest.approx(value, abs=1e-9 * whole), (case, quantity, name)


def test_scalascas_results_fill_the_tables_of_waits(tmp_path):
    cases = {case: rows for case,
             rows in expected_of("otf2").items() if (corpus("otf2") / case / "scout.cubex").exists()}
    assert cases
    for case, results in zip(cases, Results.of_runs(tmp_path, [corpus("otf2") / case / "scout.cubex"
                                                               for case in cases])):
        metrics = results.sums("metrics", "metric", "value")
        figures = {(name, ""): metrics[name] for name in [*WAITS, "critical_path_s"]}
        for part in ("short_s", "long_s"):
            figures["delay_" + part, ""] = sum(row[part] for row in results.rows("delays"))
        by_function = {"delay_cost_s": results.sums("delays", "function", "cost_s"),
                       "critical_path_self_s": results.sums("critical_path", "function", "self_s")}
        for quantity, name, value in cases[case]:
            own = by_function[quantity][name] if name and quantity in by_function else figures.get((quantity,
                                                                                                    name))
            assert own is None or own == pytest.approx(value, rel=1e-6, abs=1e-9), (case, quantity, name)
