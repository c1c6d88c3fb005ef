#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/bag.hpp"
#include "io/vtune/call_sites.hpp"
#include "io/vtune/event_samples.hpp"

// The schema of sqlite-db/dicer.db is not documented and grows with each version, so tables and columns are
// probed. References are row ids, and columns ending in _tsc are in ticks of 0.1 ns.

namespace headroom::vtune {
namespace {

namespace fs = std::filesystem;
using sqlite::ResultRow;

constexpr double ticks_per_ns = 10;
constexpr std::int64_t most_busy_cpus = 1 << 16;

bool is_marker(const fs::path& file) {
  return (file.extension() == ".amplxe" || file.extension() == ".vtune") && fs::is_regular_file(file);
}

fs::path marker_in(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_marker(entry.path())) return entry.path();
  }
  return {};
}

/// From "solve$omp$parallel:4@/src/a.c:10:20", in which the team's size may be missing.
Region region_named(const std::string& name) {
  constexpr std::string_view mark = "$omp$parallel";
  const std::size_t function_end = name.find(mark);
  Region region{{.name = name.substr(0, function_end)}};
  const std::size_t at = std::min(name.find('@', function_end), name.size());
  char colon = 0;
  std::istringstream(name.substr(function_end + mark.size(), at - function_end - mark.size())) >> colon >>
      region.team;
  SourceSpan& source = region.place.source;
  std::istringstream place(name.substr(std::min(at + 1, name.size())));
  std::getline(place, source.file, ':') >> source.first_line >> colon >> source.last_line;
  return region;
}

class DatabaseReader {
 public:
  DatabaseReader(const fs::path& file, Result& result)
      : database_(file), result_(result), sites_(database_, result) {}

  void read() {
    read_elapsed_time();
    read_pauses();
    read_timer_samples();
    if (result_.samples.empty()) read_event_samples();
    result_.is_empty = result_.samples.empty();
    read_waits();
    read_usage();
    read_regions("region_data", "dd_region");
    read_regions("frame_data", "dd_frame");  // where 2013 keeps them
    read_marks();
    if (timeless_samples_ > 0) {
      result_.diagnostics.add(
          Severity::warning, "rows_without_time",
          fmt::format("{}: {} samples have no time, or a negative one; totals and shares are of the others",
                      database_.path().string(), timeless_samples_),
          timeless_samples_);
    }
  }

 private:
  void if_table(const std::string& table, const std::string& query,
                const std::function<void(const ResultRow&)>& take) {
    if (database_.has_table(table)) database_.for_each_row(query, take);
  }

  /// Ticks have more digits than a double, and the difference of damaged ones more than an integer.
  double instant(std::int64_t tick) const {
    return static_cast<double>(static_cast<long double>(tick) - static_cast<long double>(first_tick_)) /
           ticks_per_ns;
  }
  /// From the first two columns.
  Span span_in(const ResultRow& row) const { return {instant(row.integer(0)), instant(row.integer(1))}; }

  void read_elapsed_time() {
    for (const char* table : {"cpu_usage_data", "global_elapsed_time_data"}) {
      if_table(table, fmt::format("SELECT MIN(start_tsc), MAX(end_tsc) FROM {}", table),
               [&](const ResultRow& row) {
                 if (row.integer(1) <= row.integer(0)) return;
                 first_tick_ = row.integer(0);
                 result_.elapsed_s = instant(row.integer(1)) * seconds_per_ns;
               });
    }
  }

  void read_pauses() {
    if_table("dd_paused_range", "SELECT start_tsc, end_tsc FROM dd_paused_range ORDER BY start_tsc",
             [&](const ResultRow& row) {
               const Span pause = span_in(row);
               if (pauses_.empty() || pauses_.back().end < pause.begin) pauses_.push_back(pause);
               pauses_.back().end = std::max(pauses_.back().end, pause.end);
             });
    result_.paused_s = 0;
    for (const Span& pause : pauses_) result_.paused_s += (pause.end - pause.begin) * seconds_per_ns;
  }

  bool is_mostly_paused(const Span& span) const {
    double paused = 0;
    for (auto pause = std::ranges::upper_bound(pauses_, span.begin, {}, &Span::end);
         pause != pauses_.end() && pause->begin < span.end; ++pause)
      paused += std::min(pause->end, span.end) - std::max(pause->begin, span.begin);
    return 2 * paused > span.end - span.begin;
  }

  std::uint32_t thread_of(std::int64_t row_id) {
    const auto [entry, is_new] = thread_indices_.try_emplace(row_id, result_.threads.size());
    if (is_new) {
      Thread& thread = result_.threads.emplace_back();
      database_.for_each_row(
          fmt::format("SELECT process.pid, thread.thread_id FROM dd_thread thread LEFT JOIN "
                      "dd_process process ON process.rowid = thread.process WHERE thread.rowid = {}",
                      row_id),
          [&](const ResultRow& row) { thread = {row.integer(0), row.integer(1)}; });
    }
    return entry->second;
  }

