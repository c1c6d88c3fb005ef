#include "io/cube/importer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/cube/archive.hpp"
#include "io/cube/profile.hpp"
#include "io/file/paths.hpp"

namespace headroom::cube {
namespace {

namespace fs = std::filesystem;

/// Of an experiment folder, in the order of preference: Scalasca's analysis of the trace comes first for its
/// wait states, and each file comes before the form that post-processing makes of it.
constexpr std::array<std::string_view, 4> standard_names{"scout.cubex", "trace.cubex", "profile.cubex",
                                                         "summary.cubex"};

std::string folder_name(const fs::path& folder) { return fs::canonical(folder).filename(); }

/// Post-processing adds nothing to what its input has, so it is not worth a word.
void report_unread_files(const fs::path& chosen, Diagnostics& diagnostics) {
  for (const fs::path& file : entries_by_name(chosen.parent_path())) {
    const bool is_derived = file.filename() == "trace.cubex" || file.filename() == "summary.cubex";
    if (file.extension() != ".cubex" || file.filename() == chosen.filename() || is_derived) continue;
    diagnostics.add(Severity::note, "unread_profile",
                    fmt::format("the run is read from {}; for {}, give that file by its own name",
                                chosen.string(), file.filename().string()));
  }
}

class CubeImporter : public Importer {
 public:
  CubeImporter()
      : Importer({"cube", "a Cube4 profile or experiment folder of Score-P or Scalasca", Content::profile}) {}

  std::vector<RunInput> detect(const fs::path& path) override {
    if (fs::is_directory(path)) {
      for (const std::string_view name : standard_names) {
        if (fs::is_regular_file(path / name)) return {run_of(folder_name(path), path, path / name)};
      }
    }
    if (!fs::is_regular_file(path) || (path.extension() != ".cubex" && !starts_like_archive(path))) return {};
    const bool is_standard = std::ranges::count(standard_names, path.filename().string()) > 0;
    const std::string stem = path.stem();
    return {
        run_of(is_standard ? folder_name(fs::absolute(path).parent_path()) + "/" + stem : stem, path, path)};
  }

  std::string_view options(const RunInput&) const override { return "rules"; }

  void read(const RunInput& run, const InputPart&, Measurement& into) override {
    const fs::path file = run.files.front().path;
    read_profile(file, into);
    if (file != run.path) report_unread_files(file, into.info.diagnostics);
  }

 private:
  static RunInput run_of(const std::string& name, const fs::path& given, const fs::path& file) {
    return {.name = name, .path = given.string(), .files = {{file.string(), fs::file_size(file)}}};
  }
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<CubeImporter>(); }

}  // namespace headroom::cube
