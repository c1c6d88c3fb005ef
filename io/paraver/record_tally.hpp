#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "analysis/model/trace.hpp"

namespace headroom::paraver {

/// What the reading of part of a trace has seen, beside the records. Tallies merge in any order.
struct RecordTally {
  enum Fault { malformed, unknown_thread, foreign_cpu, fault_count };

  struct Skipped {
    std::uint64_t count = 0;
    std::uint64_t first_offset = UINT64_MAX;
    std::string first_line;

    void add(std::uint64_t lines, std::uint64_t offset, std::string_view line);
    void serialize(auto& archive) { archive(count, first_offset, first_line); }
  };

  std::uint64_t records = 0;
  std::uint64_t reversed_states = 0;
  TraceTime last_time = 0;
  std::set<EventType> event_types;
  std::array<Skipped, fault_count> skipped;
  bool is_cut_off = false;

  void merge(const RecordTally& other);
  /// Completes `trace` from the tally of its whole file. Fails if that holds nothing to analyse.
  void apply_to(Trace& trace) const;

  void serialize(auto& archive) {
    archive(records, reversed_states, last_time, event_types, skipped, is_cut_off);
  }
};

}  // namespace headroom::paraver
