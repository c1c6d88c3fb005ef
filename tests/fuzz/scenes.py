"""The fuzz targets. Each function fills the current folder with sound files, and yields after every seed."""

import gzip
import json
import shutil
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path

import h5py

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

import debug_forms  # noqa: E402
import gpu_files  # noqa: E402
import ovni_files  # noqa: E402
import paraver_files  # noqa: E402
import perf_layouts  # noqa: E402
import profile_files  # noqa: E402
import test_deferred_chains  # noqa: E402
import test_ear  # noqa: E402
import test_experiment  # noqa: E402
import test_history  # noqa: E402
import test_jit_dumps  # noqa: E402
import test_maqao  # noqa: E402
import test_probe_file  # noqa: E402
import test_recipes  # noqa: E402
import test_try  # noqa: E402
import test_vtune  # noqa: E402
import test_vtune_project  # noqa: E402
from harness import ROOT, run  # noqa: E402
from perf_data import MS, Program, Recording  # noqa: E402
from timer_data import TRUNCATED, TimerRecording  # noqa: E402

HERE = Path()
NEXT_FILE = b"\n--next file--\n"
Seeds = Iterator[object]


def contents(path: Path) -> bytes:
    """As targets.cpp takes them: a store as edits that change nothing, and a database as statements."""
    if path.suffix == ".h5":
        with h5py.File(shutil.copy(path, "sound.h5")) as store:
            return "".join(f"{table} {name} 0 {(data.asstr() if data.dtype.kind in 'OS' else data)[0]}\n"
                           for table in store for name, data in store[table].items() if len(data)).encode()
    if path.suffix not in (".db", ".sqlite") or path.parent.name == "hpctoolkit":
        return path.read_bytes() if path.exists() else b""
    with closing(sqlite3.connect(path)) as database:
        return "\n".join(line for line in database.iterdump()
                         if line.startswith(("CREATE", "INSERT"))).encode()


@dataclass
class Target:
    reader: str  # in targets.cpp
    path: str  # what the reader is given
    files: tuple[str, ...]  # what the fuzzer changes
    scene: Callable[[], Seeds]

    def prepare(self, folder: Path) -> list[str]:
        """Makes FOLDER/scene and FOLDER/seeds, and returns the arguments for headroom_fuzz."""
        for name in ("scene", "seeds"):
            shutil.rmtree(folder / name, ignore_errors=True)
            (folder / name).mkdir(parents=True)
        with chdir(folder / "scene"):
            for number, _ in enumerate(self.scene()):
                Path(f"../seeds/{number}").write_bytes(NEXT_FILE.join(map(contents, map(Path, self.files))))
        return [f"--reader={self.reader}", f"--path={self.path}", *(f"--file={file}" for file in self.files)]


TARGETS: dict[str, Target] = {}


def target(reader: str, path: str, *files: str) -> Callable[[Callable[[], Seeds]], None]:
    return lambda scene: TARGETS.update({scene.__name__: Target(reader, path, files or (path,), scene)})


def written(name: str, *texts: str | bytes) -> Seeds:
    for text in texts:
        yield Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def short_recording() -> Recording:
    """Its program is gone, which spares the loop models."""
    recording = Recording(Program(HERE.absolute() / "program"))
    shutil.rmtree("program")
    recording.thread(101, 2, 9).sample(2, "in_triad", "region_after_triad", "libgomp.so.1", "after_triad")
    recording.sample(1, "libc.so.6", "libmpi.so.40", tid=101, time_ms=5).off_cpu(3, 4, preempted=True)
    return recording.lose(1).end(10)


@target("samples", "perf.data")
def perf() -> Seeds:
    recording = short_recording()
    cpus = struct.pack("<II4s", 1, 4, b"0-1")
    recording.features |= {7: struct.pack("<II", 2, 2), 13: cpus + cpus,
                           29: struct.pack("<IIQQ", 1, 1, 10**18, 5)}
    yield recording.write("perf.data")
    recording.start(200, "child", parent=100, time_ms=3)
    yield recording.sample(2, "in_setup", time_ms=4).end(5).write("perf.data")


