#include "io/perf/read_registers.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <bit>

#include "io/perf/byte_cursor.hpp"
#include "io/perf/record_stream.hpp"

namespace headroom::perf {
namespace {

/// perf's numbers of rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi and r8 to r15. On Arm they are the encoding's.
constexpr std::array<unsigned, 16> x86_register_bits{0, 2, 3, 1, 7, 6, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23};
constexpr std::uint64_t x86_register_mask = 0xff00ff;
constexpr std::uint64_t arm_register_mask = 0xffffffff;
/// The frame of the sampled function is all that matters, and few are larger.
constexpr std::size_t most_stack_bytes = 4096;

bool has_registers(const Event& event, std::uint64_t mask) {
  return (event.sample_type & PERF_SAMPLE_REGS_USER) != 0 && (event.user_register_mask & mask) == mask;
}

Counted counted_by(const Event& event) {
  if (event.unit() == PeriodUnit::nanoseconds) return Counted::nanoseconds;
  if (event.type != PERF_TYPE_HARDWARE) return Counted::other;
  switch (static_cast<std::uint32_t>(event.config)) {
    case PERF_COUNT_HW_CPU_CYCLES:
      return Counted::cycles;
    case PERF_COUNT_HW_INSTRUCTIONS:
      return Counted::instructions;
    case PERF_COUNT_HW_BRANCH_MISSES:
      return Counted::branch_misses;
    default:
      return Counted::other;
  }
}

std::vector<bool> main_events(const Survey& survey) {
  const std::vector<Event>& events = survey.header.events.all();
  std::map<Counted, std::size_t> densest;
  for (std::size_t index = 0; index < events.size(); ++index) {
    std::size_t& best = densest.try_emplace(counted_by(events[index]), index).first->second;
    if (survey.event_totals[index].samples > survey.event_totals[best].samples) best = index;
  }
  std::vector<bool> is_main(events.size());
  for (const auto& [counted, index] : densest) is_main[index] = counted != Counted::other;
  return is_main;
}

}  // namespace

bool may_hold_loop_evidence(const std::filesystem::path& path) {
  const Header header = read_header(path);
  return header.is_pipe || std::ranges::any_of(header.events.all(), [](const Event& event) {
           return has_registers(event, x86_register_mask) || counted_by(event) == Counted::instructions;
         });
}

std::optional<RegisterSample> PlacedSample::registers(std::uint64_t address, bool is_aarch64) const {
  // With a precise event, the address is of an earlier instruction than the registers.
  constexpr std::uint64_t precise_flags = 3U << 15;
  if (sample.user_registers.empty() || (event.flags & precise_flags) != 0 ||
      !has_registers(event, is_aarch64 ? arm_register_mask : x86_register_mask))
    return std::nullopt;
  RegisterSample result{address, sample.ip - address, sample.time_ns,
                        std::vector<std::uint64_t>(is_aarch64 ? 32 : 16)};
  for (unsigned number = 0; number < result.registers.size(); ++number) {
    const unsigned bit = is_aarch64 ? number : x86_register_bits[number];
    const auto place =
        static_cast<std::size_t>(std::popcount(event.user_register_mask & ((std::uint64_t{1} << bit) - 1)));
    result.registers[number] = ByteCursor(sample.user_registers.substr(8 * place)).u64();
  }
  result.stack_pointer = result.registers[is_aarch64 ? 31 : 4];
  return result;
}

std::string_view PlacedSample::top_of_stack() const { return sample.user_stack.substr(0, most_stack_bytes); }

void for_each_placed_sample(const Survey& survey, const std::function<void(const PlacedSample&)>& visit) {
  const std::vector<bool> is_main = main_events(survey);
  std::uint64_t position = 0;
  const auto note = [&](const Record& record) {
    ++position;
    if (record.type != PERF_RECORD_SAMPLE) return;
    const Sample sample = survey.header.events.parse_sample(record.body);
    const Mapping* mapping =
        survey.address_spaces.find(sample.pid, sample.ip, survey.has_times ? sample.time_ns : position);
    if (!mapping) return;
    const Event& event = survey.header.events.all()[sample.event];
    visit({sample,
           event,
           {mapping->file, sample.ip - mapping->begin + mapping->file_offset},
           counted_by(event),
           is_main[sample.event]});
  };
  for (const RecordSection& section : survey.header.sections) for_each_record(section, note);
}

}  // namespace headroom::perf
