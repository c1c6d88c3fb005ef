#include "io/binary/spin_wait.hpp"

#include <algorithm>
#include <vector>

#include "io/binary/decoder.hpp"
#include "io/binary/elf_image.hpp"

namespace headroom {

bool has_spin_wait_instruction(const ElfFile& file, const FunctionSymbol& function) {
  const std::vector<std::string_view> encodings =
      file.architecture() == "aarch64"
          ? std::vector<std::string_view>{"\x3f\x20\x03\xd5", "\x5f\x20\x03\xd5", "\xdf\x3f\x03\xd5"}
          : std::vector<std::string_view>{"\xf3\x90", "\x66\x0f\xae\xf0", "\x66\x0f\xae\xf1"};
  const std::string_view code =
      file.image().bytes_at(function.begin).substr(0, function.end - function.begin);
  if (std::ranges::none_of(encodings, [&](std::string_view bytes) { return code.find(bytes) != code.npos; }))
    return false;

  // The same bytes may be part of another instruction.
  const std::unique_ptr<Decoder> decoder = Decoder::of(file.architecture());
  for (std::size_t offset = 0; decoder && offset < code.size();) {
    const std::string_view rest = code.substr(offset);
    if (std::ranges::any_of(encodings, [&](std::string_view bytes) { return rest.starts_with(bytes); }))
      return true;
    offset += decoder->decode_flow(rest, function.begin + offset).size;
  }
  return false;
}

}  // namespace headroom
