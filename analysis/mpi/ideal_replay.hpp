#pragma once

#include <optional>

#include "analysis/mpi/links.hpp"

// What a run does on an ideal network. Each location keeps all its time outside MPI, and a call lasts only as
// long as it must wait for others.
//
// Waits form one long chain through a run. If each rank played its own locations, every link between two
// ranks would cost an exchange. So one rank plays all, and the others feed it, in rounds:
//
//   owners                                         player
//   a batch of the steps that are asked for   ->   plays until every location waits or has no steps left
//                                             <-   asks for those of which less than a batch is left

namespace headroom {

/// Up to the return of a call, a location has waited so long in all.
struct IdealWait {
  ObjectIndex location = 0;
  CallIndex call = 0;
  TraceTime so_far = 0;
};

/// Collective. Uses up the steps. Returns the waits of this rank's locations, by location and call; or none,
/// if the steps wait for each other in a circle.
std::optional<std::vector<IdealWait>> replay_on_ideal_network(LinkedRun& run);

}  // namespace headroom
