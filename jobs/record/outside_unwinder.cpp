#include "jobs/record/outside_unwinder.hpp"

#include <sys/uio.h>

#include <cstring>
#include <map>
#include <span>

#include "io/probe/probe_file.hpp"
#include "io/unwind/frame_table.hpp"
#include "io/unwind/stack_walk.hpp"
#include "jobs/probe/process_memory.hpp"

namespace headroom::jobs {
namespace {

std::string chain_text(std::span<const std::uint64_t> chain) {
  return {reinterpret_cast<const char*>(chain.data()), chain.size_bytes()};
}

}  // namespace

/// A copy of the innermost frames, which change soonest. The others are read in place.
struct BlockedStack {
  probe::ProcessMemory live;
  std::uint64_t copy_begin = 0;
  std::size_t copy_bytes = 0;
  std::array<char, 32 << 10> copy;

  bool read(std::uint64_t address, void* to, std::size_t bytes) {
    const std::uint64_t offset = address - copy_begin;
    if (offset > copy_bytes || bytes > copy_bytes - offset) return live.read(address, to, bytes);
    std::memcpy(to, &copy[offset], bytes);
    return true;
  }
};

/// As unwind::StackWalk needs it.
struct OutsideUnwinder::Space {
  const MappedCode& mapped;
  std::uint32_t image = 0;
  probe::ProcessMemory code;
  BlockedStack stack;
  unwind::RuleInterpreter interpreter;
  unwind::StackWalk walker;
  /// By file, its index of frames, and instruction.
  std::map<std::array<std::uint64_t, 3>, std::optional<unwind::Rules>> known_rules;

  std::span<std::uint64_t> walk(std::uint32_t of_image, std::uint32_t tid, const unwind::Frame& frame) {
    constexpr std::size_t most_rules = 4096;
    if (known_rules.size() > most_rules) known_rules.clear();
    image = of_image;
    code.open(tid);
    stack.live.open(tid);
    walker.frame = frame;
    return walker.walk(*this);
  }

  bool is_code(std::uint64_t address) const { return mapped.mapping_at(image, address) != nullptr; }
  static bool is_outermost(const unwind::Frame& /*frame*/) { return false; }
  bool is_hidden(std::uint64_t address) const {
    const CodeMapping* mapping = mapped.mapping_at(image, address);
    return mapping && mapped.files()[mapping->file].base_name() == probe::library_name;
  }

  bool find_rules(unwind::RuleSource source, const unwind::Frame& frame, unwind::Rules& rules) {
    if (source == unwind::RuleSource::epilogue)
      return unwind::EpilogueReader::find_rules(code, frame.machine, frame.pc, rules);
    const std::uint64_t instruction = frame.instruction();
    const CodeMapping* mapping = mapped.mapping_at(image, instruction);
    if (!mapping || mapping->frame_index == 0) return false;
    const auto [known, is_new] = known_rules.try_emplace({mapping->file, mapping->frame_index, instruction});
    if (is_new &&
        interpreter.find_rules(code, unwind::find_frame_entry(code, mapping->frame_index, instruction),
                               instruction, rules))
      known->second = rules;
    if (known->second) rules = *known->second;
    return known->second.has_value();
  }
};

OutsideUnwinder::OutsideUnwinder(const MappedCode& code) : space_(new Space{code}) {}
OutsideUnwinder::~OutsideUnwinder() = default;

void OutsideUnwinder::copy_stack(std::uint32_t tid, std::uint64_t stack_pointer) {
  BlockedStack& stack = space_->stack;
  const iovec to{stack.copy.data(), stack.copy.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the program
  const iovec from{reinterpret_cast<void*>(stack_pointer), stack.copy.size()};
  stack.copy_begin = stack_pointer;
  stack.copy_bytes = static_cast<std::size_t>(
      std::max<ssize_t>(::process_vm_readv(static_cast<pid_t>(tid), &to, 1, &from, 1, 0), 0));
}

std::string OutsideUnwinder::chain_at(std::uint32_t image, std::uint32_t tid, std::uint64_t pc) {
  unwind::Frame frame{.pc = pc};
  frame.registers[unwind::stack_register(frame.machine)] = space_->stack.copy_begin;
  const std::span chain = space_->walk(image, tid, frame);
  // A return address that is in no known register reads as 0, like that of the outermost frame.
  if (chain.size() == 1) return truncated_at(pc);
  return chain_text(space_->is_hidden(pc) && chain[1] != 0 ? chain.subspan(1) : chain);
}

std::string OutsideUnwinder::chain_of_call(std::uint32_t image, std::uint32_t tid,
                                           const probe::WaitPlace& place) {
  unwind::Frame frame{.is_interrupted = false, .pc = place.return_address};
  frame.registers[unwind::stack_register(frame.machine)] = place.stack_pointer;
  frame.registers[unwind::frame_register(frame.machine)] = place.frame_pointer;
  space_->stack.copy_bytes = 0;
  const std::span chain = space_->walk(image, tid, frame);
  if (!place.callee) return chain_text(chain);
  const auto callee = reinterpret_cast<std::uint64_t>(place.callee);
  return chain_text({&callee, 1}) +
         chain_text(chain.subspan(space_->is_hidden(place.return_address) ? 1 : 0));
}

std::string OutsideUnwinder::truncated_at(std::uint64_t pc) {
  return chain_text(std::array<std::uint64_t, 2>{pc, 0});
}

}  // namespace headroom::jobs
