#include "pipeline/parallel/analyse_runs.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/runs/results.hpp"
#include "io/file/privacy.hpp"
#include "io/importer/trace_importer.hpp"
#include "io/report/render/html.hpp"
#include "io/report/sections/results_document.hpp"
#include "io/store/store.hpp"
#include "pipeline/parallel/by_parts.hpp"
#include "pipeline/parallel/by_streams.hpp"
#include "pipeline/parallel/collectives.hpp"

namespace headroom {
namespace {

OwnedTables analyse_runs(const Ranks& ranks, const std::vector<RunInput>& inputs, Importers& importers,
                         const AnalysisOptions& options) {
  // A trace's records stay in memory, which all ranks should share if they are many.
  constexpr std::uint64_t most_trace_bytes_for_a_team = 256 << 20;
  const auto trace_importer = [&](const RunInput& input) {
    return dynamic_cast<TraceImporter*>(&importers.of(input));
  };
  const std::vector<ViewConfig> views =
      std::ranges::any_of(inputs, trace_importer) ? chosen_views(ranks, options) : std::vector<ViewConfig>();
  PartsDriver by_parts(importers, options);
  std::vector<RunWork> work;
  work.reserve(inputs.size());
  for (const RunInput& input : inputs) {
    work.push_back(
        trace_importer(input)
            ? RunWork{.shared = input.bytes(), .needs_all_ranks = input.bytes() > most_trace_bytes_for_a_team}
            : by_parts.work_of(input));
  }
  OwnedTables owned = share_runs(ranks, work, [&](const Ranks& team, std::size_t index) {
    Run run{run_id(index), inputs[index]};
    if (TraceImporter* importer = trace_importer(run.input)) {
      read_by_streams(team, *importer, views, options, run);
    } else {
      by_parts.read(team, run);
    }
    Tables of_run;
    team.on_root([&] { of_run = analyse_run(std::move(run), options, importers); });
    return of_run;
  });
  importers.close_binaries();
  return owned;
}

}  // namespace

Results::Results(const Ranks& ranks, const std::vector<RunInput>& inputs, Importers& importers,
                 const AnalysisOptions& options)
    : ranks_(ranks), owned_(analyse_runs(ranks, inputs, importers, options)) {
  reduce(ranks, privacy_of_inputs());
  for (const auto& [run, tables] : owned_) owners_[run] = ranks.rank();
  reduce(ranks, owners_);
  tables_ = gather([details = report::detail_tables()](std::size_t, Tables& owned) {
    Tables sent = std::exchange(owned, {});
    for (const std::string& name : details) {
      if (!sent.find(name)) continue;
      owned.add(sent.at(name));
      sent.replace(sent.at(name).select({}));
    }
    return sent;
  });
}

Tables Results::gather(const std::function<Tables(std::size_t, Tables&)>& part_of) {
  for (auto& [run, tables] : owned_) {
    if (!ranks_.is_root()) ranks_.send(0, pack(part_of(run, tables)));
  }
  Tables all;
  for (const auto& [run, owner] : owners_) {
    const Tables part = owner == 0 ? part_of(run, owned_.at(run)) : unpack<Tables>(ranks_.receive(owner));
    ranks_.attempt([&] { all.add(part); });
  }
  ranks_.agree();
  return all;
}

Tables Results::gather_column(const std::string& table, const std::string& column) {
  return gather([&](std::size_t, const Tables& owned) {
    Tables part;
    const Table* whole = owned.find(table);
    if (!whole) return part;
    // The nameless column counts the rows of a stored run that lacks the wanted one.
    const Column* wanted = whole->find_column(column);
    part.add({table, "", {wanted ? *wanted : Column{.values = Integers(whole->size())}}});
    return part;
  });
}

Results::Files Results::render() {
  const Texts details = report::detail_tables();
  std::set<std::string> shown;
  std::map<std::string, Texts> columns_of_details;
  ranks_.on_root([&] {
    shown = report::runs_in_detail(tables_);
    for (const std::string& name : details) {
      if (!tables_.find(name)) continue;
      columns_of_details[name] = texts_of(tables_.at(name).columns(), &Column::name);
    }
  });
  broadcast(ranks_, shown);
  broadcast(ranks_, columns_of_details);
  tables_.add(gather(
      [&](std::size_t run, const Tables& owned) { return shown.contains(run_id(run)) ? owned : Tables(); }));

  const int renderer = std::min(1, ranks_.size() - 1);
  if (ranks_.is_root() && renderer != 0) ranks_.send(renderer, pack(tables_));
  if (ranks_.rank() == 1) tables_ = unpack<Tables>(ranks_.receive(0));
  Files files;
  std::optional<StoreWriter> store;
  ranks_.together([&] {
    if (ranks_.rank() == renderer) files.report = report::to_html(report::results_document(tables_));
    if (!ranks_.is_root()) return;
    store.emplace();
    for (const auto& [name, table] : tables_.by_name()) {
      if (!columns_of_details.contains(name)) store->add(table);
    }
  });
  for (const auto& [name, columns] : columns_of_details) {
    ranks_.on_root([&] { store->add({name, tables_.at(name).description(), {}}); });
    for (const std::string& column : columns) {
      const Tables gathered = gather_column(name, column);
      ranks_.on_root([&] { store->add_to_last_table(*gathered.at(name).find_column(column)); });
    }
  }
  ranks_.on_root([&] { files.store = store->bytes(); });
  if (ranks_.rank() == 1) ranks_.send(0, files.report);
  if (ranks_.is_root() && renderer != 0) files.report = ranks_.receive(renderer);
  return files;
}

}  // namespace headroom
