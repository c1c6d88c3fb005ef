#include "pipeline/parallel/trace_reader.hpp"

#include <optional>

#include "analysis/mpi/factors.hpp"
#include "io/paraver/extrae.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "pipeline/parallel/read_trace.hpp"
#include "pipeline/parallel/trace_efficiency.hpp"
#include "pipeline/parallel/trace_views.hpp"
#include "stages/deal.hpp"
#include "stages/trace_inputs.hpp"

namespace headroom {
namespace {

Tables analyse_paraver_trace(const Ranks& ranks, const std::string& run, const RunInput& input,
                             const ViewSet& view_set) {
  std::optional<TraceViews> views;
  Trace trace = read_trace(ranks, input.path, [&](const TraceHeader& header) {
    RecordSelection selection = views.emplace(view_set, header).records();
    selection.merge(paraver::extrae_records());
    return selection;
  });
  const auto events = paraver::extrae_events(trace);
  const efficiency::TraceWork work = measure_work(ranks, trace, *events);
  Tables tables;
  ranks.on_root([&] {
    const RunEntry entry{input.name, input.format, input.path,
                         efficiency::working_count(TraceLevel::task, trace, work),
                         efficiency::working_count(TraceLevel::thread, trace, work)};
    tables = trace_run_tables(run, entry, trace);
    tables.add(efficiency::factor_tables(run, trace, *events, work));
  });
  if (work.end < trace.end()) trace.declared_end = trace.last_record_time;  // views stop where records do
  tables.add(views->tables(ranks, trace, run));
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
      sizes.push_back(input_bytes(runs.inputs[index]));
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
                                      const Arguments& arguments) {
  const ViewSet views =
      chosen_views(ranks, arguments,
                   {"states", "mpi_calls", "openmp", "user_functions", "useful_duration", "ipc", "messages"});
  return share_traces(ranks, runs, [&](const Ranks& readers, std::size_t index) {
    return analyse_paraver_trace(readers, runs.ids[index], runs.inputs[index], views);
  });
}

}  // namespace headroom
