#include "analysis/mpi/rows.hpp"

#include "analysis/base/schema.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom {

const Schema TraceThreadRow::schema =
    schema_of<TraceThreadRow>("trace_threads", "The threads of traces that compute or call MPI",
                              run_column<TraceThreadRow>, column<&TraceThreadRow::rank>("its task, from 0"),
                              column<&TraceThreadRow::thread>("its label in the .row"),
                              column<&TraceThreadRow::useful_s>("s", "in the state Running"),
                              column<&TraceThreadRow::mpi_s>("s", "in MPI calls"),
                              column<&TraceThreadRow::ipc>("instructions per cycle while running"));

const Schema MpiCallRow::schema = schema_of<MpiCallRow>(
    "mpi_calls", "The MPI functions that traces call, the longest first", run_column<MpiCallRow>,
    column<&MpiCallRow::call>("its name"), column<&MpiCallRow::calls>("of all ranks"),
    column<&MpiCallRow::mean_s>("s", "time in it; the mean over the threads that call MPI"),
    column<&MpiCallRow::time_pct>("%", "that, as a share of the trace"),
    column<&MpiCallRow::ideal_wait_s>("s", "in the call on an ideal network: waiting for others"),
    column<&MpiCallRow::longest_s>("s", "of the thread that is in it longest"),
    column<&MpiCallRow::longest_rank>("that thread's task, from 0"),
    column<&MpiCallRow::caller>("the place that most of its time is called from"),
    column<&MpiCallRow::caller_pct>("%", "that place's share of its time"));

TimeLosses time_losses(const Tables& tables, std::string_view run) {
  const double useful = metric_value(tables, run, "parallel_efficiency_pct");
  const double busiest = metric_value(tables, run, "communication_efficiency_pct");
  const double ideal = metric_value(tables, run, "transfer_pct");
  return {.imbalance_pct = busiest - useful,
          .serialisation_pct = ideal - busiest,
          .transfer_pct = 100 - ideal,
          .communication_pct = is_absent(ideal) ? 100 - busiest : absent};
}

}  // namespace headroom
