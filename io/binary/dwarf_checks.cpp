#include "io/binary/dwarf_checks.hpp"

#include <llvm/DebugInfo/DWARF/DWARFDebugAbbrev.h>
#include <llvm/DebugInfo/DWARF/DWARFFormValue.h>
#include <llvm/Object/Decompressor.h>

#include <optional>

#include "io/binary/llvm_errors.hpp"

namespace headroom {
namespace {

using llvm::dwarf::Form;

bool has_known_attribute_forms(const llvm::DWARFUnit& unit) {
  const llvm::DWARFAbbreviationDeclarationSet* abbreviations = unit.getAbbreviations();
  return !abbreviations || llvm::all_of(*abbreviations, [](const llvm::DWARFAbbreviationDeclaration& each) {
    return llvm::none_of(each.attributes(), [](const auto& attribute) {
      return llvm::dwarf::FormEncodingString(attribute.Form).empty();
    });
  });
}

/// The forms of a line table's list of folders or files; nothing if one is not of those that DWARF 5 allows
/// there (section 6.2.4.1).
std::optional<std::vector<Form>> read_entry_forms(const llvm::DataExtractor& data, std::uint64_t& offset) {
  using namespace llvm::dwarf;
  constexpr Form allowed[] = {
      DW_FORM_string, DW_FORM_line_strp, DW_FORM_strp,  DW_FORM_strp_sup, DW_FORM_GNU_strp_alt, DW_FORM_strx,
      DW_FORM_strx1,  DW_FORM_strx2,     DW_FORM_strx3, DW_FORM_strx4,    DW_FORM_udata,        DW_FORM_data1,
      DW_FORM_data2,  DW_FORM_data4,     DW_FORM_data8, DW_FORM_data16,   DW_FORM_block};
  std::vector<Form> forms;
  for (int left = data.getU8(&offset); left > 0; --left) {
    data.getULEB128(&offset);  // what the value means
    const std::uint64_t form = data.getULEB128(&offset);
    if (!llvm::is_contained(allowed, form)) return std::nullopt;
    forms.push_back(static_cast<Form>(form));
  }
  return forms;
}

bool has_known_line_forms(llvm::DWARFUnit& unit) {
  const auto start = llvm::dwarf::toSectionOffset(unit.getUnitDIE().find(llvm::dwarf::DW_AT_stmt_list));
  if (!start) return true;
  const llvm::DWARFDataExtractor data(unit.getLineSection().Data, unit.isLittleEndian(),
                                      unit.getAddressByteSize());
  std::uint64_t offset = *start;
  const llvm::dwarf::FormParams sizes{5, unit.getAddressByteSize(), data.getInitialLength(&offset).second};
  if (data.getU16(&offset) != sizes.Version) return true;
  // Two sizes, the header's length, and five parameters; then the lengths of the opcodes.
  offset += 2 + sizes.getDwarfOffsetByteSize() + 5;
  const int opcode_base = data.getU8(&offset);
  offset += std::max(opcode_base - 1, 0);

  const auto folder_forms = read_entry_forms(data, offset);
  const std::uint64_t folders = data.getULEB128(&offset);
  if (!folder_forms || folders > data.size()) return false;
  for (std::uint64_t folder = 0; folder < folders; ++folder) {
    for (const Form form : *folder_forms) llvm::DWARFFormValue::skipValue(form, data, &offset, sizes);
  }
  return read_entry_forms(data, offset).has_value();
}

}  // namespace

bool claims_plausible_sizes(const llvm::object::ObjectFile& object) {
  constexpr std::uint64_t highest_ratio = 1000;
  return llvm::all_of(object.sections(), [&](const llvm::object::SectionRef& section) {
    if (!section.isCompressed()) return true;
    auto packed = llvm::object::Decompressor::create(
        "", value_or_empty(section.getContents()), object.isLittleEndian(), object.getBytesInAddress() == 8);
    if (packed) return packed->getDecompressedSize() <= highest_ratio * object.getData().size();
    llvm::consumeError(packed.takeError());
    return true;
  });
}

bool has_only_known_forms(llvm::DWARFContext& context) {
  return llvm::all_of(context.normal_units(), [](const auto& unit) {
    return has_known_attribute_forms(*unit) && has_known_line_forms(*unit);
  });
}

}  // namespace headroom
