#include "io/binary/unwind_tables.hpp"

#include <llvm/BinaryFormat/Dwarf.h>

#include "io/unwind/frame_table.hpp"

namespace headroom {

std::vector<FrameEntry> read_frame_entries(const ElfImage& image) {
  namespace dwarf = llvm::dwarf;
  const ElfSection section = image.section(".eh_frame");
  const unwind::CopiedMemory memory{section.address, section.bytes};
  std::vector<FrameEntry> frames;
  unwind::for_each_frame_entry(memory, std::nullopt, [&](const unwind::FrameEntry& entry) {
    const unsigned first_rule =
        entry.program < entry.next ? unwind::read_at<std::uint8_t>(memory, entry.program).value_or(0) : 0;
    frames.push_back({entry.code_begin, entry.code_begin + entry.code_bytes,
                      first_rule == dwarf::DW_CFA_def_cfa || first_rule == dwarf::DW_CFA_def_cfa_offset ||
                          first_rule == dwarf::DW_CFA_def_cfa_expression});
  });
  return frames;
}

}  // namespace headroom
