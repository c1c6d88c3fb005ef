#include "io/store/checksum.hpp"

#include <isa-l/crc64.h>

#include <algorithm>

#include "io/file/input_file.hpp"

namespace headroom {
namespace {

constexpr std::string_view checksum_mark = "hr-crc64";

std::uint64_t continued_crc(std::uint64_t crc, std::string_view bytes) {
  return crc64_ecma_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::string store_ending(std::uint64_t crc) {
  return std::string(checksum_mark).append(reinterpret_cast<const char*>(&crc), sizeof crc);
}

/// HDF5 sets this flag of the superblock while a writer has the file open, and a killed one leaves it set.
bool was_opened_for_writing(const InputFile& file) {
  constexpr std::uint64_t consistency_flags_offset = 20;
  return file.read(consistency_flags_offset, 1) == "\1";
}

std::uint64_t content_bytes(const InputFile& file) {
  return file.size() - std::min<std::uint64_t>(file.size(), store_ending(0).size());
}

bool ends_in_checksum(const InputFile& file) {
  return file.read(content_bytes(file), checksum_mark.size()) == checksum_mark &&
         !was_opened_for_writing(file);
}

}  // namespace

bool has_checksum(const std::filesystem::path& store) { return ends_in_checksum(InputFile(store)); }

void append_checksum(std::string& store) { store += store_ending(continued_crc(0, store)); }

bool fails_checksum(const std::filesystem::path& store) {
  constexpr std::uint64_t piece_bytes = 1 << 20;
  const InputFile file(store);
  if (!ends_in_checksum(file)) return false;
  const std::uint64_t end = content_bytes(file);
  std::uint64_t crc = 0;
  for (std::uint64_t offset = 0; offset < end; offset += piece_bytes)
    crc = continued_crc(crc, file.read(offset, std::min(piece_bytes, end - offset)));
  return file.read(end, file.size()) != store_ending(crc);
}

}  // namespace headroom
