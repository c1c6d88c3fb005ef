#include "pipeline/parallel/readers.hpp"

#include <map>

#include "analysis/runs/results.hpp"
#include "io/file/privacy.hpp"
#include "io/importer/trace_importer.hpp"
#include "pipeline/parallel/by_streams.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/perf_reader.hpp"
#include "pipeline/parallel/progress.hpp"
#include "stages/deal.hpp"

namespace headroom {
namespace {

/// For formats in which one rank reads a whole run.
std::vector<Tables> read_whole_runs(const Ranks& ranks, const RunsToRead& runs,
                                    const AnalysisOptions& options) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(runs.inputs.size());
  for (const RunInput& input : runs.inputs) sizes.push_back(1 + input.bytes());
  std::map<std::size_t, Tables> tables_of_input;
  ranks.together([&] {
    for (const std::size_t index : share_of_rank(sizes, ranks.rank(), ranks.size())) {
      Run run{runs.ids[index], runs.inputs[index]};
      Importer& importer = runs.importers.of(run.input);
      for (const InputPart& part : importer.parts(run.input)) importer.read(run.input, part, run.measured);
      tables_of_input[index] = analyse_run(std::move(run), options, runs.importers);
    }
  });
  return gather_in_order(ranks, std::move(tables_of_input));
}

/// A trace that is large, or more than one rank's share of all, is read by all ranks, and any other by one.
std::vector<Tables> read_traces(const Ranks& ranks, const RunsToRead& runs, const AnalysisOptions& options) {
  constexpr std::uint64_t most_bytes_for_one_rank = 256 << 20;
  const std::vector<ViewConfig> views = chosen_views(ranks, options);
  std::map<std::size_t, Tables> tables_of_run;
  const auto analyse = [&](const Ranks& team, std::size_t index) {
    Run run{runs.ids[index], runs.inputs[index]};
    read_by_streams(team, dynamic_cast<TraceImporter&>(runs.importers.of(run.input)), views, options, run);
    team.on_root([&] { tables_of_run[index] = analyse_run(std::move(run), options, runs.importers); });
  };
  std::uint64_t total = 0;
  for (const RunInput& input : runs.inputs) total += input.bytes();
  std::vector<std::size_t> small;
  std::vector<std::uint64_t> sizes;
  for (std::size_t index = 0; index < runs.inputs.size(); ++index) {
    const std::uint64_t bytes = runs.inputs[index].bytes();
    if (bytes > std::min(total / static_cast<std::uint64_t>(ranks.size()), most_bytes_for_one_rank)) {
      analyse(ranks, index);
    } else {
      small.push_back(index);
      sizes.push_back(bytes);
    }
  }
  ranks.together([&] {
    Progress progress(ranks, fmt::format("analysing {} traces", small.size()));
    const std::vector<std::size_t> share = share_of_rank(sizes, ranks.rank(), ranks.size());
    for (std::size_t done = 0; done < share.size(); ++done) {
      progress.report(as_real(done) / as_real(share.size()));
      analyse(Ranks{}, small[share[done]]);
    }
  });
  return gather_in_order(ranks, std::move(tables_of_run));
}

}  // namespace

Tables analyse_runs(const Ranks& ranks, const std::vector<RunInput>& inputs, Importers& importers,
                    const AnalysisOptions& options) {
  std::map<std::string, RunsToRead> runs_of_format;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    RunsToRead& runs =
        runs_of_format.try_emplace(inputs[index].format, RunsToRead{.importers = importers}).first->second;
    runs.inputs.push_back(inputs[index]);
    runs.ids.push_back(run_id(index));
  }
  std::map<std::string, Tables> tables_of_run;
  for (const auto& [format, runs] : runs_of_format) {
    Importer& importer = importers.of(runs.inputs.front());
    const ReadRuns driver = dynamic_cast<TraceImporter*>(&importer)         ? read_traces
                            : importer.format().content == Content::samples ? read_perf_runs
                                                                            : read_whole_runs;
    std::vector<Tables> read = driver(ranks, runs, options);
    for (std::size_t index = 0; index < read.size(); ++index)
      tables_of_run[runs.ids[index]] = std::move(read[index]);
  }
  Tables tables;
  ranks.on_root([&] {
    for (std::size_t index = 0; index < inputs.size(); ++index)
      tables.add(tables_of_run.extract(run_id(index)).mapped());
  });
  reduce(ranks, privacy_of_inputs());
  return tables;
}

}  // namespace headroom
