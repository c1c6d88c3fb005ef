"""What must hold for any input, tried on inputs that are made at random from a seed."""

import gzip
import itertools
import random
from collections import Counter

import h5py
import numpy
import pytest
from pytest import approx

from harness import ROOT, analyze, headroom, metrics, table
from mpi_traces import simulate
from perf_data import LIBRARIES, Recording

LEAVES = ["in_triad", "in_inner", "in_outer", "in_setup", "in_region", *LIBRARIES]
CALLERS = ["after_triad", "after_nest", "region_after_triad", *LIBRARIES]


def random_run(program, folder, chance):
    """Ranks and threads with recursive stacks, some of them too many for a tree. Returns its CPU seconds."""
    samples = 0
    deepest = chance.choice([3, 8, 40])
    for rank in range(chance.randint(1, 4)):
        recording = Recording(program, pid=100 * (rank + 1))
        for _ in range(chance.choice([5, 100, 1000])):
            count = chance.randint(1, 5)
            stack = [chance.choice(LEAVES), *chance.choices(CALLERS, k=chance.randrange(deepest))]
            recording.sample(count, *stack, tid=recording.pid + chance.randrange(3),
                             time_ms=chance.randrange(2, 9000))
            samples += count
        recording.end(9000).write(folder / f"rank{rank}.data")
    return samples / 1000


def sums(rows, key, column):
    totals = Counter()
    for row in rows:
        totals[row[key]] += row[column]
    return totals


MODES = list(itertools.product(["all", "user-plus-one", "user-only"],
                               ["function-only", "loop-and-function", "loop-only"]))


@pytest.mark.parametrize("seed", range(len(MODES)))
def test_childrens_time_adds_up_to_the_parents(program, tmp_path, seed):
    cpu_s = random_run(program, tmp_path / "run", random.Random(seed))
    stack_mode, loop_mode = MODES[seed]
    store = analyze(tmp_path, tmp_path / "run", "--call-stack-mode", stack_mode, "--loop-mode", loop_mode)

    top_down = table(store, "top_down")
    below = sums(top_down, "parent", "total_s")
    assert below[-1] == approx(cpu_s) == metrics(store)["cpu_s"]
    assert [node["self_s"] + below[node["node"]] for node in top_down] == approx(
        [node["total_s"] for node in top_down])
    bottom_up = table(store, "bottom_up")
    callers = sums(bottom_up, "parent", "self_s")
    assert callers[-1] == approx(cpu_s)
    assert all(callers[node["node"]] < node["self_s"] + 1e-9 for node in bottom_up)
    for name, column in [("functions", "self_s"), ("hotspots", "self_s"), ("threads", "cpu_s"),
                         ("categories", "cpu_s"), ("cpu_use", "cpu_s")]:
        assert sum(row[column] for row in table(store, name)) == approx(cpu_s), name
    headroom("export", store, "-o", tmp_path / "a.folded")
    folded_us = [int(line.split()[-1]) for line in (tmp_path / "a.folded").read_text().splitlines()]
    assert sum(folded_us) == approx(1e6 * cpu_s)


def outputs_of(folder, name, content, ranks):
    """Paths are relative, because the store keeps them."""
    (folder / name).write_bytes(content)
    views = [ROOT / "configs" / "views" / f"{view}.cfg" for view in ("states", "mpi_calls", "messages")]
    headroom("analyze", name, "-o", "out/a.h5", cwd=folder, ranks=ranks)
    headroom("view", name, *views, "--all", "out", cwd=folder, ranks=ranks)
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


@pytest.mark.parametrize("seed", range(4))
def test_any_split_of_a_trace_gives_the_same_result(tmp_path, seed):
    """Ranks split a trace by bytes, so comments of any length move the cuts; so do gzip's members."""
    chance = random.Random(seed)
    trace = simulate(seed, ranks=chance.randint(2, 9), steps=chance.choice([3, 300]), latency=5)
    text = trace.write(tmp_path / "t.prv").read_bytes()
    lines = text.splitlines(keepends=True)
    for _ in range(chance.randrange(1, 6)):
        lines.insert(chance.randint(1, len(lines)), b"#" * chance.randrange(1, len(text) // 2) + b"\n")
    padded = b"".join(lines)
    name = "t.prv"
    if seed % 2:
        cuts = [0, *sorted(chance.sample(range(len(padded)), 9)), len(padded)]
        padded = b"".join(gzip.compress(padded[begin:end]) for begin, end in zip(cuts, cuts[1:]))
        name, text = "t.prv.gz", gzip.compress(text)
    assert outputs_of(tmp_path, name, padded, ranks=2 + seed) == outputs_of(tmp_path, name, text, ranks=1)


def random_column(chance, size):
    values = chance.choice([
        [0, -1, 2**53 + 1, 2**63 - 1, -2**63],
        [0.0, -0.0, 0.1, 5e-324, 1.7e308, float("inf"), float("nan")],
        ["", " ", "a ", "größe 大", "line\nbreak"],
        ["", "a", "b", "c", "d"] * 20 + ["long" * 2000]])
    return chance.choices(values, k=size)


def columns_in(group):
    """As text, which tells -0.0 from 0.0, and makes NaN equal to itself."""
    return [(name, dict(column.attrs),
             repr((column.asstr() if h5py.check_string_dtype(column.dtype) else column)[:].tolist()))
            for name, column in group.items()]


@pytest.mark.parametrize("seed", range(3))
def test_a_store_that_is_read_back_equals_the_one_written(program, tmp_path, seed):
    """`analyze` takes over every table of a run, so tables that h5py adds pass its reader and its writer."""
    chance = random.Random(seed)
    random_run(program, tmp_path / "run", chance)
    first = analyze(tmp_path / "first", tmp_path / "run")
    assert analyze(tmp_path / "again", first).read_bytes() == first.read_bytes()

    with h5py.File(first, "r+") as store:
        for number, size in enumerate([1, 2, 1023, 1024, chance.randrange(70_000)]):
            group = store.create_group(f"random{number}", track_order=True)
            group.attrs["description"] = "made up"
            for name in ["run", *chance.sample("abcdef", 4)]:
                values = ["r0"] * size if name == "run" else random_column(chance, size)
                kind = h5py.string_dtype() if isinstance(values[0], str) else None
                group.create_dataset(name, data=numpy.array(values, kind)).attrs.update(
                    unit="", description="the run" if name == "run" else f"about {name}")
    second = analyze(tmp_path / "second", first)
    with h5py.File(first) as written, h5py.File(second) as read:
        assert list(read) == list(written)
        for name in written:
            assert columns_in(read[name])[1:] == columns_in(written[name])[1:], name
    assert analyze(tmp_path / "third", second).read_bytes() == second.read_bytes()
