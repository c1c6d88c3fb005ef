"""The probe's record of MPI calls, against programs that write down their own."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import HEADROOM, analyze, diagnostics, headroom, metrics, run, table

SOURCES = Path(__file__).parent / "mpi"
SUFFIXES = {"openmpi": "", "mpich": ".mpich"}
TROUBLE = {"unknown_mpi", "unseen_mpi", "damaged_mpi_events", "unmatched_messages"}
RECORD = [HEADROOM, "record", "--no-calibration", "-o", "run"]


class Mpi:
    """Builds and runs programs in a folder."""

    def __init__(self, library, folder):
        self.suffix, self.folder = SUFFIXES[library], folder

    def build(self, *words, compiler="mpicc", name="program"):
        run([compiler + self.suffix, "-g", "-w", "-o", name, *words], cwd=self.folder)
        return self.folder / name

    def record(self, *words, ranks=2, **options):
        return run(["mpirun" + self.suffix, "-np", ranks, *RECORD, *words], cwd=self.folder, **options)

    def analyze(self):
        return analyze(self.folder, self.folder / "run")


@pytest.fixture(params=SUFFIXES)
def mpi(request, tmp_path):
    return Mpi(request.param, tmp_path)


@pytest.fixture
def open_mpi(tmp_path):
    return Mpi("openmpi", tmp_path)


def own_counts(folder):
    """The calls and bytes by call and line, and the messages and bytes by sender and receiver."""
    counts = {"call": Counter(), "message": Counter()}
    sizes = {"call": Counter(), "message": Counter()}
    for path in folder.glob("truth.*"):
        for kind, *words, size in map(str.split, path.read_text().splitlines()):
            key = (words[0], int(words[1])) if kind == "call" else (int(path.suffix[1:]), int(words[0]))
            counts[kind][key] += 1
            sizes[kind][key] += int(size)
    return [{key: (count, sizes[kind][key]) for key, count in counts[kind].items()} for kind in counts]


def assert_exact(store, source, has_lines=True):
    sites, matrix = own_counts(store.parent)
    rows = table(store, "mpi_sites")
    assert {Path(row["source"].rpartition(":")[0]).name for row in rows} == {source}
    found = [((row["call"], int(row["source"].rpartition(":")[2])), (row["calls"], row["sent_bytes"]))
             for row in rows]
    if has_lines:
        assert dict(found) == sites
    assert sorted((call, sums) for (call, _), sums in found) == sorted(
        (call, sums) for (call, _), sums in sites.items())
    assert {(row["sender"], row["receiver"]): (row["messages"], row["bytes"])
            for row in table(store, "mpi_matrix")} == matrix
    assert not TROUBLE & diagnostics(store).keys()


def test_every_kind_of_call_is_exact(mpi):
    mpi.record(mpi.build(SOURCES / "calls.c", "-pthread"), ranks=3)
    assert_exact(mpi.analyze(), "calls.c")


@pytest.mark.parametrize("interface", ["USE_HEADER", "USE_MPI", "USE_F08"])
def test_fortran_calls_have_the_programs_sites(mpi, interface):
    mpi.record(mpi.build(SOURCES / "bindings.F90", "-O1", f"-D{interface}", "-ffree-line-length-none",
                         "-fallow-argument-mismatch", compiler="mpif90"))
    # gfortran gives some calls of a generic procedure the line of another statement.
    assert_exact(mpi.analyze(), "bindings.F90", has_lines=interface == "USE_HEADER")


def test_calls_after_an_exception_in_one_count(mpi):
    mpi.record(mpi.build("-x", "c++", SOURCES / "ring.c", compiler="mpicxx"))
    assert_exact(mpi.analyze(), "ring.c")


def test_paused_calls_do_not_count(open_mpi):
    open_mpi.record(open_mpi.build(SOURCES / "ring.c"), "pause")
    assert_exact(open_mpi.analyze(), "ring.c")


def test_a_crash_loses_no_call(tmp_path):
    mpi = Mpi("mpich", tmp_path)
    run([*RECORD, mpi.build(SOURCES / "ring.c"), "crash"], cwd=tmp_path, status=None)
    assert_exact(mpi.analyze(), "ring.c")


def test_one_recording_may_hold_the_launcher(open_mpi):
    run([*RECORD, "--", "mpirun", "-np", 3, open_mpi.build(SOURCES / "ring.c")], cwd=open_mpi.folder)
    assert_exact(open_mpi.analyze(), "ring.c")


@pytest.mark.parametrize("way", ["built in", "linked", "preloaded", "looks up"])
def test_a_pmpi_tool_sees_each_call_too(open_mpi, way):
    tool = SOURCES / "tool.c"
    if way != "built in":
        tool = open_mpi.build(tool, "-O2", "-shared", "-fPIC", *["-DLOOK_UP"] * (way == "looks up"),
                              name="libtool.so")
    is_preloaded = way in ("preloaded", "looks up")
    program = open_mpi.build(SOURCES / "ring.c", *[tool] * (not is_preloaded))
    result = open_mpi.record(program, env={"LD_PRELOAD": str(tool)} if is_preloaded else {})
    assert result.stdout.split() == ["barriers", "60"] * 2
    assert_exact(open_mpi.analyze(), "ring.c")


def test_python_loads_mpi_late(open_mpi):
    python = "/usr/bin/python3"
    if not shutil.which(python) or run([python, "-c", "import mpi4py"], status=None).returncode != 0:
        pytest.skip("needs mpi4py")
    open_mpi.record("--", python, "-c", """if True:
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        for _ in range(7):
            world.Sendrecv(bytes(10 + world.rank), 1 - world.rank, recvbuf=bytearray(20))
        assert world.sendrecv(world.rank, 1 - world.rank, 5) == 1 - world.rank""")
    store = open_mpi.analyze()
    calls = {row["call"]: (row["calls"], row["sent_bytes"]) for row in table(store, "mpi_calls")}
    assert calls["MPI_Sendrecv"] == (14, 7 * 21)
    assert [row["messages"] for row in table(store, "mpi_matrix")] == [8, 8]
    assert not TROUBLE & diagnostics(store).keys()


@pytest.mark.parametrize("keeps_all", [False, True])
def test_a_long_run_keeps_exact_totals_in_few_bytes(open_mpi, keeps_all):
    rounds = 100_000
    program = open_mpi.build("-O2", SOURCES.parents[1] / "bench" / "mpi_call_cost.c")
    open_mpi.record(*["--all-mpi-events"] * keeps_all, program, rounds, ranks=1)
    store = open_mpi.analyze()
    assert (metrics(store)["messages"], metrics(store)["message_bytes"]) == (rounds, 8 * rounds)
    assert ("thinned_mpi_events" in diagnostics(store)) == (not keeps_all)
    assert (open_mpi.folder / "run" / "rank0.mpi").stat().st_size < (4 * 4 * rounds if keeps_all else 1e6)


def test_an_experiment_may_keep_all_events(open_mpi):
    program = open_mpi.build("-O2", SOURCES.parents[1] / "bench" / "mpi_call_cost.c")
    (open_mpi.folder / "all.toml").write_text(
        f'command = ["{program}", "100000"]\nall_mpi_events = true\n[[run]]\nranks = 1\n')
    headroom("run", "all.toml", "-o", "study", cwd=open_mpi.folder)
    store = open_mpi.folder / "study" / "results.h5"
    assert metrics(store)["messages"] == 100_000 and "thinned_mpi_events" not in diagnostics(store)


@pytest.mark.parametrize("compiler", ["gcc", "mpicc"])
def test_a_program_finds_only_the_functions_that_it_has(open_mpi, compiler):
    program = open_mpi.build("-Wl,--no-as-needed", SOURCES / "optional.c", "-ldl", compiler=compiler)
    assert run([*RECORD, program], cwd=open_mpi.folder).stdout == run([program]).stdout


def test_calls_of_an_unknown_mpi_pass_untouched(open_mpi):
    library = open_mpi.build(SOURCES / "other_mpi.c", "-DLIBRARY", "-shared", "-fPIC", compiler="gcc",
                             name="libother.so")
    program = open_mpi.build(SOURCES / "other_mpi.c", library, compiler="gcc")
    result = run([*RECORD, program], cwd=open_mpi.folder)
    assert result.stdout == "77 1285\n" and "neither Open MPI nor" in result.stderr
    assert TROUBLE & diagnostics(open_mpi.analyze()).keys() == {"unknown_mpi"}


def test_an_mpi_inside_the_program_is_reported(open_mpi):
    library = open_mpi.build(SOURCES / "other_mpi.c", "-DLIBRARY", "-c", compiler="gcc", name="other.o")
    run([*RECORD, open_mpi.build(SOURCES / "other_mpi.c", library, compiler="gcc")], cwd=open_mpi.folder)
    assert "linked statically" in diagnostics(open_mpi.analyze())["unseen_mpi"]["message"]
