#include "io/recording/format_version.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/recording/layout.hpp"

namespace headroom::recording {

void refuse_newer_format(const std::filesystem::path& folder, int rank) {
  using nlohmann::json;
  constexpr std::uint64_t searched_bytes = 1 << 20;
  const std::filesystem::path path = side_file_path(folder, rank);
  if (::access(path.c_str(), R_OK) != 0 || !std::filesystem::is_regular_file(path)) return;
  const auto is_kept = [](int depth, json::parse_event_t event, const json& parsed) {
    return depth <= 1 && (event != json::parse_event_t::key || parsed == "format_version");
  };
  const json side_file = json::parse(InputFile(path).read(0, searched_bytes), is_kept, false);
  const auto version = side_file.find("format_version");
  if (version == side_file.end() || !version->is_number_integer() || *version <= format_version) return;
  throw InputError(
      "{} is a recording of format version {}; this headroom reads up to version {}. Use a newer one",
      folder.string(), version->get<std::int64_t>(), format_version);
}

}  // namespace headroom::recording
