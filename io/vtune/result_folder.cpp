#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <sstream>
#include <unordered_map>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/privacy.hpp"
#include "io/sqlite/database.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/bag.hpp"
#include "io/vtune/result.hpp"

// A result folder has a marker file (NAME.vtune or NAME.amplxe), the collection's settings as XML, and the
// SQLite database sqlite-db/dicer.db. In that, a sample names its thread and a row of dd_callsite. Call sites
// form a tree through their column `parent`, and lead through dd_code_location to a function, a module and a
// line. Since 2018, samples of hardware events lie in binary files beside the database.
//
// The schema is not documented and grows with each version, so tables and columns are probed. References are
// row ids, and columns ending in _tsc are in ticks of 0.1 ns.

namespace headroom::vtune {
namespace {

namespace fs = std::filesystem;
using sqlite::ResultRow;

/// The call tree of a result's database. It adds the frames and sites that samples ask for to the result.
class CallSites {
 public:
  CallSites(const sqlite::Database& database, Result& result);

  /// The index in Result::sites of a row of dd_callsite.
  std::uint32_t site_of(std::int64_t callsite);

 private:
  struct Node {
    std::int64_t parent = -1;
    std::int64_t charged = -1;  ///< the node whose function has the time under the result's attribution modes
    std::int64_t typed = -1;    ///< the node whose function tells spinning and overhead from work
    std::int64_t instance = -1;
    std::int64_t module = -1;
    std::int64_t file = -1;
    unsigned line = 0;
  };
  struct Instance {
    Frame frame;
    CpuUse use = CpuUse::effective;
    bool is_tool_frame = false;  ///< VTune's own, or a marker
  };

  void read_instances(const sqlite::Database& database);
  const Node& node(std::int64_t callsite) { return nodes_[callsite]; }
  std::uint32_t frame_of(const Node& node);