@target("samples", "perf.data")
def perf_timer_events() -> Seeds:
    recording = TimerRecording(Program(HERE.absolute() / "program")).compute(1, 5, "in_triad", TRUNCATED)
    recording.spend("page-fault", 5, 7, "in_triad", "after_triad").spend("blocked-lock", 7, 40, "libc.so.6")
    for step in range(8):
        recording.thread(101 + step, 8 + 4 * step, 11 + 4 * step)
        recording.spend("blocked-io" if step % 2 else "system-call", 8 + 4 * step, 10 + 4 * step, "libc.so.6",
                        "in_inner", tid=101 + step)
    yield recording.end(40).write(Path("perf.data"))


@target("samples", "perf.data")
def perf_deferred_chains() -> Seeds:
    recording = short_recording()
    recording.records += [test_deferred_chains.sample(recording, "in_triad", 7),
                          test_deferred_chains.chain(recording, 7, "in_triad", "after_triad")]
    yield recording.write("perf.data")


@target("samples", "perf.data")
def perf_pipe_and_zstd() -> Seeds:
    recording = short_recording()
    yield from written("perf.data", perf_layouts.as_pipe(recording))
    yield perf_layouts.compress(recording).write("perf.data")


@target("samples", "perf.data")
def perf_stack_dumps() -> Seeds:
    recording = Recording(Program(HERE.absolute() / "program"))
    recording.records += [perf_layouts.dumping_sample(recording, 2 + step, 100 * step, "in_triad",
                                                      "after_triad")
                          for step in range(12)]
    yield from written("perf.data", perf_layouts.as_pipe(recording.end(14), perf_layouts.DUMPING_EVENT))


def probed_run() -> None:
    program = Program(HERE.absolute() / "program")
    marked = {"pid": 100, "is_frame": False, "domain": "d", "name": "n"}
    durations = test_probe_file.durations(3, 2)
    test_probe_file.write_run(
        program, Path("run"), marked=[{**marked, "durations": durations}],
        **test_probe_file.RESOURCES,
        calls=[{"pid": 100, "kind": kind, "function": "poll", "callers": [0], "durations": durations,
                "bytes": 9} for kind in ("wait", "file_read")],
        intervals=[{**marked, "tid": 100, "span": {"begin_ns": 300 * MS, "end_ns": 400 * MS}}])
    recording = Recording(program).thread(103, 2, 1001).sample(3, "in_region", "libgomp.so.1", time_ms=500)
    recording.end(1000).write("run/rank0.data")


@target("side_files", "run", "run/rank0.probe")
def probe_file() -> Seeds:
    yield probed_run()


@target("side_files", "run", "run/rank0.mpi", "run/rank0.probe")
def mpi_events() -> Seeds:
    yield test_probe_file.write_mpi_run(Program(HERE.absolute() / "program"), Path("run"))


@target("side_files", "run", "run/rank0.json")
def side_file() -> Seeds:
    probed_run()
    costs = [{"working_set_bytes": 1 << bits, "read_ns": 1, "copy_ns": 2, "random_ns": 3}
             for bits in (14, 26)]
    calibration = {"threads": 1, "clock_ghz": 3, "add_cycles": 4, "cache_bytes": [32768], "costs": costs}
    side = json.loads(Path("run/rank0.json").read_text())
    yield from written("run/rank0.json", json.dumps({**side, "calibration": calibration}))


def small_libraries(*variants: list[str]) -> Seeds:
    for options in variants:
        run(["g++", "-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,--build-id",
             *options, ROOT / "tests/cli/loops/inlined.cc", "-o", "library"])
        yield


@target("debug_info", "library")
def dwarf() -> Seeds:
    return small_libraries(["-gdwarf-5"], ["-gdwarf-4", "-fno-asynchronous-unwind-tables"], ["-g", "-gz"],
                           ["-g", "-gsplit-dwarf"])


