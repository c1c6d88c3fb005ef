/* Writes the OTF2 trace of a ring of ranks, as Score-P would. Each round has a function, MPI_Irecv,
 * MPI_Isend, MPI_Waitall and MPI_Allreduce, which are 16 events for each rank. otf2_halo FOLDER RANKS ROUNDS
 * writes it otf2_halo ANCHOR RANKS          only reads it, which is the least that an analysis must do */
#include <otf2/otf2.h>
#include <stdlib.h>

enum { MAIN, WORK, INIT, FINALIZE, IRECV, ISEND, WAITALL, ALLREDUCE, REGIONS };
static const char* const names[] = {"main",      "work",      "MPI_Init",    "MPI_Finalize",
                                    "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"};
enum { ROUND_TICKS = 4000, CHUNK_BYTES = 1 << 20 };

static OTF2_FlushType always_flush(void* data, OTF2_FileType type, OTF2_LocationRef location, void* caller,
                                   bool is_final) {
  return OTF2_FLUSH;
}

/* Up to 255 ticks, the same whoever asks. */
static uint64_t jitter(uint64_t round, uint64_t rank, uint64_t step) {
  uint64_t hash = (round * 1000003 + rank * 8191 + step) * 0x9e3779b97f4a7c15;
  return (hash ^ hash >> 31) * 0xbf58476d1ce4e5b9 >> 56;
}

static uint64_t sent_at(uint64_t round, uint64_t rank) { return 300 + 3 * jitter(round, rank, 0); }

static void write_rank(OTF2_EvtWriter* out, uint32_t rank, uint32_t ranks, uint64_t rounds) {
  const uint32_t left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
  OTF2_EvtWriter_Enter(out, NULL, 0, MAIN);
  OTF2_EvtWriter_Enter(out, NULL, 1, INIT);
  OTF2_EvtWriter_Leave(out, NULL, ROUND_TICKS - 1, INIT);
  for (uint64_t round = 1; round <= rounds; ++round) {
    const uint64_t start = round * ROUND_TICKS, sent = start + sent_at(round, rank);
    const uint64_t arrived = start + sent_at(round, left);
    const uint64_t received = (arrived > sent + 80 ? arrived : sent + 80) + 100 + jitter(round, rank, 1);
    const uint64_t reduced = start + ROUND_TICKS - 300 + jitter(round, rank, 2);
    OTF2_EvtWriter_Enter(out, NULL, start, WORK);
    OTF2_EvtWriter_Leave(out, NULL, sent - 80, WORK);
    OTF2_EvtWriter_Enter(out, NULL, sent - 70, IRECV);
    OTF2_EvtWriter_MpiIrecvRequest(out, NULL, sent - 40, 2 * round);
    OTF2_EvtWriter_Leave(out, NULL, sent - 10, IRECV);
    OTF2_EvtWriter_Enter(out, NULL, sent, ISEND);
    OTF2_EvtWriter_MpiIsend(out, NULL, sent + 10, right, 0, 7, 800, 2 * round + 1);
    OTF2_EvtWriter_Leave(out, NULL, sent + 70, ISEND);
    OTF2_EvtWriter_Enter(out, NULL, sent + 80, WAITALL);
    OTF2_EvtWriter_MpiIrecv(out, NULL, received - 20, left, 0, 7, 800, 2 * round);
    OTF2_EvtWriter_MpiIsendComplete(out, NULL, received - 10, 2 * round + 1);
    OTF2_EvtWriter_Leave(out, NULL, received, WAITALL);
    OTF2_EvtWriter_Enter(out, NULL, received + 10, ALLREDUCE);
    OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, received + 10);
    OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, reduced - 10, OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                    OTF2_UNDEFINED_UINT32, 8, 8);
    OTF2_EvtWriter_Leave(out, NULL, reduced, ALLREDUCE);
  }
  const uint64_t end = (rounds + 1) * ROUND_TICKS;
  OTF2_EvtWriter_Enter(out, NULL, end, FINALIZE);
  OTF2_EvtWriter_Leave(out, NULL, end + 100, FINALIZE);
  OTF2_EvtWriter_Leave(out, NULL, end + 101, MAIN);
}

