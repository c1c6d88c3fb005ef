#include "analysis/resources/resource_tables.hpp"

#include <algorithm>

#include "analysis/resources/rows.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_file_rows = 500;

double megabytes(std::uint64_t bytes) { return as_real(bytes) / 1e6; }

std::vector<FileRow> file_rows(const ProbedRun& probed) {
  std::vector<std::pair<std::string_view, const UsedFile*>> ranked;
  ranked.reserve(probed.files.size());
  for (const auto& [path, file] : probed.files) ranked.emplace_back(path, &file);
  std::ranges::stable_sort(ranked, std::greater{},
                           [](const auto& entry) { return entry.second->use.weight(); });

  std::vector<FileRow> rows;
  const auto add = [&](std::string_view path, const UsedFile& file) {
    rows.push_back({.path = std::string(path),
                    .read_bytes = file.use.read_bytes,
                    .write_bytes = file.use.write_bytes,
                    .time_s = as_real(file.use.time_ns) / 1e9,
                    .calls = file.use.calls,
                    .reads = file.use.reads,
                    .writes = file.use.writes,
                    .ranks = file.ranks});
  };
  UsedFile others;
  for (const auto& [path, file] : ranked) {
    if (path != other_files_name && rows.size() < most_file_rows) {
      add(path, *file);
      continue;
    }
    others.use += file->use;
    others.ranks = std::max(others.ranks, file->ranks);
  }
  if (others.ranks > 0) add(other_files_name, others);
  return rows;
}

/// The ranks' steps differ by powers of two, so each lies within one of the longest.
std::vector<MemoryRow> memory_rows(const ProbedRun& probed) {
  std::uint64_t step_ns = 1;
  for (const auto& [rank, used] : probed.resources) step_ns = std::max(step_ns, used.memory.step_ns);
  std::vector<std::vector<std::uint64_t>> bytes_of_ranks;  // by step
  for (const auto& [rank, used] : probed.resources) {
    std::size_t begun_steps = 0;
    for (std::size_t own = 0; own < used.memory.bytes_by_step.size(); ++own) {
      const std::size_t step = own * used.memory.step_ns / step_ns;
      if (step == bytes_of_ranks.size()) bytes_of_ranks.emplace_back();
      if (step == begun_steps) bytes_of_ranks[begun_steps++].push_back(0);
      std::uint64_t& bytes = bytes_of_ranks[step].back();
      bytes = std::max(bytes, used.memory.bytes_by_step[own]);
    }
  }
  std::vector<MemoryRow> rows;
  for (const std::vector<std::uint64_t>& bytes : bytes_of_ranks) {
    double total_mb = 0;
    for (const std::uint64_t each : bytes) total_mb += megabytes(each);
    rows.push_back({.begin_s = as_real(rows.size() * step_ns) / 1e9,
                    .end_s = as_real((rows.size() + 1) * step_ns) / 1e9,
                    .largest_mb = megabytes(std::ranges::max(bytes)),
                    .mean_mb = total_mb / as_real(bytes.size()),
                    .total_mb = total_mb});
  }
  return rows;
}

std::vector<RankResourceRow> rank_resource_rows(const SampledRun& run) {
  std::vector<RankResourceRow> rows;
  for (const auto& [rank, used] : run.probed.resources) {
    RankResourceRow& row = rows.emplace_back();
    row.rank = rank;
    if (run.ranks.contains(rank)) row.host = run.ranks.at(rank).host;
    if (used.memory.peak_bytes > 0) row.peak_rss_mb = megabytes(used.memory.peak_bytes);
    if (!used.has_all_files || !run.matches_probe_sums()) continue;
    row.read_bytes = static_cast<std::int64_t>(used.files.read_bytes);
    row.write_bytes = static_cast<std::int64_t>(used.files.write_bytes);
    row.io_s = as_real(used.files.time_ns) / 1e9;
  }
  return rows;
}

Table resource_metrics(const std::string& run_id, const SampledRun& run) {
  std::uint64_t peak_bytes = 0;
  FileUse all;
  int with_memory = 0;
  int with_files = 0;
  for (const auto& [rank, used] : run.probed.resources) {
    peak_bytes = std::max(peak_bytes, used.memory.peak_bytes);
    all += used.files;
    with_memory += used.memory.peak_bytes > 0 ? 1 : 0;
    with_files += used.has_all_files ? 1 : 0;
  }
  const int ranks = std::max(static_cast<int>(run.ranks.size()), run.facts ? run.facts->launched_ranks : 0);
  const std::string_view io_gap =
      !run.matches_probe_sums() ? "Neither a filter nor a function can select among the sums of file I/O."
      : with_files < ranks      ? "The probe did not see all file I/O of every rank."
                                : "";
  MetricRows metrics(run_id, "");
  metrics.add("peak_rss_mb", megabytes(peak_bytes),
              with_memory < ranks ? "The memory of some ranks was not measured." : "");
  metrics.add("io_read_bytes", as_real(all.read_bytes), io_gap);
  metrics.add("io_write_bytes", as_real(all.write_bytes), io_gap);
  metrics.add("io_s", as_real(all.time_ns) / 1e9, io_gap);
  return metrics.table();
}

void add_counter_metrics(const std::string& run_id, const SampledRun& run, Tables& tables) {
  double cycles = 0;
  double instructions = 0;
  int counted_ranks = 0;
  for (const auto& [rank, summary] : run.ranks) {
    if (!summary.hardware_counts) continue;
    cycles += as_real(summary.hardware_counts->cycles);
    instructions += as_real(summary.hardware_counts->instructions);
    ++counted_ranks;
  }
  if (cycles == 0) return;
  const int ranks = std::max(static_cast<int>(run.ranks.size()), run.facts ? run.facts->launched_ranks : 0);
  const std::string_view gap = !run.matches_probe_sums()
                                   ? "The counts are of the whole run, not of a selection."
                               : counted_ranks < ranks ? "Some ranks have no counts."
                                                       : "";
  MetricRows metrics(run_id, "");
  metrics.add("cycles", cycles, gap);
  metrics.add("instructions", instructions, gap);
  metrics.add("overall_ipc", instructions / cycles, gap);
  tables.add(metrics.table());
}

}  // namespace

Tables resource_tables(const std::string& run_id, const SampledRun& run) {
  Tables tables;
  add_counter_metrics(run_id, run, tables);
  if (run.probed.resources.empty()) return tables;
  const auto add = [&](const Table& table) {
    if (table.size() > 0) tables.add(of_run(run_id, table));
  };
  if (run.matches_probe_sums()) add(file_rows(run.probed));
  add(rank_resource_rows(run));
  add(memory_rows(run.probed));
  tables.add(resource_metrics(run_id, run));
  return tables;
}

}  // namespace headroom