DEBUG_FILES = ("program", "main.dwo", "program.dwp", "program.dbg", "common.debug")


@target("debug_info", "program", *DEBUG_FILES)
def debug_files() -> Seeds:
    for form in ("dwo 5", "dwp 4", "dwz shared", "debug_sup", "link without id", "zdebug", "MiniDebugInfo"):
        if debug_forms.missing_tool(form):
            continue
        for name in DEBUG_FILES:
            Path(name).unlink(missing_ok=True)
        yield debug_forms.make_form(HERE.absolute(), form)


@target("loops", "library")
def elf_loops() -> Seeds:
    return small_libraries(["-O3"])


PCF = ("STATES\n0 Idle\n1 Running\n\nEVENT_TYPE\n9 50000001 MPI Point-to-point\nVALUES\n0 End\n1 MPI_Send\n"
       "2 MPI_Recv\n\nEVENT_TYPE\n9 50000002 MPI Collective Comm\nVALUES\n10 MPI_Allreduce\n\n"
       "EVENT_TYPE\n7 42000050 PAPI_TOT_INS\n7 42000059 PAPI_TOT_CYC\nPRECISION 1\n")
ROW = "LEVEL CPU SIZE 2\n1.a\n2.a\n\nLEVEL THREAD SIZE 2\nfirst\nsecond\n"
RECORDS = ["c:1:1:2:1:2", "1:1:1:1:1:0:400:1", "1:2:1:2:1:0:200:1", "1:2:1:2:1:200:500:3",
           "2:2:1:2:1:200:50000001:2:42000050:900:42000059:600", "1:1:1:1:1:400:500:4",
           "2:1:1:1:1:400:50000001:1", "3:1:1:1:1:400:410:2:1:2:1:200:490:64:7", "2:1:1:1:1:500:50000001:0",
           "2:2:1:2:1:500:50000001:0", "2:1:1:1:1:600:50000002:10:50100004:1", "1:1:1:1:1:600:900:13",
           "2:2:1:2:1:700:50000002:10:50100004:1", "2:1:1:1:1:900:50000002:0:60000001:1",
           "2:2:1:2:1:900:50000002:0", "1:2:1:2:1:900:1000:1"]


def mpi_trace() -> bytes:
    Path("run.pcf").write_text(PCF)
    Path("run.row").write_text(ROW)
    return paraver_files.write_trace(Path("run.prv"), 1000, "1(2):1:2(1:1,1:1),1", RECORDS).read_bytes()


@target("trace", "run.prv")
def prv() -> Seeds:
    yield mpi_trace()


@target("trace", "run.prv.gz")
def prv_gz() -> Seeds:
    text = mpi_trace()
    return written("run.prv.gz", gzip.compress(text[:200], 0) + gzip.compress(text[200:]))


@target("trace", "run.prv", "run.pcf", "run.row")
def pcf_and_row() -> Seeds:
    yield mpi_trace()


def random_cfgs(count: int) -> Seeds:
    paraver_files.random_trace(Path("run.prv"), 1, end=900)
    for seed in range(count):
        yield paraver_files.write_cfg(Path("view.cfg"), *paraver_files.random_views(seed))


@target("views", "run.prv", "view.cfg")
def cfg() -> Seeds:
    yield from random_cfgs(60)
    yield from written("view.cfg", *((ROOT / f"configs/views/{name}.cfg").read_text()
                                     for name in ("states", "messages", "useful_duration")))


@target("views", "run.prv")
def prv_in_views() -> Seeds:
    """Every function that reads records, on a changing trace."""
    functions = [*paraver_files.STATE_FUNCTIONS, *paraver_files.EVENT_FUNCTIONS,
                 *paraver_files.MESSAGE_FUNCTIONS]
    windows = [paraver_files.window({"thread": function}, open="true", level=("task", "node")[index % 2])
               for index, function in enumerate(functions)]
    paraver_files.write_cfg(Path("view.cfg"), *windows, paraver_files.histogram(Statistic="Bytes sent"))
    yield mpi_trace()


