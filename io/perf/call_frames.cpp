#include "io/perf/call_frames.hpp"

#include <algorithm>
#include <vector>

#include "io/binary/dwarf_sections.hpp"
#include "io/perf/integer_map.hpp"
#include "io/unwind/frame_step.hpp"
#include "io/unwind/frame_table.hpp"

namespace headroom::perf {

/// .eh_frame or .debug_frame.
class FrameSection {
 public:
  FrameSection(const unwind::CopiedMemory& memory, bool is_debug_frame)
      : memory_(memory), debug_frame_(is_debug_frame ? std::optional(memory.begin) : std::nullopt) {
    unwind::for_each_frame_entry(memory_, debug_frame_, [&](const unwind::FrameEntry& entry) {
      entries_.emplace_back(entry.code_begin, entry.address);
    });
    std::ranges::sort(entries_);
  }

  const unwind::CopiedMemory& memory() const { return memory_; }

  bool find_rules(std::uint64_t address, unwind::Rules& rules) const {
    const auto next = std::ranges::upper_bound(entries_, std::pair(address, UINT64_MAX));
    return next != entries_.begin() &&
           unwind::RuleInterpreter().find_rules(
               memory_, unwind::read_frame_entry(memory_, next[-1].second, debug_frame_), address, rules);
  }

 private:
  unwind::CopiedMemory memory_;
  std::optional<std::uint64_t> debug_frame_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> entries_;  ///< each one's code, and its own address
};

struct PlaceRules {
  unwind::Rules rules;
  unwind::CopiedMemory table;
};

struct CallFrames::Tables {
  std::optional<ElfImage> image;
  std::optional<FrameSection> eh_frame;
  std::optional<FrameSection> debug_frame;
  std::vector<std::shared_ptr<const void>> buffers;
  std::vector<std::optional<PlaceRules>> rules;
  IntegerMap<std::uint32_t> number_by_offset;  ///< in `rules`, from 1

  const FrameSection& section(bool is_debug_frame) {
    if (!is_debug_frame) {
      const ElfSection found = eh_frame ? ElfSection{} : image->section(".eh_frame");
      return eh_frame ? *eh_frame : eh_frame.emplace(unwind::CopiedMemory{found.address, found.bytes}, false);
    }
    try {
      if (!debug_frame) debug_frame.emplace(unwind::CopiedMemory{0, debug_frame_of(*image, buffers)}, true);
    } catch (const DwarfError&) {
      debug_frame.emplace(unwind::CopiedMemory{}, true);
    }
    return *debug_frame;
  }

  bool is_in_plt(std::uint64_t address) const {
    return std::ranges::any_of(image->sections(), [&](const ElfSection& each) {
      return address - each.address < each.size && each.name.starts_with(".plt");
    });
  }

  std::optional<PlaceRules> look_up(std::uint64_t file_offset, unwind::Machine machine) {
    if (!image) return {};
    for (const ElfSegment& segment : image->segments()) {
      if (file_offset - segment.file_offset >= segment.file_size) continue;
      const std::uint64_t address = segment.address + (file_offset - segment.file_offset);
      for (const bool is_debug_frame : {false, true}) {
        const FrameSection& table = section(is_debug_frame);
        if (unwind::Rules found; table.find_rules(address, found)) return PlaceRules{found, table.memory()};
      }
      // Some linkers describe no frames for their PLT stubs.
      if (is_in_plt(address)) return PlaceRules{unwind::rules_at_entry(machine)};
    }
    return {};
  }
};

CallFrames::CallFrames(std::optional<ElfImage> binary) : tables_(std::make_unique<Tables>()) {
  tables_->image = std::move(binary);
}

CallFrames::~CallFrames() = default;

Unwound CallFrames::step(std::uint64_t file_offset, FrameState& frame) {
  std::uint32_t& number = tables_->number_by_offset[file_offset];
  if (number == 0) {
    tables_->rules.push_back(tables_->look_up(file_offset, frame.machine));
    number = static_cast<std::uint32_t>(tables_->rules.size());
  }
  const std::optional<PlaceRules>& found = tables_->rules[number - 1];
  return found ? frame.step(found->rules, found->table) : Unwound::stuck;
}

}  // namespace headroom::perf