  Result& result_;
  std::filesystem::path path_;
  // A row that a reference does not find reads as unknown.
  std::unordered_map<std::int64_t, Node> nodes_;
  std::unordered_map<std::int64_t, Instance> instances_;
  std::unordered_map<std::int64_t, std::string> files_;
  std::unordered_map<std::int64_t, std::pair<std::string, std::string>> module_names_and_checksums_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> frame_indices_;
  std::unordered_map<std::int64_t, std::uint32_t> site_indices_;
};

CpuUse use_of_type(const std::string& type, const std::string& subtype) {
  using enum CpuUse;
  if (type == "%Sync") {
    if (subtype.find("MPI") != std::string::npos) return spin_mpi;
    return subtype == "%BusyWaitOnBarrier" ? spin_barrier
           : subtype == "%BusyWaitOnLock"  ? spin_lock
                                           : spin_other;
  }
  if (type != "%Overhead") return effective;
  if (subtype == "%WorkForking") return overhead_creation;
  if (subtype == "%WorkScheduling" || subtype == "%OMPTasking") return overhead_scheduling;
  return subtype == "%Reduction" ? overhead_reduction
         : subtype == "%Atomics" ? overhead_atomics
                                 : overhead_other;
}

unsigned line_in(const ResultRow& row, int column) {
  return static_cast<unsigned>(std::max<std::int64_t>(row.integer(column), 0));
}

CallSites::CallSites(const sqlite::Database& database, Result& result)
    : result_(result), path_(database.path()) {
  database.for_each_row("SELECT rowid, COALESCE(NULLIF(path, ''), name) FROM dd_source_file",
                        [&](const ResultRow& row) { files_[row.integer(0)] = row.text(1); });
  database.for_each_row("SELECT rowid, bin_name, bin_checksum FROM dd_module_file",
                        [&](const ResultRow& row) {
                          module_names_and_checksums_[row.integer(0)] = {row.text(1), row.text(2)};
                        });
  read_instances(database);
  database.for_each_row(
      "SELECT site.rowid, site.parent, site.bottom_user_cs, site.type_cs, part.func_inst, segment.mod_file, "
      "source.src_file, source.line FROM dd_callsite site "
      "LEFT JOIN dd_code_location code ON code.rowid = site.code_loc "
      "LEFT JOIN dd_function_range part ON part.rowid = code.func_range "
      "LEFT JOIN dd_module_segment segment ON segment.rowid = code.mod_seg "
      "LEFT JOIN dd_source_location source ON source.rowid = code.src_loc",
      [&](const ResultRow& row) {
        nodes_[row.integer(0)] = {row.integer(1), row.integer(2), row.integer(3), row.integer(4),
                                  row.integer(5), row.integer(6), line_in(row, 7)};
      });
}

void CallSites::read_instances(const sqlite::Database& database) {
  const char* subtype = database.has_column("dd_function", "subtype")
                            ? "(SELECT name FROM dd_function_subtype WHERE rowid = f.subtype)"
                            : "NULL";
  const std::string query = fmt::format(
      "SELECT instance.rowid, f.name, f.mangled_name, f.src_file, f.src_start, f.src_size, kind.name, "
      "type.name, {} FROM dd_function_instance instance JOIN dd_function f ON f.rowid = instance.function "
      "LEFT JOIN dd_function_instance_type kind ON kind.rowid = instance.type "
      "LEFT JOIN dd_function_type type ON type.rowid = f.type",
      subtype);
  database.for_each_row(query, [&](const ResultRow& row) {
    const unsigned first_line = line_in(row, 4);
    const std::string kind = row.text(6);
    const std::string type = row.text(7);
    const Frame frame{
        {.name = row.text(1),
         .symbol = row.text(2),
         .source = {"", files_[row.integer(3)], first_line, first_line + std::max(line_in(row, 5), 1U) - 1}},
        kind == "%Inlined" ? FrameKind::inlined
        : kind == "%Loop"  ? FrameKind::loop
                           : FrameKind::function};
    instances_[row.integer(0)] = {frame, use_of_type(type, row.text(8)),
                                  type == "%Internal" || type == "%Bogus"};
  });
}

std::uint32_t CallSites::frame_of(const Node& node) {
  const auto [entry, is_new] =
      frame_indices_.try_emplace({node.instance, node.module}, result_.frames.size());
  if (is_new) {
    FunctionPlace& place = result_.frames.emplace_back(instances_[node.instance].frame).place;
    std::tie(place.module, place.build_id) = module_names_and_checksums_[node.module];
    if (place.module.empty()) place.module = unknown_module;
    if (place.name.empty()) place.name = unknown_module;
  }
  return entry->second;
}

std::uint32_t CallSites::site_of(std::int64_t callsite) {
  const auto [entry, is_new] = site_indices_.try_emplace(callsite, result_.sites.size());
  if (!is_new) return entry->second;
  const Node& leaf = node(callsite);
  Site site{.charged = frame_of(leaf.charged < 0 ? leaf : node(leaf.charged)),
            .use = instances_[node(leaf.typed).instance].use,
            .file = files_[leaf.file],
            .line = leaf.line};
  std::size_t depth = 0;
  for (std::int64_t at = callsite; at >= 0; at = node(at).parent) {
    if (++depth > nodes_.size() + 1)
      throw InputError("{}: a call stack runs in a circle; finalise the result again", path_.string());
    if (depth > deepest_stack)
      throw InputError(
          "{}: a call stack may have {} frames at most; export the result with 'vtune -report hotspots "
          "-format csv'",
          path_.string(), deepest_stack);
    if (!instances_[node(at).instance].is_tool_frame) site.frames.push_back(frame_of(node(at)));
  }
  std::ranges::reverse(site.frames);
  if (site.frames.empty()) site.frames.push_back(site.charged);
  result_.sites.push_back(std::move(site));
  return entry->second;
}

/// A sample of a hardware event. All but `count` and `tick` are row ids.
struct EventSample {
  std::int64_t event = 0;
  std::int64_t callsite = 0;
  std::int64_t thread = 0;
  std::int64_t count = 0;
  std::int64_t tick = 0;
};

/// A record is packed and little-endian: its end time, the fields that container.metadata lists, and padding
/// to a multiple of 8 bytes.
class RecordLayout {
 public:
  RecordLayout(const std::filesystem::path& metadata, const pugi::xml_node& entry) : metadata_(metadata) {
    for (const auto& [group, width] :
         {std::pair("indexFields", 4U), {"int64Fields", 8U}, {"doubleFields", 8U}}) {
      for (const pugi::xml_node& field : entry.child(group).children("field"))
        offsets_[bag_value(field, "path")] = std::exchange(bytes_, bytes_ + width);
    }
  }

  std::size_t record_bytes() const { return (bytes_ + 7) / 8 * 8; }
  std::size_t offset_of(const std::string& field) const {
    if (offsets_.contains(field)) return offsets_.at(field);
    throw InputError("{} lists no field {}; export this result with 'vtune -report hotspots -format csv'",
                     metadata_.string(), field);
  }

