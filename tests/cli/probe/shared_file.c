// Each rank writes 1 MB of a shared file through MPI-IO and reads it back, holding 40 MB for each lower rank.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static char block[1000000];
char* volatile held;

__attribute__((noipa)) static void save(MPI_File file, int rank) {
  MPI_File_write_at(file, rank * sizeof block, block, sizeof block, MPI_CHAR, MPI_STATUS_IGNORE);
}

int main(void) {
  int rank;
  MPI_File file;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  held = malloc(40000000 * rank + 1);
  memset(held, 1, 40000000 * rank);
  MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  save(file, rank);
  MPI_File_read_at(file, rank * sizeof block, block, sizeof block, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Finalize();
}
