/* Every kind of MPI call, on three ranks or more. It checks the results, and writes down its own calls. */
#include <pthread.h>
#include <string.h>

#include "truth.h"

#define WORLD MPI_COMM_WORLD
static int next, previous;
static double out[4096], in[4096];

static void blocking(void) {
  MPI_Status status;
  MPI_Request request;
  int count;
  static char attached[4096];
  CALL(0, MPI_Buffer_attach, attached, sizeof attached);
  SEND(next, 24, MPI_Bsend, out, 3, MPI_DOUBLE, next, 1, WORLD);
  CALL(0, MPI_Recv, in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
  MPI_Get_count(&status, MPI_DOUBLE, &count);
  CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 1 && count == 3 && in[0] == previous);
  CALL(0, MPI_Irecv, in, 4096, MPI_DOUBLE, previous, 2, WORLD, &request);
  SEND(next, 32768, MPI_Ssend, out, 4096, MPI_DOUBLE, next, 2, WORLD);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  SEND(previous, 0, MPI_Sendrecv, out, 0, MPI_INT, previous, 3, in, 1, MPI_INT, next, 3, WORLD, &status);
  SEND(rank, 20, MPI_Sendrecv_replace, in, 5, MPI_INT, 0, 4, 0, 4, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void with_nobody(void) {
  MPI_Request requests[3] = {MPI_REQUEST_NULL};
  const int last = rank == size - 1, up = last ? MPI_PROC_NULL : next, down = rank ? previous : MPI_PROC_NULL;
  CALL(0, MPI_Send, out, 7, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
  CALL(0, MPI_Isend, out, 7, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &requests[1]);
  CALL(0, MPI_Irecv, in, 7, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &requests[2]);
  CALL(0, MPI_Waitall, 3, requests, MPI_STATUSES_IGNORE);
  if (!last) note_message(up, 8);
  CALL(last ? 0 : 8, MPI_Sendrecv, out, 1, MPI_DOUBLE, up, 5, in, 1, MPI_DOUBLE, down, 5, WORLD, MPI_STATUS_IGNORE);
}

/* A freed type's handle comes back as another type. */
static void derived_types(void) {
  for (int blocks = 1; blocks <= 3; ++blocks) {
    MPI_Datatype column;
    MPI_Request request;
    MPI_Type_vector(blocks, 2, 10, MPI_DOUBLE, &column);
    CALL(0, MPI_Type_commit, &column);
    SEND(next, 3 * blocks * 16, MPI_Isend, out, 3, column, next, 6, WORLD, &request);
    CALL(0, MPI_Type_free, &column);
    CALL(0, MPI_Recv, in, 100, MPI_DOUBLE, previous, 6, WORLD, MPI_STATUS_IGNORE);
    CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  }
}

static void communicators(void) {
  MPI_Comm part, copy, bridge, merged;
  MPI_Request requests[2];
  for (int shift = 0; shift < 3; ++shift) {
    const int own = (size - 1 - rank + shift) % size;
    CALL(0, MPI_Comm_split, WORLD, 0, own, &part);
    CALL(0, MPI_Comm_dup, part, &copy);
    CALL(0, MPI_Comm_free, &part);
    CALL(0, MPI_Irecv, in, 9, MPI_INT, MPI_ANY_SOURCE, 7, copy, &requests[0]);
    SEND(previous, 4 + 4 * shift, MPI_Isend, out, 1 + shift, MPI_INT, (own + 1) % size, 7, copy, &requests[1]);
    CALL(0, MPI_Comm_free, &copy);
    CALL(0, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
  }
  CALL(0, MPI_Comm_split, WORLD, rank == 0 ? MPI_UNDEFINED : 0, 0, &part);
  if (rank != 0) CALL(0, MPI_Comm_free, &part);
  CALL(0, MPI_Comm_idup, WORLD, &copy, &requests[0]);
  CALL(0, MPI_Wait, &requests[0], MPI_STATUS_IGNORE);
  SEND(next, 12, MPI_Sendrecv_replace, in, 3, MPI_INT, next, 0, previous, 0, copy, MPI_STATUS_IGNORE);

  const int odd = rank % 2, root = odd ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  CALL(0, MPI_Comm_split, WORLD, odd, rank, &part);
  CALL(0, MPI_Intercomm_create, part, 0, WORLD, !odd, 8, &bridge);
  if (rank == 2) SEND(1, 40, MPI_Send, out, 5, MPI_DOUBLE, 0, 9, bridge);
  if (rank == 1) CALL(0, MPI_Recv, in, 5, MPI_DOUBLE, 1, 9, bridge, MPI_STATUS_IGNORE);
  CALL(root == MPI_PROC_NULL ? 0 : 16, MPI_Bcast, in, 2, MPI_DOUBLE, root, bridge);
  CALL(odd ? 16 : 0, MPI_Gather, out, 2, MPI_DOUBLE, in, 2, MPI_DOUBLE, root, bridge);
  CALL(0, MPI_Intercomm_merge, bridge, odd, &merged);
  if (rank == 1) SEND(2, 4, MPI_Send, out, 1, MPI_INT, 1, 9, merged);
  if (rank == 2) CALL(0, MPI_Recv, in, 1, MPI_INT, MPI_ANY_SOURCE, 9, merged, MPI_STATUS_IGNORE);
}

static void requests_in_any_order(void) {
  enum { count = 3000 }; /* with the sends, more than the probe's queue holds */
  static MPI_Request requests[3 * count];
  static int indices[3 * count];
  int index, done;
  for (int nth = 0; nth < 6; ++nth) {
    const int source = nth % 2 ? previous : MPI_ANY_SOURCE;
    CALL(0, MPI_Irecv, in + 10 * nth, 10, MPI_DOUBLE, source, 10, WORLD, &requests[nth]);
  }
  for (int nth = 0; nth < 6; ++nth) SEND(next, 8 + 8 * nth, MPI_Send, out, 1 + nth, MPI_DOUBLE, next, 10, WORLD);
  CALL(0, MPI_Wait, &requests[5], MPI_STATUS_IGNORE);
  CALL(0, MPI_Waitany, 2, requests + 2, &index, MPI_STATUS_IGNORE);
  do CALL(0, MPI_Waitsome, 6, requests, &done, indices, MPI_STATUSES_IGNORE); while (done != MPI_UNDEFINED);
  CALL(0, MPI_Waitany, 6, requests, &index, MPI_STATUS_IGNORE);
  CHECK(index == MPI_UNDEFINED);
  for (int nth = 0; nth < count; ++nth) {
    CALL(0, MPI_Irecv, in + nth, 8, MPI_CHAR, previous, 11, WORLD, &requests[3 * nth]);
    SEND(next, nth % 7, MPI_Isend, out, nth % 7, MPI_CHAR, next, 11, WORLD, &requests[3 * nth + 1]);
    CALL(0, MPI_Isend, out, 1, MPI_CHAR, MPI_PROC_NULL, 11, WORLD, &requests[3 * nth + 2]);
  }
  CALL(0, MPI_Waitall, 3 * count, requests, MPI_STATUSES_IGNORE);
}

static void persistent(void) {
  MPI_Request requests[2];
  for (int count = 2; count <= 3; ++count) {
    CALL(0, MPI_Recv_init, in, 9, MPI_DOUBLE, MPI_ANY_SOURCE, 12, WORLD, &requests[0]);
    CALL(0, MPI_Send_init, out, count, MPI_DOUBLE, next, 12, WORLD, &requests[1]);
    for (int round = 0; round < 5; ++round) {
      SEND(next, 8 * count, MPI_Startall, 2, requests);
      CALL(0, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    CALL(0, MPI_Wait, &requests[1], MPI_STATUS_IGNORE);
    CALL(0, MPI_Start, &requests[0]);
    SEND(next, 8 * count, MPI_Start, &requests[1]);
    CALL(0, MPI_Request_free, &requests[1]);
    CALL(0, MPI_Wait, &requests[0], MPI_STATUS_IGNORE);
    CALL(0, MPI_Request_free, &requests[0]);
  }
}

static void polling(void) {
  MPI_Request requests[5];
  MPI_Message message;
  int flag, index;
  for (int tag = 0; tag < 4; ++tag) CALL(0, MPI_Irecv, in + tag, 1, MPI_DOUBLE, previous, 20 + tag, WORLD, requests + tag);
  for (int nth = 0; nth < 20000; ++nth) CALL(0, MPI_Test, requests, &flag, MPI_STATUS_IGNORE);
  CALL(0, MPI_Barrier, WORLD);
  for (int tag = 20; tag < 28; ++tag) SEND(next, 8, MPI_Send, out, 1, MPI_DOUBLE, next, tag, WORLD);
  CALL(0, MPI_Probe, MPI_ANY_SOURCE, 27, WORLD, MPI_STATUS_IGNORE);
  CALL(0, MPI_Recv, in + 4, 1, MPI_DOUBLE, previous, 27, WORLD, MPI_STATUS_IGNORE);
  do CALL(0, MPI_Test, requests, &flag, MPI_STATUS_IGNORE); while (!flag);
  do CALL(0, MPI_Testany, 2, requests, &index, &flag, MPI_STATUS_IGNORE); while (!flag);
  do CALL(0, MPI_Testsome, 3, requests, &flag, &index, MPI_STATUSES_IGNORE); while (flag == 0);
  do CALL(0, MPI_Testall, 4, requests, &flag, MPI_STATUSES_IGNORE); while (!flag);
  do CALL(0, MPI_Iprobe, previous, 24, WORLD, &flag, MPI_STATUS_IGNORE); while (!flag);
  CALL(0, MPI_Recv, in, 1, MPI_DOUBLE, previous, 24, WORLD, MPI_STATUS_IGNORE);
  CALL(0, MPI_Mprobe, MPI_ANY_SOURCE, 25, WORLD, &message, MPI_STATUS_IGNORE);
  CALL(0, MPI_Mrecv, in, 1, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
  do CALL(0, MPI_Improbe, previous, 26, WORLD, &flag, &message, MPI_STATUS_IGNORE); while (!flag);
  CALL(0, MPI_Imrecv, in, 1, MPI_DOUBLE, &message, requests);
  CALL(0, MPI_Wait, requests, MPI_STATUS_IGNORE);
}

static void mishaps(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  int is_cancelled;
  for (int nth = 0; nth < 2; ++nth) CALL(0, MPI_Irecv, in + nth, 1, MPI_DOUBLE, previous, 30, WORLD, requests + 1 - nth);
  CALL(0, MPI_Cancel, &requests[1]);
  CALL(0, MPI_Barrier, WORLD);
  SEND(next, 8, MPI_Send, out, 1, MPI_DOUBLE, next, 30, WORLD);
  CALL(0, MPI_Waitall, 2, requests, statuses);
  MPI_Test_cancelled(&statuses[1], &is_cancelled);
  CHECK(is_cancelled);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  CHECK(CALL(0, MPI_Send, out, 1, MPI_DATATYPE_NULL, next, 31, WORLD) != MPI_SUCCESS);
  CHECK(CALL(0, MPI_Send, out, 1, MPI_INT, size, 31, WORLD) != MPI_SUCCESS);
  SEND(next, 16, MPI_Send, out, 2, MPI_DOUBLE, next, 31, WORLD);
  CHECK(CALL(0, MPI_Recv, in, 1, MPI_DOUBLE, previous, 31, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Arguments that are not significant on a rank are invalid there. */
static void collectives(void) {
  int counts[64], places[64], byte_places[64], all = 0, periodic = 1;
  MPI_Datatype types[64], none = MPI_DATATYPE_NULL;
  MPI_Request request;
  MPI_Comm ring;
  const int is_root = rank == 1;
  void* own = is_root ? MPI_IN_PLACE : out;
  const MPI_Datatype at_root = is_root ? MPI_INT : none, elsewhere = is_root ? none : MPI_INT;
  for (int each = 0; each < size; ++each) places[each] = all, all += counts[each] = each + 1;
  CALL(16, MPI_Allreduce, out, in, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  CHECK(in[0] == size * (size - 1) / 2);
  CALL(24, MPI_Bcast, in, 3, MPI_DOUBLE, 1, WORLD);
  CALL(12, MPI_Reduce, own, in, 3, MPI_INT, MPI_MAX, 1, WORLD);
  CALL(8, MPI_Scan, out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  CALL(8, MPI_Exscan, out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  CALL(20, MPI_Gather, own, 5, elsewhere, in, 5, at_root, 1, WORLD);
  CALL(4 + 4 * rank, MPI_Gatherv, own, rank + 1, elsewhere, in, is_root ? counts : NULL, places, at_root, 1, WORLD);
  CALL(is_root * 8 * size, MPI_Scatter, out, 2, at_root, in, 2, MPI_INT, 1, WORLD);
  CALL(is_root * 4 * all, MPI_Scatterv, out, is_root ? counts : NULL, places, at_root, in, rank + 1, MPI_INT, 1, WORLD);
  CALL(12, MPI_Allgather, MPI_IN_PLACE, 0, none, in, 3, MPI_INT, WORLD);
  CALL(4 + 4 * rank, MPI_Allgatherv, out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
  CALL(8 * size, MPI_Alltoall, MPI_IN_PLACE, 0, none, in, 2, MPI_INT, WORLD);
  CALL(4 * all, MPI_Reduce_scatter, out, in, counts, MPI_INT, MPI_MAX, WORLD);
  CALL(8 * size, MPI_Reduce_scatter_block, out, in, 2, MPI_INT, MPI_MAX, WORLD);
  for (int each = 0; each < size; ++each) {
    counts[each] = each + rank, places[each] = 16 * each, byte_places[each] = 128 * each;
    types[each] = (each + rank) % 2 ? MPI_CHAR : MPI_DOUBLE;
  }
  long elements = 0, bytes = 0;
  for (int each = 0; each < size; ++each) elements += counts[each], bytes += counts[each] * (counts[each] % 2 ? 1 : 8);
  CALL(4 * elements, MPI_Alltoallv, out, counts, places, MPI_INT, in, counts, places, MPI_INT, WORLD);
  CALL(bytes, MPI_Alltoallw, out, counts, byte_places, types, in, counts, byte_places, types, WORLD);
  CALL(40, MPI_Iallreduce, out, in, 5, MPI_DOUBLE, MPI_SUM, WORLD, &request);
  CALL(0, MPI_Barrier, WORLD);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  CALL(0, MPI_Cart_create, WORLD, 1, &size, &periodic, 0, &ring);
  CALL(24, MPI_Neighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, ring);
  CALL(12, MPI_Neighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT, ring);
#if MPI_VERSION >= 4
  CALL(0, MPI_Allreduce_init, out, in, 4, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
  CALL(32, MPI_Start, &request);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  CALL(0, MPI_Request_free, &request);
  MPI_Count large[64];
  for (int each = 0; each < size; ++each) large[each] = each + 1;
  CALL(4 * all, MPI_Reduce_scatter_c, out, in, large, MPI_INT, MPI_MAX, WORLD);
  SEND(next, 48, MPI_Send_c, out, 6, MPI_DOUBLE, next, 40, WORLD);
  CALL(0, MPI_Recv_c, in, 6, MPI_DOUBLE, previous, 40, WORLD, MPI_STATUS_IGNORE);
  SEND(next, 16, MPI_Isendrecv, out, 2, MPI_DOUBLE, next, 41, in, 2, MPI_DOUBLE, previous, 41, WORLD, &request);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
#endif
}

/* The library's own calls for these are not the program's. */
static void windows_and_files(void) {
  MPI_Win window;
  MPI_File file;
  MPI_Request request;
  double* shown;
  CALL(0, MPI_Win_allocate, 800, 8, MPI_INFO_NULL, WORLD, &shown, &window);
  CALL(0, MPI_Win_fence, 0, window);
  CALL(32, MPI_Put, out, 4, MPI_DOUBLE, next, 0, 4, MPI_DOUBLE, window);
  CALL(16, MPI_Get, in, 2, MPI_DOUBLE, next, 10, 2, MPI_DOUBLE, window);
  CALL(24, MPI_Accumulate, out, 3, MPI_DOUBLE, next, 20, 3, MPI_DOUBLE, MPI_SUM, window);
  CALL(8, MPI_Fetch_and_op, out, in + 5, MPI_LONG, next, 30, MPI_SUM, window);
  CALL(0, MPI_Win_fence, 0, window);
  CHECK(shown[0] == previous);
  CALL(0, MPI_Win_free, &window);
  CALL(0, MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  CALL(800, MPI_File_write_at_all, file, 800 * rank, out, 100, MPI_DOUBLE, MPI_STATUS_IGNORE);
  CALL(0, MPI_File_sync, file);
  CALL(80, MPI_File_iread_at, file, 800 * rank, in, 10, MPI_DOUBLE, &request);
  CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  CHECK(in[0] == rank);
  CALL(0, MPI_File_close, &file);
}

static MPI_Request handed_over[3];

static void* exchange(void* own) {
  const int number = (int)((MPI_Request*)own - handed_over);
  char text[64];
  for (int nth = 0; nth < 20; ++nth) {
    MPI_Request request;
    SEND(next, nth + number, MPI_Isend, out, nth + number, MPI_CHAR, next, 50 + number, WORLD, &request);
    CALL(0, MPI_Recv, text, 64, MPI_CHAR, previous, 50 + number, WORLD, MPI_STATUS_IGNORE);
    CALL(0, MPI_Wait, &request, MPI_STATUS_IGNORE);
  }
  SEND(next, 8, MPI_Send, out, 1, MPI_DOUBLE, next, 60 + number, WORLD);
  CALL(0, MPI_Wait, own, MPI_STATUS_IGNORE);
  return NULL;
}

static void threads(void) {
  pthread_t others[3];
  for (int round = 0; round < 2; ++round) {
    for (int nth = 0; nth < 3; ++nth) {
      CALL(0, MPI_Irecv, in + nth, 1, MPI_DOUBLE, previous, 60 + nth, WORLD, handed_over + nth);
      pthread_create(others + nth, NULL, exchange, handed_over + nth);
    }
    for (int nth = 0; nth < 3; ++nth) pthread_join(others[nth], NULL);
  }
}

int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided), BEGIN(MPI_Init_thread);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  out[0] = rank;
  void (*const parts[])(void) = {blocking, with_nobody, derived_types, communicators, requests_in_any_order,
                                 persistent, polling, mishaps, collectives, windows_and_files, threads};
  for (size_t part = 0; part < sizeof parts / sizeof *parts; ++part) {
    parts[part]();
    CALL(0, MPI_Barrier, WORLD);
  }
  CALL(0, MPI_Finalize);
  return 0;
}
