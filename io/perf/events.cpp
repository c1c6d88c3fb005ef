#include "io/perf/events.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>

#include "io/perf/byte_cursor.hpp"
#include "io/probe/sample_events.hpp"

namespace headroom::perf {
namespace {

constexpr std::uint64_t excludes_kernel_flag = 1U << 5;
constexpr std::uint64_t frequency_flag = 1U << 10;
constexpr std::uint64_t sample_id_all_flag = 1U << 18;
// Newer than the kernel headers of some clusters.
constexpr std::uint64_t read_format_lost = 1U << 4;
constexpr std::uint64_t branch_hardware_index = 1U << 17;
constexpr std::uint64_t branch_counters = 1U << 19;

/// More than a day of nanoseconds or cycles.
constexpr int period_bits = 50;

std::uint64_t fields_in(std::uint64_t bits) { return static_cast<std::uint64_t>(std::popcount(bits)); }

/// On hybrid CPUs the upper half of a hardware event's config names the kind of core.
std::uint32_t hardware_counter(const Event& event) { return static_cast<std::uint32_t>(event.config); }

/// For recordings that were killed before perf wrote the names.
std::string generic_name(const Event& event) {
  constexpr std::array hardware{"cycles",       "instructions", "cache-references",
                                "cache-misses", "branches",     "branch-misses"};
  constexpr std::array software{"cpu-clock", "task-clock", "page-faults", "context-switches"};
  if (event.type == PERF_TYPE_HARDWARE && event.config < hardware.size()) return hardware[event.config];
  if (event.type == PERF_TYPE_SOFTWARE && event.config < software.size()) return software[event.config];
  return fmt::format("type{}/config={:#x}/", event.type, event.config);
}

void skip_counter_values(ByteCursor& cursor, std::uint64_t format) {
  const std::uint64_t counters = (format & PERF_FORMAT_GROUP) != 0 ? cursor.u64() : 1;
  cursor.bytes(fields_in(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)), 8);
  cursor.bytes(counters, 8 * (1 + fields_in(format & (PERF_FORMAT_ID | read_format_lost))));
}

/// The fields between the call chain and the end of the stack dump.
void parse_user_state(ByteCursor& cursor, const Event& event, Sample& sample) {
  if ((event.sample_type & PERF_SAMPLE_RAW) != 0) sample.raw = cursor.bytes(cursor.u32());
  if ((event.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0) {
    const std::uint64_t branches = cursor.u64();
    if ((event.branch_sample_type & branch_hardware_index) != 0) cursor.u64();
    cursor.bytes(branches, (event.branch_sample_type & branch_counters) != 0 ? 32 : 24);
  }
  if (const std::uint64_t abi = cursor.u64(); abi != PERF_SAMPLE_REGS_ABI_NONE) {
    const std::string_view registers = cursor.bytes(fields_in(event.user_register_mask), 8);
    if (abi == PERF_SAMPLE_REGS_ABI_64) sample.user_registers = registers;
  }
  if ((event.sample_type & PERF_SAMPLE_STACK_USER) == 0) return;
  const std::string_view dump = cursor.bytes(cursor.u64());
  if (!dump.empty()) sample.user_stack = dump.substr(0, cursor.u64());
}

}  // namespace

PeriodUnit Event::unit() const {
  if (type == PERF_TYPE_SOFTWARE && config <= PERF_COUNT_SW_TASK_CLOCK) return PeriodUnit::nanoseconds;
  const std::uint32_t counter = hardware_counter(*this);
  const bool counts_cycles = counter == PERF_COUNT_HW_CPU_CYCLES || counter == PERF_COUNT_HW_REF_CPU_CYCLES;
  return type == PERF_TYPE_HARDWARE && counts_cycles ? PeriodUnit::cycles : PeriodUnit::other_events;
}

double Event::samples_per_second() const {
  const auto value = static_cast<double>(period_or_frequency);
  return (flags & frequency_flag) != 0 || value == 0 ? value : 1e9 / value;
}

bool Event::includes_kernel() const { return (flags & excludes_kernel_flag) == 0; }

bool Event::has_call_chains() const { return (sample_type & PERF_SAMPLE_CALLCHAIN) != 0; }

bool Event::has_stack_dumps() const {
  return (sample_type & PERF_SAMPLE_STACK_USER) != 0 && (sample_type & PERF_SAMPLE_REGS_USER) != 0;
}

bool Event::has_times() const {
  return (sample_type & PERF_SAMPLE_TIME) != 0 && (flags & sample_id_all_flag) != 0;
}

void EventList::add(std::string_view attribute, std::string_view ids) {
  std::string padded(attribute);
  padded.resize(PERF_ATTR_SIZE_VER3);
  const auto field = [&](std::size_t offset) { return ByteCursor(std::string_view(padded).substr(offset)); };
  Event event{.type = field(0).u32(),
              .config = field(8).u64(),
              .period_or_frequency = field(16).u64(),
              .sample_type = field(24).u64(),
              .read_format = field(32).u64(),
              .flags = field(40).u64(),
              .branch_sample_type = field(72).u64(),
              .user_register_mask = field(80).u64()};
  event.name = generic_name(event);
  for (ByteCursor cursor(ids); cursor.rest().size() >= 8;) event_of_id_[cursor.u64()] = events_.size();
  events_.push_back(std::move(event));
}

void EventList::rename(std::size_t event, std::string name) {
  if (event < events_.size() && !name.empty()) events_[event].name = std::move(name);
}

void EventList::rename_by_id(std::uint64_t id, std::string name) {
  if (const auto found = event_of_id_.find(id); found != event_of_id_.end())
    rename(found->second, std::move(name));
}

std::size_t EventList::event_of_sample(std::string_view body) const {
  if (events_.size() == 1) return 0;
  if (events_.empty()) throw Damage("a sample comes before any event");
  // perf gives all events of a recording their id at one place.
  const std::uint64_t type = events_.front().sample_type;
  ByteCursor cursor(body);
  if ((type & PERF_SAMPLE_IDENTIFIER) == 0) {
    if ((type & PERF_SAMPLE_ID) == 0) throw Damage("a sample does not say which event it belongs to");
    cursor.bytes(fields_in(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)),
                 8);
  }
  const auto found = event_of_id_.find(cursor.u64());
  if (found == event_of_id_.end()) throw Damage("a sample belongs to no event of the recording");
  return found->second;
}

