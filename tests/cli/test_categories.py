"""Which code is a runtime's or a driver's, and which only has a name like it."""

import pytest
from pytest import approx

from harness import analyze, diagnostics, metrics, run, table
from perf_data import PROGRAM_BASE, Program, Recording


def source_of(functions, pausing=()):
    """`functions` have a loop each, with a label at_N in it."""
    return ".text\n" + "".join(
        f".globl {name}\n.type {name}, @function\n{name}:\n nop\nat_{index}:\n"
        f" {'pause' if name in pausing else 'mulsd %xmm0, %xmm1'}\n dec %rax\n jne at_{index}\n ret\n"
        f".size {name}, .-{name}\n" for index, name in enumerate(functions))


def categories_of_functions(folder, names, *options):
    program = Program(folder, source=source_of(["main", *names]))
    recording = Recording(program)
    for index in range(len(names)):
        recording.sample(100, f"at_{index + 1}", "at_0")
    store = analyze(folder, recording.end(100 * len(names)).write(folder / "a.data"), *options)
    return {row["symbol"]: row["category"] for row in table(store, "functions") if row["samples"]}


OWN_NAMES = ["opal_opacity", "ompi_solver", "MPIDriver", "mpi_helper", "MPI_like", "__mpi_utils_MOD_halo",
             "gomp_ertz", "cudaSolve", "malloc_grid"]
RUNTIME_NAMES = {"opal_progress": "mpi", "MPIR_Wait": "mpi", "MPL_sum": "mpi", "gomp_barrier_wait": "openmp",
                 "_Z9kmp_flagsv": "openmp", "cudaMemcpyAsync": "gpu"}
ENTRY_POINTS = {"PMPI_Init": "mpi", "GOMP_parallel": "openmp", "cudaDeviceSynchronize": "gpu"}


def test_a_program_without_a_runtime_is_all_user_code(tmp_path):
    names = [*OWN_NAMES, *RUNTIME_NAMES, "PMPI_Wrapper"]
    assert categories_of_functions(tmp_path, names) == dict.fromkeys(names, "binary")


def test_static_runtimes_are_told_from_the_program_around_them(tmp_path):
    expected = {**dict.fromkeys(OWN_NAMES, "binary"), **RUNTIME_NAMES, **ENTRY_POINTS}
    assert categories_of_functions(tmp_path, list(expected)) == expected


def test_the_rules_of_users_come_first(tmp_path):
    (tmp_path / "rules.toml").write_text(
        '[[category]]\nname = "mpi"\nfunctions = ["opal_*"]\n'
        '[[category]]\nname = "math"\nfunctions = ["my_*"]\ndefines = ["my_init"]\n'
        '[[category]]\nname = "io"\nfunctions = ["his_*"]\ndefines = ["his_init"]\n')
    expected = {"opal_opacity": "mpi", "my_init": "math", "his_sum": "binary"}
    assert categories_of_functions(tmp_path, list(expected), "--rules", tmp_path / "rules.toml") == expected


class Process:
    """A recording of a program and the libraries that are added to it."""

    def __init__(self, folder):
        self.folder = folder
        self.program = Program(folder, source=source_of(["main"]))
        self.recording = Recording(self.program)
        self.libraries = 0

    def load(self, name, functions=(), pausing=(), hidden=()):
        """Without functions, a library that is nowhere. Else a stripped one, where `hidden` lack names."""
        self.libraries += 1
        offset = self.libraries << 20
        path, build_id, places = f"/nowhere/{name}", "ab" * 20, {name: 0x1000}
        if functions:
            source = source_of(functions, pausing).replace(":\n nop", ":\n.cfi_startproc\n nop")
            source = source.replace(" ret\n", " ret\n.cfi_endproc\n")
            source += "".join(f".hidden {symbol}\n" for symbol in hidden)
            (self.folder / "library.s").write_text(source)
            path, build_id = self.folder / name, f"{self.libraries:040x}"
            run(["gcc", "-shared", "-nostdlib", f"-Wl,--build-id=0x{build_id}", self.folder / "library.s",
                 "-o", path])
            symbols = [line.split() for line in run(["nm", path]).stdout.splitlines()]
            places = {symbol: int(address, 16) + 1 for address, _, symbol in symbols if symbol in functions}
            run(["strip", path])
        self.recording.map(PROGRAM_BASE + offset + 0x1000, 0x1000, path, build_id, 1)
        self.program.places.update({place: offset + address for place, address in places.items()})

    def sample(self, count, *stack):
        self.recording.sample(count, *stack, "at_0")

    def analysed(self):
        return analyze(self.folder, self.recording.end(5000).write(self.folder / "a.data"))


