#include "io/perf/survey.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/base/error.hpp"
#include "io/file/paths.hpp"
#include "io/perf/byte_cursor.hpp"
#include "io/perf/generated_code.hpp"
#include "io/perf/record_stream.hpp"
#include "io/text/hex_text.hpp"

namespace headroom::perf {
namespace {

constexpr std::size_t most_change_bytes = 512 << 20;
/// A forked process has all those of its parent.
constexpr std::size_t most_mappings = 10'000'000;

/// A record that changes a process, kept until all of them can be put in time order.
struct Change {
  std::uint64_t time = 0;
  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  std::string body;
};

class Surveyor {
 public:
  explicit Surveyor(const std::filesystem::path& path) {
    survey_.header = read_header(path);
    survey_.files = {
        {.path = "[unknown]"}, {.path = "[kernel]"}, {.path = std::string(truncated_stack_name)}};
  }

  Survey read() && {
    for (const RecordSection& section : survey_.header.sections) {
      std::string damage = for_each_record(section, [this](const Record& record) { note(record); });
      if (survey_.damage.empty()) survey_.damage = std::move(damage);
    }
    survey_.event_totals.resize(survey_.header.events.all().size());
    survey_.has_times = has_times();
    // perf repeats the kernel's count of lost records as lost samples when it ends.
    survey_.lost_records = std::max(survey_.lost_records, lost_samples_);
    std::ranges::stable_sort(changes_, {}, &Change::time);
    for (const Change& change : changes_) {
      apply(change);
      if (survey_.address_spaces.size() > most_mappings)
        refuse_processes(fmt::format("{} mappings", most_mappings));
    }
    survey_.address_spaces.finish();
    survey_.deferred_chains.finish();
    survey_.has_started_process = first_pid_ != 0;
    for (auto& [pid, process] : processes_) {
      process.pid = pid;
      survey_.processes.push_back(std::move(process));
    }
    return std::move(survey_);
  }

 private:
  bool has_times() const {
    const std::vector<Event>& events = survey_.header.events.all();
    return !events.empty() && events.front().has_times();
  }

  [[noreturn]] void refuse_processes(std::string_view limit) const {
    throw InputError("{} has more than {} of processes and their files, the limit; record fewer processes",
                     survey_.header.sections.front().file.string(), limit);
  }

  void note(const Record& record) {
    ++survey_.records;
    Header& header = survey_.header;
    ByteCursor cursor(record.body);
    switch (record.type) {
      case PERF_RECORD_SAMPLE:
        return count(header.events.parse_sample(record.body));
      case PERF_RECORD_MMAP:
      case PERF_RECORD_MMAP2:
      case PERF_RECORD_COMM:
      case PERF_RECORD_FORK:
      case PERF_RECORD_EXIT:
        return keep(record);
      case PERF_RECORD_SWITCH:
      case PERF_RECORD_SWITCH_CPU_WIDE:
        survey_.has_switch_records = true;
        return;
      case PERF_RECORD_LOST:
        cursor.u64();  // the event's id
        survey_.lost_records += cursor.u64();
        return;
      case PERF_RECORD_LOST_SAMPLES:
        lost_samples_ += cursor.u64();
        return;
      case PERF_RECORD_THROTTLE:
        ++survey_.throttlings;
        return;
      case deferred_chain_record:
        return survey_.deferred_chains.add(record.body, header.events.parse_origin(record.body).tid);
      case attribute_record:
        return header.add_attribute_record(record.body);
      case build_id_record:
        return header.add_build_id(record.misc, record.body);
      case event_update_record:
        return update_event(cursor);
      case feature_record: {
        const std::uint64_t bit = cursor.u64();
        return header.add_feature(bit, cursor.rest());
      }
      default:
        return;
    }
  }

  void count(const Sample& sample) {
    if (sample.event >= survey_.event_totals.size()) survey_.event_totals.resize(sample.event + 1);
    survey_.event_totals[sample.event] += {1, sample.period};
  }

  void update_event(ByteCursor cursor) {
    constexpr std::uint64_t name_update = 2;
    if (cursor.u64() != name_update) return;
    const std::uint64_t id = cursor.u64();
    survey_.header.events.rename_by_id(id, cursor.text());
  }

