#include "pipeline/parallel/readers.hpp"

#include <map>

#include "analysis/runs/results.hpp"
#include "io/file/privacy.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/ear_reader.hpp"
#include "pipeline/parallel/ovni_reader.hpp"
#include "pipeline/parallel/perf_reader.hpp"
#include "pipeline/parallel/trace_reader.hpp"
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

}  // namespace

Tables analyse_runs(const Ranks& ranks, const std::vector<RunInput>& inputs, Importers& importers,
                    const AnalysisOptions& options) {
  const std::map<std::string, ReadRuns> drivers{{"perf", read_perf_runs},
                                                {"ovni", read_ovni_runs},
                                                {"ear", read_ear_runs},
                                                {"paraver", read_paraver_runs}};
  std::map<std::string, RunsToRead> runs_of_format;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    RunsToRead& runs =
        runs_of_format.try_emplace(inputs[index].format, RunsToRead{.importers = importers}).first->second;
    runs.inputs.push_back(inputs[index]);
    runs.ids.push_back(run_id(index));
  }
  std::map<std::string, Tables> tables_of_run;
  for (const auto& [format, runs] : runs_of_format) {
    std::vector<Tables> read =
        (drivers.contains(format) ? drivers.at(format) : read_whole_runs)(ranks, runs, options);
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
