#include "jobs/record/copied_stacks.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/probe/probe_file.hpp"
#include "io/unwind/frame_table.hpp"
#include "io/unwind/stack_walk.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/process.hpp"

namespace headroom::jobs {
namespace {

/// From perf's order of registers to DWARF's.
unwind::Frame frame_at(const probe::Registers& registers) {
  unwind::Frame frame{.pc = registers[probe::pc_register]};
  if (unwind::this_machine == unwind::Machine::aarch64) {
    std::copy_n(registers.begin(), std::min(registers.size(), frame.registers.size()),
                frame.registers.begin());
    static const unsigned bits = vector_bits();
    frame.vector_granules = static_cast<std::uint8_t>(bits / 64);
    return frame;
  }
  constexpr std::array<std::size_t, 16> places{0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16};
  std::ranges::transform(places, frame.registers.begin(),
                         [&](std::size_t place) { return registers[place]; });
  return frame;
}

}  // namespace

std::optional<recording::ElfHeaders> CodeFile::open() const {
  if (file_.path == "[vdso]") {  // the kernel gives every process the same
    return recording::ElfHeaders::of([](std::uint64_t offset, std::uint64_t count) {
      std::string bytes(count, '\0');
      const Descriptor memory(::open("/proc/self/mem", O_RDONLY | O_CLOEXEC));
      const auto address = static_cast<off_t>(::getauxval(AT_SYSINFO_EHDR) + offset);
      bytes.resize(static_cast<std::size_t>(
          std::max<ssize_t>(::pread(memory.number(), bytes.data(), count, address), 0)));
      return bytes;
    });
  }
  auto elf = recording::ElfHeaders::at(file_.path);
  return elf && elf->build_id() == file_.build_id ? elf : std::nullopt;
}

void CodeFile::note_sample() {
  if (std::exchange(is_sampled_, true)) return;
  const std::optional<recording::ElfHeaders> elf = open();
  if (!elf) return;
  segments_ = elf->segments();
  frame_index_ = elf->section(".eh_frame_hdr").address;
  if (frame_index_ != 0) return;
  const recording::ElfHeaders::Part table = elf->section(".eh_frame");
  for (std::uint64_t next = table.address; next - table.address < table.size;) {
    const unwind::FrameEntry entry = unwind::read_frame_entry(*this, next);
    if (entry.code_bytes > 0) frame_entries_[entry.code_begin] = entry.address;
    if (entry.next <= next) break;
    next = entry.next;
  }
}

std::optional<std::uint64_t> CodeFile::address_of(std::uint64_t file_offset) const {
  for (const auto& segment : segments_) {
    if (segment.is_code && file_offset - segment.file_offset < segment.size)
      return segment.address + (file_offset - segment.file_offset);
  }
  return std::nullopt;
}

bool CodeFile::read(std::uint64_t address, void* to, std::size_t bytes) {
  constexpr std::uint64_t piece_bytes = 128 << 10;
  constexpr std::uint64_t overlap_bytes = 16;  // so that no field spans two pieces
  const auto segment = std::ranges::find_if(
      segments_, [&](const auto& candidate) { return address - candidate.address < candidate.size; });
  if (segment == segments_.end()) return false;
  const std::uint64_t offset = segment->file_offset + (address - segment->address);
  const std::uint64_t skipped = offset % piece_bytes;
  const auto [piece, is_new] = pieces_.try_emplace(offset - skipped);
  if (const auto elf = is_new ? open() : std::nullopt)
    piece->second = elf->bytes_of({.file_offset = piece->first, .size = piece_bytes + overlap_bytes});
  return skipped < piece->second.size() &&
         piece->second.copy(static_cast<char*>(to), bytes, skipped) == bytes;
}

std::uint64_t CodeFile::frame_entry_for(std::uint64_t instruction) {
  if (frame_index_ != 0) return unwind::find_frame_entry(*this, frame_index_, instruction).address;
  const auto next = frame_entries_.upper_bound(instruction);
  return next == frame_entries_.begin() ? 0 : std::prev(next)->second;
}

/// What unwind::StackWalk asks of a process.
class AddressSpace::Walked {
 public:
  struct StackCopy {
    std::uint64_t address = 0;
    std::string_view copy;

