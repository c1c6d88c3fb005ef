"""Trip counts, bounds and expected speedups, from recordings whose every register is known."""

import json
import random
import struct
from pathlib import Path

import pytest
from pytest import approx

from harness import analyze, corpus, metrics, table
from perf_data import MS, Program, Recording

REGISTERS = "ax bx cx dx si di bp sp r8 r9 r10 r11 r12 r13 r14 r15".split()
A, B, C, STACK = (0x7000_0000_0000 + (index << 36) for index in range(4))
KB, MB = 1 << 10, 1 << 20
CALIBRATION = {
    "threads": 1, "clock_ghz": 3.0, "add_cycles": 3.0, "cache_bytes": [32 * KB, MB, 16 * MB],
    "costs": [{"working_set_bytes": size, "read_ns": read, "copy_ns": 2.5 * read, "random_ns": 3 * read}
              for size, read in [(16 * KB, 0.3), (512 * KB, 0.6), (8 * MB, 1.2), (64 * MB, 6.4)]]}


class RegisterRecording(Recording):
    """One sample a millisecond."""

    def __init__(self, program, with_stacks=False, **options):
        super().__init__(program, with_chains=False, **options)
        self.with_stacks, self.time_ms = with_stacks, 2

    def at(self, place, stack=b"", tid=None, **registers):
        self.time_ms += 1
        body = struct.pack("<QIIQQ", self.program.address(place), self.pid, tid or self.pid,
                           self.time_ms * MS, MS)
        body += struct.pack("<17Q", 2, *({"sp": STACK, **registers}.get(name, 0) for name in REGISTERS))
        if self.with_stacks:
            body += struct.pack("<Q", len(stack)) + (stack and stack + struct.pack("<Q", len(stack)))
        self.records.append(struct.pack("<IHH", 9, 2, 8 + len(body)) + body)
        return self

    def over(self, place, trips, count=60, **registers):
        """Samples at random iterations of a loop that counts from 0 in rax up to rcx."""
        for index in random.Random(1).choices(range(trips), k=count):
            self.at(place, **{"ax": index, "cx": trips, "di": A, "si": B, "dx": C, **registers})
        return self

    def save(self, folder, rank=0, calibration=CALIBRATION):
        path = self.end(self.time_ms).write(folder / f"rank{rank}.data")
        data = bytearray(path.read_bytes())
        data[104 + 25] |= 0x30 if self.with_stacks else 0x10
        struct.pack_into("<Q", data, 104 + 80, 0xff00ff)
        path.write_bytes(data)
        side = {"format_version": 1, "rank": rank, "ranks": 1, "host": "node1", "command": ["solver"],
                "affinity": "0", "cpu_id": "", "vector_bits": 256, "summary": {}, "exit_status": 0}
        if calibration:
            side["calibration"] = calibration
        path.with_suffix(".json").write_text(json.dumps(side))
        return folder


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    source = Path(__file__).with_name("estimated_loops.s").read_text()
    return Program(tmp_path_factory.mktemp("loops"), source=source)


@pytest.fixture
def new(loops):
    return RegisterRecording(loops)


def by_function(store):
    """The rows of `loops`, with the columns of `loop_estimates`."""
    details = {row["start"]: row for row in table(store, "loop_estimates")}
    hottest_last = reversed(table(store, "loops"))
    return {row["function"]: {**details.get(row["start"], {}), **row} for row in hottest_last}


@pytest.fixture
def estimated(tmp_path_factory):
    def estimate(recording, *options, **saving):
        folder = tmp_path_factory.mktemp("run")
        return by_function(analyze(folder, recording.save(folder / "run", **saving), *options))
    return estimate


@pytest.mark.parametrize("place, counter", [("in_triad", 0), ("in_triad", 6), ("after_triad_step", 7)])
def test_one_sample_gives_the_trips_of_a_loop_with_a_known_start(new, estimated, place, counter):
    assert estimated(new.at(place, ax=counter, cx=7))["triad"]["trips"] == 7


def test_an_inclusive_bound_counts(new, estimated):
    assert estimated(new.at("in_fortran", ax=3, cx=10, di=A))["fortran"]["trips"] == 10


def test_neither_a_running_index_nor_a_scratch_register_is_taken_for_the_counter(new, estimated):
    for row in range(60):
        new.at("in_rows", ax=10 * row + row % 10, cx=10 * row + 10, r9=5000, di=A)
    assert estimated(new)["rows"]["trips"] == 10


def test_a_pointer_loop_needs_ten_samples(loops, estimated):
    def sampled(count):
        recording = RegisterRecording(loops)
        for index in random.Random(2).choices(range(500), k=count):
            recording.at("in_sum", si=A + 8 * index, dx=A + 8 * 500)
        return estimated(recording)["sum"]["trips"]

    assert sampled(9) is None
    assert sampled(90) == approx(500, rel=0.03)


