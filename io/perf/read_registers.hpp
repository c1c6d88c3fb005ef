#pragma once

#include <filesystem>
#include <functional>

#include "analysis/model/register_sample.hpp"
#include "io/perf/survey.hpp"

namespace headroom::perf {

/// Whether any event has all general registers, or counts instructions. Only the header is read, so a
/// recording in the pipe layout always may.
bool may_hold_loop_evidence(const std::filesystem::path& path);

/// One sample in user code, valid during its visit.
struct PlacedSample {
  const Sample& sample;
  const Event& event;
  Location location;
  Counted counted = Counted::other;
  /// It is of the densest event that counts this; a sparser one repeats its count.
  bool is_of_main_event = false;

  /// Nothing unless the event has all general registers. `address` is that of `location` in its ELF file.
  std::optional<RegisterSample> registers(std::uint64_t address, bool is_aarch64) const;
  /// What registers() leaves out.
  std::string_view top_of_stack() const;
};

/// In file order, which is that of time for the samples that one thread takes on one CPU.
void for_each_placed_sample(const Survey& survey, const std::function<void(const PlacedSample&)>& visit);

}  // namespace headroom::perf
