#include "io/cube/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "analysis/base/error.hpp"
#include "analysis/runs/results.hpp"
#include "io/cube/metric_rows.hpp"
#include "io/cube/regions.hpp"
#include "io/text/letter_case.hpp"

namespace headroom::cube {
namespace {

using Quantity = CallPathProfile::Quantity;
using Thread = CallPathProfile::Thread;

/// Where a thread keeps a metric of Scalasca's; null for other metrics.
CallPathProfile::Values* analysed_values(std::string_view metric, Thread& thread) {
  using enum WaitKind;
  constexpr std::pair<std::string_view, WaitKind> waits[] = {
      {"mpi_latesender", late_sender},    {"mpi_latereceiver", late_receiver},
      {"mpi_barrier_wait", wait_barrier}, {"mpi_wait_nxn", wait_nxn},
      {"mpi_earlyreduce", early_reduce},  {"mpi_latebroadcast", late_broadcast},
      {"mpi_earlyscan", other},           {"mpi_finalize_wait", other}};
  for (const auto& [name, kind] : waits) {
    if (metric == name) return &thread.waits[static_cast<std::size_t>(kind)];
  }
  for (const std::string cause : {"latesender", "latereceiver", "barrier", "n2n", "12n", "n21"}) {
    if (metric == "delay_" + cause) return &thread.short_delay;
    if (metric == "delay_" + cause + "_longterm") return &thread.long_delay;
  }
  if (metric == "critical_path") return &thread.critical_path;
  return metric == "omp_idle_threads" ? &thread.idle : nullptr;
}

/// Scalasca counts the bytes of collectives apart, and Score-P does not.
Quantity quantity_of(std::string_view metric) {
  using enum Quantity;
  constexpr std::pair<std::string_view, Quantity> quantities[] = {{"visits", visits},
                                                                  {"bytes_sent", sent_bytes},
                                                                  {"bytes_cout", sent_bytes},
                                                                  {"bytes_received", received_bytes},
                                                                  {"bytes_rcvd", received_bytes},
                                                                  {"bytes_cin", received_bytes},
                                                                  {"io_bytes_read", read_bytes},
                                                                  {"io_bytes_written", written_bytes}};
  const auto* const found =
      std::ranges::find(quantities, metric, [](const auto& entry) { return entry.first; });
  return found == std::end(quantities) ? other : found->second;
}

/// The file has a row for each path, and the profile a list for each thread. Rows are handed over in batches,
/// since appending one value to each of many lists would miss the cache every time.
class RowSpreader {
 public:
  /// `lists` and `locations` are by thread.
  RowSpreader(CallPathProfile& profile, std::vector<CallPathProfile::Values*> lists, const Indices& locations)
      : profile_(profile), lists_(std::move(lists)), locations_(locations) {}

  void add(CallPathProfile::PathIndex path, const Reals& row) {
    rows_[paths_.size()] = row;
    paths_.push_back(path);
    if (paths_.size() == rows_.size()) flush();
  }

  void flush() {
    const std::span rows(rows_.data(), paths_.size());
    for (std::size_t thread = 0; thread < lists_.size(); ++thread) {
      CallPathProfile::Values& list = *lists_[thread];
      const std::size_t location = locations_[thread];
      if (list.empty()) {
        list.reserve(static_cast<std::size_t>(
            std::ranges::count_if(rows, [&](const Reals& row) { return row[location] != 0; })));
      }
      for (std::size_t row = 0; row < rows.size(); ++row)
        profile_.add_value(list, paths_[row], rows[row][location]);
    }
    paths_.clear();
  }

 private:
  static constexpr std::size_t batch_rows = 32;

  CallPathProfile& profile_;
  std::vector<CallPathProfile::Values*> lists_;
  const Indices& locations_;
  std::vector<CallPathProfile::PathIndex> paths_;
  std::array<Reals, batch_rows> rows_;
};

class CubeConverter {
 public:
  CubeConverter(const std::filesystem::path& file, Measurement& into)
      : archive_(file),
        anchor_(read_anchor(archive_)),
        info_(into.info),
        profile_(*(into.call_paths = std::make_shared<CallPathProfile>())) {
    profile_.source = file.string();
  }

  void convert() {
    add_paths();
    find_task_stubs();
    add_threads();
    const auto time = std::ranges::find(anchor_.metrics, "time",
                                        [](const Metric& metric) { return lower_case(metric.name); });
    if (time != anchor_.metrics.end()) add_time(*time);
    for (const Metric& metric : anchor_.metrics) {
      if (analysed_values(metric.name, profile_.threads.front())) {
        add_analysed(metric);
      } else if (lower_case(metric.name) != "time") {
        add_counter(metric);
      }
    }
    info_.summary["measured_by"] = anchor_.creator;
    info_.summary["machine"] = node_list_text(anchor_.hosts);
  }

 private:
  const Region& region_of(std::uint32_t node) const { return anchor_.regions[anchor_.nodes[node].region]; }

