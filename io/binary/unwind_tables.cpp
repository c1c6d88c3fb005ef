#include "io/binary/unwind_tables.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/DebugInfo/DWARF/DWARFDataExtractor.h>

#include <map>

// The layout is in the Linux Standard Base ("Exception Frames"). LLVM's own reader
// of .eh_frame decodes every unwinding rule of the file, which is far more than bounds need.

namespace headroom {
namespace {

namespace dwarf = llvm::dwarf;

/// Reads on through bytes that are loaded at `address`. Past their end it gives zeros.
class Reader {
 public:
  Reader(const ElfImage& image, std::string_view bytes, std::uint64_t address)
      : data_(bytes, image.is_little_endian(), image.pointer_bytes()), address_(address) {}

  std::uint64_t offset = 0;

  std::uint8_t byte() { return data_.getU8(&offset); }
  std::uint32_t word() { return data_.getU32(&offset); }
  std::uint64_t leb128() { return data_.getULEB128(&offset); }
  std::string_view text() { return data_.getCStrRef(&offset); }
  /// The stored number, without the base that the encoding adds.
  std::uint64_t number(std::uint8_t encoding) {
    return data_.getEncodedPointer(&offset, encoding & 0x0f, 0).value_or(0);
  }
  std::uint64_t pointer(std::uint8_t encoding) {
    if (encoding == dwarf::DW_EH_PE_omit) return 0;
    const std::uint64_t place = address_ + offset;
    const std::uint64_t value = number(encoding);
    return value != 0 && (encoding & 0x70) == dwarf::DW_EH_PE_pcrel ? place + value : value;
  }

 private:
  llvm::DWARFDataExtractor data_;
  std::uint64_t address_;
};

/// Returns how the FDEs of this CIE store their addresses.
std::uint8_t read_common_entry(Reader& reader) {
  reader.byte();  // version
  const std::string_view augmentation = reader.text();
  // The two alignment factors, the return address column, and the length of the augmentation data.
  for (int skipped = 0; skipped < 4; ++skipped) reader.leb128();
  for (const char letter : augmentation) {
    if (letter == 'P') reader.number(reader.byte());
    if (letter == 'L') reader.byte();
    if (letter == 'R') return reader.byte();
  }
  return dwarf::DW_EH_PE_absptr;
}

FrameEntry read_frame_entry(Reader& reader, std::uint8_t encoding, std::uint64_t end_offset) {
  FrameEntry frame;
  frame.begin = reader.pointer(encoding);
  frame.end = frame.begin + reader.number(encoding);
  const std::uint64_t augmentation_bytes = reader.leb128();
  reader.offset += augmentation_bytes;
  const std::uint8_t first_rule = reader.offset < end_offset ? reader.byte() : 0;
  frame.begins_inside_frame = first_rule == dwarf::DW_CFA_def_cfa ||
                              first_rule == dwarf::DW_CFA_def_cfa_offset ||
                              first_rule == dwarf::DW_CFA_def_cfa_expression;
  return frame;
}

}  // namespace

std::vector<FrameEntry> read_frame_entries(const ElfImage& image) {
  const ElfSection section = image.section(".eh_frame");
  Reader reader(image, section.bytes, section.address);
  std::map<std::uint64_t, std::uint8_t> encoding_at;
  std::vector<FrameEntry> frames;
  while (reader.offset + 8 <= section.bytes.size()) {
    const std::uint64_t start = reader.offset;
    const std::uint64_t length = reader.word();
    if (length == 0) continue;
    const std::uint64_t distance_to_common = reader.word();
    if (distance_to_common == 0) {
      encoding_at[start] = read_common_entry(reader);
    } else if (const auto found = encoding_at.find(start + 4 - distance_to_common);
               found != encoding_at.end()) {
      const FrameEntry frame = read_frame_entry(reader, found->second, start + 4 + length);
      if (frame.begin != 0 && frame.begin < frame.end) frames.push_back(frame);
    }
    reader.offset = start + 4 + length;
  }
  return frames;
}

}  // namespace headroom
