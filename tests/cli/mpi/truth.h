/* Lets a program write down what it does, to the file truth.RANK:
 *   call NAME LINE BYTES      one call
 *   message RECEIVER BYTES    one message to a world rank */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static FILE* truth;
static int rank, size;

/* Each use must fit on one line. */
#define CALL(bytes, name, ...) (fprintf(truth, "call " #name " %d %ld\n", __LINE__, (long)(bytes)), name(__VA_ARGS__))
#define SEND(to, bytes, name, ...) (note_message(to, bytes), CALL(bytes, name, __VA_ARGS__))
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), abort()))

static inline void note_message(int receiver, long bytes) { fprintf(truth, "message %d %ld\n", receiver, bytes); }

/* Call it on the line of MPI_Init. */
#define BEGIN(name) begin_truth(#name, __LINE__)
static void begin_truth(const char* call, int line) {
  char name[32];
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  snprintf(name, sizeof name, "truth.%d", rank);
  truth = fopen(name, "w");
  fprintf(truth, "call %s %d 0\n", call, line);
}
