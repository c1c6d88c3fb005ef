#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/model/sampled_state.hpp"
#include "analysis/model/samples.hpp"

// The events of a recording, and the layout of records that they imply (linux/perf_event.h).

namespace headroom::perf {

/// Times fit so many bits, which last until the year 2116, so that sums of them cannot overflow.
inline constexpr int time_bits = 62;

struct Event {
  std::string name;
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t period_or_frequency = 0;
  std::uint64_t sample_type = 0;
  std::uint64_t read_format = 0;
  std::uint64_t flags = 0;
  std::uint64_t branch_sample_type = 0;
  std::uint64_t user_register_mask = 0;

  PeriodUnit unit() const;
  /// Only for a clock.
  double samples_per_second() const;
  bool includes_kernel() const;
  bool has_call_chains() const;
  bool has_stack_dumps() const;
  /// Samples and all other records of the kernel carry the time.
  bool has_times() const;
};

/// Views into the record; valid as long as it is.
struct Sample {
  std::size_t event = 0;
  std::uint64_t ip = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t period = 0;
  std::string_view call_chain;      ///< 8 bytes an entry
  std::string_view user_registers;  ///< 8 bytes for each bit of the event's mask; only of 64-bit tasks
  std::string_view user_stack;
  std::string_view raw;  ///< only of an event with user registers
};

/// The fields at the end of the kernel's other records; 0 where they are missing.
struct RecordOrigin {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
};

/// All functions throw Damage for bytes that do not fit.
class EventList {
 public:
  /// From a perf_event_attr of any version, and the event's 8-byte ids.
  void add(std::string_view attribute, std::string_view ids);
  void rename(std::size_t event, std::string name);
  void rename_by_id(std::uint64_t id, std::string name);

  const std::vector<Event>& all() const { return events_; }
  /// By event, if they are those of the probe's timer (io/probe/sample_events.hpp); else empty.
  std::vector<SampledState> probe_states() const;
  Sample parse_sample(std::string_view body) const;
  RecordOrigin parse_origin(std::string_view body) const;

 private:
  std::size_t event_of_sample(std::string_view body) const;

  std::vector<Event> events_;
  std::unordered_map<std::uint64_t, std::size_t> event_of_id_;
};

}  // namespace headroom::perf
