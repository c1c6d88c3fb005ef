#include "jobs/record/probe_sums.hpp"

#include <algorithm>
#include <span>

namespace headroom::jobs {
namespace {

using probe::TallyKind;

constexpr std::size_t most_call_stacks = 10'000;
constexpr std::size_t most_intervals = 5'000;

bool is_file_call(std::uint16_t call) { return call >= probe::file_call_base; }

/// Empty for a number that no probe sends.
std::string_view name_of_call(std::uint16_t call) {
  if (call < probe::watched_calls.size()) return probe::watched_calls[call];
  const std::size_t index = std::size_t{call} - probe::file_call_base;
  return index < probe::file_functions.size() ? probe::file_functions[index] : "";
}

CallKind kind_of_call(std::uint16_t call) {
  if (is_file_call(call)) {
    const int index = call - probe::file_call_base;
    return index < probe::first_writing_function  ? CallKind::file_read
           : index < probe::first_upkeep_function ? CallKind::file_write
                                                  : CallKind::file_upkeep;
  }
  constexpr std::uint16_t creates_thread = probe::watched("pthread_create");
  return call < creates_thread    ? CallKind::wait
         : call == creates_thread ? CallKind::thread_creation
                                  : CallKind::lock_creation;
}

/// Starting MPI creates locks on a thousand stacks, which would be most of a rank's file. So they count for
/// the outermost call of MPI, unless that has called the program back.
std::span<const Location> outside_mpi(std::span<const Location> callers,
                                      const std::vector<MappedFile>& files) {
  for (std::size_t index = callers.size(); index-- > 0;) {
    if (!files[callers[index].file].base_name().starts_with("libmpi")) continue;
    const bool calls_back = index + 1 < callers.size() && callers[index + 1].file == callers[0].file;
    return calls_back ? callers : callers.subspan(index);
  }
  return callers;
}

}  // namespace

probe::LocationIndex ProbeSums::index_of(Location location) {
  const auto [entry, is_new] = listed_locations_.try_emplace(
      {location.file, location.offset}, static_cast<probe::LocationIndex>(file_.locations.size()));
  if (is_new) {
    const auto file =
        listed_files_.try_emplace(location.file, static_cast<std::uint32_t>(listed_files_.size()));
    file_.locations.push_back({file.first->second, location.offset});
  }
  return entry->second;
}

void ProbeSums::add_tally(const probe::Tally& tally) {
  if (tally.key.kind == TallyKind::none || tally.durations.count == 0) return;
  if (tally.key.kind != TallyKind::call) {
    tallies_[tally.key] += tally.durations;
    return;
  }
  const auto latest = latest_calls_.find(tally.key);
  (latest == latest_calls_.end() ? calls_of(tally.key, {}) : *latest->second) +=
      {tally.durations, tally.bytes};
}

/// Without a stack, or with too many, only the caller is kept. Calls on files are the whole rank's.
CallSums& ProbeSums::calls_of(const probe::TallyKey& key, const std::vector<Location>& callers) {
  CallKey call{is_file_call(key.detail) ? 0 : pid_of_image_[key.image], key.detail, {}};
  auto& path = std::get<2>(call);
  const bool creates_lock = kind_of_call(key.detail) == CallKind::lock_creation;
  for (const Location& caller : creates_lock ? outside_mpi(callers, code_.files()) : callers)
    path.push_back(index_of(caller));
  if (path.size() <= 1 || (calls_.size() >= most_call_stacks && !calls_.contains(call)))
    path = {index_of_call(key.image, key.place), index_of({MappedCode::truncation_file})};
  return calls_[call];
}

void ProbeSums::add_calls(const probe::CallBody& calls, const std::vector<Location>& callers) {
  constexpr std::size_t most_call_sites = 100'000;
  if (latest_calls_.size() >= most_call_sites) latest_calls_.clear();
  latest_calls_[calls.key] = &(calls_of(calls.key, callers) += {calls.durations, calls.bytes});
}

void ProbeSums::add_mark(const ProbeMessage& message) {
  const probe::MessageHeader& header = message.header;
  if (header.kind == probe::MessageKind::name) {
    names_[{header.image, message.front<std::uint64_t>()}] = message.after<std::uint64_t>();
  } else if (header.kind == probe::MessageKind::interval) {
    intervals_.push_back({message.front<probe::IntervalBody>(), header.tid});
    if (intervals_.size() >= 2 * most_intervals) keep_longest_intervals();
  } else if (header.kind == probe::MessageKind::pause || header.kind == probe::MessageKind::resume) {
    pause_changes_.emplace_back(header.time_ns, header.kind == probe::MessageKind::pause);
  }
}

void ProbeSums::keep_longest_intervals() {
  if (intervals_.size() <= most_intervals) return;
  const auto length_ns = [](const Interval& interval) {
    return interval.body.end_ns - interval.body.begin_ns;
  };
  std::ranges::nth_element(intervals_, intervals_.begin() + most_intervals, std::greater{}, length_ns);
  shortest_interval_ns_ = length_ns(intervals_[most_intervals]) + 1;
  intervals_.resize(most_intervals);
}

std::string ProbeSums::name_at(std::uint32_t image, std::uint64_t address) const {
  const auto found = names_.find({image, address});
  return found == names_.end() ? "[unknown]" : found->second;
}

void ProbeSums::list_regions() {
  std::map<std::pair<std::uint32_t, probe::LocationIndex>, RegionSums> regions;
  for (const auto& [key, durations] : tallies_) {
    if (key.kind > TallyKind::lock) continue;
    const std::uint32_t pid = pid_of_image_[key.image];
    const probe::LocationIndex region = index_of(code_.locate(key.image, key.subject));
    RegionSums& sums = regions[{pid, region}];
    const auto place = static_cast<unsigned>(key.place);
    if (key.kind == TallyKind::instances) sums.instances_by_bin[place] += durations;
    if (key.kind == TallyKind::work) sums.work_ns_by_team_size[key.detail] += durations.sum_ns;
    if (key.kind == TallyKind::usage) sums.ns_by_working_threads[place] += durations.sum_ns;
    if (key.kind == TallyKind::imbalance) sums.imbalance_ns += durations.sum_ns;
    if (key.kind == TallyKind::lock) sums.lock_ns += durations.sum_ns;
    if (key.kind == TallyKind::barrier)
      file_.barriers.push_back({pid, region, index_of_call(key.image, key.place), key.detail, durations});
  }
  for (auto& [key, sums] : regions) file_.regions.push_back({key.first, key.second, std::move(sums)});
}

void ProbeSums::list_calls() {
  for (const auto& [key, sums] : calls_) {
    const auto& [pid, call, callers] = key;
    if (const std::string_view name = name_of_call(call); !name.empty())
      file_.calls.push_back(
          {pid, kind_of_call(call), std::string(name), callers, sums.durations, sums.bytes});
  }
}

void ProbeSums::list_marks() {
  const auto task_name = [&](const probe::TallyKey& key) {
    return key.kind == TallyKind::task ? name_at(key.image, key.place) : "";
  };
  for (const auto& [key, durations] : tallies_) {
    if (key.kind != TallyKind::task && key.kind != TallyKind::frame) continue;
    file_.marked.push_back({pid_of_image_[key.image], key.kind == TallyKind::frame,
                            name_at(key.image, key.subject), task_name(key), durations});
  }
  keep_longest_intervals();
  for (const auto& [body, tid] : intervals_) {
    file_.intervals.push_back({pid_of_image_[body.key.image], tid, body.key.kind == TallyKind::frame,
                               name_at(body.key.image, body.key.subject), task_name(body.key),
                               TimeSpan{body.begin_ns, body.end_ns}});
  }
}

probe::ProbeFile ProbeSums::finish(std::uint64_t end_ns) {
  list_regions();
  list_calls();
  list_marks();
  file_.used_files = files_.finish();
  std::ranges::sort(pause_changes_);
  for (bool is_paused = false; const auto& [time_ns, pauses] : pause_changes_) {
    if (std::exchange(is_paused, pauses) == pauses) continue;
    if (pauses) file_.pauses.push_back({time_ns, std::max(time_ns, end_ns)});
    if (!pauses) file_.pauses.back().end_ns = time_ns;
  }
  file_.files.resize(listed_files_.size());
  for (const auto& [known, listed] : listed_files_) file_.files[listed] = code_.files()[known];
  file_.probed_processes = pid_of_image_.size();
  return std::move(file_);
}

}  // namespace headroom::jobs
