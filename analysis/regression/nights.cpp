#include "analysis/regression/nights.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/regression/inlined_parts.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/resources/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/configurations.hpp"
#include "analysis/threads/rows.hpp"

namespace headroom {
namespace {

/// For a named configuration, the threads that were asked for: losing them is a regression, not a new series.
std::string intended_layout(const Tables& store, const Configuration& configuration) {
  constexpr std::string_view setting = "OMP_NUM_THREADS=";
  const std::string environment = summary_value(store, configuration.first_run, "environment");
  const std::size_t found = environment.find(setting);
  if (found == std::string::npos || summary_value(store, configuration.first_run, "configuration").empty())
    return configuration.layout;
  const std::string threads = environment.substr(found + setting.size());
  return configuration.layout.substr(0, configuration.layout.find('x') + 1) +
         threads.substr(0, threads.find(' '));
}

/// Which part of a run its total time is of; empty for all.
std::string phase_of(const Tables& store, const std::string& run) {
  const std::string function = summary_value(store, run, "within");
  if (!function.empty()) return "within " + function;
  return metric_value(store, run, "left_out_s") >= 0 ? "unpaused" : "";
}

/// The program counts by its file name, because nightly builds land in ever new folders.
Setup setup_of(const Tables& store, const Configuration& configuration) {
  const auto summary = [&](const char* key) { return summary_value(store, configuration.first_run, key); };
  const std::string command = summary("application");
  const std::size_t blank = command.find(' ');
  const std::string path = command.empty() ? summary("program") : command.substr(0, blank);
  return {summary("configuration"),
          base_name(path),
          blank == std::string::npos ? "" : command.substr(blank + 1),
          intended_layout(store, configuration),
          summary("model_name"),
          phase_of(store, configuration.first_run)};
}

/// 64-bit FNV-1a. Histories hold the result, so neither it nor its input may change.
std::string digest_of(const Tables& store) {
  std::uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](const std::string& text) {
    for (const char byte : text + '\n') hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  };
  for (const RunRow& row : store.rows<RunRow>()) {
    const std::string& run = row.run;
    for (const char* key : {"timestamp", "machine", "application", "configuration"})
      mix(summary_value(store, run, key));
    mix(fmt::format("{} {:.9f}", row.ranks.value_or(0), metric_value(store, run, "elapsed_s")));
    for (const EventRow& event : store.rows<EventRow>(run)) mix(std::to_string(event.samples));
  }
  return fmt::format("{:016x}", hash);
}

Table rows_to_keep(const Tables& store, const Table& table, const std::string& run) {
  constexpr std::size_t most_rows = 200;
  if (table.name() == ThreadRow::schema.name) return busiest_threads(store, run);
  if (table.name() == LineRow::schema.name) return inlined_lines(store, run);
  Indices kept = table.indices_where(run_column_name, run);
  kept.resize(std::min(kept.size(), most_rows));
  return table.select(kept);
}

}  // namespace

HistoryEntry night_of(const Tables& store, const std::string& path) {
  HistoryEntry night{
      .digest = digest_of(store), .store = path, .date = summary_value(store, "r0", "timestamp")};
  for (const Configuration& configuration : configurations_of(store)) {
    GroupTiming& measurement = night.measurements.emplace_back(
        GroupTiming{.setup = setup_of(store, configuration), .problem = configuration.doubt});
    measurement.readings = readings_of(store, configuration.runs, configuration.doubt);
    if (!configuration.doubt.empty()) continue;
    measurement.runs = configuration.runs;
    measurement.elapsed_s = configuration.elapsed_s;
  }
  return night;
}

RunGroup middle_group(const Tables& tables, const GroupTiming& measurement) {
  if (measurement.runs.empty()) return {&tables, {}};
  return {&tables, middle_runs(measurement.runs, measurement.elapsed_s)};
}

Texts kept_tables() {
  return table_names<RunRow, SummaryRow, MetricRow, CategoryRow, ThreadRow, FunctionRow, LoopRow,
                     CompileOptionsRow, WallTimeRow, WallPlaceRow, LineRow, MpiSiteRow, FileRow>();
}

Texts checked_tables() {
  Texts names = table_names<EventRow, DiagnosticRow, TopDownRow, MpiCallRow, FigureRow>();
  std::ranges::copy(kept_tables(), std::back_inserter(names));
  return names;
}

Tables profile_to_keep(const Tables& store, const HistoryEntry& night) {
  Tables kept;
  for (const std::string& name : kept_tables()) {
    const Table* table = store.find(name);
    if (!table) continue;
    for (const GroupTiming& measurement : night.measurements) {
      for (const std::string& run : middle_runs(measurement.runs, measurement.elapsed_s))
        kept.add(rows_to_keep(store, *table, run));
    }
  }
  return kept;
}

}  // namespace headroom
