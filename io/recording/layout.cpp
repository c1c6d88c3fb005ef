#include "io/recording/layout.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/pending_file.hpp"
#include "io/text/json_numbers.hpp"
#include "io/text/nesting.hpp"

namespace headroom {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccessCosts, working_set_bytes, read_ns, copy_ns, random_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, threads, clock_ghz, add_cycles, cache_bytes, costs)

}  // namespace headroom

namespace headroom::recording {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SideFile, rank, ranks, host, command, affinity, cpu_id, vector_bits,
                                   summary)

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

std::filesystem::path binary_path(const std::filesystem::path& folder, const std::string& build_id) {
  return folder / "binaries" / build_id;
}

std::filesystem::path unidentified_binary_path(const std::filesystem::path& folder,
                                               const std::string& mapped_path) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : mapped_path) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return binary_path(folder, fmt::format("path-{:016x}", hash));
}

bool is_file_of_recording(const std::filesystem::path& file) {
  const std::string name = file.filename();
  const int rank =
      name.starts_with("rank") ? static_cast<int>(leading_number(name.substr(4)).value_or(0)) : 0;
  const auto holds = [&](const std::filesystem::path& folder) {
    const std::array own{claim_path(folder), data_path(folder, rank), side_file_path(folder, rank),
                         probe_file_path(folder, rank), binary_path(folder, name)};
    std::error_code ignored;
    return std::ranges::count(own, file) > 0 &&
           (exists(claim_path(folder), ignored) || exists(data_path(folder, 0), ignored) ||
            exists(data_path(folder, rank), ignored));
  };
  return holds(file.parent_path()) || holds(file.parent_path().parent_path());
}

SideFile read_side_file(const std::filesystem::path& path) {
  constexpr std::uint64_t limit_bytes = 16 << 20;
  const std::string text = read_file(path, limit_bytes);
  check_nesting(path.string(), text);
  try {
    const Json json = Json::parse(text);
    for (const char* key :
         {"/format_version", "/rank", "/ranks", "/vector_bits", "/exit_status", "/calibration/threads"}) {
      if (const Json::json_pointer place(key); json.contains(place) && !fits_integers(json[place]))
        throw InputError("{} is damaged: {} is out of range", path.string(), key + 1);
    }
    if (const int version = json.at("format_version"); version > format_version) {
      throw InputError(
          "{} is of recording format version {}; this headroom reads up to version {}. Use a newer one",
          path.string(), version, format_version);
    }
    SideFile side_file = json;
    if (json.contains("exit_status")) side_file.exit_status = json.at("exit_status").get<int>();
    if (json.contains("calibration")) side_file.calibration = json.at("calibration").get<Calibration>();
    return side_file;
  } catch (const Json::exception& error) {
    throw InputError("{} is not a side file written by 'headroom record': {}", path.string(), error.what());
  }
}

void write_side_file(const std::filesystem::path& path, const SideFile& side_file) {
  Json json = side_file;
  json["format_version"] = format_version;
  if (side_file.exit_status) json["exit_status"] = *side_file.exit_status;
  if (side_file.calibration) json["calibration"] = *side_file.calibration;
  write_file(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace headroom::recording
