#include "io/paraver/importer.hpp"

#include "io/paraver/labels.hpp"
#include "io/paraver/prv_header.hpp"

namespace headroom::paraver {
namespace {

std::vector<RunInput> find_paraver_runs(const std::filesystem::path& path) {
  if (!is_trace(path)) return {};
  std::filesystem::path name = path.filename();
  for (const char* extension : {".gz", ".prv"}) {
    if (name.extension() == extension) name = name.stem();
  }
  return {{.name = name.string(),
           .path = path.string(),
           .files = {{path.string(), std::filesystem::file_size(path)}}}};
}

class ParaverImporter : public Importer {
 public:
  ParaverImporter() : Importer({"paraver", "a Paraver trace (.prv, .prv.gz)", Content::events}) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override { return find_paraver_runs(path); }
  std::string_view options(const RunInput&) const override { return "view"; }
  void read(const RunInput&, const InputPart&, Measurement&) override {}
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<ParaverImporter>(); }

std::vector<RunInput> find_labelled_trace(const std::filesystem::path& path,
                                          bool (*test)(const TraceLabels&)) {
  std::vector<RunInput> runs = find_paraver_runs(path);
  Diagnostics ignored;
  if (!runs.empty() && !test(read_labels(path, ignored))) runs.clear();
  return runs;
}

}  // namespace headroom::paraver
