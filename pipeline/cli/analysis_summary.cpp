#include "pipeline/cli/analysis_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/gpu/rows.hpp"
#include "analysis/growth/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/shown_names.hpp"
#include "analysis/runs/tidy_name.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/limit.hpp"
#include "analysis/verdict/rows.hpp"
#include "io/text/screen_text.hpp"
#include "io/text/table_layout.hpp"
#include "io/text/table_text.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_summary_runs = 6;
constexpr std::size_t most_summary_entries = 3;
constexpr std::size_t most_summary_functions = 5;

/// Adds those of the metrics that any of the runs has.
void add_metric_columns(const Tables& tables, const std::vector<RunRow>& runs, MetricNames names,
                        std::vector<Column>& columns) {
  for (const MetricName name : names) {
    Reals values;
    for (const RunRow& run : runs) values.push_back(metric_value(tables, run.run, name));
    if (!std::ranges::all_of(values, is_absent))
      columns.push_back({.name = std::string(name->name), .values = values});
  }
}

void add_doubt_column(const std::vector<RunRow>& runs, std::vector<Column>& columns) {
  if (std::ranges::any_of(runs, [](const RunRow& run) { return !run.doubt.empty(); }))
    columns.push_back(Table(runs).columns_of(&RunRow::doubt).front());
}

std::string one_line(std::string_view text, std::size_t width) {
  return wrapped(screen_text(text), width, 1).front();
}

/// The first, the last and the advised one, and others evenly between them.
std::vector<RunRow> summary_runs(const std::vector<RunRow>& all, const std::string& advised) {
  if (all.size() <= most_summary_runs) return all;
  const auto own = static_cast<std::size_t>(std::ranges::find(all, advised, &RunRow::run) - all.begin());
  std::set<std::size_t> chosen{std::min(own, all.size() - 1)};
  const std::size_t steps = most_summary_runs - (own == 0 || own + 1 >= all.size() ? 1 : 2);
  for (std::size_t step = 0; step <= steps; ++step) chosen.insert(step * (all.size() - 1) / steps);
  std::vector<RunRow> runs;
  runs.reserve(chosen.size());
  for (const std::size_t index : chosen) runs.push_back(all[index]);
  return runs;
}

void add_mpi_column(const Tables& tables, const std::vector<RunRow>& runs, std::vector<Column>& columns) {
  std::vector<TimeSplit> splits;
  splits.reserve(runs.size());
  for (const RunRow& run : runs) splits.push_back(time_split(tables, run.run));
  const auto has_mpi = [](const TimeSplit& split) { return split.pct_of("mpi") > 0; };
  // Shares of the CPU time are given only if no run has one of the wall time.
  const bool is_of_wall_time = std::ranges::any_of(
      splits, [&](const TimeSplit& split) { return has_mpi(split) && !split.is_of_cpu_time; });
  Reals values;
  for (const TimeSplit& split : splits) {
    const bool is_known = !split.parts.empty() && split.is_of_cpu_time != is_of_wall_time;
    values.push_back(is_known ? std::round(10 * split.pct_of("mpi")) / 10 : absent);
  }
  if (std::ranges::any_of(splits, has_mpi))
    columns.push_back({.name = is_of_wall_time ? "mpi_pct" : "mpi_cpu_pct", .values = values});
}

std::string on_runs(const Tables& tables, const std::string& advised) {
  constexpr std::size_t widest_name = 22;
  const std::vector<RunRow> all = tables.rows<RunRow>();
  std::vector<RunRow> runs = summary_runs(all, advised);
  // The names of a series mostly differ at their ends.
  for (RunRow& run : runs) run.name = end_of(screen_text(run.name), widest_name);
  std::vector<Column> columns =
      Table(runs).columns_of(&RunRow::run, &RunRow::name, &RunRow::ranks, &RunRow::threads);
  add_metric_columns(tables, runs, {"elapsed_s"}, columns);
  if (all.size() > 1) add_metric_columns(tables, runs, {"speedup"}, columns);
  add_mpi_column(tables, runs, columns);
  add_metric_columns(tables, runs,
                     {"parallel_efficiency_pct", "energy_j", "gflops_per_w", "gpu_busy_s", "cpu_idle_pct"},
                     columns);
  if (all.size() > 1) add_metric_columns(tables, runs, {"scalability_gap"}, columns);
  add_doubt_column(runs, columns);
  std::string text =
      brief_table(Table("headline", "", std::move(columns)), "The table metrics has everything.");
  if (runs.size() < all.size())
    text += fmt::format("These are {} of {} runs. The tables runs and metrics have all.\n", runs.size(),
                        all.size());
  return text;
}

