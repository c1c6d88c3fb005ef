"""The POP factors of real traces against basicanalysis, Dimemas and paramedir."""

import csv

import pytest

from harness import analyze, corpus, metrics

CORPUS = corpus("paraver")
EPOCH = [f"epoch_{ranks}proc.prv.gz" for ranks in (1, 2, 4, 8)]
OPENMP = [f"omp{threads}.prv.gz" for threads in (1, 2, 4)]
HYBRID = [f"heat_{ranks}x2.prv" for ranks in (1, 2, 4)]
OUR_NAMES = {
    "serialization_efficiency": "serialisation_pct", "transfer_efficiency": "transfer_pct",
    "speedup": "scaled_speedup", "average_ipc": "ipc", "average_frequency_(ghz)": "frequency_ghz"}
NEEDS_DIMEMAS = ("serialisation_pct", "transfer_pct")


@pytest.mark.parametrize("reference, traces, options, count", [
    ("epoch.basicanalysis.csv", EPOCH, [], 52),
    ("epoch_forced_weak.basicanalysis.csv", EPOCH, ["--weak"], 52),
    ("omp.basicanalysis.csv", OPENMP, [], 21),
    ("omp.derived.tsv", OPENMP, [], 39),
    ("heat.derived.tsv", HYBRID, [], 30)])
def test_factors(tmp_path, reference, traces, options, count):
    store = analyze(tmp_path, *(CORPUS / "traces" / name for name in traces), *options)
    runs = [metrics(store, f"r{index}") for index in range(len(traces))]
    compared = 0
    with open(CORPUS / "pop" / reference) as file:
        for label, *values in csv.reader(file, delimiter=";" if reference.endswith(".csv") else "\t"):
            name = label.lower().replace(" ", "_")
            name = OUR_NAMES.get(name, name if name in runs[0] else name + "_pct")
            for run, value in zip(runs, values):
                if name not in run or value == "NaN":
                    continue
                tolerance = 0.2 if name in NEEDS_DIMEMAS else 0.01
                assert run[name] == pytest.approx(float(value), abs=tolerance), name
                compared += 1
    assert compared >= count


def test_a_trace_of_an_ideal_network_loses_nothing_to_transfer(tmp_path):
    found = metrics(analyze(tmp_path, CORPUS / "traces" / "dimemas_epoch2.prv.gz"))
    assert found["transfer_pct"] == pytest.approx(100, abs=0.01)


def test_all_traces_together_give_one_store_at_any_rank_count(tmp_path):
    one = analyze(tmp_path / "one", CORPUS / "traces")
    assert analyze(tmp_path / "three", CORPUS / "traces", ranks=3).read_bytes() == one.read_bytes()