  /// A program may start millions of threads, or map as much data.
  static bool changes_a_process(const Record& record) {
    ByteCursor cursor(record.body);
    const std::uint32_t pid = cursor.u32();
    const std::uint32_t tid_or_parent = cursor.u32();
    if (record.type == PERF_RECORD_COMM)
      return pid == tid_or_parent || (record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
    if (record.type == PERF_RECORD_FORK) return pid != tid_or_parent;
    if (record.type == PERF_RECORD_EXIT) return cursor.u32() == pid;
    const bool is_kernel = (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return !is_kernel && (record.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
  }

  void keep(const Record& record) {
    // Checked here, where damage has a place in the file.
    const std::size_t fixed_bytes = record.type == PERF_RECORD_MMAP2  ? 64
                                    : record.type == PERF_RECORD_MMAP ? 32
                                    : record.type == PERF_RECORD_COMM ? 8
                                                                      : 16;
    ByteCursor(record.body).bytes(fixed_bytes);
    const std::uint64_t time =
        has_times() ? survey_.header.events.parse_origin(record.body).time_ns : survey_.records;
    if (!changes_a_process(record)) return;
    kept_bytes_ += sizeof(Change) + record.body.size();
    if (kept_bytes_ > most_change_bytes)
      refuse_processes(fmt::format("{} MiB of records", most_change_bytes >> 20));
    changes_.push_back({time, record.type, record.misc, std::string(record.body)});
  }

  void apply(const Change& change) {
    ByteCursor cursor(change.body);
    const std::uint32_t pid = cursor.u32();
    const std::uint32_t tid_or_parent = cursor.u32();
    if (change.type == PERF_RECORD_COMM) {
      if (pid == tid_or_parent) processes_[pid].name = cursor.text();
      if ((change.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return;
      survey_.address_spaces.clear(pid, change.time);
      if (first_pid_ == 0) first_pid_ = pid;
    } else if (change.type == PERF_RECORD_FORK) {
      fork(tid_or_parent, pid, change);
    } else if (change.type == PERF_RECORD_EXIT) {
      if (pid == first_pid_) survey_.saw_first_process_exit = true;
    } else {
      map(pid, cursor, change);
    }
  }

  void fork(std::uint32_t parent_pid, std::uint32_t pid, const Change& change) {
    SampledProcess& process = processes_[pid];
    process.parent_pid = parent_pid;
    // perf describes a process that was running already by a made-up fork, and then lists its mappings.
    if ((change.misc & PERF_RECORD_MISC_FORK_EXEC) != 0 || change.time == 0) return;
    process.name = processes_[parent_pid].name;
    survey_.address_spaces.copy(parent_pid, pid, change.time);
  }

  void map(std::uint32_t pid, ByteCursor cursor, const Change& change) {
    Mapping mapping{.begin = cursor.u64(), .from = change.time};
    const std::uint64_t length = cursor.u64();
    mapping.end = mapping.begin + length;
    mapping.file_offset = cursor.u64();
    std::string build_id;
    if (change.type == PERF_RECORD_MMAP2) {
      constexpr std::uint16_t has_build_id = 1U << 14;
      const std::string_view identity = cursor.bytes(24);
      if ((change.misc & has_build_id) != 0)
        build_id = hex_text(identity.substr(4, static_cast<unsigned char>(identity[0])));
      cursor.bytes(8);  // protection and flags
    }
    std::string path = cursor.text();
    const bool is_anonymous = is_anonymous_memory(path);
    if (is_anonymous) mapping.file_offset = mapping.begin;
    mapping.file = file_index(std::move(path), build_id, is_anonymous ? pid : 0);
    MappedFile& file = survey_.files[mapping.file];
    file.end_offset = std::max(file.end_offset, mapping.file_offset + length);
    // The kernel maps a program before its loader and libraries.
    if (survey_.address_spaces.is_empty(pid) && file.base_name().find(".so") == std::string::npos)
      file.is_program = file.is_on_disk();
    survey_.address_spaces.map(pid, mapping);
    processes_[pid].files.push_back(mapping.file);
  }

  std::uint32_t file_index(std::string path, std::string build_id, std::uint32_t anonymous_in_pid) {
    path.resize(without_deleted_mark(path).size());
    const auto& listed = survey_.header.features.build_ids;
    if (build_id.empty() && listed.contains(path)) build_id = listed.at(path);
    const auto [entry, is_new] = file_indices_.try_emplace({path, build_id, anonymous_in_pid},
                                                           static_cast<std::uint32_t>(survey_.files.size()));
    if (is_new)
      survey_.files.push_back(
          {.path = std::move(path), .build_id = std::move(build_id), .anonymous_in_pid = anonymous_in_pid});
    return entry->second;
  }

  Survey survey_;
  std::vector<Change> changes_;
  std::size_t kept_bytes_ = 0;
  std::map<std::uint32_t, SampledProcess> processes_;
  std::map<std::tuple<std::string, std::string, std::uint32_t>, std::uint32_t> file_indices_;
  std::uint64_t lost_samples_ = 0;
  std::uint32_t first_pid_ = 0;
};

}  // namespace

Survey survey_recording(const std::filesystem::path& path) {
  Survey survey = Surveyor(path).read();
  if (survey.header.events.all().empty())
    throw InputError("{} ends before its list of events. Record or copy it again", path.string());
  if (std::ranges::count(survey.header.events.all(), 0U, &Event::period_or_frequency) ==
      std::ssize(survey.header.events.all())) {
    throw InputError(
        "{} holds counts, as 'perf stat record' writes them, and no samples. Record the program with "
        "'headroom record' or 'perf record'",
        path.string());
  }
  return survey;
}

}  // namespace headroom::perf