LIBRARIES = {
    "libraries": """libmpitools.so libmpich_utils.so libmpi_helper.so.1 libmpi-halo.so libpmig.so
        libuction.so libuccello.so libucx_like.so libfabricate.so mca_solver.so libwi-fi.so libgompertz.so
        libpthreadpool.so libblast.so libfft_filter.so libsci_utils.so libmkl_helper.so libm-solver.so
        libimfo.so libjemalloc_stats.so libc-utils.so libdlaf.so libnumath.so libatomic_data.so ld-solver.so
        libcudasolver.so libnccl_tests.so libpsmooth.so""",
    "mpi": """libmpi.so.12.0.0 libmpich.so.12 libmpi_gnu_123.so.12 libmpi_cray.so.12 libmpifort.so.12
        libmpi_mpifh-gfortran.so.40 libmpi_usempif08.so.40 libmpi_gtl_hsa.so.0 libopen-pal.so.80 libpmix.so.2
        mca_btl_vader.so libucp.so.0 libuct_ib.so.0 libfabric.so.1 libpsmx2-fi.so libverbs-1.12-fi.so
        libinfinipath.so.4.0
        libmlx5-rdmav34.so libucc_tl_ucp.so libmpi-0a1b2c3d.so.40""",
    "openmp": "libgomp-a34b3233.so.1.0.0 libiomp5.so libomp.so.5",
    "math": "libm-2.17.so libopenblasp-r0.3.21.so libmkl_avx512.so.2 libfftw3f.so.3 libsci_gnu_82_mp.so.5",
    "memory": "libjemalloc.so.2 libtcmalloc_minimal.so.4",
    "system": "libc-2.28.so ld-2.28.so ld-linux-x86-64.so.2",
    "gpu": """libcuda.so.550.54.15 libcudart.so.12 libnccl.so.2 libamdhip64.so.6 libhsa-runtime64.so.1
        librccl.so.1 libze_loader.so.1 libze_intel_gpu.so.1 libOpenCL.so.1 libnvidia-opencl.so.1""",
}


def test_libraries_go_by_their_whole_names(tmp_path):
    expected = {name: category for category, names in LIBRARIES.items() for name in names.split()}
    process = Process(tmp_path)
    for name in expected:
        process.load(name)
        process.sample(10, name)
    process.load("libmpi_of_a_vendor.so", ["PMPI_Init"])
    process.sample(10, "PMPI_Init")
    rows = table(process.analysed(), "functions")
    found = {row["module"]: row["category"] for row in rows if row["samples"]}
    assert found == {**expected, "libmpi_of_a_vendor.so": "mpi"}


def uses(store):
    return {row["use"]: approx(row["cpu_s"]) for row in table(store, "cpu_use") if row["cpu_s"]}


@pytest.mark.parametrize("library, wait, launch", [
    ("libcuda.so.1", "cuCtxSynchronize", "cuLaunchKernel"),
    ("libamdhip64.so.6", "hipStreamSynchronize", "hipLaunchKernel"),
    ("libhsa-runtime64.so.1", "hsa_signal_wait_scacquire", "hsa_queue_create"),
    ("libze_loader.so.1", "zeEventHostSynchronize", "zeCommandListAppendLaunchKernel"),
    ("libOpenCL.so.1", "clFinish", "clEnqueueNDRangeKernel")])
def test_polling_in_a_stripped_gpu_driver_is_spin(tmp_path, library, wait, launch):
    process = Process(tmp_path)
    process.load(library, [wait, launch, "inner", "polls"], pausing=["polls"], hidden=["inner", "polls"])
    process.sample(500, "inner", wait)
    process.sample(200, "libc.so.6", "inner", wait)
    process.sample(100, "polls", launch)
    process.sample(150, "inner", launch)
    process.sample(50)
    store = process.analysed()
    assert uses(store) == {"effective": 0.05, "spin_gpu": 0.8, "overhead_gpu": 0.15}
    assert (metrics(store)["user_code_pct"], metrics(store)["speedup_no_runtime"]) == approx((5, 1))
    assert {row["module"] for row in table(store, "loops")} == {"solver"}
    assert diagnostics(store)["gpu_wait"]["message"].startswith("80% ")


def test_a_driver_works_for_mpi_but_is_no_body_of_a_region(tmp_path):
    process = Process(tmp_path)
    process.load("libcuda.so.1", ["cuEventQuery"])
    process.sample(300, "cuEventQuery", "libmpi.so.40")
    process.sample(700, "cuEventQuery", "libgomp.so.1")
    store = process.analysed()
    assert uses(store) == {"overhead_mpi": 0.3, "spin_gpu": 0.7}
    assert metrics(store)["region_s"] is None


def test_waiting_in_a_collective_of_intel_mpi_is_spinning(tmp_path):
    process = Process(tmp_path)
    process.load("libmpi.so.12.0.0", ["PMPI_Allreduce", "PMPI_Comm_split", "PMPI_Pack", "MPIDI_coll_invoke",
                                      "MPIDI_SHMGR_Release", "poll_flags"], hidden=["poll_flags"])
    for call in ("PMPI_Allreduce", "PMPI_Comm_split"):
        process.sample(400, "poll_flags", "MPIDI_SHMGR_Release", "MPIDI_coll_invoke", call)
    process.sample(100, "PMPI_Pack")
    figures = metrics(process.analysed())
    assert (figures["spin_s"], figures["overhead_s"]) == approx((0.8, 0.1))
