"""What people read in a terminal: the summary of `analyze`, text tables, and the names of functions."""

import re
import unicodedata

import h5py
import pytest

from gpu_files import nsys_sqlite
from harness import analyze, assert_golden, headroom, printed_table, run, table
from mpi_traces import simulate
from ovni_files import two_workers, write_trace
from perf_data import SOURCE, Program, Recording
from profile_files import UNEVEN, write_cube
from timer_data import TimerRecording

WIDE = "計算する" * 25 + "e\u0301" * 40
LONG = "grid::" + "Stencil" * 40 + "::apply"


def width(line):
    return sum(0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
               for letter in line)


def fitted(*arguments, **options):
    """What a command prints, which must fit the screen and cannot drive it."""
    text = headroom(*arguments, **options).stdout
    assert [line for line in text.split("\n") if width(line) > 120] == []
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e]", text)
    return text


def summary(folder, *arguments):
    return fitted("analyze", *arguments, "-o", "results.h5", cwd=folder)


def one_line(text):
    return " ".join(text.split())


def profile_of(folder, *names):
    """The first function has most time."""
    return write_cube(folder / "profile.cubex", {(0, 0): {f"main/{name}": len(names) - index
                                                          for index, name in enumerate(names)}})


def shown_functions(store):
    return fitted("show", store, "functions", "--columns", "function").splitlines()[1:]


def test_the_summary_of_a_profile(tmp_path):
    assert_golden("summary.txt", summary(tmp_path, write_cube(tmp_path / "uneven" / "profile.cubex", UNEVEN)))


def test_the_summary_of_thirty_runs_is_one_screen_and_has_the_advised_one(tmp_path):
    runs = []
    for index in range(30):
        times = {(rank, 0): {f"main/{LONG}": 1 + rank, "main/MPI_Allreduce": 4 - rank}
                 for rank in range(4 if index == 13 else 2)}
        runs.append(f"{WIDE}-{index}={write_cube(tmp_path / str(index) / 'profile.cubex', times)}")
    text = summary(tmp_path, *runs)
    assert text.count("\n") <= 40 and "These are 6 of 30 runs." in text
    assert re.findall(r"^r(\d+) .*-\1 ", text, re.MULTILINE) == ["0", "7", "13", "14", "21", "29"]
    assert "Wall time of r13: 50% computing, 50% MPI" in text and "What to do about r13" in text
    rows = printed_table("analyze", tmp_path / "results.h5", "-o", tmp_path / "again.h5")
    assert len(rows) == 30 and rows[13]["load_balance_pct"] == 62.5


@pytest.mark.parametrize("times, sentence", [
    ([{"main/solve": 9, "main/MPI_Recv": 1}] * 2,
     "This run is compute-bound: 90% of the wall time goes to computing. 90% of the CPU time is in solve."),
    ([{"main/solve": 1, "main/MPI_Recv": 9}, {"main/solve": 7, "main/MPI_Recv": 3}],
     "This run is MPI-bound: 60% of the wall time goes to MPI, and 40% to computing. "
     "The work is uneven: the mean thread computes 57% as long as the busiest."),
    # The profile cannot tell waiting from transfer.
    ([{"main/solve": 2, "main/halo/MPI_Recv": 8}] * 2,
     "and 20% to computing. Most of the time that goes to MPI comes from halo."),
    ([{"main/solve": 2, "main/MPI_Init": 8}] * 2, "Most of the time in MPI is in starting and ending it.")])
def test_the_sentence_on_what_limits_a_run(tmp_path, times, sentence):
    profile = write_cube(tmp_path / "profile.cubex", {(rank, 0): own for rank, own in enumerate(times)})
    assert sentence in one_line(summary(tmp_path, profile))


def test_a_preempted_run_gets_no_limit(program, tmp_path):
    recording = Recording(program).sample(200, "in_setup").sample(300, "libmpi.so.40")
    recording.off_cpu(400, 900, preempted=True).end(1000).write(tmp_path / "run" / "rank0.data")
    text = summary(tmp_path, "run")
    assert "This run is in doubt, because threads were ready to run but had no CPU." in text
    assert "-bound" not in text and re.search("Warnings in the table diagnostics: .*preempted", text)


def test_the_mpi_share_of_a_trace(tmp_path):
    simulate(1, ranks=4, steps=20, latency=5).write(tmp_path / "t.prv")
    text = summary(tmp_path, "t.prv")
    mpi_pct = sum(row["time_pct"] for row in table(tmp_path / "results.h5", "mpi_calls"))
    assert re.search(f"Wall time of r0: .*{mpi_pct:.0f}% MPI", text)