THREAD = "ovni/loom.node1.0/proc.100/thread."


def ovni_trace(generation: int) -> None:
    threads = ovni_files.two_workers()
    threads[0].events[4:4] = [ovni_files.mark(5004, "OM[", 1, 5), ovni_files.event(5005, "OU["),
                              ovni_files.event(5001, "KCO"), ovni_files.event(5006, "OU]")]
    threads[0].metadata = {"rank": 0, "mark": {"1": {"title": "step", "labels": {"5": "five"}}}}
    ovni_files.write_trace(Path("ovni"), threads, generation)
    Path("ovni/clock-offsets.txt").write_text("rank hostname median mean std\n0 node1 -20 -21.5 3\n")


@target("trace", "ovni", THREAD + "11/stream.obs", THREAD + "12/stream.obs")
def ovni_streams() -> Seeds:
    yield ovni_trace(3)


@target("trace", "ovni", THREAD + "11/stream.json", "ovni/clock-offsets.txt")
def ovni_metadata() -> Seeds:
    yield ovni_trace(3)


@target("trace", "ovni", "ovni/loom.node1.0/proc.100/metadata.json", THREAD + "11")
def ovni_oldest() -> Seeds:
    yield ovni_trace(0)


@target("runs", "job", "job/apps.csv", "job/loops.csv")
def ear() -> Seeds:
    yield test_ear.write_files(Path("job"), apps=test_ear.APPS[:5], loops=test_ear.LOOPS[:4])
    Path("job/loops.csv").unlink()
    yield from written("job/apps.csv",
                       "JOB-STEP,APPLICATION,NODES#,TIME(s),POWER(Watts),GFLOPS/WATT,ENERGY(J)\n"
                       "7-3,bqcd,4,10.5,200,---,8400\n")


@target("runs", "hotspots.csv")
def vtune_report() -> Seeds:
    return written("hotspots.csv", *test_vtune.FORMS.values(), test_vtune.SUMMARY,
                   "Function Stack,CPU Time:Total,CPU Time:Self\nTotal,100,0\n main,100,1.0\n  f,50,2.0\n",
                   "Function,Function Stack,CPU Time\nf,,2\n,main,2\ng,,2\n,f,0.5\n,main,0\n",
                   "Index,% CPU Time:Total,CPU Time:Self,CPU Time:Children,Name\n[1],100,1,2,main\n",
                   "Module,Hardware Event Count:CPU_CLK_UNHALTED.THREAD\napp,1200\n")


@target("runs", "r000hs", "r000hs/sqlite-db/dicer.db", "r000hs/r000hs.vtune")
def vtune_result() -> Seeds:
    span = (test_vtune.START + test_vtune.SECOND, test_vtune.START + 2 * test_vtune.SECOND)
    yield test_vtune.result_folder(Path("r000hs"), {
        **test_vtune.TIMER_SAMPLES,
        "dd_domain(name)": [("solve$omp$parallel:2@/src/app.c:11:14",), ("steps",)],
        "dd_region(domain)": [(1,)], "region_data(start_tsc, end_tsc, attr)": [(*span, 1)],
        "dd_frame(domain)": [(2,)], "frame_data(start_tsc, end_tsc, attr)": [(*span, 1)],
        "wait_data(start_tsc, end_tsc, __bucket_idx)": [(*span, 1)],
        "dd_paused_range(start_tsc, end_tsc)": [(test_vtune.START, span[0])]})


@target("runs", "run.cubex")
def cube() -> Seeds:
    for form in ({}, {"order": ">", "is_packed": True}):
        yield profile_files.write_cube(Path("run.cubex"), profile_files.HYBRID, profile_files.SCALASCA,
                                       **form)


@target("runs", "hpctoolkit", "hpctoolkit/meta.db", "hpctoolkit/profile.db", "hpctoolkit/trace.db")
def hpctoolkit() -> Seeds:
    yield profile_files.write_database(Path("hpctoolkit"), profile_files.SAMPLED, elapsed_s=9,
                                       metrics={"GKER (sec)": {(0, "gpu"): {"main/<gpu kernel>": 1}}})