  /// A path has the number of its node.
  void add_paths() {
    std::vector<std::optional<CallPathProfile::RegionIndex>> regions(anchor_.regions.size());
    for (std::uint32_t index = 1; index < anchor_.nodes.size(); ++index) {
      const CallNode& node = anchor_.nodes[index];
      std::optional<CallPathProfile::RegionIndex>& region = regions[node.region];
      if (!region) region = profile_.intern(model_region(region_of(index)));
      profile_.add_path(node.parent, *region, node.call_site);
      if (node.parent == 0 && is_program_region(region_of(index)))
        info_.summary.try_emplace("program", region_of(index).mangled_name);
    }
  }

  /// Score-P has the time of an OpenMP task twice: below TASKS, and in a stub where the task was run. It
  /// leaves TASKS out of the node above it, whose own time is therefore short by what the stubs have.
  void find_task_stubs() {
    path_of_node_.resize(anchor_.nodes.size());
    std::iota(path_of_node_.begin(), path_of_node_.end(), 0);
    std::vector<bool> is_in_tasks(anchor_.nodes.size());
    std::optional<std::uint32_t> above_tasks;
    for (std::uint32_t node = 1; node < anchor_.nodes.size(); ++node) {
      const bool is_task_root = region_of(node).name == "TASKS" && region_of(node).role == "artificial";
      if (is_task_root) above_tasks = anchor_.nodes[node].parent;
      is_in_tasks[node] = is_task_root || is_in_tasks[anchor_.nodes[node].parent];
    }
    for (std::uint32_t node = 1; above_tasks && node < anchor_.nodes.size(); ++node) {
      const std::string& role = region_of(node).role;
      if ((role == "task" || role == "untied task") && !is_in_tasks[node] &&
          anchor_.nodes[node].children.empty())
        path_of_node_[node] = *above_tasks;
    }
  }

  void add_threads() {
    profile_.threads.reserve(anchor_.locations.size());
    for (std::size_t index = 0; index < anchor_.locations.size(); ++index) {
      const Location& location = anchor_.locations[index];
      if (location.kind == Location::Kind::gpu) gpu_locations_.push_back(index);
      if (location.kind != Location::Kind::thread) continue;
      thread_locations_.push_back(index);
      profile_.threads.push_back({.rank = location.rank, .number = location.thread});
      profile_.has_summed_threads = profile_.has_summed_threads || location.is_sum_of_threads;
    }
  }

  RowSpreader spreader_into(const auto& list_of_thread) {
    std::vector<CallPathProfile::Values*> lists(profile_.threads.size());
    std::ranges::transform(profile_.threads, lists.begin(), list_of_thread);
    return {profile_, std::move(lists), thread_locations_};
  }

  void add_time(const Metric& metric) {
    RowSpreader times = spreader_into([](Thread& thread) { return &thread.time; });
    CallPathProfile::Values kernels, copies;
    for_each_row(archive_, anchor_, metric, [&](std::uint32_t node, const Reals& seconds) {
      if (path_of_node_[node] == CallPathProfile::root) return;
      times.add(path_of_node_[node], seconds);
      const Region& region = region_of(node);
      if (region.role == "artificial" || region.name.ends_with(" IDLE")) return;
      double gpu_s = 0;
      for (const std::size_t location : gpu_locations_) gpu_s += seconds[location];
      profile_.add_value(region.role == "data transfer" || region.role == "rma" ? copies : kernels, node,
                         gpu_s);
    });
    times.flush();
    if (!kernels.empty()) profile_.add_counter("GPU kernels", "sec", Quantity::gpu_kernel_s).values = kernels;
    if (!copies.empty()) profile_.add_counter("GPU copies", "sec", Quantity::gpu_copy_s).values = copies;
  }

  void add_analysed(const Metric& metric) {
    RowSpreader times = spreader_into([&](Thread& thread) { return analysed_values(metric.name, thread); });
    for_each_row(archive_, anchor_, metric,
                 [&](std::uint32_t node, const Reals& seconds) { times.add(node, seconds); });
    times.flush();
    profile_.has_wait_states = profile_.has_wait_states || metric.name == "mpi_latesender";
  }

  /// Post-processing splits time and bytes into dozens of parts, which say nothing new.
  void add_counter(const Metric& metric) {
    const Quantity quantity = quantity_of(metric.name);
    if (!is_additive(metric) || (metric.is_part && quantity == Quantity::other)) return;
    CallPathProfile::Values values;
    try {
      for_each_row(archive_, anchor_, metric, [&](std::uint32_t node, const Reals& amounts) {
        const std::uint32_t path = metric.is_inclusive ? path_of_node_[node] : node;
        if (path != CallPathProfile::root)
          profile_.add_value(values, path, std::accumulate(amounts.begin(), amounts.end(), 0.0));
      });
    } catch (const InputError& error) {
      info_.diagnostics.add(Severity::warning, "unread_metric",
                            fmt::format("{}. The metric '{}' is left out", error.what(), metric.name));
      return;
    }
    if (!values.empty()) profile_.add_counter(metric.name, metric.unit, quantity).values = std::move(values);
  }

  Archive archive_;
  Anchor anchor_;
  RunInfo& info_;
  CallPathProfile& profile_;
  std::vector<std::uint32_t> path_of_node_;  ///< at which its time counts; the root for nowhere
  Indices thread_locations_;                 ///< by thread
  Indices gpu_locations_;
};

}  // namespace

void read_profile(const std::filesystem::path& file, Measurement& into) {
  CubeConverter(file, into).convert();
}

}  // namespace headroom::cube
