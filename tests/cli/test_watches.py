"""What the gate judges besides the total time, and what it names as a cause."""

import itertools
import json
import shutil
from xml.etree import ElementTree

import h5py
import pytest
from pytest import approx

from harness import analyze, headroom, printed_table, run
from perf_data import Program, Recording
from test_check import check, contents

INLINING = """
static inline __attribute__((always_inline)) void limiter(void) {
  asm volatile(".globl in_limiter; in_limiter: nop");
}
int main(void) {
  asm volatile(".globl in_main; in_main: nop");
  limiter();
  return 0;
}
"""


def with_tables(store, **tables):
    """Adds rows, or whole tables, for what the made-up recordings cannot measure."""
    with h5py.File(store, "r+") as file:
        for name, row in tables.items():
            group = file[name] if name in file else file.create_group(name, track_order=True)
            group.attrs["description"] = ""
            for column in list(group) or row:
                old = group[column] if column in group else None
                is_text = isinstance(row[column], str) if old is None else h5py.check_string_dtype(old.dtype)
                values = [] if old is None else list((old.asstr() if is_text else old)[:])
                group.pop(column, None)
                group.create_dataset(column, data=values + [row.get(column, "" if is_text else 0)],
                                     dtype=h5py.string_dtype() if is_text else None
                                     ).attrs.update(unit="", description="")
    return store


@pytest.fixture(scope="module")
def night(program, tmp_path_factory):
    """Makes the store of a run of about 2 s, in which `setup` is small."""
    numbers = itertools.count(1)

    def make(*options, triad=1200, inner=780, setup=20, memory_mb=28.0):
        folder = tmp_path_factory.mktemp("night")
        recording = Recording(program).sample(triad, "in_triad", "after_triad")
        recording.sample(inner, "in_inner", "after_nest").sample(setup, "in_setup", "after_nest")
        path = recording.end(triad + inner + setup + next(numbers) / 1e5).write(folder / "run.data")
        return with_tables(analyze(folder, path, *options),
                           metrics={"run": "r0", "metric": "peak_rss_mb", "value": memory_mb})
    return make


@pytest.fixture(scope="module")
def calm_history(night, tmp_path_factory):
    """Nothing is watched in it."""
    folder = tmp_path_factory.mktemp("calm") / "history"
    for number, setup in enumerate([20, 17, 24, 20, 15, 22], 1):
        check(night(setup=setup), "--history", folder, "--label", f"c{number}", "--value", "gflops=50")
    return folder


@pytest.fixture
def history(calm_history, tmp_path):
    return shutil.copytree(calm_history, tmp_path / "history")


def by_watch(store, history, *options):
    status, rows = check(store, "--history", history, *options)
    return status, {row["watch"]: row for row in rows}


def test_planted_changes_are_regressions_on_the_third_night(night, history, tmp_path):
    options = ["--watch", "function=setup", "--watch", "function=triad", "--watch", "peak_rss_mb:10",
               "--value", "gflops=40", "--higher-is-better", "gflops", "--junit", tmp_path / "gate.xml",
               "--markdown", tmp_path / "gate.md"]
    for number, expected in ((7, "suspect"), (8, "suspect"), (9, "regression")):
        store = night(setup=80, memory_mb=31.5)
        status, rows = by_watch(store, history, *options, "--label", f"c{number}")
        assert {name: row["verdict"] for name, row in rows.items()} == {
            None: "pass", "function=triad": "pass", "function=setup": expected, "peak_rss_mb": expected,
            "gflops": expected}
    assert status == 1 and rows["function=setup"]["cause"].startswith("+0.058 s: setup")
    columns = ("value", "reference", "limit_pct", "last_good", "first_bad")
    assert [rows["peak_rss_mb"][column] for column in columns] == [31.5, approx(28), approx(10), "c6", "c7"]

    printed = headroom("check", store, "--history", history, *options, status=1).stdout
    failure = ElementTree.parse(tmp_path / "gate.xml").find(".//failure").text
    for text in (printed, failure, (tmp_path / "gate.md").read_text()):
        assert "It began between c6 and c7." in text
    trends = headroom("history", history, "--gate", "-o", tmp_path / "trends.html", status=1).stdout
    for text in (trends, (tmp_path / "trends.html").read_text()):
        assert text.count("It began between night 6 (c6) and night 7 (c7).") == 3
    assert max(map(len, (printed + trends).splitlines())) <= 120

    assert by_watch(store, history, "--accept")[0] == 0
    assert by_watch(night(setup=80, memory_mb=31.5), history, *options)[0] == 0


def test_a_figure_keeps_its_direction_and_a_faster_function_is_not_its_cause(night, history):
    for options in (["--higher-is-better", "gflops"], [], []):
        status, rows = by_watch(night(inner=600), history, "--value", "gflops=30", *options)
    assert (status, rows["gflops"]["verdict"]) == (1, "regression")
    assert "nest" not in (rows["gflops"]["cause"] or "")


def test_sampling_error_widens_a_small_functions_limit(night, history):
    row = by_watch(night(setup=27), history, "--watch", "function=setup:1")[1]["function=setup"]
    assert (row["verdict"], row["limit_pct"]) == ("pass", approx(50, abs=3))