  void add_sample(std::int64_t callsite, std::int64_t thread, double time, const Span& span) {
    if (!(time >= 0)) ++timeless_samples_;
    if (time > 0 && !is_mostly_paused(span))
      result_.samples.push_back({sites_.site_of(callsite), thread_of(thread), time, span});
  }

  void read_timer_samples() {
    if_table("cpu_data",
             "SELECT data.start_tsc, data.end_tsc, data.duration, sample.callsite, band.dd_thread FROM "
             "cpu_data data LEFT JOIN dd_sample sample ON sample.rowid = data.attr LEFT JOIN dd_band band ON "
             "band.rowid = data.__bucket_idx",
             [&](const ResultRow& row) {
               add_sample(row.integer(3), row.integer(4), row.real(2) / ticks_per_ns, span_in(row));
             });
  }

  std::map<std::int64_t, std::string> event_names() const {
    const char* name = database_.has_table("dd_sample_event_name")
                           ? "(SELECT value FROM dd_sample_event_name WHERE rowid = type.name)"
                           : "type.name";
    std::map<std::int64_t, std::string> names;
    database_.for_each_row(fmt::format("SELECT type.rowid, {} FROM dd_sample_event_type type", name),
                           [&](const ResultRow& row) { names[row.integer(0)] = row.text(1); });
    return names;
  }

  /// Reference cycles pass at the time stamp counter's rate, so they are CPU time.
  void read_event_samples() {
    if (!database_.has_table("pmu_data")) return;
    std::map<std::int64_t, std::string> names = event_names();
    std::map<std::string, Weight> totals;
    for_each_event_sample(database_, [&](const EventSample& sample) {
      totals[names[sample.event]] += Weight{.samples = 1, .period = static_cast<std::uint64_t>(sample.count)};
    });
    if (totals.empty()) return;
    for (const auto& [name, weight] : totals) result_.events.push_back({name, weight});
    std::string event = totals.begin()->first;
    for (const char* better : {"CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.REF", "CPU_CLK_UNHALTED.REF_TSC"})
      event = totals.contains(better) ? better : event;
    double ns_per_count = absent;
    if_table("dd_marker_info", "SELECT MAX(cpu_frequency) FROM dd_marker_info",
             [&](const ResultRow& row) { ns_per_count = 1 / (row.real(0) * seconds_per_ns); });
    const bool is_time = event.starts_with("CPU_CLK_UNHALTED.REF") && std::isfinite(ns_per_count);
    if (!is_time) result_.counted_event = event;
    result_.summary["sampled_event"] = event;

    for_each_event_sample(database_, [&](const EventSample& sample) {
      if (names[sample.event] != event) return;
      const double time = static_cast<double>(sample.count) * (is_time ? ns_per_count : 1);
      const double end = instant(sample.tick);
      add_sample(sample.callsite, sample.thread, time, {end - (is_time ? time : 1), end});
    });
  }

  /// Only threading analyses trace waits.
  void read_waits() {
    std::map<std::uint32_t, std::pair<double, double>> time_and_count;
    if_table("wait_data",
             "SELECT data.start_tsc, data.end_tsc, band.dd_thread FROM wait_data data "
             "JOIN dd_band band ON band.rowid = data.__bucket_idx",
             [&](const ResultRow& row) {
               const Span span = span_in(row);
               if (is_mostly_paused(span)) return;
               auto& [time, count] = time_and_count[thread_of(row.integer(2))];
               time += span.end - span.begin;
               ++count;
             });
    if (time_and_count.empty()) return;
    for (std::uint32_t index = 0; Thread & thread : result_.threads)
      std::tie(thread.wait, thread.waits) = time_and_count[index++];
  }

  void read_usage() {
    if_table("cpu_usage_data",
             "SELECT data.start_tsc, data.end_tsc, level.value FROM cpu_usage_data data "
             "JOIN dd_cpu_usage level ON level.rowid = data.attr ORDER BY data.start_tsc",
             [&](const ResultRow& row) {
               const std::int64_t level = row.integer(2, 0);
               if (level < 0 || level > most_busy_cpus)
                 throw InputError("{}: a CPU usage of {} is out of range; finalise the result again",
                                  database_.path().string(), level);
               result_.usage.push_back({span_in(row), static_cast<int>(level)});
             });
    Reals bounds;
    if_table("dd_utilization",
             "SELECT min_value FROM dd_utilization WHERE name IN ('%Ok', '%Ideal', '%Over') ORDER BY 1",
             [&](const ResultRow& row) { bounds.push_back(row.real(0)); });
    if (bounds.size() == 3) result_.thresholds = {bounds[0], bounds[1], bounds[2]};
  }

