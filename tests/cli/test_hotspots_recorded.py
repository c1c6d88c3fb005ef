"""Stacks, inlining and spin, on real recordings of programs without frame pointers."""

import pytest

from harness import analyze, headroom, metrics, run, table

SOURCE = r"""
#include <math.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#else
#include <omp.h>
#endif

static inline __attribute__((always_inline)) double step(double x) {
  for (int i = 0; i < 200000; ++i) x = x * 0.999 + 1;  // the hot line
  return x;
}

volatile double sink;

/// Works for that much CPU time, however busy the machine is.
__attribute__((noinline)) void work(double seconds) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    sink = step(sink);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while (now.tv_sec - start.tv_sec + 1e-9 * (now.tv_nsec - start.tv_nsec) < seconds);
}

__attribute__((noinline)) void descend(int depth) {
  volatile char frame[BIG_FRAME];
  frame[0] = 0;
  depth > 0 ? descend(depth - 1) : work(0.4);
  sink = frame[0];
}

int main(int argc, char** argv) {
#ifdef WITH_MPI
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) descend(3);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
#else
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) descend(3);
#pragma omp barrier
    sink = 0;
  }
#endif
}
"""
SPINNING = {"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite", "KMP_BLOCKTIME": "infinite",
            "KMP_USE_YIELD": "0", "OMPI_MCA_mpi_yield_when_idle": "0"}


def recorded(folder, compiler, *options, ranks=1, frame_bytes=16, sampler="auto"):
    (folder / "main.c").write_text(SOURCE)
    run([compiler, "-O2", "-g", f"-DBIG_FRAME={frame_bytes}", *options, "main.c", "-o", "main"], cwd=folder)
    headroom("record", "--sampler", sampler, "--frequency", 999, "-o", folder / "run", "--", folder / "main",
             ranks=ranks, env=SPINNING)
    return analyze(folder, folder / "run")


@pytest.mark.parametrize("compiler, option, ranks, use", [
    ("gcc", "-fopenmp", 1, "spin_barrier"), ("clang-19", "-fopenmp", 1, "spin_barrier"),
    ("mpicc", "-DWITH_MPI", 2, "spin_mpi")])
def test_stacks_lines_and_spin(tmp_path, compiler, option, ranks, use):
    store = recorded(tmp_path, compiler, option, ranks=ranks)
    seconds = {row["use"]: row["cpu_s"] for row in table(store, "cpu_use")}
    assert seconds[use] > 0.03 and seconds[use] > 0.6 * (metrics(store)["cpu_s"] - seconds["effective"])

    [stack] = [row for row in table(store, "stacks") if row["function"] == "step"]
    callers = stack["callers"].split(" <- ")
    assert callers[:5] == ["work", *["descend"] * 4] and "main" in callers
    assert stack["self_s"] == pytest.approx(0.4, rel=0.3)

    line = table(store, "lines")[0]
    assert (line["function"], line["inlined_function"]) == ("work", "step")
    assert "the hot line" in SOURCE.splitlines()[int(line["line"]) - 1]
    assert "step(sink)" in SOURCE.splitlines()[int(line["outer_line"]) - 1]
    assert "// the hot line" in store.with_suffix(".html").read_text()
    flat = analyze(tmp_path / "flat", tmp_path / "run", "--inline-mode", "off")
    assert "step" not in [row["function"] for row in table(flat, "hotspots")]


def test_truncated_stacks_are_counted_and_shown(tmp_path):
    store = recorded(tmp_path, "gcc", "-fopenmp", frame_bytes=100_000, sampler="perf")
    assert metrics(store)["truncated_stacks_pct"] > 20
    [stack] = [row for row in table(store, "stacks") if row["function"] == "step"]
    assert stack["callers"] == "work <- descend <- [truncated stack]"