std::string on_time(const Tables& tables, const std::string& run) {
  static const std::map<std::string, std::string> labels{
      {"compute", "computing"}, {"mpi", "MPI"}, {"openmp", "OpenMP"}, {"gpu", "GPU driver"}, {"io", "I/O"}};
  const TimeSplit split = time_split(tables, run);
  Texts parts;
  for (const auto& [kind, pct] : split.parts) {
    if (pct >= 0.5)
      parts.push_back(fmt::format("{:.0f}% {}", pct, labels.contains(kind) ? labels.at(kind) : kind));
  }
  const std::string sentence = brief_name(limit_sentence(tables, run));
  if (parts.empty()) return sentence.empty() ? "" : hanging_text(run + ": ", sentence);
  return hanging_text(fmt::format("{} time of {}: ", split.is_of_cpu_time ? "CPU" : "Wall", run),
                      joined(parts, ", ")) +
         hanging_text("", sentence);
}

std::string gain_text(const VerdictRow& entry) {
  if (is_absent(entry.speedup))
    return is_absent(entry.share_pct) ? "" : fmt::format(" ({:.0f}% of the time)", entry.share_pct);
  if (entry.basis == name_of(Basis::measured))
    return fmt::format(" ({:.2f}x faster, as measured)", entry.speedup);
  return fmt::format(" ({} {:.2f}x faster)", entry.basis == name_of(Basis::bound) ? "at most" : "about",
                     entry.speedup);
}

std::string on_verdict(const Tables& tables, const std::string& run) {
  const std::vector<VerdictRow> entries = tables.rows<VerdictRow>(run);
  if (entries.empty() && time_split(tables, run).parts.empty()) return {};
  if (entries.empty()) return fmt::format("The verdict found no change that is worth making to {}.\n", run);
  const std::size_t count = std::min(entries.size(), most_summary_entries);
  std::string text = fmt::format(
      "What to do about {}{}:\n", run,
      count < entries.size()
          ? fmt::format(" (the first {} of {} entries in the table verdict)", count, entries.size())
          : "");
  for (std::size_t index = 0; index < count; ++index) {
    const VerdictRow& entry = entries[index];
    text += hanging_text(fmt::format("{}. ", index + 1), entry.action + gain_text(entry));
    if (!entry.place.empty()) text += hanging_text("   Where: ", brief_name(entry.place), 1);
    const bool has_advice = !entry.advice.empty();
    text +=
        hanging_text(has_advice ? "   How:   " : "   Why:   ", has_advice ? entry.advice : entry.evidence, 3);
  }
  if (!tables.first<RunRow>(run).value_or(RunRow{}).doubt.empty())
    text += "As the run is in doubt, these gains are of its time outside MPI, OpenMP and preemption.\n";
  return text;
}

std::string on_growth(const Tables& tables) {
  std::string text;
  for (const std::string& line : growth_summary(tables)) text += hanging_text("", line, 2);
  return text;
}

struct HotLine {
  double pct;
  std::string name, place;
};

std::string hot_list(const std::string& title, std::vector<HotLine> lines) {
  constexpr std::size_t widest_place = 40;
  constexpr std::size_t share_width = 8;
  std::erase_if(lines, [](const HotLine& line) { return !(line.pct >= 0.05); });
  if (lines.empty()) return {};
  std::string text = title + (lines.size() > most_summary_functions
                                  ? fmt::format(", the first {}:\n", most_summary_functions)
                                  : ":\n");
  lines.resize(std::min(lines.size(), most_summary_functions));
  std::size_t place_width = 0;
  std::size_t name_width = 0;
  for (HotLine& line : lines)
    place_width = std::max(place_width, width_of(line.place = one_line(line.place, widest_place)));
  for (HotLine& line : lines)
    name_width =
        std::max(name_width,
                 width_of(line.name = one_line(line.name, screen_columns - share_width - 2 - place_width)));
  for (const HotLine& line : lines) {
    const std::string padding(line.place.empty() ? 0 : name_width - width_of(line.name) + 2, ' ');
    text += fmt::format("{:5.1f}%  {}{}{}\n", line.pct, line.name, padding, line.place);
  }
  return text;
}

