#include "io/otf2/importer.hpp"

#include <algorithm>

#include "io/file/paths.hpp"
#include "io/otf2/read_archive.hpp"

namespace headroom::otf2 {
namespace {

namespace fs = std::filesystem;

/// The library itself goes by this ending.
bool is_anchor(const fs::path& path) { return path.extension() == ".otf2" && fs::is_regular_file(path); }

/// Tracers give every anchor the same name, so the one in a folder takes that of the folder.
RunInput run_of_anchor(const fs::path& anchor, bool is_alone) {
  RunInput run{
      .name = is_alone ? entry_path(anchor).parent_path().filename().string() : anchor.stem().string(),
      .path = anchor.string()};
  std::uint64_t bytes = 0;
  std::error_code missing;
  for (const fs::directory_entry& file :
       fs::directory_iterator(fs::path(anchor).replace_extension(), missing))
    bytes += file.is_regular_file() ? file.file_size() : 0;
  run.files = {{run.path, bytes}};
  return run;
}

std::vector<fs::path> anchors_in(const fs::path& folder) {
  std::vector<fs::path> anchors = entries_by_name(folder);
  std::erase_if(anchors, [](const fs::path& entry) { return !is_anchor(entry); });
  return anchors;
}

class Otf2Importer : public TraceImporter {
 public:
  Otf2Importer() : TraceImporter({"otf2", "an OTF2 trace (.otf2, or its folder)", Content::events}) {}

  std::vector<RunInput> detect(const fs::path& path) override {
    if (is_anchor(path))
      return {run_of_anchor(path, anchors_in(fs::absolute(path).parent_path()).size() == 1)};
    if (!fs::is_directory(path)) return {};
    // Without the library, a profile of the same run is better than none.
    if (!has_library() && std::ranges::any_of(entries_by_name(path), [](const fs::path& entry) {
          return entry.extension() == ".cubex";
        }))
      return {};
    const std::vector<fs::path> anchors = anchors_in(path);
    std::vector<RunInput> runs;
    runs.reserve(anchors.size());
    for (const fs::path& anchor : anchors) runs.push_back(run_of_anchor(anchor, anchors.size() == 1));
    return runs;
  }

  std::string_view options(const RunInput&) const override { return "call-stack-mode"; }
  std::string_view default_views() const override { return ""; }
  std::optional<RunInput> detect_trace(const fs::path& path) override {
    if (is_anchor(path))
      throw InputError("{} is an OTF2 trace, which has no views; 'headroom analyze' reads it", path.string());
    return std::nullopt;
  }
  void read_trace(const RunInput& run, StreamDriver& driver, Measurement& into) override {
    read_archive(run.path, driver, into);
  }
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<Otf2Importer>(); }

}  // namespace headroom::otf2