std::vector<SampledState> EventList::probe_states() const {
  const auto& names = probe::sample_event_names;
  std::vector<SampledState> states;
  for (const Event& event : events_) {
    if (event.unit() != PeriodUnit::nanoseconds || !event.has_call_chains()) return {};
    auto place = static_cast<std::size_t>(std::ranges::find(names, event.name) - names.begin());
    // A recorder that is killed leaves the events in their order, but without names.
    if (event.name == generic_name(event) && events_.size() == names.size()) place = states.size();
    if (place == names.size()) return {};
    states.push_back(static_cast<SampledState>(place));
  }
  return states;
}

[[gnu::flatten]] Sample EventList::parse_sample(std::string_view body) const {
  const std::size_t index = event_of_sample(body);
  const Event& event = events_[index];
  const auto has = [type = event.sample_type](std::uint64_t field) { return (type & field) != 0; };
  ByteCursor cursor(body);
  if (has(PERF_SAMPLE_IDENTIFIER)) cursor.u64();
  const std::uint64_t ip = has(PERF_SAMPLE_IP) ? cursor.u64() : 0;
  const std::uint32_t pid = has(PERF_SAMPLE_TID) ? cursor.u32() : 0;
  const std::uint32_t tid = has(PERF_SAMPLE_TID) ? cursor.u32() : 0;
  const std::uint64_t time_ns = has(PERF_SAMPLE_TIME) ? cursor.u64() : 0;
  for (const auto unused : {PERF_SAMPLE_ADDR, PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU}) {
    if (has(unused)) cursor.u64();
  }
  const std::uint64_t period = has(PERF_SAMPLE_PERIOD) ? cursor.u64() : event.period_or_frequency;
  if ((time_ns >> time_bits | period >> period_bits) != 0) [[unlikely]] {
    throw Damage("a sample's time or period is out of range");
  }
  if (has(PERF_SAMPLE_READ)) skip_counter_values(cursor, event.read_format);
  const std::string_view call_chain = has(PERF_SAMPLE_CALLCHAIN) ? cursor.bytes(cursor.u64(), 8) : "";
  // Clearing a whole Sample first would take as long as parsing it.
  Sample sample{index, ip, pid, tid, time_ns, period, call_chain, {}, {}, {}};
  if (has(PERF_SAMPLE_REGS_USER)) parse_user_state(cursor, event, sample);
  return sample;
}

RecordOrigin EventList::parse_origin(std::string_view body) const {
  if (events_.empty() || body.size() < 8) return {};
  const Event* event = &events_.front();
  if ((event->sample_type & PERF_SAMPLE_IDENTIFIER) != 0) {
    // Records that perf makes up itself have id 0 and the first event's layout.
    const auto found = event_of_id_.find(ByteCursor(body.substr(body.size() - 8)).u64());
    if (found != event_of_id_.end()) event = &events_[found->second];
  }
  if ((event->flags & sample_id_all_flag) == 0) return {};
  const std::uint64_t size =
      8 * fields_in(event->sample_type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                          PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
  if (size > body.size()) throw Damage("a record is shorter than its fields");
  ByteCursor cursor(body.substr(body.size() - size));
  RecordOrigin origin;
  if ((event->sample_type & PERF_SAMPLE_TID) != 0) {
    origin.pid = cursor.u32();
    origin.tid = cursor.u32();
  }
  if ((event->sample_type & PERF_SAMPLE_TIME) != 0) origin.time_ns = cursor.u64();
  if (origin.time_ns >> time_bits != 0) throw Damage("a record's time is out of range");
  return origin;
}

}  // namespace headroom::perf
