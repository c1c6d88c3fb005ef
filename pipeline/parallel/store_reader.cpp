#include "pipeline/parallel/store_reader.hpp"

#include "analysis/calls/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/store/store.hpp"
#include "stages/stored_runs.hpp"

namespace headroom {

std::vector<Tables> read_stored_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments) {
  std::vector<Tables> tables;
  ranks.on_root([&] {
    Tables store;
    for (std::size_t index = 0; index < runs.inputs.size(); ++index) {
      const RunInput& input = runs.inputs[index];
      const bool is_next_store = index == 0 || input.path != runs.inputs[index - 1].path;
      if (is_next_store) {
        store = read_store(input.path);
        if (const Table* sources = store.find<SourceRow>(); sources && arguments.has("no-source"))
          store.replace(sources->select({}));
      }
      tables.push_back(take_over_run(store, input, runs.ids[index]));
      if (const Table* diagnostics = store.find<DiagnosticRow>(); diagnostics && is_next_store)
        tables.back().add(diagnostics->where(&DiagnosticRow::code, "failed_run"));
    }
  });
  return tables;
}

}  // namespace headroom
