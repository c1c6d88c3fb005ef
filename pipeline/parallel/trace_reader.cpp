#include "pipeline/parallel/trace_reader.hpp"

#include <optional>

#include "analysis/mpi/factors.hpp"
#include "analysis/runs/results.hpp"
#include "io/paraver/extrae.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "pipeline/parallel/read_trace.hpp"
#include "pipeline/parallel/trace_efficiency.hpp"
#include "pipeline/parallel/trace_views.hpp"
#include "stages/deal.hpp"

namespace headroom {
namespace {

/// Which of `inputs` all ranks should read together: those that are large, or more than one rank's share of
/// the whole. The others are dealt out whole.
std::vector<bool> traces_to_split(const std::vector<RunInput>& inputs, int rank_count) {
  constexpr std::uint64_t most_bytes_for_one_rank = 256 << 20;
  std::uint64_t total = 0;
  for (const RunInput& input : inputs) total += input.bytes();
  const std::uint64_t limit =
      std::min(total / static_cast<std::uint64_t>(rank_count), most_bytes_for_one_rank);
  std::vector<bool> is_split(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) is_split[index] = inputs[index].bytes() > limit;
  return is_split;
}

Tables analyse_paraver_trace(const Ranks& ranks, Run run, const ViewSet& view_set, Importers& importers,
                             const AnalysisOptions& options) {
  std::optional<TraceViews> views;
  run.measured.trace =
      std::make_shared<Trace>(read_trace(ranks, run.input.path, [&](const TraceHeader& header) {
        RecordSelection selection = views.emplace(view_set, header).records();
        selection.merge(paraver::extrae_records());
        return selection;
      }));
  Trace& trace = *run.measured.trace;
  run.measured.events = paraver::extrae_events(trace);
  run.work = measure_work(ranks, trace, *run.measured.events);
  const TraceTime declared_end = trace.declared_end;
  if (run.work->end < trace.end())
    trace.declared_end = trace.last_record_time;  // views stop where records do
  run.views = views->tables(ranks, trace, run.id);
  trace.declared_end = declared_end;
  Tables tables;
  ranks.on_root([&] {
    RunInfo& info = run.measured.info;
    System& system = run.measured.system;
    system.ranks = efficiency::working_count(TraceLevel::task, trace, *run.work);
    system.working_threads = efficiency::working_count(TraceLevel::thread, trace, *run.work);
    info.summary = {{"processes", std::to_string(*system.ranks)},
                    {"threads", std::to_string(*system.working_threads)}};
    if (const Texts& nodes = trace.labels.objects[TraceLevel::node]; !nodes.empty())
      info.summary["machine"] = node_range_text(std::ssize(nodes), nodes.front(), nodes.back());
    info.diagnostics = trace.diagnostics;
    tables = analyse_run(std::move(run), options, importers);
  });
  return tables;
}

}  // namespace

std::vector<Tables> share_traces(const Ranks& ranks, const RunsToRead& runs, const AnalyseTrace& analyse) {
  const std::vector<bool> is_split = traces_to_split(runs.inputs, ranks.size());
  std::map<std::size_t, Tables> tables_of_run;
  std::vector<std::size_t> dealt;
  std::vector<std::uint64_t> sizes;
  for (std::size_t index = 0; index < runs.inputs.size(); ++index) {
    if (is_split[index]) {
      Tables tables = analyse(ranks, index);
      if (ranks.is_root()) tables_of_run[index] = std::move(tables);
    } else {
      dealt.push_back(index);
      sizes.push_back(runs.inputs[index].bytes());
    }
  }
  ranks.together([&] {
    Progress progress(ranks, fmt::format("analysing {} traces", dealt.size()));
    const std::vector<std::size_t> share = share_of_rank(sizes, ranks.rank(), ranks.size());
    for (std::size_t done = 0; done < share.size(); ++done) {
      progress.report(static_cast<double>(done) / static_cast<double>(share.size()));
      tables_of_run[dealt[share[done]]] = analyse(Ranks{}, dealt[share[done]]);
    }
  });
  return gather_in_order(ranks, std::move(tables_of_run));
}

std::vector<Tables> read_paraver_runs(const Ranks& ranks, const RunsToRead& runs,
                                      const AnalysisOptions& options) {
  const ViewSet views =
      chosen_views(ranks, options,
                   {"states", "mpi_calls", "openmp", "user_functions", "useful_duration", "ipc", "messages"});
  return share_traces(ranks, runs, [&](const Ranks& readers, std::size_t index) {
    return analyse_paraver_trace(readers, {runs.ids[index], runs.inputs[index]}, views, runs.importers,
                                 options);
  });
}

}  // namespace headroom