/// A trace may know no functions but MPI's, or the kernels of a GPU.
std::string on_hottest(const Tables& tables, const std::string& run) {
  std::vector<HotLine> lines;
  for (const FunctionRow& row : tables.rows<FunctionRow>(run)) {
    const std::string& place = row.source.empty() ? row.module : row.source;
    lines.push_back({row.self_pct, qualified_name(brief_name(row.function), row.qualifier),
                     place == row.function ? "" : place});
  }
  if (!lines.empty())
    return hot_list(fmt::format("Functions of {} by their own share of the CPU time", run), lines);
  for (const GpuKernelRow& row : tables.rows<GpuKernelRow>(run))
    lines.push_back({row.share_pct, row.kernel, ""});
  if (!lines.empty())
    return hot_list(fmt::format("GPU kernels of {} by their share of the kernel time", run), lines);
  for (const MpiCallRow& row : tables.rows<MpiCallRow>(run))
    lines.push_back({row.time_pct, row.call, row.caller});
  return hot_list(fmt::format("MPI calls of {} by their share of the time of the threads that call MPI", run),
                  lines);
}

/// The warnings themselves go to standard error, which a batch job may keep in another file.
std::string on_the_rest(const Tables& tables, const std::string& store) {
  std::set<std::string> codes;
  for (const DiagnosticRow& row : tables.rows_where(&DiagnosticRow::severity, "warning"))
    codes.insert(row.code);
  const std::string warnings = codes.empty() ? ""
                                             : hanging_text("Warnings in the table diagnostics: ",
                                                            joined({codes.begin(), codes.end()}, ", "), 2);
  return warnings +
         hanging_text(
             "", fmt::format("The report has the rest, and 'headroom show {}' lists the tables.", store));
}

/// Only those that the summary reads, since a store can be large.
Tables summary_tables(const Tables& all) {
  Texts names =
      table_names<RunRow, MetricRow, DiagnosticRow, VerdictRow, WallTimeRow, WallPlaceRow, CategoryRow,
                  LoopRow, TraceThreadRow, MpiCallRow, GpuKernelRow, GrowthFindingRow>();
  std::ranges::copy(tables_about_names(), std::back_inserter(names));
  Tables chosen;
  for (const std::string& name : names) {
    if (const Table* table = all.find(name)) chosen.replace(*table);
  }
  return with_shown_names(std::move(chosen));
}

}  // namespace

Table headline_table(const Tables& tables) {
  const std::vector<RunRow> runs = tables.rows<RunRow>();
  std::vector<Column> columns =
      Table(runs).columns_of(&RunRow::run, &RunRow::name, &RunRow::ranks, &RunRow::threads);
  add_metric_columns(
      tables, runs,
      {"elapsed_s", "speedup", "scalability_gap", "parallel_efficiency_pct", "load_balance_pct",
       "communication_efficiency_pct", "computation_scalability_pct", "loops_pct", "speedup_expected",
       "speedup_full_vector", "speedup_balanced", "cpu_idle_pct", "energy_j", "gflops_per_w", "gpu_busy_s"},
      columns);
  add_doubt_column(runs, columns);
  return {"headline", "", std::move(columns)};
}

std::string analysis_summary(const Tables& tables, const std::string& store) {
  const Tables shown = summary_tables(tables);
  const std::string run = advised_run(shown);
  Texts paragraphs{on_runs(shown, run), on_time(shown, run),    on_verdict(shown, run),
                   on_growth(shown),    on_hottest(shown, run), on_the_rest(shown, store)};
  std::erase(paragraphs, "");
  return joined(paragraphs, "\n");
}

}  // namespace headroom