static void write_definitions(OTF2_GlobalDefWriter* out, uint32_t ranks, uint64_t rounds) {
  enum { EMPTY = REGIONS, THREAD, WORLD, MPI };
  uint64_t* members = malloc(ranks * sizeof *members);
  OTF2_GlobalDefWriter_WriteClockProperties(out, 2000000000, 0, (rounds + 2) * ROUND_TICKS, 0);
  for (uint32_t region = 0; region < REGIONS; ++region)
    OTF2_GlobalDefWriter_WriteString(out, region, names[region]);
  OTF2_GlobalDefWriter_WriteString(out, EMPTY, "");
  OTF2_GlobalDefWriter_WriteString(out, THREAD, "Master thread");
  OTF2_GlobalDefWriter_WriteString(out, WORLD, "MPI_COMM_WORLD");
  OTF2_GlobalDefWriter_WriteString(out, MPI, "MPI");
  OTF2_GlobalDefWriter_WriteParadigm(out, OTF2_PARADIGM_MPI, MPI, OTF2_PARADIGM_CLASS_PROCESS);
  OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, EMPTY, EMPTY, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    OTF2_GlobalDefWriter_WriteLocationGroup(out, rank, EMPTY, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0,
                                            OTF2_UNDEFINED_LOCATION_GROUP);
    members[rank] = rank;
  }
  for (uint32_t rank = 0; rank < ranks; ++rank)
    OTF2_GlobalDefWriter_WriteLocation(out, rank, THREAD, OTF2_LOCATION_TYPE_CPU_THREAD, 16 * rounds + 6,
                                       rank);
  for (uint32_t region = 0; region < REGIONS; ++region) {
    const OTF2_RegionRole role = region == ALLREDUCE ? OTF2_REGION_ROLE_COLL_ALL2ALL
                                 : region >= IRECV   ? OTF2_REGION_ROLE_POINT2POINT
                                                     : OTF2_REGION_ROLE_FUNCTION;
    OTF2_GlobalDefWriter_WriteRegion(out, region, region, region, EMPTY, role,
                                     region >= INIT ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_COMPILER,
                                     OTF2_REGION_FLAG_NONE, region >= INIT ? MPI : EMPTY, 0, 0);
  }
  OTF2_GlobalDefWriter_WriteGroup(out, 0, EMPTY, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                  OTF2_GROUP_FLAG_NONE, ranks, members);
  OTF2_GlobalDefWriter_WriteGroup(out, 1, EMPTY, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                  OTF2_GROUP_FLAG_NONE, ranks, members);
  OTF2_GlobalDefWriter_WriteComm(out, 0, WORLD, 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
  free(members);
}

static int write_trace(const char* folder, uint32_t ranks, uint64_t rounds) {
  static const OTF2_FlushCallbacks flush = {always_flush, NULL};
  OTF2_Archive* archive = OTF2_Archive_Open(folder, "traces", OTF2_FILEMODE_WRITE, CHUNK_BYTES, CHUNK_BYTES,
                                            OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
  if (!archive) return 1;
  OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL);
  OTF2_Archive_SetSerialCollectiveCallbacks(archive);
  OTF2_Archive_SetBoolProperty(archive, "OTF2::MPI_COMMUNICATION_COMPLETE", true, true);
  OTF2_Archive_OpenEvtFiles(archive);
  OTF2_Archive_OpenDefFiles(archive);
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    OTF2_EvtWriter* out = OTF2_Archive_GetEvtWriter(archive, rank);
    write_rank(out, rank, ranks, rounds);
    OTF2_Archive_CloseEvtWriter(archive, out);
    OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank));
  }
  OTF2_Archive_CloseEvtFiles(archive);
  OTF2_Archive_CloseDefFiles(archive);
  write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), ranks, rounds);
  return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}

static int read_trace(const char* anchor, uint32_t ranks) {
  OTF2_Reader* reader = OTF2_Reader_Open(anchor);
  if (!reader) return 1;
  OTF2_Reader_SetSerialCollectiveCallbacks(reader);
  for (uint32_t rank = 0; rank < ranks; ++rank) OTF2_Reader_SelectLocation(reader, rank);
  OTF2_Reader_OpenEvtFiles(reader);
  for (uint32_t rank = 0; rank < ranks; ++rank) {
    uint64_t events = 0;
    OTF2_EvtReader* in = OTF2_Reader_GetEvtReader(reader, rank);
    if (OTF2_Reader_ReadAllLocalEvents(reader, in, &events) != OTF2_SUCCESS) return 1;
    OTF2_Reader_CloseEvtReader(reader, in);
  }
  return 0;
}

int main(int argc, char** argv) {
  if (argc == 4) return write_trace(argv[1], (uint32_t)atoi(argv[2]), (uint64_t)atoll(argv[3]));
  return argc == 3 ? read_trace(argv[1], (uint32_t)atoi(argv[2])) : 2;
}