 private:
  std::filesystem::path metadata_;
  std::map<std::string, std::size_t> offsets_;
  std::size_t bytes_ = sizeof(std::int64_t);
};

template <class Integer>
std::int64_t integer_at(std::string_view record, std::size_t offset) {
  Integer value = 0;
  std::memcpy(&value, record.data() + offset, std::min(sizeof value, record.size() - offset));
  return value;
}

void for_each_record(const std::filesystem::path& folder, std::uint64_t count, std::size_t record_bytes,
                     const std::function<void(std::string_view)>& take) {
  constexpr std::size_t records_at_once = 1 << 14;
  for (int part = 0; count > 0; ++part) {
    const std::filesystem::path path = folder / std::to_string(part);
    if (!exists(path))
      throw InputError("{} lacks its last {} samples; copy the result again", folder.string(), count);
    const InputFile file(path);
    privacy_of_inputs().add(path);
    for (std::uint64_t offset = 0; offset < file.size(); offset += records_at_once * record_bytes) {
      const std::string bytes = file.read(offset, records_at_once * record_bytes);
      for (std::size_t at = 0; at + record_bytes <= bytes.size() && count > 0; at += record_bytes, --count)
        take(std::string_view(bytes).substr(at, record_bytes));
    }
  }
}

void for_each_contained_sample(const sqlite::Database& database, const std::filesystem::path& metadata,
                               const std::function<void(const EventSample&)>& take) {
  const pugi::xml_document document = read_bag(metadata);
  const pugi::xml_node entry = document.child("bag").find_child_by_attribute("entry", "path", "end_tsc");
  const std::uint64_t count = std::strtoull(bag_value(entry, "size").c_str(), nullptr, 10);
  if (count == 0 || count == UINT64_MAX) return;
  std::unordered_map<std::int64_t, std::pair<std::int64_t, std::int64_t>> event_and_site_of_sample;
  database.for_each_row("SELECT rowid, event_type, callsite FROM dd_sample",
                        [&](const sqlite::ResultRow& row) {
                          event_and_site_of_sample[row.integer(0)] = {row.integer(1), row.integer(2)};
                        });

  const RecordLayout layout(metadata, entry);
  const std::size_t sample_at = layout.offset_of("dd_sample");
  const std::size_t event_at = layout.offset_of("attr.event_type");
  const std::size_t callsite_at = layout.offset_of("attr.callsite");
  const std::size_t thread_at = layout.offset_of("__bucket_idx.dd_thread");
  const std::size_t count_at = layout.offset_of("count");
  std::uint64_t strays = 0;
  for_each_record(
      metadata.parent_path() / "end_tsc", count, layout.record_bytes(), [&](std::string_view record) {
        const EventSample sample{
            integer_at<std::int32_t>(record, event_at), integer_at<std::int32_t>(record, callsite_at),
            integer_at<std::int32_t>(record, thread_at), integer_at<std::int64_t>(record, count_at),
            integer_at<std::int64_t>(record, 0)};
        const auto known = event_and_site_of_sample.find(integer_at<std::int32_t>(record, sample_at));
        if (known != event_and_site_of_sample.end() &&
            known->second == std::pair(sample.event, sample.callsite)) {
          take(sample);
        } else {
          ++strays;
        }
      });
  // Results of other kinds hold a few records that are no samples.
  constexpr std::uint64_t most_strays = 100;
  if (strays > most_strays && 100 * strays > count) {
    throw InputError(
        "{}: {} of {} samples do not fit the database; export this result with 'vtune -report "
        "hotspots -format csv'",
        metadata.parent_path().string(), strays, count);
  }
}

/// From the database's view pmu_data and, since 2018, the folder of that name beside it.
void for_each_event_sample(const sqlite::Database& database,
                           const std::function<void(const EventSample&)>& take) {
  if (!database.has_table("pmu_data")) return;
  bool has_rows = false;
  database.for_each_row(
      "SELECT sample.event_type, sample.callsite, band.dd_thread, data.count, data.end_tsc FROM pmu_data "
      "data JOIN dd_sample sample ON sample.rowid = data.attr LEFT JOIN dd_band band ON band.rowid = "
      "data.__bucket_idx",
      [&](const sqlite::ResultRow& row) {
        has_rows = true;
        take({row.integer(0), row.integer(1), row.integer(2), row.integer(3, 0), row.integer(4)});
      });
  const std::filesystem::path metadata = database.path().parent_path() / "pmu_data" / "container.metadata";
  if (!has_rows && exists(metadata)) for_each_contained_sample(database, metadata, take);
}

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
