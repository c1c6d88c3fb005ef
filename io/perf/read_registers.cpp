#include "io/perf/read_registers.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <bit>

#include "analysis/model/spills.hpp"
#include "io/perf/byte_cursor.hpp"

namespace headroom::perf {
namespace {

/// perf's numbers of rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi and r8 to r15. On Arm they are the encoding's.
constexpr std::array<unsigned, 16> x86_register_bits{0, 2, 3, 1, 7, 6, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23};
constexpr std::uint64_t x86_register_mask = 0xff00ff;
constexpr std::uint64_t arm_register_mask = 0xffffffff;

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
  const std::vector<SampledState> states = survey.header.events.probe_states();
  std::map<Counted, std::size_t> densest;
  for (std::size_t index = 0; index < events.size(); ++index) {
    if (!states.empty() && states[index] != SampledState::user) continue;
    std::size_t& best = densest.try_emplace(counted_by(events[index]), index).first->second;
    if (survey.event_totals[index].samples > survey.event_totals[best].samples) best = index;
  }
  std::vector<bool> is_main(events.size());
  for (const auto& [counted, index] : densest) is_main[index] = counted != Counted::other;
  return is_main;
}

}  // namespace

bool RegisterReader::finds_any_in(const Survey& survey) {
  return std::ranges::any_of(survey.header.events.all(), [](const Event& event) {
    return has_registers(event, x86_register_mask) || counted_by(event) == Counted::instructions;
  });
}

RegisterReader::RegisterReader(const Survey& survey, std::function<Binary&(const MappedFile&)> binary_of,
                               CodeSampleSink sink)
    : survey_(survey),
      binary_of_(std::move(binary_of)),
      sink_(std::move(sink)),
      is_main_event_(main_events(survey)),
      binaries_(survey.files.size()),
      has_spills_(!survey.header.events.probe_states().empty()) {}

void RegisterReader::operator()(const Sample& sample, const Mapping& mapping) {
  const Binary*& binary = binaries_[mapping.file];
  if (!binary) binary = &binary_of_(survey_.files[mapping.file]);
  if (!binary->elf) return;
  const auto address = binary->elf->address_of_offset(sample.ip - mapping.begin + mapping.file_offset);
  if (!address) return;
  const bool is_aarch64 = binary->elf->image().architecture() == "aarch64";
  sink_({.code = {binary->id, *address},
         .tid = sample.tid,
         .period = sample.period,
         .counted = counted_by(survey_.header.events.all()[sample.event]),
         .is_of_main_event = is_main_event_[sample.event],
         .registers = read_registers(sample, *address, is_aarch64) ? &registers_ : nullptr,
         .stack = stack_of(sample)});
}

std::string_view RegisterReader::stack_of(const Sample& sample) {
  if (!has_spills_) return sample.user_stack.substr(0, used_stack_bytes);
  stack_.clear();
  for (ByteCursor cursor(sample.raw); cursor.rest().size() >= sizeof(Spill);) {
    const Spill spill{cursor.u32(), cursor.u32()};
    if (spill.offset >= used_stack_bytes) continue;
    const std::size_t index = spill.offset / sizeof spill.value;
    if (index >= stack_.size()) stack_.resize(index + 1, unknown_stack_word);
    stack_[index] = spill.value;
  }
  return {reinterpret_cast<const char*>(stack_.data()), stack_.size() * sizeof(std::uint32_t)};
}

bool RegisterReader::read_registers(const Sample& sample, std::uint64_t address, bool is_aarch64) {
  // With a precise event, the address is of an earlier instruction than the registers.
  constexpr std::uint64_t precise_flags = 3U << 15;
  const Event& event = survey_.header.events.all()[sample.event];
  if (sample.user_registers.empty() || (event.flags & precise_flags) != 0 ||
      !has_registers(event, is_aarch64 ? arm_register_mask : x86_register_mask))
    return false;
  registers_.address = address;
  registers_.load_bias = sample.ip - address;
  registers_.time_ns = sample.time_ns;
  registers_.registers.resize(is_aarch64 ? 32 : 16);
  for (unsigned number = 0; number < registers_.registers.size(); ++number) {
    const unsigned bit = is_aarch64 ? number : x86_register_bits[number];
    const auto place =
        static_cast<std::size_t>(std::popcount(event.user_register_mask & ((std::uint64_t{1} << bit) - 1)));
    registers_.registers[number] = ByteCursor(sample.user_registers.substr(8 * place)).u64();
  }
  registers_.stack_pointer = registers_.registers[is_aarch64 ? 31 : 4];
  return true;
}

}  // namespace headroom::perf
