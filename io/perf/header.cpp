#include "io/perf/header.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/perf/byte_cursor.hpp"
#include "io/text/hex_text.hpp"

namespace headroom::perf {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "PERFILE2";
constexpr std::string_view swapped_magic = "2ELIFREP";
constexpr std::uint64_t pipe_header_bytes = 16;
constexpr std::uint64_t file_header_bytes = 104;
constexpr std::uint64_t section_limit_bytes = 64 << 20;

enum FeatureBit {
  build_ids_bit = 2,
  host_bit = 3,
  kernel_bit = 4,
  version_bit = 5,
  architecture_bit = 6,
  cpus_bit = 7,
  cpu_name_bit = 8,
  cpu_id_bit = 9,
  command_line_bit = 11,
  event_names_bit = 12,
  topology_bit = 13,
  caches_bit = 20,
  clock_bit = 29,
};

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  explicit Extent(ByteCursor& cursor) : offset(cursor.u64()), size(cursor.u64()) {}

  std::string read(const InputFile& file) const {
    if (size > section_limit_bytes || offset > file.size() || size > file.size() - offset)
      throw Damage("a section of the header lies outside the file");
    return file.read(offset, size);
  }
};

std::vector<std::string> text_list(ByteCursor& cursor) {
  std::vector<std::string> texts;
  for (std::uint32_t left = cursor.u32(); left > 0; --left) texts.push_back(cursor.counted_text());
  return texts;
}

void read_event_names(ByteCursor cursor, EventList& events) {
  const std::uint32_t count = cursor.u32();
  const std::uint32_t attribute_bytes = cursor.u32();
  for (std::size_t event = 0; event < count; ++event) {
    cursor.bytes(attribute_bytes);
    const std::uint32_t ids = cursor.u32();
    events.rename(event, cursor.counted_text());
    cursor.bytes(ids, 8);
  }
}

/// Caches are listed by rising level.
std::string last_level_cache_size(ByteCursor cursor) {
  cursor.u32();  // version
  std::string size;
  for (std::uint32_t left = cursor.u32(); left > 0; --left) {
    cursor.bytes(4, 4);     // level, line size, sets, ways
    cursor.counted_text();  // type
    size = cursor.counted_text();
    cursor.counted_text();  // CPUs
  }
  return size;
}

void read_attributes(const InputFile& file, std::uint64_t entry_bytes, const Extent& extent,
                     EventList& events) {
  constexpr std::uint64_t id_extent_bytes = 16;
  if (entry_bytes <= id_extent_bytes || extent.size == 0) throw Damage("the header lists no event");
  const std::string entries = extent.read(file);
  for (ByteCursor cursor(entries); !cursor.rest().empty();) {
    const std::string_view attribute = cursor.bytes(entry_bytes - id_extent_bytes);
    events.add(attribute, Extent(cursor).read(file));
  }
}

/// Features are optional: those that were cut off are left out.
void read_features(const InputFile& file, std::uint64_t table_offset, std::uint64_t bits, Header& header) {
  const std::string table = file.read(table_offset, std::uint64_t{64} * 16);
  ByteCursor cursor(table);
  for (std::uint64_t bit = 0; bit <= clock_bit; ++bit) {
    if ((bits >> bit & 1) == 0) continue;
    try {
      header.add_feature(bit, Extent(cursor).read(file));
    } catch (const Damage&) {
      continue;
    }
  }
}

Header read_file_header(const fs::path& path) {
  const auto opened = std::make_shared<const InputFile>(path);
  const InputFile& file = *opened;
  const std::string start = file.read(0, file_header_bytes);
  if (start.starts_with(swapped_magic))
    throw InputError("{} was recorded on a big-endian machine, which headroom cannot read", path.string());
  if (!start.starts_with(magic)) throw Damage("it does not start with PERFILE2");
  ByteCursor cursor(std::string_view(start).substr(magic.size()));
  Header header;
  if (cursor.u64() == pipe_header_bytes) {
    header.is_pipe = true;
    header.sections.push_back({path, pipe_header_bytes, file.size(), opened});
    return header;
  }
  const std::uint64_t attribute_entry_bytes = cursor.u64();
  read_attributes(file, attribute_entry_bytes, Extent(cursor), header.events);
  const Extent data(cursor);
  if (data.offset > file.size()) throw Damage("its records start past its end");
  header.is_cut_short = data.size == 0 || data.size > file.size() - data.offset;
  header.sections.push_back(
      {path, data.offset, header.is_cut_short ? file.size() : data.offset + data.size, opened});
  cursor.bytes(16);  // an unused section
  if (!header.is_cut_short) read_features(file, data.offset + data.size, cursor.u64(), header);
  return header;
}

}  // namespace

