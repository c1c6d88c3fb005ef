#include "io/perf/call_frames.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <cstdlib>
#include <variant>
#include <vector>

#include "io/perf/frame_rules.hpp"
#include "io/perf/integer_map.hpp"

namespace headroom::perf {

struct CallFrames::Tables {
  std::unique_ptr<Elf, decltype(&elf_end)> elf{nullptr, &elf_end};
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame{nullptr, &dwarf_cfi_end};
  std::optional<std::unique_ptr<Dwarf, decltype(&dwarf_end)>> debug_info;
  std::vector<GElf_Phdr> segments;
  using Rules = std::variant<PlainRules, FrameRules>;
  std::vector<Rules> rules;
  IntegerMap<std::uint32_t> number_by_offset;  ///< in `rules`, from 1

  Dwarf_CFI* debug_frame() {
    if (!debug_info) debug_info.emplace(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr), &dwarf_end);
    return dwarf_getcfi(debug_info->get());
  }

  bool is_in_plt(std::uint64_t address) const {
    std::size_t names = 0;
    elf_getshdrstrndx(elf.get(), &names);
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
      GElf_Shdr header;
      if (!gelf_getshdr(section, &header) || address - header.sh_addr >= header.sh_size) continue;
      const char* name = elf_strptr(elf.get(), names, header.sh_name);
      if (name && std::string_view(name).starts_with(".plt")) return true;
    }
    return false;
  }

  /// Of code that was just called. Some linkers describe no frames for their PLT stubs, which are such code.
  FrameRules rules_at_entry() const {
    GElf_Ehdr header;
    if (gelf_getehdr(elf.get(), &header) && header.e_machine == EM_AARCH64)
      return {.cfa = {{.atom = DW_OP_breg31}}, .return_address = {{.atom = DW_OP_regx, .number = 30}}};
    return {.cfa = {{.atom = DW_OP_breg7, .number = 8}}, .return_address = {{.atom = DW_OP_breg7}}};
  }

  FrameRules look_up(std::uint64_t file_offset) {
    for (const GElf_Phdr& segment : segments) {
      if (file_offset - segment.p_offset >= segment.p_filesz) continue;
      const std::uint64_t address = segment.p_vaddr + (file_offset - segment.p_offset);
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

CallFrames::CallFrames(const std::filesystem::path& binary) : tables_(std::make_unique<Tables>()) {
  elf_version(EV_CURRENT);
  const int descriptor = open(binary.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  tables_->elf.reset(elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, nullptr));
  Elf* elf = tables_->elf.get();
  elf_cntl(elf, ELF_C_FDREAD);
  close(descriptor);
  std::size_t count = 0;
  if (elf_getphdrnum(elf, &count) != 0) return;
  for (std::size_t index = 0; index < count; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf, static_cast<int>(index), &segment) && segment.p_type == PT_LOAD)
      tables_->segments.push_back(segment);
  }
  tables_->eh_frame.reset(dwarf_getcfi_elf(elf));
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
