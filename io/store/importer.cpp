#include "io/store/importer.hpp"

#include "analysis/runs/rows.hpp"
#include "io/store/store.hpp"

namespace headroom {
namespace {

class StoreImporter : public Importer {
 public:
  StoreImporter() : Importer({"store", "a store from 'headroom analyze'", Content::results}) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override {
    if (!std::filesystem::is_regular_file(path) || !is_hdf5_file(path)) return {};
    std::vector<RunInput> runs;
    for (const RunRow& run : read_store(path, table_names<RunRow>()).rows<RunRow>())
      runs.push_back({.name = run.name, .path = path.string(), .member = run.run});
    return runs;
  }

  void read(const RunInput& run, const InputPart&, Measurement& into) override {
    if (path_ != run.path) store_ = read_store(run.path);
    path_ = run.path;
    Tables& tables = into.stored.emplace();
    for (const auto& [name, table] : store_.by_name())
      tables.add(table.select(table.indices_where(run_column_name, run.member)));
    // Failed runs have diagnostics and no id, so they go with the store's first run.
    const Table* diagnostics = store_.find<DiagnosticRow>();
    if (diagnostics && run.member == store_.at<RunRow>().texts(run_column_name).front())
      tables.add(diagnostics->where(&DiagnosticRow::code, "failed_run"));
  }

 private:
  std::string path_;
  Tables store_;  ///< the latest that was read
};

}  // namespace

std::unique_ptr<Importer> store_importer() { return std::make_unique<StoreImporter>(); }

}  // namespace headroom
