#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/model/events.hpp"
#include "analysis/model/trace.hpp"

namespace headroom::otf2 {

/// What the events of an archive refer to. Its threads are those of the trace's layout, and its processes the
/// tasks, in the order of their MPI ranks.
struct Definitions {
  struct Thread {
    std::uint64_t id = 0;
    std::uint64_t declared_events = 0;  ///< false in the traces of some writers

    void serialize(auto& archive) { archive(id, declared_events); }
  };
  struct Region {
    std::string name;
    RegionRole role = RegionRole::function;
    bool is_barrier = false;  ///< of a team; the other regions with that role wait for locks or tasks

    void serialize(auto& archive) { archive(name, role, is_barrier); }
  };
  struct Group {
    std::vector<ObjectIndex> members;  ///< the first thread of each one's task; no_object if it has none
    bool is_self = false;
    bool counts_world_ranks = false;  ///< events name its members by their place in `world`

    void serialize(auto& archive) { archive(members, is_self, counts_world_ranks); }
  };
  /// The places of two counters among the values of a metric record.
  struct Counters {
    int instructions = -1;
    int cycles = -1;

    void serialize(auto& archive) { archive(instructions, cycles); }
  };

  std::uint64_t origin = 0;  ///< of the times
  std::vector<Thread> threads;
  bool has_own_definitions = false;  ///< in a file for each thread
  std::vector<Region> regions;       ///< one for each name
  std::map<std::uint32_t, RegionId> region_of_id;
  std::map<std::uint32_t, std::uint32_t> region_id_of_context;
  std::vector<ObjectIndex> world;
  std::map<std::uint32_t, Group> groups;
  std::map<std::uint32_t, std::vector<std::uint32_t>>
      groups_of_communicator;  ///< two for an intercommunicator
  std::map<std::uint32_t, Counters> counters;

  void serialize(auto& archive) {
    archive(origin, threads, has_own_definitions, regions, region_of_id, region_id_of_context, world, groups,
            groups_of_communicator, counters);
  }
};

/// Also fills the layout, the clock rate and the names of `header`, whose `source` is the anchor file.
Definitions read_definitions(TraceHeader& header, Diagnostics& diagnostics);

}  // namespace headroom::otf2
