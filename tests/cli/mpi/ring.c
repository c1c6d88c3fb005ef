/* A few calls, as C or C++. With the argument "pause" it pauses for some; with "crash" it never finalizes. */
#include <signal.h>
#include <string.h>

#include "truth.h"

static int values[8], received[8];

static void pass_on(int tag) {
  const int next = (rank + 1) % size;
  MPI_Request request;
  SEND(next, 12, MPI_Isend, values, 3, MPI_INT, next, tag, MPI_COMM_WORLD, &request);
  CALL(0, MPI_Recv, received, 8, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
}

#ifdef __cplusplus
/* An exception leaves a call without a return. */
static void throw_error(MPI_Comm*, int* error, ...) { throw *error; }

static void fail_once() {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(throw_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  try {
    MPI_Send(values, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
    abort();
  } catch (int) {
  }
}
#endif

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv), BEGIN(MPI_Init);
  const char* mode = argc > 1 ? argv[1] : "";
#ifdef __cplusplus
  fail_once();
#endif
  for (int round = 0; round < 50; ++round) {
    pass_on(round % 2);
    CALL(0, MPI_Barrier, MPI_COMM_WORLD);
    if (round % 5 == 0) CALL(0, MPI_Barrier, MPI_COMM_WORLD);
    if (round != 20 || strcmp(mode, "pause") != 0) continue;
    FILE* kept = truth;
    truth = fopen("/dev/null", "w");
    MPI_Pcontrol(0);
    for (int nth = 0; nth < 7; ++nth) pass_on(0);
    MPI_Pcontrol(1);
    truth = kept;
  }
  fflush(truth);
  if (strcmp(mode, "crash") == 0) raise(SIGKILL);
  CALL(0, MPI_Finalize);
  return 0;
}
