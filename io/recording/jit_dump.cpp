#include "io/recording/jit_dump.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"

namespace headroom::recording {
namespace {

struct DumpHeader {
  std::uint32_t magic, version, bytes;
};

struct DumpRecord {
  std::uint32_t kind, bytes;
  std::uint64_t time;
};

/// The name and the code follow.
struct CodeLoad {
  static constexpr std::uint32_t kind = 0;
  DumpRecord record;
  std::uint32_t pid, tid;
  std::uint64_t mapped_at, address, code_bytes, index;
};

struct CodeMove {
  static constexpr std::uint32_t kind = 1;
  DumpRecord record;
  std::uint32_t pid, tid;
  std::uint64_t mapped_at, old_address, address, code_bytes, index;
};

/// Filled up with zeros.
template <class Plain>
Plain dump_fields_at(const InputFile& file, std::uint64_t offset) {
  Plain fields{};
  file.read_into(offset, {reinterpret_cast<char*>(&fields), sizeof fields});
  return fields;
}

}  // namespace

bool is_jit_dump_path(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("jit-") && name.ends_with(".dump");
}

std::string perf_map_of_jit_dump(const std::filesystem::path& path) {
  constexpr std::uint32_t magic = 0x4a69'5444, least_header_bytes = 40;
  constexpr std::uint64_t longest_name = 4096;
  const InputFile file(path);
  const auto header = dump_fields_at<DumpHeader>(file, 0);
  if (header.magic != magic || header.bytes < least_header_bytes) throw InputError("it is no jitdump");

  std::string map;
  std::map<std::uint64_t, std::string> name_of_index;
  const auto add_line = [&](const auto& code) {
    const std::string& name = name_of_index[code.index];
    if (!name.empty()) map += fmt::format("{:x} {:x} {}\n", code.address, code.code_bytes, name);
  };
  for (std::uint64_t offset = header.bytes; offset < file.size();) {
    const auto record = dump_fields_at<DumpRecord>(file, offset);
    if (record.bytes < sizeof record || record.bytes > file.size() - offset) break;
    if (record.kind == CodeLoad::kind && record.bytes > sizeof(CodeLoad)) {
      const auto load = dump_fields_at<CodeLoad>(file, offset);
      // Even a name that lacks its end must not take in the code.
      const std::uint64_t rest = record.bytes - sizeof load;
      const std::string text =
          file.read(offset + sizeof load, std::min(rest - std::min(rest, load.code_bytes), longest_name));
      std::string& name = name_of_index[load.index] = text.substr(0, text.find('\0'));
      std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, ' ');
      add_line(load);
    } else if (record.kind == CodeMove::kind && record.bytes >= sizeof(CodeMove)) {
      add_line(dump_fields_at<CodeMove>(file, offset));
    }
    offset += record.bytes;
  }
  return map;
}

}  // namespace headroom::recording
