#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/table.hpp"

// What the gate keeps of a store.

namespace headroom {

/// What must be equal for two nights to be comparable. The build and the host are not among them: they are
/// what a regression is blamed on. Histories hold these names and values, so their form must stay.
enum Aspect : std::size_t {
  name_aspect,
  program_aspect,
  arguments_aspect,
  layout_aspect,
  cpu_aspect,
  phase_aspect
};
inline constexpr std::array<std::string_view, 6> aspect_names{"configuration", "program", "arguments",
                                                              "layout",        "cpu",     "phase"};
using Setup = std::array<std::string, aspect_names.size()>;

/// The repetitions of one configuration whose wall time is sound.
struct GroupTiming {
  Setup setup;
  Texts runs;
  Reals elapsed_s;      ///< of each run
  std::string problem;  ///< why there is no run
};

/// `accept` and `pin` are a user's decisions about an earlier night.
enum class EntryKind { night, accept, pin };
inline constexpr std::array<std::string_view, 3> entry_kind_names{"night", "accept", "pin"};

struct HistoryEntry {
  std::int64_t number = 0;  ///< its place in the history
  EntryKind kind = EntryKind::night;
  std::string digest;  ///< identifies the night
  std::string store;   ///< the path that was checked
  std::string date;    ///< of the first run; empty if unknown
  std::vector<GroupTiming> measurements;
};

}  // namespace headroom
