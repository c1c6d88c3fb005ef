#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/model/samples.hpp"
#include "io/perf/address_spaces.hpp"
#include "io/perf/deferred_chains.hpp"
#include "io/perf/header.hpp"

namespace headroom::perf {

inline constexpr std::uint32_t unknown_file = 0;
inline constexpr std::uint32_t kernel_file = 1;
inline constexpr std::uint32_t truncation_file = 2;

/// The first pass over a recording: all but where its samples fall. Records are not in time order, so a
/// sample can be resolved only when all mappings are known; reading again keeps memory independent of the
/// number of samples, whatever the layout.
struct Survey {
  Header header;
  /// False: the position of a record in the file stands in for its time in `address_spaces`.
  bool has_times = false;
  AddressSpaces address_spaces;
  DeferredChains deferred_chains;
  std::vector<MappedFile> files;  ///< starts with the three above
  std::vector<SampledProcess> processes;
  std::vector<Weight> event_totals;
  std::uint64_t records = 0;
  std::uint64_t lost_records = 0;
  std::uint64_t throttlings = 0;
  bool has_switch_records = false;
  bool has_started_process = false;  ///< rather than attached to running ones
  bool saw_first_process_exit = false;
  std::string damage;  ///< where and why reading stopped early; empty if it did not
};

Survey survey_recording(const std::filesystem::path& path);

}  // namespace headroom::perf