def test_a_bound_on_the_stack_is_read_from_stack_samples(loops, estimated):
    def sampled(stack):
        recording = RegisterRecording(loops, with_stacks=True)
        for index in [*range(12), *range(12)]:
            recording.at("in_spilled", stack, si=A + 8 * index)
        return estimated(recording)["spilled"]["trips"]

    assert sampled(struct.pack("<4Q", 0, 0, A + 8 * 12, 0)) == 12
    assert sampled(b"") is None


def test_a_search_that_ends_early_does_not_count_its_bound(new, estimated):
    assert estimated(new.over("in_search", 20, cx=1000))["search"]["trips"] == 20


def test_the_gain_falls_as_the_data_grows(loops, estimated):
    near, middle, far = (estimated(RegisterRecording(loops).over("in_triad", trips))["triad"]
                         for trips in (500, 200_000, 20_000_000))
    assert [loop["working_set_bytes"] for loop in (near, middle, far)] == approx([12e3, 48e5, 48e7], rel=0.06)
    assert 3 < near["speedup_expected"] < 5 and "bandwidth" not in near["bound"]
    assert 1.1 < middle["speedup_expected"] < 2
    assert far["speedup_expected"] < 1.05 and far["bound"] == "memory bandwidth"
    # Two lines read and one written, for every eight iterations.
    assert far["memory_ns"] == approx((2 * 6.4 + 1.5 * 6.4) / 8)
    assert far["speedup_full_vector"] > 3


def test_loops_that_take_turns_push_out_each_others_data(loops, estimated):
    def working_set(takes_turns):
        recording = RegisterRecording(loops)
        places = ["in_triad", "in_quotient"] * 60 if takes_turns else ["in_triad"] * 60 + ["in_quotient"] * 60
        for place, index in zip(places, random.Random(3).choices(range(30_000), k=120)):
            shift = MB if place == "in_quotient" else 0
            recording.at(place, ax=index, cx=30_000, di=A + shift, si=B + shift, dx=C + shift)
        return estimated(recording)["quotient"]["working_set_bytes"]

    assert [working_set(False), working_set(True)] == approx([720e3, 1440e3], rel=0.06)


@pytest.mark.parametrize("trips, measured_ns", [(20_000_000, 4), (1000, None)])
def test_progress_gives_the_time_only_where_an_instance_spans_samples(new, estimated, trips, measured_ns):
    step = trips // 80
    for sample in range(60):
        new.at("in_triad", ax=sample * step, cx=trips, di=A, si=B, dx=C)
    assert estimated(new)["triad"]["measured_ns"] == measured_ns


def test_obstacles_and_bounds(new, estimated):
    expected = {"horner": "recurrence", "fused_horner": "recurrence", "prefix": "recurrence",
                "chase": "recurrence", "scatter": "scatter", "search": "early exit",
                "compress": "compression", "compress_by_copy": "compression",
                "caller": "calls", "fused_dot": None, "quotient": None}
    for name in expected:
        new.over(f"in_{name}", 500, dx=C if name in ("quotient", "fused_dot", "fused_horner") else 0)
    found = estimated(new)
    assert {name: found[name]["obstacle"] for name in expected} == expected
    assert found["prefix"]["speedup_expected"] == 1 and found["prefix"]["speedup_full_vector"] > 3
    assert [found[name]["bound"] for name in ("horner", "fused_dot", "quotient")] == [
        "dependence chain", "dependence chain", "divider"]
    assert found["fused_dot"]["speedup_expected"] == approx(4, rel=0.1)
    assert "reduction(" in found["fused_dot"]["suggestion"]


@pytest.mark.parametrize("destination, obstacle", [(B + 8, "recurrence"), (B, None), (B - 8, None)])
def test_registers_show_a_recurrence_through_memory(new, estimated, destination, obstacle):
    assert estimated(new.over("in_triad", 500, di=destination))["triad"]["obstacle"] == obstacle


def test_an_index_in_order_is_a_stream_and_a_random_one_is_not(loops, estimated):
    def bound(index_at):
        recording = RegisterRecording(loops)
        for position in random.Random(4).sample(range(20_000_000), 60):
            recording.at("in_gather", ax=position, cx=20_000_000, dx=index_at(position), di=A, si=B, r8=C)
        return estimated(recording)["gather"]["bound"]

    assert bound(lambda position: position + position % 5) == "memory bandwidth"
    assert bound(lambda position: position * 7_777_777 % 20_000_000) == "memory latency"


