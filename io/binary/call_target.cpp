#include "io/binary/call_target.hpp"

#include <cstring>

#include "io/binary/elf_image.hpp"

namespace headroom {

std::optional<std::uint64_t> direct_call_target(const ElfFile& file, std::uint64_t return_address) {
  const bool is_aarch64 = file.architecture() == "aarch64";
  const std::uint64_t size = is_aarch64 ? 4 : 5;
  const std::string_view call = file.image().bytes_at(return_address - size);
  if (call.size() < size) return std::nullopt;
  std::uint32_t word = 0;
  std::memcpy(&word, call.data() + size - sizeof word, sizeof word);
  if (!is_aarch64) {
    if (call.front() != '\xe8') return std::nullopt;
    return return_address + static_cast<std::uint64_t>(static_cast<std::int32_t>(word));
  }
  // BL has a signed distance of 26 bits, in instructions from itself.
  if (return_address % 4 != 0 || word >> 26 != 0b100101) return std::nullopt;
  return return_address - size + static_cast<std::uint64_t>(static_cast<std::int32_t>(word << 6) >> 4);
}

}  // namespace headroom
