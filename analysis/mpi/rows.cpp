#include "analysis/mpi/rows.hpp"

#include "analysis/base/schema.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom {

const Schema TraceThreadRow::schema =
    schema_of<TraceThreadRow>("trace_threads", "The threads of traces that compute or call MPI",
                              run_column<TraceThreadRow>, column<&TraceThreadRow::rank>("its task, from 0"),
                              column<&TraceThreadRow::thread>("its label in the trace"),
                              column<&TraceThreadRow::useful_s>("s", "in which it computes"),
                              column<&TraceThreadRow::mpi_s>("s", "in MPI calls"),
                              column<&TraceThreadRow::ipc>("instructions per cycle while running"));

const Schema MpiCallRow::schema = schema_of<MpiCallRow>(
    "mpi_calls", "The MPI functions that each run calls, the longest first", run_column<MpiCallRow>,
    column<&MpiCallRow::call>("its name"), column<&MpiCallRow::calls>("of all ranks"),
    column<&MpiCallRow::mean_s>("s", "time in it; the mean over the threads that call MPI"),
    column<&MpiCallRow::time_pct>("%", "that, as a share of the run"),
    column<&MpiCallRow::ideal_wait_s>("s", "in the call on an ideal network: waiting for others"),
    column<&MpiCallRow::longest_s>("s", "of the thread that is in it longest"),
    column<&MpiCallRow::longest_rank>("that thread's task, from 0"),
    column<&MpiCallRow::caller>("the place that most of its time is called from"),
    column<&MpiCallRow::caller_pct>("%", "that place's share of its time"),
    column<&MpiCallRow::sent_bytes>("B", "by all ranks"));

const Schema MpiSiteRow::schema = schema_of<MpiSiteRow>(
    "mpi_sites", "The places from which MPI is called, the longest first", run_column<MpiSiteRow>,
    column<&MpiSiteRow::call>("the C name of the MPI function"),
    column<&MpiSiteRow::function>("that calls it"), column<&MpiSiteRow::source>("file:line of the call"),
    column<&MpiSiteRow::calls>("of all ranks"),
    column<&MpiSiteRow::time_s>("s", "summed over ranks and threads"),
    column<&MpiSiteRow::sent_bytes>("B", "by all ranks"),
    column<&MpiSiteRow::wait_s>("s", "the part of time_s that is waiting for other ranks"),
    column<&MpiSiteRow::mean_s>("s", "time_s for each thread that calls MPI"),
    column<&MpiSiteRow::longest_s>("s", "of the thread that is in it longest"),
    column<&MpiSiteRow::longest_rank>("that thread's rank"),
    column<&MpiSiteRow::threads>("how many spend time in it, over all ranks"));

const Schema MpiRankRow::schema = schema_of<MpiRankRow>(
    "mpi_ranks", "How long each rank waits, and how long it makes others wait", run_column<MpiRankRow>,
    column<&MpiRankRow::rank>("in MPI_COMM_WORLD"), column<&MpiRankRow::mpi_s>("s", "in MPI calls"),
    column<&MpiRankRow::wait_s>("s", "the part of mpi_s that is waiting for other ranks"),
    column<&MpiRankRow::delay_s>("s", "the waiting of others that its delays cause"),
    column<&MpiRankRow::critical_path_s>("s", "on the critical path"));

const Schema MpiPairRow::schema = schema_of<MpiPairRow>(
    "mpi_matrix", "Who sends point-to-point messages to whom", run_column<MpiPairRow>,
    column<&MpiPairRow::sender>("its rank in MPI_COMM_WORLD"), column<&MpiPairRow::receiver>("the same"),
    column<&MpiPairRow::messages>("how many"), column<&MpiPairRow::bytes>("B", "of their data"));

const Schema MessageSizeRow::schema = schema_of<MessageSizeRow>(
    "mpi_message_sizes", "Point-to-point messages by their size", run_column<MessageSizeRow>,
    column<&MessageSizeRow::least_bytes>("B", "the smallest size in this row"),
    column<&MessageSizeRow::most_bytes>("B", "the largest"), column<&MessageSizeRow::messages>("how many"),
    column<&MessageSizeRow::bytes>("B", "of their data"));

const Schema WaitStateRow::schema = schema_of<WaitStateRow>(
    "wait_states", "Where ranks wait for each other, the longest first", run_column<WaitStateRow>,
    column<&WaitStateRow::kind>("late_sender, late_receiver, wait_barrier, wait_nxn, early_reduce, "
                                "late_broadcast or wait_other"),
    column<&WaitStateRow::call>("the MPI function that waits"),
    column<&WaitStateRow::function>("that calls it"), column<&WaitStateRow::source>("file:line of the call"),
    column<&WaitStateRow::wait_s>("s", "summed over ranks"),
    column<&WaitStateRow::ranks>("how many wait here; each of a rank's threads counts"),
    column<&WaitStateRow::longest_s>("s", "of the rank that waits longest"),
    column<&WaitStateRow::longest_rank>("that rank"));

const Schema DelayRow::schema = schema_of<DelayRow>(
    "delays", "The code that makes other ranks wait, the most costly first", run_column<DelayRow>,
    column<&DelayRow::function>("its name"), column<&DelayRow::cost_s>("s", "short_s + long_s"),
    column<&DelayRow::short_s>("s", "the waiting that it causes directly, summed over ranks"),
    column<&DelayRow::long_s>("s", "the waiting that this waiting causes in turn"),
    column<&DelayRow::ranks>("on how many ranks it has a cost"),
    column<&DelayRow::worst_rank>("the rank on which it costs most"),
    column<&DelayRow::worst_rank_pct>("%", "that rank's share of cost_s"),
    column<&DelayRow::excess_s>("s",
                                "how much longer it takes on worst_rank than on a rank that waits for it"),
    column<&DelayRow::waiting_site>("the call in which the others wait longest for it"));

const Schema CriticalPathRow::schema = schema_of<CriticalPathRow>(
    "critical_path", "The functions on the chain of work that sets the run's length, the longest first",
    run_column<CriticalPathRow>, column<&CriticalPathRow::function>("its name"),
    column<&CriticalPathRow::self_s>("s", "its own time on the path"),
    column<&CriticalPathRow::self_pct>("%", "that, as a share of the path"),
    column<&CriticalPathRow::worst_rank>("the rank that has most of it"));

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