@target("runs", "run.cali")
def caliper() -> Seeds:
    for write in (profile_files.write_cali, profile_files.write_spot):
        yield write(Path("run.cali"), profile_files.UNEVEN)
    yield profile_files.caliper_gpu_file().write(Path("run.cali"))


CONTAINER = Path("r000hs/sqlite-db/pmu_data")


@target("runs", "r000hs", f"{CONTAINER}/container.metadata", f"{CONTAINER}/end_tsc/0")
def vtune_container() -> Seeds:
    test_vtune.result_folder(Path("r000hs"), {
        "pmu_data(end_tsc, count, attr, __bucket_idx)": [], "dd_marker_info(cpu_frequency)": [(2e9,)],
        "dd_sample_event_type(name)": [("CPU_CLK_UNHALTED.REF_TSC",)]})
    (CONTAINER / "end_tsc").mkdir(parents=True)
    fields = ["dd_sample", "attr.callsite", "attr.event_type", "__bucket_idx.dd_thread"]
    (CONTAINER / "container.metadata").write_text(
        '<bag><entry path="end_tsc" size="2"><indexFields>'
        + "".join(f'<field path="{name}"/>' for name in fields)
        + '</indexFields><int64Fields><field path="count"/></int64Fields></entry></bag>')
    return written(f"{CONTAINER}/end_tsc/0", b"".join(
        struct.pack("<q4iq", test_vtune.START + site * test_vtune.SECOND, site, site, 1, 1, 10**9)
        for site in (2, 3)))


RUN, SAMPLES = "study/shared/run_0/", "study/shared/lprof_npsu_run_0/"


@target("runs", "study", RUN + "lprof_categorization.csv", SAMPLES + "lprof_functions.csv",
        SAMPLES + "lprof_loops.csv", "study/static_data/cqa/app_1_cqa.csv", RUN + "global_metrics.csv",
        RUN + "local_vars.csv", RUN + "scala_app.csv")
def maqao_tables() -> Seeds:
    test_maqao.one_view(Path("study"), is_new=True)
    return written(RUN + "scala_app.csv", "run_index;time;ideal_speedup;speedup;efficiency\n0;10.5;1;1;1\n")


@target("runs", "study", RUN + "global_metrics.lua", RUN + "local_vars.txt", RUN + "config.lua")
def maqao_literals() -> Seeds:
    yield test_maqao.one_view(Path("study"))


KERNELS, COPIES = [(1, 3, "axpy"), (4, 9, "dot")], [(0, 2, gpu_files.HOST_TO_DEVICE, 4_000_000)]


@target("runs", "gpu.sqlite")
def gpu_sqlite() -> Seeds:
    yield gpu_files.nsys_sqlite(Path("gpu.sqlite"), KERNELS, COPIES, [(10, 12, 1)], 10**18)


@target("runs", "7_results.db")
def gpu_rocpd() -> Seeds:
    yield gpu_files.rocpd(Path("7_results.db"), KERNELS, COPIES)
    yield gpu_files.rocpd(Path("7_results.db"), KERNELS, host="node2", guid="0000-7b")


@target("runs", "gpu.csv")
def gpu_csv() -> Seeds:
    yield gpu_files.nsys_csv(Path("gpu.csv"), KERNELS, COPIES)
    yield gpu_files.rocprof_kernels(Path("gpu.csv"), KERNELS)
    yield gpu_files.rocprof_copies(Path("gpu.csv"), COPIES)


TIMES = [(1, 100.5), (2, 52), (4, 28), (8, 17), (16, 12)]


@target("timings", "timings")
def timings_table() -> Seeds:
    return written("timings", "series,resources,seconds\n" + "".join(f"a,{p},{s}\n" for p, s in TIMES),
                   'Title\r\nResources;Seconds;Kind\r\n1;"10,5";weak\r\n2;11;\r\n4;12;\r\n8;NA;\r\n')