void Header::add_attribute_record(std::string_view body) {
  ByteCursor fields(body);
  fields.u32();
  ByteCursor cursor(body);
  const std::string_view attribute = cursor.bytes(fields.u32());
  events.add(attribute, cursor.rest());
}

void Header::add_build_id(std::uint16_t misc, std::string_view body) {
  constexpr std::uint16_t has_length = 1U << 15;
  constexpr std::size_t longest_id_bytes = 20;
  ByteCursor cursor(body);
  cursor.u32();  // pid
  const std::string_view id = cursor.bytes(24);
  const std::size_t length = (misc & has_length) != 0 ? static_cast<unsigned char>(id[20]) : longest_id_bytes;
  features.build_ids[cursor.text()] = hex_text(id.substr(0, std::min(length, longest_id_bytes)));
}

void Header::add_feature(std::uint64_t bit, std::string_view content) {
  if (content.empty()) return;
  ByteCursor cursor(content);
  switch (bit) {
    case build_ids_bit:
      while (!cursor.rest().empty()) {
        cursor.u32();
        const std::uint16_t misc = cursor.u16();
        add_build_id(misc, cursor.bytes(cursor.u16() - std::uint64_t{8}));
      }
      break;
    case host_bit:
      features.host = cursor.counted_text();
      break;
    case kernel_bit:
      features.kernel = cursor.counted_text();
      break;
    case version_bit:
      features.perf_version = cursor.counted_text();
      break;
    case architecture_bit:
      features.architecture = cursor.counted_text();
      break;
    case cpu_name_bit:
      features.cpu_name = cursor.counted_text();
      break;
    case cpu_id_bit:
      features.cpu_id = cursor.counted_text();
      break;
    case command_line_bit:
      features.command_line = text_list(cursor);
      break;
    case event_names_bit:
      read_event_names(cursor, events);
      break;
    case topology_bit:
      features.socket_cpus = text_list(cursor);
      features.core_cpus = text_list(cursor);
      break;
    case caches_bit:
      features.last_level_cache = last_level_cache_size(cursor);
      break;
    case cpus_bit:
      features.cpus = static_cast<int>(std::min({cursor.u32(), cursor.u32(), 1U << 16}));
      break;
    case clock_bit: {
      cursor.u32();  // version
      const std::uint32_t clock = cursor.u32();
      features.counts_from_boot = clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME;
      const std::uint64_t wall_ns = cursor.u64();
      const std::uint64_t clock_ns = cursor.u64();
      // A clock that counts from 1970 itself can be a little ahead.
      if (wall_ns >> time_bits != 0 || clock_ns / 2 > wall_ns) break;
      features.started_unix_s = static_cast<std::int64_t>(wall_ns / 1'000'000'000);
      features.wall_clock_offset_ns = wall_ns - clock_ns;
      break;
    }
    default:
      break;
  }
}

bool is_perf_data(const fs::path& path) {
  const fs::path file = fs::is_directory(path) ? path / "data" : path;
  if (!fs::is_regular_file(file)) return false;
  const std::string start = InputFile(file).read(0, magic.size());
  return start == magic || start == swapped_magic;
}

Header read_header(const fs::path& path) {
  try {
    if (!fs::is_directory(path)) return read_file_header(path);
    Header header = read_file_header(path / "data");
    for (unsigned index = 0;; ++index) {
      const fs::path part = path / fmt::format("data.{}", index);
      if (!fs::exists(part)) return header;
      header.sections.push_back({part, 0, fs::file_size(part)});
    }
  } catch (const Damage& damage) {
    throw InputError("{} has no usable perf.data header: {}. Record or copy it again", path.string(),
                     damage.what());
  }
}

}  // namespace headroom::perf
