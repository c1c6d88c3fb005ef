#include "io/perf/call_frames.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <libelf.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <variant>
#include <vector>

#include "io/binary/dwarf_sections.hpp"
#include "io/perf/frame_rules.hpp"
#include "io/perf/integer_map.hpp"

namespace headroom::perf {

struct CallFrames::Tables {
  std::optional<ElfImage> image;
  std::unique_ptr<Elf, decltype(&elf_end)> elf{nullptr, &elf_end};
  /// libdw writes to a file whose debug sections it inflates, so .debug_frame is read from a copy.
  std::string copy;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_of_copy{nullptr, &elf_end};
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame{nullptr, &dwarf_cfi_end};
  std::optional<std::unique_ptr<Dwarf, decltype(&dwarf_end)>> debug_info;
  using Rules = std::variant<PlainRules, FrameRules>;
  std::vector<Rules> rules;
  IntegerMap<std::uint32_t> number_by_offset;  ///< in `rules`, from 1

  Dwarf_CFI* debug_frame() {
    if (!debug_info) {
      if (!has_dwarf_section(*image, "frame")) return nullptr;
      copy = image->contents();
      elf_of_copy.reset(elf_memory(copy.data(), copy.size()));
      debug_info.emplace(dwarf_begin_elf(elf_of_copy.get(), DWARF_C_READ, nullptr), &dwarf_end);
    }
    return dwarf_getcfi(debug_info->get());
  }

  bool is_in_plt(std::uint64_t address) const {
    return std::ranges::any_of(image->sections(), [&](const ElfSection& section) {
      return address - section.address < section.size && section.name.starts_with(".plt");
    });
  }

  /// Of code that was just called. Some linkers describe no frames for their PLT stubs, which are such code.
  FrameRules rules_at_entry() const {
    if (image->architecture() == "aarch64")
      return {.cfa = {{.atom = DW_OP_breg31}}, .return_address = {{.atom = DW_OP_regx, .number = 30}}};
    return {.cfa = {{.atom = DW_OP_breg7, .number = 8}}, .return_address = {{.atom = DW_OP_breg7}}};
  }

  FrameRules look_up(std::uint64_t file_offset) {
    if (!image) return {};
    for (const ElfSegment& segment : image->segments()) {
      if (file_offset - segment.file_offset >= segment.file_size) continue;
      const std::uint64_t address = segment.address + (file_offset - segment.file_offset);
      Dwarf_Frame* frame = nullptr;
      if (dwarf_cfi_addrframe(eh_frame.get(), address, &frame) != 0 &&
          dwarf_cfi_addrframe(debug_frame(), address, &frame) != 0)
        return is_in_plt(address) ? rules_at_entry() : FrameRules{};
      const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owned(frame, &std::free);
      return rules_of(frame);
    }
    return {};
  }
};

CallFrames::CallFrames(std::optional<ElfImage> binary) : tables_(std::make_unique<Tables>()) {
  if (!binary) return;
  elf_version(EV_CURRENT);
  const std::string_view bytes = tables_->image.emplace(std::move(*binary)).contents();
  tables_->elf.reset(elf_memory(const_cast<char*>(bytes.data()), bytes.size()));
  tables_->eh_frame.reset(dwarf_getcfi_elf(tables_->elf.get()));
}

CallFrames::~CallFrames() = default;

Unwound CallFrames::step(std::uint64_t file_offset, FrameState& frame) {
  std::uint32_t& number = tables_->number_by_offset[file_offset];
  if (number == 0) {
    FrameRules rules = tables_->look_up(file_offset);
    std::optional<PlainRules> plain = plain_form(rules, frame);
    tables_->rules.push_back(plain ? Tables::Rules(std::move(*plain)) : Tables::Rules(std::move(rules)));
    number = static_cast<std::uint32_t>(tables_->rules.size());
  }
  return std::visit([&](const auto& rules) { return step_by(rules, frame); }, tables_->rules[number - 1]);
}

}  // namespace headroom::perf