@target("timings", "timings")
def extrap() -> Seeds:
    return written("timings", "PARAMETER p n\nPOINTS (1 5) (2 5) (4 5)\nREGION a\nMETRIC time\n"
                              "DATA 9 9.5\nDATA 5\nDATA 3\n",
                   "".join(json.dumps({"params": {"p": p}, "callpath": "a", "value": [s]}) + "\n"
                           for p, s in TIMES),
                   "".join(f'{{"parameters":{{"p":{p}}};"metric":"time";"callpath":"a";"value":{s}}}\n'
                           for p, s in TIMES),
                   json.dumps({"parameters": ["p", "n"], "measurements": {"a": {"time": [
                       {"point": [p, 5], "values": [s]} for p, s in TIMES]}}}, indent=1),
                   json.dumps({
                       "parameters": [{"id": 1, "name": "p"}], "callpaths": [{"id": 1, "name": "a"}],
                       "metrics": [{"id": 1, "name": "time"}],
                       "coordinates": [{"id": p, "parameter_value_pairs": [
                           {"parameter_id": 1, "parameter_value": p}]} for p, _ in TIMES],
                       "measurements": [{"callpath_id": 1, "coordinate_id": p, "metric_id": 1, "value": s}
                                        for p, s in TIMES]}))


@target("trends", "values.csv")
def values_table() -> Seeds:
    return written("values.csv", "series,date,value\n" + "".join(
        f"a,2024-01-{day:02},{10 + day % 3 / 10 + 5 * (day > 8)}\n" for day in range(1, 17)))


@target("trends", "night.json")
def benchmark_json() -> Seeds:
    return written("night.json", test_history.benchmark_json(1, 100),
                   test_history.benchmark_json(1, 100, aggregates=True))


@target("trends", "stream.log")
def perflog() -> Seeds:
    return written("stream.log", *(test_history.perflog(layout, [9] * 6 + [7] * 6)
                                   for layout in test_history.PERFLOG_LAYOUTS))


@target("experiment", "study.toml")
def experiment() -> Seeds:
    return written("study.toml", test_experiment.PLAIN, test_experiment.SITE, test_try.EVERY_KEY,
                   test_recipes.block("toml"))


@target("remarks", "build.log")
def remarks() -> Seeds:
    return written("build.log", test_try.GCC_REMARKS, test_try.CLANG_REMARKS)


@target("experiment", "app.vtuneproj")
def vtune_project() -> Seeds:
    yield test_vtune_project.launch(HERE, "true", context={"dataLimit": 100})
    yield test_vtune_project.project(HERE, "attach", {"attach.process_name": "solver"})


@target("rules", "rules.toml")
def rules() -> Seeds:
    return written("rules.toml", '[[category]]\nname = "MPI"\nmodules = ["libfoo*"]\nloops = false\n'
                                 '[[use]]\nname = "spin_mpi"\nframes = ["poll*"]\npause = true\n')


@target("perf_map", "perf-1.map")
def perf_map() -> Seeds:
    return written("perf-1.map", "1000 40 py::step:/home/me/a b.py\n0x0ff0 0x20 LFoo;::bar\r\n1010 8 _Z1fv")


@target("jit_dump", "jit-1.dump")
def jit_dump() -> Seeds:
    return written("jit-1.dump", test_jit_dumps.DUMP)


@target("ranges", "list")
def number_ranges() -> Seeds:
    return written("list", "0-3,8, 10 - 12")


FIXTURES = ROOT / "tests/cli/fixtures/version-1"


@target("store", "results.h5")
def store() -> Seeds:
    yield shutil.copy(FIXTURES / "results.h5", HERE)


@target("trends", "history", "history/000002.h5")
def history() -> Seeds:
    Path("history").mkdir()
    for name in ("000001.h5", "000002.h5"):
        shutil.copy(FIXTURES / "history" / name, "history")
    yield
