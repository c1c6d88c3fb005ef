#include "analysis/gpu/gpu_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/hotspots/timeline.hpp"
#include "analysis/model/results.hpp"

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
                                 track.is_tied ? "" : " (own clock)"));
  }
  return labels;
}

Table gpus_table(const std::vector<GpuTrack>& tracks, const Texts& labels) {
  Table table(
      "gpus", "What each GPU did",
      {text_column("track", "its name in `timeline` and `intervals`"), text_column("model", "the product"),
       real_column("busy_s", "s", "time with at least one traced kernel or copy"),
       real_column("span_s", "s", "from its first operation to its last"),
       real_column("kernels", "", "kernels run; absent if they were not traced"),
       real_column("kernel_s", "s", "their durations, summed though they may overlap"),
       real_column("copies", "", "copies and memsets; absent if they were not traced"),
       real_column("copy_s", "s", "their durations, summed though they may overlap"),
       real_column("exposed_copy_s", "s", "time with a copy and no kernel")});
  for (std::size_t index = 0; const GpuTrack& track : tracks) {
    const auto& stretches = track.busy.stretches();
    const bool traces_both = totals_of(track, GpuWork::kernel) && totals_of(track, GpuWork::copy);
    table.add_row({labels[index++], track.device.model, track.busy.seconds(),
                   seconds_of(stretches.back().end_ns - stretches.front().begin_ns),
                   count_of(track, GpuWork::kernel), total_s(track, GpuWork::kernel),
                   count_of(track, GpuWork::copy), total_s(track, GpuWork::copy),
                   traces_both ? track.busy.seconds() - track.running_kernels.seconds() : absent});
  }
  return table;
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
  Table table("gpu_kernels", "The kernels of all GPUs, by total time",
              {text_column("kernel", "its name"), integer_column("count", "", "launches"),
               real_column("total_s", "s", "of all launches"), real_column("mean_s", "s", "of a launch"),
               real_column("max_s", "s", "of the longest launch"),
               real_column("share_pct", "%", "of the total time of all kernels")});
  const auto kernels = ranked(usage, GpuWork::kernel);
  double all_ns = 0;
  for (const auto& [name, totals] : kernels) all_ns += totals.total_ns;
  for (const auto& [name, totals] : kernels) {
    table.add_row({name, totals.count, seconds_of(totals.total_ns),
                   seconds_of(totals.total_ns / static_cast<double>(totals.count)),
                   seconds_of(totals.longest_ns), 100 * totals.total_ns / all_ns});
  }
  return table;
}

Table copies_table(const GpuUsage& usage) {
  constexpr double most_rounding_error = 0.01;
  Table table("gpu_copies", "The copies and memsets of all GPUs, by total time",
              {text_column("direction", "such as 'host to device', or 'memset'"),
               integer_column("count", "", "copies"), real_column("total_s", "s", "of all of them"),
               real_column("mean_s", "s", "of one"), real_column("max_s", "s", "of the longest"),
               real_column("bytes", "B", "absent if the input has no sizes, or rounds them by over 1%"),
               real_column("gb_per_s", "GB/s", "bytes over total_s")});
  for (const auto& [name, totals] : ranked(usage, GpuWork::copy)) {
    const double bytes = totals.bytes_error <= most_rounding_error * totals.bytes ? totals.bytes : absent;
    table.add_row({name, totals.count, seconds_of(totals.total_ns),
                   seconds_of(totals.total_ns / static_cast<double>(totals.count)),
                   seconds_of(totals.longest_ns), bytes,
                   totals.total_ns > 0 ? bytes / totals.total_ns : absent});
  }
  return table;
}