    bool read(std::uint64_t from, void* to, std::size_t bytes) const {
      return from - address < copy.size() &&
             copy.copy(static_cast<char*>(to), bytes, from - address) == bytes;
    }
  };

  /// A table lies beside the code that it describes, so it is read from the file of the latest instruction.
  struct Code {
    const AddressSpace& space;
    CodeFile* file = nullptr;
    std::uint64_t bias = 0;

    bool turn_to(std::uint64_t instruction) {
      const Range* range = space.find(instruction);
      if (!range) return false;
      range->file->note_sample();
      const auto address = range->file->address_of(instruction - range->begin + range->file_offset);
      if (!address) return false;
      file = range->file;
      bias = instruction - *address;
      return true;
    }
    bool read(std::uint64_t address, void* to, std::size_t bytes) {
      turn_to(address);
      return file && file->read(address - bias, to, bytes);
    }
  };

  Walked(AddressSpace& space, const StackCopy& copy) : code{space}, stack(copy), space_(space) {}

  bool is_code(std::uint64_t address) const { return space_.find(address) != nullptr; }
  bool is_outermost(const unwind::Frame&) const { return false; }
  bool is_hidden(std::uint64_t address) const {
    const Range* range = space_.find(address);
    return range && range->file->file().path.ends_with(probe::library_name);
  }
  bool find_rules(unwind::RuleSource source, const unwind::Frame& frame, unwind::Rules& rules) {
    const std::uint64_t instruction = frame.instruction();
    if (!code.turn_to(instruction)) return false;
    // A table that leads past the end of the copy is right, and guesses could only name wrong callers.
    if (source == unwind::RuleSource::epilogue)
      return !has_table_ && unwind::EpilogueReader::find_rules(code, frame.machine, frame.pc, rules);
    const auto [known, is_new] = space_.rules_.try_emplace(instruction);
    if (const std::uint64_t entry = is_new ? code.file->frame_entry_for(instruction - code.bias) : 0) {
      const unwind::FrameEntry found = unwind::read_frame_entry(code, entry + code.bias);
      if (unwind::RuleInterpreter().find_rules(code, found, instruction, rules)) known->second = rules;
    }
    if (known->second) rules = *known->second;
    return has_table_ = known->second.has_value();
  }

  Code code;
  StackCopy stack;

 private:
  AddressSpace& space_;
  bool has_table_ = false;
};

const AddressSpace::Range* AddressSpace::find(std::uint64_t address) const {
  const auto found = by_end_.upper_bound(address);
  return found == by_end_.end() || address < found->second.begin ? nullptr : &found->second;
}

bool AddressSpace::map(std::uint64_t begin, std::uint64_t end, std::uint64_t file_offset, CodeFile& file) {
  const Range range{begin, file_offset, &file};
  auto next = by_end_.upper_bound(begin);
  if (next != by_end_.end() && next->first == end && next->second == range) return false;
  while (next != by_end_.end() && next->second.begin < end) {
    const auto [old_end, old] = *next;
    next = by_end_.erase(next);
    if (old.begin < begin) by_end_[begin] = old;
    if (old_end > end) by_end_[old_end] = {end, old.file_offset + (end - old.begin), old.file};
    rules_.clear();
  }
  by_end_[end] = range;
  return true;
}

std::vector<std::uint64_t> AddressSpace::unwind(const probe::Registers& registers, std::string_view stack) {
  constexpr std::size_t most_rules = 20'000;
  if (rules_.size() > most_rules) rules_.clear();
  unwind::StackWalk walk;
  walk.frame = frame_at(registers);
  Walked space(*this, {walk.frame.stack_pointer(), stack});
  const std::span<const std::uint64_t> chain = walk.walk(space);
  return {chain.begin(), chain.end()};
}

unwind::Spills AddressSpace::find_spills(const probe::Registers& registers, std::string_view stack) {
  const unwind::Frame frame = frame_at(registers);
  Walked space(*this, {frame.stack_pointer(), stack});
  unwind::Spills spills;
  unwind::SpillFinder(space.code, space.stack, frame, spills).find();
  return spills;
}

}  // namespace headroom::jobs
