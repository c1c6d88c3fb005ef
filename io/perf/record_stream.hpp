#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "io/perf/header.hpp"

namespace headroom::perf {

/// The records that perf adds to those of the kernel.
enum UserRecordType : std::uint32_t {
  attribute_record = 64,
  tracing_data_record = 66,
  build_id_record = 67,
  finished_round_record = 68,
  aux_trace_record = 71,
  event_update_record = 78,
  feature_record = 80,
  compressed_record = 81,
  compressed2_record = 83,
};

struct Record {
  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  std::string_view body;  ///< valid during the visit
};

/// Visits the records of a section in file order, in constant memory; compressed ones are unpacked.
/// Damage, in the framing or thrown by `visit`, ends the section. Returns where and why, or nothing if the
/// section is sound.
std::string for_each_record(const RecordSection& section, const std::function<void(const Record&)>& visit);

}  // namespace headroom::perf
