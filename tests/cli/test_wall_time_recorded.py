"""Wall time on real recordings, against what the programs measure of themselves."""

from pytest import approx

from harness import HEADROOM, analyze, headroom, metrics, run, table

PHASES = r"""
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static double cpu_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

__attribute__((noinline)) void touch(void) {
  enum { BYTES = 16 << 20 };
  volatile char* fresh = mmap(0, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)fresh, BYTES, MADV_NOHUGEPAGE);
  for (int at = 0; at < BYTES; at += 4096) fresh[at] = 1;
  munmap((void*)fresh, BYTES);
}

__attribute__((noinline)) void save(FILE* file) {
  static char block[1 << 20];
  rewind(file);
  for (int step = 0; step < 8; ++step) fwrite(block, 1, sizeof block, file);
}

__attribute__((noinline)) void nap(void) {
  for (int step = 0; step < 3; ++step) usleep(100000);
}

static void* work(void* unused) {
  FILE* file = fopen("saved", "w");
  while (cpu_s() < 0.4) touch();
  while (cpu_s() < 0.8) save(file);
  nap();
  return unused;
}

int main(void) {
  pthread_t worker;
  pthread_create(&worker, 0, work, 0);
  pthread_join(worker, 0);
}
"""

FILES = """
program files
  use mpi
  integer :: file, error, unit
  real :: field(250000) = 1.5, start, now
  call MPI_Init(error)
  call MPI_File_open(MPI_COMM_WORLD, 'field', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  open(newunit=unit, file='text')
  call cpu_time(start)
  now = start
  do while (now < start + 0.6)
    if (now < start + 0.3) call MPI_File_write_at_all(file, 0_MPI_OFFSET_KIND, field, size(field), MPI_REAL, &
                                                      MPI_STATUS_IGNORE, error)
    if (now >= start + 0.3) write(unit, *) field(:5000)
    call cpu_time(now)
  end do
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
end program
"""


def cpu_s_by_place(store):
    return {(row["kind"], row["function"]): row["seconds"] - row["blocked_s"]
            for row in table(store, "wall_places")}


def test_faults_files_and_sleep_are_at_their_functions(tmp_path):
    (tmp_path / "phases.c").write_text(PHASES)
    run(["gcc", "-O2", "-g", "-pthread", "phases.c", "-o", "phases"], cwd=tmp_path)
    headroom("record", "-o", "run", "--", "./phases", cwd=tmp_path)
    store = analyze(tmp_path, tmp_path / "run")
    wall = {row["kind"]: row["seconds"] for row in table(store, "wall_time")}
    assert sum(wall.values()) == approx(metrics(store)["elapsed_s"])
    assert wall["unknown"] < 0.1 and wall["locks"] < 0.02 and wall["sleep"] == approx(0.3, abs=0.03)
    assert wall["compute"] + wall["kernel"] == approx(0.4, abs=0.08)
    assert cpu_s_by_place(store)["io", "save"] == approx(0.4, abs=0.08)
    assert {(row["kind"], row["place"].split(",")[0]) for row in table(store, "verdict")} >= {
        ("io", "save"), ("page_faults", "touch"), ("sleep", "nap")}


def test_mpi_io_and_fortran_formatting_are_io(tmp_path):
    (tmp_path / "files.f90").write_text(FILES)
    run(["mpif90", "-O2", "-g", "files.f90", "-o", "files"], cwd=tmp_path)
    run(["mpirun", "-np", 1, HEADROOM, "record", "-o", "run", "--", "./files"], cwd=tmp_path)
    assert cpu_s_by_place(analyze(tmp_path, tmp_path / "run"))["io", "MAIN__"] == approx(0.6, abs=0.1)