def test_a_function_can_be_watched_before_it_has_a_sample(night, tmp_path):
    row = by_watch(night(setup=0), tmp_path, "--watch", "function=setup")[1]["function=setup"]
    assert (row["verdict"], row["value"]) == ("unknown", 0)


def test_unwatched_changes_are_listed_and_fail_nothing(night, history, tmp_path):
    status, rows = by_watch(night(setup=90, memory_mb=153), history, "--markdown", tmp_path / "gate.md")
    assert (status, rows[None]["verdict"]) == (0, "pass")
    assert rows[None]["also_changed"] == (
        "peak_rss_mb rose from 28 MB to 153 MB. function=setup rose from 0.02 s to 0.09 s.")
    assert "153 MB" in (tmp_path / "gate.md").read_text()
    assert by_watch(night(setup=29, triad=1400, inner=910), history)[1][None]["also_changed"] is None


def test_a_watch_that_names_nothing_records_nothing(night, history):
    store, before = night(), contents(history)
    for option, value, message in (
            ("--watch", "peak_rss", "did you mean 'peak_rss_mb'"),
            ("--watch", "triad", "write function=triad"),
            ("--watch", "function=traid", "did you mean 'triad'"), ("--watch", "energy_j", "do not measure"),
            ("--watch", "peak_rss_mb:-5", "a percentage above 0"),
            ("--value", "gflops=", "a name and a number"),
            ("--higher-is-better", "gflops", "nor a figure of this night")):
        assert message in headroom("check", store, "--history", history, option, value, status=2).stderr
    assert contents(history) == before
    check(store, "--history", history)
    refusal = headroom("check", store, "--history", history, "--value=a=1", status=2).stderr
    assert "already recorded" in refusal


def test_a_stores_figure_is_judged_and_a_missing_one_is_no_pass(night, history):
    old, new = (night("--figure", f"r0=gflops={value}", "--higher-is-better", "gflops") for value in (50, 30))
    status, rows = check(new, "--baseline", old)
    assert (status, rows[1]["series"], rows[1]["change_pct"]) == (1, "solver 1x1 gflops", approx(-40))
    status, rows = by_watch(night("--figure", "r0=gflops="), history)
    assert (status, rows["gflops"]["verdict"]) == (3, "unknown")


def test_nights_without_readings_serve_a_watch(night, history):
    for path in history.iterdir():
        with h5py.File(path, "r+") as file:
            del file["readings"], file["watches"], file["entry/label"]
    store = night(setup=80, memory_mb=50)
    _, rows = by_watch(store, history, "--watch=function=setup", "--watch=peak_rss_mb")
    assert [row["verdict"] for row in rows.values()] == ["pass", "suspect", "suspect"]


def cause_of(new, old, *options):
    return json.loads(headroom("check", new, "--baseline", old, *options, "--format=json",
                               status=None).stdout)[-1]["cause"]


def test_neither_noise_nor_a_slower_machine_is_blamed_on_a_function(night):
    old = night()
    cause = cause_of(night(triad=1310, memory_mb=153), old)
    assert cause.startswith("No part of the time changed by more than its noise. "
                            "Changed peak memory: 28 MB to 153 MB.")
    cause = cause_of(night(triad=1560, inner=1014), old)
    assert cause.startswith("The larger functions are all about 30% slower")
    cause = cause_of(night(triad=1320, setup=110), old)
    assert cause.startswith("+0.09 s (43% of the change): setup") and "triad" not in cause


def test_the_cause_of_more_bytes_is_the_file_or_the_call_site(night):
    old, new = (with_tables(
        night(), metrics={"run": "r0", "metric": "io_write_bytes", "value": size},
        files={"run": "r0", "path": "/data/restart", "time_s": 0.0, "write_bytes": size,
               **dict.fromkeys(["read_bytes", "calls", "reads", "writes", "ranks"], 1)},
        mpi_calls={"run": "r0", "call": "MPI_Send", "sent_bytes": size},
        mpi_sites={"run": "r0", "call": "MPI_Send", "function": "halo", "source": "halo.c:7",
                   "sent_bytes": size})
        for size in (20000, 90000))
    assert "written to the file /data/restart: 20000 to 90000" in cause_of(new, old, "--watch=io_write_bytes")
    assert "MPI_Send in halo at halo.c:7: 20000 to 90000" in cause_of(new, old, "--watch=sent_bytes")


def test_an_inlined_function_is_named_and_can_be_watched(tmp_path):
    (tmp_path / "flux.c").write_text(INLINING)
    source = run(["gcc", "-O1", "-g", "-S", "-o-", tmp_path / "flux.c"]).stdout
    program = Program(tmp_path, source=source)
    old, new = (analyze(tmp_path / str(count), Recording(program).sample(900, "in_main")
                        .sample(count, "in_limiter").end(900 + count).write(tmp_path / f"{count}.data"))
                for count in (10, 90))
    assert "+0.08 s (100% of the change): limiter (inlined in main) at flux.c:3." in cause_of(new, old)
    watched = printed_table("check", new, "--baseline", old, "--watch", "function=limiter", status=None)[1]
    assert (watched["reference"], watched["value"]) == approx((0.01, 0.09))