def test_short_trips_gain_from_a_constant_length_and_not_from_flags(new, estimated):
    loop = estimated(new.over("in_triad", 3))["triad"]
    assert (loop["bound"], loop["change"]) == ("short trips", "short_trips")
    assert loop["speedup_expected"] < 1.1 < 1.3 < loop["speedup_source"]


def test_samples_on_the_second_instruction_behind_a_branch_show_mispredictions(loops, estimated):
    predicted, missed = (
        estimated(RegisterRecording(loops).over("in_choice", 500, 20).over(place, 500))["choice"]
        for place in ("behind_branch", "second_behind_branch"))
    assert missed["bound"] == "branches" != predicted["bound"]
    assert missed["speedup_expected"] > 3 * predicted["speedup_expected"] > 6


def test_missing_evidence_widens_the_range_and_says_why(loops, estimated, tmp_path):
    def width(loop):
        return loop["speedup_high"] / loop["speedup_low"]

    full = estimated(RegisterRecording(loops).over("in_triad", 200_000))["triad"]
    uncalibrated = estimated(RegisterRecording(loops).over("in_triad", 200_000), calibration=None)["triad"]
    plain = Recording(loops).sample(60, "in_triad").end(70).write(tmp_path / "perf.data")
    blind = by_function(analyze(tmp_path, plain))["triad"]
    assert width(full) <= 2.6 < width(uncalibrated) < width(blind)
    assert full["caveats"] is None and "not calibrated" in uncalibrated["caveats"]
    assert "no sampled registers" in blind["caveats"]
    assert (blind["trips"], blind["working_set_bytes"]) == (None, None)


def test_the_program_gain_the_verdict_and_the_report(new, tmp_path):
    new.over("in_triad", 20_000_000, 75).over("in_quotient", 500, 25)
    store = analyze(tmp_path, new.save(tmp_path / "run"))
    found = by_function(store)
    left = 0.75 / found["triad"]["speedup_expected"] + 0.25 / found["quotient"]["speedup_expected"]
    figures = metrics(store)
    assert figures["speedup_expected"] == approx(1 / left, rel=0.01)
    assert figures["speedup_expected_low"] < figures["speedup_expected"] < figures["speedup_expected_high"]
    # The hottest loop has the largest upper bound, and is not worth touching.
    assert [(row["kind"], row["basis"], row["place"].split(",")[0]) for row in table(store, "verdict")] == [
        ("vectorise", "predicted", "quotient")]
    assert {row["roof"]: row["gigabytes_per_s"] for row in table(store, "roofs")}["memory"] == approx(10)
    page = store.with_suffix(".html").read_text()
    assert "Roofline" in page and "not worth the work" in page and "-march=znver3" in page
    assert 'href="#r0/loop-' in page[page.index("<h2>Verdict"):].split("</section>")[0]


def test_time_spent_blocked_lowers_the_gain_of_the_run(new, tmp_path):
    new.over("in_quotient", 500, 98).off_cpu(101, 200, preempted=False)
    new.time_ms = 200
    store = analyze(tmp_path, new.save(tmp_path / "run"))
    speedup = 1 / (1 - 0.49 * (1 - 1 / by_function(store)["quotient"]["speedup_expected"]))
    assert metrics(store)["speedup_expected"] == approx(speedup)
    assert table(store, "verdict")[0]["speedup"] == approx(speedup)


def test_any_rank_count_gives_the_same_store(loops, tmp_path):
    for rank in range(5):
        recording = RegisterRecording(loops, pid=100 + rank).over("in_triad", 1000 << rank, 200)
        recording.over("in_quotient", 90 + rank).over("in_search", 50).save(tmp_path / "run", rank)
    one, three = (analyze(tmp_path / str(ranks), tmp_path / "run", ranks=ranks) for ranks in (1, 3))
    assert one.read_bytes() == three.read_bytes()


def test_junk_in_the_registers_is_harmless(new, estimated):
    junk = random.Random(5)
    extremes = [0, 1, 1 << 63, (1 << 63) - 1, (1 << 64) - 1, 1 << 32]
    for place in [place for place in new.program.places if place.startswith("in_")] * 30:
        new.at(place, **{name: junk.choice([*extremes, junk.getrandbits(64)]) for name in REGISTERS})
    for loop in estimated(new).values():
        assert 0.3 < loop["speedup_low"] <= loop["speedup_expected"] <= loop["speedup_high"] < 100


def test_trips_of_a_real_recording(tmp_path):
    rows = table(analyze(tmp_path, corpus("perf") / "own" / "regs.data"), "loops")
    trips = {row["function"].split(".")[0]: row["trips"] for row in rows
             if row["samples"] > 50 and row["level"] != "outermost"}
    expected = {"triad": 250, "dot": 250, "gather": 1000, "recur": 999, "shortrows": 7}
    assert trips == approx(expected, rel=0.002)