Table gpu_timeline(const std::vector<GpuTrack>& tracks, const Texts& labels, double elapsed_s) {
  constexpr std::size_t bins = 512;
  constexpr std::size_t most_tracks = 1024;
  std::int64_t end_ns = is_absent(elapsed_s) ? 1 : std::max(std::llround(elapsed_s * 1e9), 1LL);
  for (const GpuTrack& track : tracks) end_ns = std::max(end_ns, track.busy.stretches().back().end_ns);
  const auto edge_s = [&](std::size_t bin) { return seconds_of(end_ns) * static_cast<double>(bin) / bins; };

  Table table = timeline_table({});
  for (std::size_t index = 0; index < tracks.size(); index += (tracks.size() - 1) / most_tracks + 1) {
    const Reals shares = tracks[index].busy.shares(end_ns, bins);
    const auto busy_pct = [&](std::size_t bin) { return std::llround(100 * shares[bin]); };
    for (std::size_t first = 0, end = 0; first < bins; first = end) {
      while (end < bins && busy_pct(end) == busy_pct(first)) ++end;
      table.add_row({labels[index], absent, absent, edge_s(first), edge_s(end), busy_pct(first), 0, 0, 0});
    }
  }
  return table;
}

Table gpu_intervals(const GpuUsage& usage, const Texts& labels) {
  constexpr std::size_t longest_name = 256;  // templates can fill many kilobytes
  Table table = empty_intervals_table();
  for (const GpuOperation& operation : usage.longest()) {
    const std::string& name = usage.names().values()[operation.name].text;
    table.add_row({labels[operation.device], absent, absent, name.substr(0, longest_name),
                   seconds_of(operation.begin_ns), seconds_of(operation.end_ns)});
  }
  return table;
}

Table gpu_metrics(const Table& gpus, const GpuRun& run) {
  const auto sum = [&](const char* column) {
    const Reals& values = std::get<Reals>(gpus.find_column(column)->values);
    return std::accumulate(values.begin(), values.end(), 0.0);
  };
  MetricRows metrics(run.id, run.doubt);
  const auto add = [&](const char* name, double value, const char* gap) {
    metrics.add(name, value,
                !run.has_all_captures ? "A GPU file could not be read."
                : is_absent(value)    ? gap
                                      : "");
  };
  const double busy_s = sum("busy_s") / static_cast<double>(gpus.size());
  add("gpu_busy_s", busy_s, "");
  add("gpu_busy_pct", 100 * busy_s / run.elapsed_s,
      "No recording gives the total time of the GPU files' launch.");
  add("gpu_kernel_s", sum("kernel_s"), "Kernels were not traced.");
  add("gpu_copy_s", sum("copy_s"), "Copies were not traced.");
  return metrics.table();
}

}  // namespace

Tables gpu_tables(const GpuUsage& usage, const GpuRun& run) {
  const Texts labels = track_labels(usage.tracks());
  const Table gpus = gpus_table(usage.tracks(), labels);
  Tables tables;
  for (const Table& table : {gpus, kernels_table(usage), copies_table(usage), gpu_intervals(usage, labels),
                             gpu_timeline(usage.tracks(), labels, run.elapsed_s)})
    tables.add(of_run(run.id, table));
  tables.add(gpu_metrics(gpus, run));
  return tables;
}

std::vector<Finding> gpu_findings(const Tables& tables) {
  std::vector<Finding> findings;
  for (const Row& run : tables.rows("runs")) {
    const std::string& id = run.text("run");
    if (is_absent(metric_value(tables, id, "gpu_busy_pct")) || !run.text("doubt").empty()) continue;
    const double elapsed_s = metric_value(tables, id, "elapsed_s");
    const Row gpu = std::ranges::max(tables.rows_of_run("gpus", id), {},
                                     [](const Row& row) { return std::fmax(row.real("exposed_copy_s"), 0); });
    const double exposed_s = gpu.real("exposed_copy_s");
    if (is_absent(exposed_s) || exposed_s <= 0 || exposed_s >= elapsed_s) continue;
    findings.push_back(
        {.run = id,
         .kind = "gpu_copies",
         .speedup = elapsed_s / (elapsed_s - exposed_s),
         .action = "Keep data on the GPU, or copy it while kernels run",
         .place = gpu.text("track"),
         .evidence = fmt::format("For {:.3g} s of {:.3g} s this GPU copies and runs no kernel.", exposed_s,
                                 elapsed_s)});
  }
  return findings;
}

}  // namespace headroom