  void read_regions(const std::string& data, const std::string& instances) {
    if (!database_.has_column(instances, "domain")) return;
    std::string current;
    if_table(data,
             fmt::format("SELECT data.start_tsc, data.end_tsc, domain.name FROM {} data JOIN {} instance ON "
                         "instance.rowid = data.attr JOIN dd_domain domain ON domain.rowid = instance.domain "
                         "WHERE domain.name GLOB '*$omp$parallel*' ORDER BY domain.name, data.start_tsc",
                         data, instances),
             [&](const ResultRow& row) {
               if (is_mostly_paused(span_in(row))) return;
               if (std::exchange(current, row.text(2)) != row.text(2))
                 result_.regions.push_back(region_named(current));
               result_.regions.back().instances.push_back(span_in(row));
             });
  }

  void read_marks() {
    const auto add = [&](const ResultRow& row) {
      const Span span = span_in(row);
      if (span.begin > span.end || is_mostly_paused(span)) return;
      const auto ns = static_cast<std::uint64_t>(span.end - span.begin);
      const std::string domain = row.text(2);
      const std::string task = row.text(3);
      MarkedTimes& marked = result_.marked;
      (task.empty() ? marked.frames[domain][duration_bin(ns)] : marked.tasks[{domain, task}]) +=
          Durations::of_one(ns);
    };
    if_table("task_data",
             "SELECT data.start_tsc, data.end_tsc, domain.name, type.name FROM task_data data "
             "JOIN dd_task task ON task.rowid = data.attr JOIN dd_task_type type ON type.rowid = task.type "
             "LEFT JOIN dd_domain domain ON domain.rowid = type.domain WHERE type.name != ''",
             add);
    if_table("frame_data",
             "SELECT data.start_tsc, data.end_tsc, domain.name, '' FROM frame_data data "
             "JOIN dd_frame frame ON frame.rowid = data.attr LEFT JOIN dd_domain domain ON domain.rowid = "
             "frame.domain",
             add);
  }

  sqlite::Database database_;
  Result& result_;
  CallSites sites_;
  std::int64_t first_tick_ = 0;
  std::uint64_t timeless_samples_ = 0;
  std::vector<Span> pauses_;  ///< sorted, and apart
  std::map<std::int64_t, std::uint32_t> thread_indices_;
};

void read_description(const fs::path& folder, Result& result) {
  std::map<std::string, std::string>& summary = result.summary;
  double cpus = absent;
  if (const fs::path file = folder / "config" / "context_values.cfg"; fs::exists(file)) {
    std::map<std::string, std::string> values = context_values(read_bag(file).document_element());
    summary["application"] = values["commandLine"];
    summary["os_version"] = values["osKernelRelease"];
    if (values["CPU_NAME"] != "Unknown") summary["model_name"] = values["CPU_NAME"];
    cpus = parse_number(values["logicalCPUCount"]);
  }
  if (const fs::path file = marker_in(folder); !file.empty()) {
    const pugi::xml_document document = read_bag(file);
    const pugi::xml_node machine = document.document_element().child("rdmgr");
    for (const auto& [key, name] : {std::pair("measured_by", "product"),
                                    {"machine", "hostname"},
                                    {"model_name", "CPUBrandName"},
                                    {"sockets", "processorPackageCount"},
                                    {"cores", "physicalCoreCount"}}) {
      if (const std::string value = bag_value(machine, name); !value.empty() && value != "0")
        summary[key] = value;
    }
    if (const double unix_s = parse_number(bag_value(machine, "timestamp")); unix_s > 0 && unix_s < 1e11)
      summary["timestamp"] = utc_text(static_cast<std::int64_t>(unix_s));
    if (!(cpus > 0)) cpus = parse_number(bag_value(machine, "logicalCPUCount"));
  }
  if (cpus > 0 && cpus < 1e9) result.cpus = static_cast<int>(cpus);
}

}  // namespace

fs::path result_folder_of(const fs::path& path) {
  if (is_marker(path)) return fs::canonical(path).parent_path();
  if (path.filename() == "dicer.db" && sqlite::is_database_file(path))
    return fs::canonical(path).parent_path().parent_path();
  const bool is_result =
      fs::is_directory(path) && (fs::is_directory(path / "sqlite-db") || !marker_in(path).empty());
  return is_result ? fs::canonical(path) : "";
}

Result read_result_folder(const fs::path& folder) {
  const fs::path file = folder / "sqlite-db" / "dicer.db";
  if (fs::exists(file.string() + ".gz") && !fs::exists(file))
    throw InputError("{}.gz is compressed; unpack it with 'gunzip -r {}'", file.string(), folder.string());
  if (!fs::exists(file)) {
    throw InputError(
        "{0} has no sqlite-db/dicer.db, which VTune writes when it finalises a result. Copy the whole "
        "folder, or run 'vtune -finalize -r {0}'",
        folder.string());
  }
  Result result{{.has_stacks = true, .has_cpu_use = true}};
  read_description(folder, result);
  DatabaseReader(file, result).read();
  return result;
}

}  // namespace headroom::vtune
