#include "io/ovni/importer.hpp"

#include "analysis/model/ovni_types.hpp"
#include "io/ovni/folder.hpp"
#include "io/paraver/importer.hpp"

namespace headroom::ovni {
namespace {

/// libovni calls every trace "ovni", and ovniemu its own "cpu" and "thread", so the folder above names them.
std::string ovni_run_name(std::filesystem::path folder) {
  folder = std::filesystem::canonical(folder);
  return (folder.filename() == "ovni" ? folder.parent_path() : folder).filename().string();
}

std::vector<RunInput> find_ovni_runs(const std::filesystem::path& path) {
  if (!is_trace_folder(path)) {
    std::vector<RunInput> runs = paraver::find_labelled_trace(path, has_ovni_labels);
    for (RunInput& run : runs) {
      if (run.name == "cpu" || run.name == "thread")
        run.name = ovni_run_name(std::filesystem::absolute(path).parent_path()) + "/" + run.name;
    }
    return runs;
  }
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path))
    bytes += entry.is_regular_file() && entry.path().extension() != ".prv" ? entry.file_size() : 0;
  return {{.name = ovni_run_name(path), .path = path.string(), .files = {{path.string(), bytes}}}};
}

class OvniImporter : public Importer {
 public:
  OvniImporter() : Importer({"ovni", "a raw ovni folder", Content::events}) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override { return find_ovni_runs(path); }
  std::string_view options(const RunInput&) const override { return "view rows"; }
  void read(const RunInput&, const InputPart&, Measurement&) override {}
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<OvniImporter>(); }

}  // namespace headroom::ovni
