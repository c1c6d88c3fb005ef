#include "analysis/call_paths/counter_tables.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/call_paths/rows.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom {
namespace {

void add_useful_counts(const ClassedPaths& paths, const ParallelUse& use, MetricRows& metrics) {
  const auto useful = [&](CallPathProfile::Quantity quantity) {
    const Reals amounts = paths.source.amounts_of(quantity);
    double sum = 0;
    for (std::size_t path = 0; path < amounts.size(); ++path)
      sum += paths.paths[path].is_useful() ? amounts[path] : 0;
    return sum;
  };
  const double instructions = useful(CallPathProfile::Quantity::instructions);
  const double cycles = useful(CallPathProfile::Quantity::cycles);
  double useful_s = 0;
  for (const ParallelUse::Thread& thread : use.threads) useful_s += thread.useful_s;
  const std::string_view gap = cycles > 0 ? "" : "The profile has not counted cycles.";
  metrics.add("useful_instructions", instructions);
  metrics.add("useful_cycles", cycles, gap);
  metrics.add("ipc", instructions / cycles, gap);
  metrics.add("frequency_ghz", 1e-9 * cycles / useful_s, gap);
}

}  // namespace

std::vector<Table> counter_tables(const Profile& profile) {
  constexpr std::size_t most_functions = 1'000;
  if (profile.counters.empty()) return {};
  std::vector<CounterRow> counters;
  std::vector<FunctionCounterRow> functions;
  for (const CounterProfile& counter : profile.counters) {
    std::vector<FunctionCounterRow> rows;
    for (const FunctionProfile& function : profile.functions) {
      const auto [self, total] = function.counters[counters.size()];
      const FunctionPlace& place = function.place;
      if (self != 0 || total != 0)
        rows.push_back({"", counter.name, place.module, place.name, place.qualifier, self, total});
    }
    std::ranges::stable_sort(rows, std::greater{},
                             [](const FunctionCounterRow& row) { return std::pair(row.self, row.total); });
    rows.resize(std::min(rows.size(), most_functions));
    std::ranges::move(rows, std::back_inserter(functions));
    counters.push_back({"", counter.name, counter.unit, counter.total});
  }
  return {counters, functions};
}

Table counted_metrics(const std::string& run, const ClassedPaths& paths,
                      const std::optional<MpiSummary>& mpi) {
  using enum CallPathProfile::Quantity;
  struct Counted {
    MetricName name;
    CallPathProfile::Quantity quantity;
  };
  constexpr Counted quantities[] = {{"visits", visits},
                                    {"sent_bytes", sent_bytes},
                                    {"received_bytes", received_bytes},
                                    {"io_read_bytes", read_bytes},
                                    {"io_write_bytes", written_bytes},
                                    {"cycles", cycles},
                                    {"instructions", instructions},
                                    {"gpu_kernel_s", gpu_kernel_s},
                                    {"gpu_copy_s", gpu_copy_s}};
  const auto total_of = [&](CallPathProfile::Quantity quantity) {
    const Reals amounts = paths.source.amounts_of(quantity);
    return std::accumulate(amounts.begin(), amounts.end(), 0.0);
  };
  MetricRows metrics(run, "");
  // A tool defines many counters that it never counts, so 0 may not be a measurement.
  for (const auto& [name, quantity] : quantities) {
    if (const double total = total_of(quantity); total > 0) metrics.add(name, total);
  }
  if (total_of(cycles) > 0 && total_of(instructions) > 0)
    metrics.add("overall_ipc", total_of(instructions) / total_of(cycles));
  if (mpi && mpi->use.useful_gap.empty() && total_of(instructions) > 0)
    add_useful_counts(paths, mpi->use, metrics);
  return metrics.table();
}

}  // namespace headroom
