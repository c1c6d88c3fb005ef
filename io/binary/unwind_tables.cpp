#include "io/binary/unwind_tables.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/DebugInfo/DWARF/DWARFDataExtractor.h>

#include <map>

// The layouts are in the Linux Standard Base ("Exception Frames") and the Itanium C++ ABI. LLVM's own reader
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

/// How the FDEs of one CIE store their pointers.
struct Encodings {
  std::uint8_t code = dwarf::DW_EH_PE_absptr;
  std::uint8_t exception_table = dwarf::DW_EH_PE_omit;
};

Encodings read_common_entry(Reader& reader) {
  reader.byte();  // version
  const std::string_view augmentation = reader.text();
  // The two alignment factors, the return address column, and the length of the augmentation data.
  for (int skipped = 0; skipped < 4; ++skipped) reader.leb128();
  Encodings encodings;
  for (const char letter : augmentation) {
    if (letter == 'P') reader.number(reader.byte());
    if (letter == 'L') encodings.exception_table = reader.byte();
    if (letter == 'R') encodings.code = reader.byte();
  }
  return encodings;
}

FrameEntry read_frame_entry(Reader& reader, const Encodings& encodings) {
  FrameEntry frame;
  frame.begin = reader.pointer(encodings.code);
  frame.end = frame.begin + reader.number(encodings.code);
  reader.leb128();  // length of the augmentation data
  frame.exception_table = reader.pointer(encodings.exception_table);
  return frame;
}

}  // namespace

std::vector<FrameEntry> read_frame_entries(const ElfImage& image) {
  const ElfSection section = image.section(".eh_frame");
  Reader reader(image, section.bytes, section.address);
  std::map<std::uint64_t, Encodings> encodings_at;
  std::vector<FrameEntry> frames;
  while (reader.offset + 8 <= section.bytes.size()) {
    const std::uint64_t start = reader.offset;
    const std::uint64_t length = reader.word();
    if (length == 0) continue;
    const std::uint64_t distance_to_common = reader.word();
    if (distance_to_common == 0) {
      encodings_at[start] = read_common_entry(reader);
    } else if (const auto found = encodings_at.find(start + 4 - distance_to_common);
               found != encodings_at.end()) {
      const FrameEntry frame = read_frame_entry(reader, found->second);
      if (frame.begin != 0 && frame.begin < frame.end) frames.push_back(frame);
    }
    reader.offset = start + 4 + length;
  }
  return frames;
}

std::vector<std::uint64_t> read_landing_pads(const ElfImage& image, const FrameEntry& frame) {
  if (frame.exception_table == 0) return {};
  Reader reader(image, image.bytes_at(frame.exception_table), frame.exception_table);
  const std::uint64_t stated_base = reader.pointer(reader.byte());
  const std::uint64_t base = stated_base != 0 ? stated_base : frame.begin;
  if (reader.byte() != dwarf::DW_EH_PE_omit) reader.leb128();  // where the table of types is
  const std::uint8_t encoding = reader.byte();
  const std::uint64_t length = reader.leb128();
  std::vector<std::uint64_t> pads;
  for (const std::uint64_t end = reader.offset + length; reader.offset < end;) {
    const std::uint64_t call_site = reader.offset;
    reader.number(encoding);  // start of the calls covered
    reader.number(encoding);  // their length
    if (const std::uint64_t pad = reader.number(encoding)) pads.push_back(base + pad);
    reader.leb128();  // action
    if (reader.offset == call_site) break;
  }
  return pads;
}

}  // namespace headroom