@pytest.fixture(scope="module")
def store(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    simulate(1, ranks=2, steps=20, latency=5).write(folder / "t.prv")
    return analyze(folder, *study, folder / "t.prv", profile_of(folder, WIDE, LONG, "a\x9b31m\u202eb"),
                   nsys_sqlite(folder / "a.sqlite", [(1, 5, "\x1b[2J\r\t" + LONG)]),
                   write_trace(folder / "ovni", two_workers()))


def test_every_table_fits_and_names_the_columns_that_it_leaves_out(store):
    fitted("show", store)
    with h5py.File(store) as file:
        columns = {name: set(group) for name, group in file.items()}
    assert len(columns) > 50
    for name, all_columns in columns.items():
        assert all_columns <= set(re.findall(r"\w+", fitted("show", store, name))), name


def test_wide_letters_keep_the_columns_in_line(store):
    lines = fitted("show", store, "functions", "--run", "r4", "--columns", "function,self_s").splitlines()
    assert [width(line) for line in lines if re.search(r" (\d|self_s)$", line)][:4] == [120] * 4
    assert WIDE in re.sub(r"[ \d]", "", "".join(lines))


def test_a_cut_is_announced_and_chosen_columns_are_whole(store):
    brief = fitted("show", store, "functions", "--run", "r4")
    assert "::apply" not in brief and "Long text is cut at '...'." in one_line(brief)
    assert LONG in "".join(fitted("show", store, "functions", "--columns", "all").split())


def test_columns(store):
    chosen = headroom("show", store, "runs", "--columns", "ranks,run", "--run", "r2", "--format", "csv")
    assert chosen.stdout == "ranks,run\n4,r2\n"
    assert table(store, "loops", "--columns", "all") == table(store, "loops")
    message = headroom("show", store, "functions", "--columns", "run,self_pc", status=2).stderr
    assert "no column 'self_pc'; did you mean 'self_pct'?" in message and "total_s" in message
    assert "or 'all'" in headroom("show", store, "runs", "--columns", ",", status=2).stderr


def test_the_tables_of_other_commands_fit(tmp_path):
    program = Program(tmp_path / "build", source=SOURCE.replace("triad", "t" * 150))
    assert "speedup_full_vector" in fitted("loops", program.path).splitlines()[0]
    fitted("doctor", status=None)
    (tmp_path / "t.csv").write_text("series,resources,seconds\n" + "".join(
        f"{WIDE},{count},{1 + 64 / count}\n" for count in (1, 2, 4, 8, 16)))
    assert "predicted_s" in fitted("scale", tmp_path / "t.csv").splitlines()[0]
    old, new = (analyze(tmp_path / str(len(names)), profile_of(tmp_path / str(len(names)), *names))
                for names in ([LONG], [LONG, "dot"]))
    assert "regression" in fitted("check", new, "--baseline", old, status=None)


NAMES = {
    "__heat_MOD_step": "heat::step", "flow_mp_step_": "flow::step", "_QMwavePstep": "wave::step",
    "_QMwaveFstepPinner": "wave::step::inner", "_QPplain": "plain", "step$cray_": "cray::step",
    "host_IP_inner_": "host::inner", "dgemm_": "dgemm", "MAIN__": "main program",
    "solve._omp_fn.2": "solve (OpenMP region 2)", "solve._omp_fn.3": "solve (OpenMP region 3)",
    "relax_._omp_fn.0": "relax (OpenMP region 0)", "sweep.omp_outlined": "sweep (OpenMP region)",
    ".omp_outlined..4": "OpenMP region 4", "_QMwavePstep..omp_par.1": "wave::step (OpenMP region 1)",
    "L_push__12__par_loop0_2_0": "push (OpenMP region at line 12)",
    "dot.constprop.0.isra.0": "dot", "cfree@GLIBC_2.2.5": "cfree", "zgemm_@plt": "zgemm@plt"}
# The first four would look alike in pairs, and the others only resemble what compilers write.
KEPT = ["norm", "norm.part.0", "copy", "copy_", "Grid::size_", "GOMP_", "_Quit", "__exp__", "my.colder"]


def test_people_get_tidy_names_and_scripts_the_stored_ones(tmp_path):
    store = analyze(tmp_path, profile_of(tmp_path, *NAMES, *KEPT))
    assert shown_functions(store)[:len(NAMES) + len(KEPT)] == [*NAMES.values(), *KEPT]
    assert [row["function"] for row in table(store, "functions")][:len(NAMES)] == list(NAMES)
    assert re.search(r"main +flow::step ", fitted("show", store, "calls"))


def test_a_function_without_a_name_is_described(tmp_path):
    program = Program(tmp_path / "build")
    run(["objcopy", "--strip-all", program.path])
    Recording(program).sample(100, "in_triad").end(100).write(tmp_path / "run" / "rank0.data")
    text = summary(tmp_path, "run")
    [row] = table(tmp_path / "results.h5", "functions")
    assert row["function"].startswith("0x")
    assert f"100.0%  unnamed function in solver at {row['function']}" in text


@pytest.mark.parametrize("wanted", ["heat::step", "heat_mp_step_"])
def test_options_take_the_shown_name_and_the_symbol(tmp_path, wanted):
    program = Program(tmp_path / "build")
    run(["objcopy", "--redefine-sym", "triad=heat_mp_step_", program.path])
    loops = printed_table("loops", program.path, "--function", wanted)
    assert {row["symbol"] for row in loops} == {"heat_mp_step_"}
    recording = TimerRecording(program).compute(1, 61, "in_triad", "after_triad").compute(61, 101, "in_setup")
    recording.end(100).write(tmp_path / "run" / "rank0.data")
    store = analyze(tmp_path, tmp_path / "run", "--within", wanted)
    assert [row["function"] for row in table(store, "functions") if row["samples"]] == ["heat_mp_step_"]


def test_an_instrumented_profile_loses_no_time_to_sampling(tmp_path):
    serial = write_cube(tmp_path / "1" / "profile.cubex", {(0, 0): {"main/solve": 8}})
    uneven = write_cube(tmp_path / "2" / "profile.cubex",
                        {(0, 0): {"main/solve": 6}, (1, 0): {"main/solve": 2}})
    lost = {row["part"]: row["lost_s"] for row in table(analyze(tmp_path, serial, uneven), "lost_time")}
    assert lost == pytest.approx({"not started or ended": 2, "everything else": 0})
