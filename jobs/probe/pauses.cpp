// The calls by which a program pauses the collection for its whole rank: those of the ITT API, and
// MPI_Pcontrol.

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/process.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

void set_paused(bool is_paused) {
  start_process();
  const Writer writer;
  if (!writer || control->is_paused.exchange(is_paused) == is_paused) return;
  if (!writer.send(is_paused ? MessageKind::pause : MessageKind::resume)) ++control->lost_sums;
}

/// The standard leaves other levels to the tool, and has 2 flush its buffers.
template <class... Arguments>
int set_level_and_call(int level, NextFunction& next, Arguments... arguments) {
  if (level == 0 || level == 1) set_paused(level == 0);
  void* function = next.address();
  return function ? reinterpret_cast<int (*)(...)>(function)(arguments...) : 0;
}

}  // namespace

HEADROOM_EXPORT void __itt_pause() { set_paused(true); }
HEADROOM_EXPORT void __itt_resume() { set_paused(false); }
HEADROOM_EXPORT void __itt_detach() { set_paused(true); }

// Tools take further arguments, such as a region's name. Linux passes variable arguments like fixed ones, so
// these parameters carry up to seven integers or pointers and four reals on to them.
#define HEADROOM_PCONTROL(name, Level, value)                                                          \
  HEADROOM_EXPORT int name(Level level, void* a, void* b, void* c, void* d, void* e, void* f, void* g, \
                           double w, double x, double y, double z) {                                   \
    static constinit NextFunction next(#name);                                                         \
    return set_level_and_call(value, next, level, a, b, c, d, e, f, g, w, x, y, z);                    \
  }

// NOLINTBEGIN(readability-identifier-naming)
HEADROOM_PCONTROL(MPI_Pcontrol, int, level)
// What a tool that comes before the probe calls, as do most bindings for Fortran.
HEADROOM_PCONTROL(PMPI_Pcontrol, int, level)
// The others go straight into their library.
HEADROOM_PCONTROL(mpi_pcontrol_, const int*, *level)
HEADROOM_PCONTROL(mpi_pcontrol__, const int*, *level)
HEADROOM_PCONTROL(mpi_pcontrol_f08_, const int*, *level)
// NOLINTEND(readability-identifier-naming)

}  // namespace headroom::probe
