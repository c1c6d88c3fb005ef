#include "analysis/gpu/gpu_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/gpu/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"

namespace headroom {
namespace {

double seconds_of(auto nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

const std::optional<OperationTotals>& totals_of(const GpuTrack& track, GpuWork work) {
  return track.totals[static_cast<std::size_t>(work)];
}

double total_s(const GpuTrack& track, GpuWork work) {
  const auto& totals = totals_of(track, work);
  return totals ? seconds_of(totals->total_ns) : absent;
}

double count_of(const GpuTrack& track, GpuWork work) {
  const auto& totals = totals_of(track, work);
  return totals ? static_cast<double>(totals->count) : absent;
}

Texts track_labels(const std::vector<GpuTrack>& tracks) {
  const bool has_several_captures = tracks.front().capture != tracks.back().capture;
  Texts labels;
  for (const GpuTrack& track : tracks) {
    labels.push_back(fmt::format("GPU {}{}{}", track.device.number,
                                 has_several_captures ? " of " + track.capture : "",
                                 track.is_aligned ? "" : " (own clock)"));
  }
  return labels;
}

std::vector<GpuRow> gpu_rows(const std::vector<GpuTrack>& tracks, const Texts& labels) {
  std::vector<GpuRow> rows;
  for (std::size_t index = 0; const GpuTrack& track : tracks) {
    const auto& intervals = track.busy.intervals();
    const bool traces_both = totals_of(track, GpuWork::kernel) && totals_of(track, GpuWork::copy);
    rows.push_back(
        {.track = labels[index++],
         .model = track.device.model,
         .busy_s = track.busy.seconds(),
         .span_s = seconds_of(intervals.back().end_ns - intervals.front().begin_ns),
         .kernels = count_of(track, GpuWork::kernel),
         .kernel_s = total_s(track, GpuWork::kernel),
         .copies = count_of(track, GpuWork::copy),
         .copy_s = total_s(track, GpuWork::copy),
         .exposed_copy_s = traces_both ? track.busy.seconds() - track.running_kernels.seconds() : absent});
  }
  return rows;
}

/// The names of one kind of work with their totals, the largest first.
std::vector<std::pair<std::string, OperationTotals>> ranked(const GpuUsage& usage, GpuWork work) {
  std::vector<std::pair<std::string, OperationTotals>> all;
  for (std::size_t index = 0; index < usage.totals().size(); ++index) {
    const GpuName& name = usage.names().values()[index];
    if (name.work == work) all.emplace_back(name.text, usage.totals()[index]);
  }
  std::ranges::sort(all, [](const auto& a, const auto& b) {
    return std::tie(b.second.total_ns, a.first) < std::tie(a.second.total_ns, b.first);
  });
  return all;
}

Table kernels_table(const GpuUsage& usage) {
  std::vector<GpuKernelRow> rows;
  const auto kernels = ranked(usage, GpuWork::kernel);
  double all_ns = 0;
  for (const auto& [name, totals] : kernels) all_ns += totals.total_ns;
  rows.reserve(kernels.size());
  for (const auto& [name, totals] : kernels) {
    rows.push_back({.kernel = name,
                    .count = totals.count,
                    .total_s = seconds_of(totals.total_ns),
                    .mean_s = seconds_of(totals.total_ns / static_cast<double>(totals.count)),
                    .max_s = seconds_of(totals.longest_ns),
                    .share_pct = 100 * totals.total_ns / all_ns});
  }
  return rows;
}

Table copies_table(const GpuUsage& usage) {
  constexpr double most_rounding_error = 0.01;
  std::vector<GpuCopyRow> rows;
  for (const auto& [name, totals] : ranked(usage, GpuWork::copy)) {
    const double bytes = totals.bytes_error <= most_rounding_error * totals.bytes ? totals.bytes : absent;
    rows.push_back({.direction = name,
                    .count = totals.count,
                    .total_s = seconds_of(totals.total_ns),
                    .mean_s = seconds_of(totals.total_ns / static_cast<double>(totals.count)),
                    .max_s = seconds_of(totals.longest_ns),
                    .bytes = bytes,
                    .gb_per_s = totals.total_ns > 0 ? bytes / totals.total_ns : absent});
  }
  return rows;
}

Table gpu_timeline(const std::vector<GpuTrack>& tracks, const Texts& labels, double elapsed_s) {
  constexpr std::size_t bins = 512;
  constexpr std::size_t most_tracks = 1024;
  std::int64_t end_ns = is_absent(elapsed_s) ? 1 : std::max(std::llround(elapsed_s * 1e9), 1LL);
  for (const GpuTrack& track : tracks) end_ns = std::max(end_ns, track.busy.intervals().back().end_ns);
  const auto edge_s = [&](std::size_t bin) { return seconds_of(end_ns) * static_cast<double>(bin) / bins; };

  std::vector<ActivityRow> rows;
  for (std::size_t index = 0; index < tracks.size(); index += (tracks.size() - 1) / most_tracks + 1) {
    const Reals shares = tracks[index].busy.shares(end_ns, bins);
    const auto busy_pct = [&](std::size_t bin) { return std::llround(100 * shares[bin]); };
    for (std::size_t first = 0, end = 0; first < bins; first = end) {
      while (end < bins && busy_pct(end) == busy_pct(first)) ++end;
      rows.push_back({.track = labels[index],
                      .begin_s = edge_s(first),
                      .end_s = edge_s(end),
                      .work_pct = busy_pct(first),
                      .mpi_pct = 0,
                      .spin_pct = 0,
                      .wait_pct = 0});
    }
  }
  return rows;
}

Table gpu_intervals(const GpuUsage& usage, const Texts& labels) {
  constexpr std::size_t longest_name = 256;  // templates can fill many kilobytes
  std::vector<IntervalRow> rows;
  for (const GpuOperation& operation : usage.longest()) {
    const std::string& name = usage.names().values()[operation.name].text;
    rows.push_back({.track = labels[operation.device],
                    .name = name.substr(0, longest_name),
                    .begin_s = seconds_of(operation.begin_ns),
                    .end_s = seconds_of(operation.end_ns)});
  }
  return rows;
}

Table gpu_metrics(const std::vector<GpuRow>& gpus, const GpuUsage& usage, double elapsed_s,
                  MetricRows metrics) {
  const auto sum = [&](double GpuRow::* column) {
    const Reals values = reals_of(gpus, column);
    return std::accumulate(values.begin(), values.end(), 0.0);
  };
  const auto add = [&](MetricName name, double value, const char* gap) {
    metrics.add(name, value,
                !usage.has_all_captures ? "A GPU file could not be read."
                : is_absent(value)      ? gap
                                        : "");
  };
  const double busy_s = sum(&GpuRow::busy_s) / static_cast<double>(gpus.size());
  add("gpu_busy_s", busy_s, "");
  add("gpu_busy_pct", 100 * busy_s / elapsed_s,
      "No recording gives the total time of the GPU files' launch.");
  add("gpu_kernel_s", sum(&GpuRow::kernel_s), "Kernels were not traced.");
  add("gpu_copy_s", sum(&GpuRow::copy_s), "Copies were not traced.");
  return metrics.table();
}

}  // namespace

Tables gpu_tables(const std::string& run, const GpuUsage& usage, const RunInfo& info) {
  Tables tables;
  tables.add(of_run(run, usage.diagnostics.table()));
  if (usage.tracks().empty()) return tables;
  const double elapsed_s = usage.has_other_launch ? absent : info.whole_elapsed_s();
  const Texts labels = track_labels(usage.tracks());
  const std::vector<GpuRow> gpus = gpu_rows(usage.tracks(), labels);
  for (const Table& table : {Table(gpus), kernels_table(usage), copies_table(usage),
                             gpu_intervals(usage, labels), gpu_timeline(usage.tracks(), labels, elapsed_s)})
    tables.add(of_run(run, table));
  tables.add(gpu_metrics(gpus, usage, elapsed_s, MetricRows(run, info.doubt)));
  return tables;
}

std::vector<Finding> gpu_findings(const Tables& tables, const RunRow& run) {
  const std::string& id = run.run;
  if (is_absent(metric_value(tables, id, "gpu_busy_pct")) || !run.doubt.empty()) return {};
  // A GPU's times are of the whole run.
  if (metric_value(tables, id, "left_out_s") > 0) return {};
  const double elapsed_s = metric_value(tables, id, "elapsed_s");
  const GpuRow gpu = std::ranges::max(tables.rows<GpuRow>(id), {},
                                      [](const GpuRow& row) { return std::fmax(row.exposed_copy_s, 0); });
  const double exposed_s = gpu.exposed_copy_s;
  if (is_absent(exposed_s) || exposed_s <= 0 || exposed_s >= elapsed_s) return {};
  return {{.kind = "gpu_copies",
           .speedup = elapsed_s / (elapsed_s - exposed_s),
           .action = "Keep data on the GPU, or copy it while kernels run",
           .place = gpu.track,
           .evidence = fmt::format("For {:.3g} s of {:.3g} s this GPU copies and runs no kernel.", exposed_s,
                                   elapsed_s)}};
}

}  // namespace headroom
