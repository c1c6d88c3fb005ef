#include "io/recording/layout.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/pending_file.hpp"
#include "io/text/json_structs.hpp"

namespace headroom {

HEADROOM_JSON_STRUCT(AccessCosts, working_set_bytes, read_ns, copy_ns, random_ns)
HEADROOM_JSON_STRUCT(HardwareCounts, cycles, instructions)
HEADROOM_JSON_STRUCT(Calibration, threads, clock_ghz, add_cycles, cache_bytes, costs)

}  // namespace headroom

namespace headroom::recording {

using Json = nlohmann::json;

HEADROOM_JSON_STRUCT(SideFile, rank, ranks, host, command, affinity, cpu_id, vector_bits, summary)

std::filesystem::path claim_path(const std::filesystem::path& folder) { return folder / ".launch"; }

std::filesystem::path data_path(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("rank{}.data", rank);
}

std::filesystem::path side_file_path(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("rank{}.json", rank);
}

std::filesystem::path probe_file_path(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("rank{}.probe", rank);
}

std::filesystem::path mpi_events_path(const std::filesystem::path& folder, int rank) {
  return folder / fmt::format("rank{}.mpi", rank);
}

std::filesystem::path binary_path(const std::filesystem::path& folder, const std::string& build_id) {
  return folder / "binaries" / build_id;
}

std::filesystem::path unidentified_binary_path(const std::filesystem::path& folder,
                                               const std::string& mapped_path) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : mapped_path) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return binary_path(folder, fmt::format("path-{:016x}", hash));
}

std::filesystem::path perf_map_path(const std::filesystem::path& folder, const std::string& host,
                                    std::uint32_t pid) {
  return binary_path(folder, fmt::format("perf-{}-{}.map", base_name(host), pid));
}

bool is_file_of_recording(const std::filesystem::path& file) {
  const std::string name = file.filename();
  const int rank =
      name.starts_with("rank") ? static_cast<int>(leading_number(name.substr(4)).value_or(0)) : 0;
  const auto holds = [&](const std::filesystem::path& folder) {
    const std::array own{claim_path(folder),
                         data_path(folder, rank),
                         side_file_path(folder, rank),
                         probe_file_path(folder, rank),
                         mpi_events_path(folder, rank),
                         binary_path(folder, name)};
    std::error_code ignored;
    return std::ranges::count(own, file) > 0 &&
           (exists(claim_path(folder), ignored) || exists(data_path(folder, 0), ignored) ||
            exists(data_path(folder, rank), ignored));
  };
  return holds(file.parent_path()) || holds(file.parent_path().parent_path());
}

void refuse_newer_format(const std::filesystem::path& folder, int rank) {
  constexpr std::uint64_t searched_bytes = 1 << 20;
  const std::filesystem::path path = side_file_path(folder, rank);
  if (::access(path.c_str(), R_OK) != 0 || !std::filesystem::is_regular_file(path)) return;
  std::int64_t version = 0;
  try {
    simdjson::dom::parser parser;
    read_json_key(parse_json(parser, InputFile(path).read(0, searched_bytes)), "format_version", version);
  } catch (const JsonError&) {
    return;
  }
  if (version <= format_version) return;
  throw InputError(
      "{} is a recording of format version {}; this headroom reads up to version {}. Use a newer one",
      folder.string(), version, format_version);
}

SideFile read_side_file(const std::filesystem::path& path) {
  constexpr std::uint64_t limit_bytes = 16 << 20;
  try {
    simdjson::dom::parser parser;
    const JsonElement json = parse_json(parser, read_file(path, limit_bytes));
    int version = 0;
    read_json_key(json, "format_version", version);
    if (version > format_version) {
      throw InputError(
          "{} is of recording format version {}; this headroom reads up to version {}. Use a newer one",
          path.string(), version, format_version);
    }
    SideFile side_file;
    read_json(json, side_file);
    if (int status = 0; read_json_key_if_there(json, "exit_status", status)) side_file.exit_status = status;
    if (Calibration calibration; read_json_key_if_there(json, "calibration", calibration))
      side_file.calibration = std::move(calibration);
    if (HardwareCounts counts; read_json_key_if_there(json, "counts", counts)) side_file.counts = counts;
    read_json_key_if_there(json, "got_sigterm", side_file.got_sigterm);
    return side_file;
  } catch (const JsonError& error) {
    throw InputError("{} is not a side file written by 'headroom record': {}", path.string(), error.what());
  }
}

void write_side_file(const std::filesystem::path& path, const SideFile& side_file) {
  Json json = side_file;
  json["format_version"] = format_version;
  if (side_file.exit_status) json["exit_status"] = *side_file.exit_status;
  if (side_file.got_sigterm) json["got_sigterm"] = true;
  if (side_file.counts) json["counts"] = *side_file.counts;
  if (side_file.calibration) json["calibration"] = *side_file.calibration;
  PendingFile file(path);
  if (!side_file.exit_status) file.skip_flush();  // the program is waiting to start
  file.append(json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  file.commit();
}

}  // namespace headroom::recording
