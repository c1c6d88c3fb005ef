#include "io/probe/probe_file.hpp"

#include <nlohmann/json.hpp>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/pending_file.hpp"
#include "io/perf/events.hpp"
#include "io/text/json_numbers.hpp"
#include "io/text/nesting.hpp"

namespace headroom {

NLOHMANN_JSON_SERIALIZE_ENUM(CallKind, {{CallKind::wait, "wait"},
                                        {CallKind::thread_creation, "thread_creation"},
                                        {CallKind::lock_creation, "lock_creation"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MappedFile, path, build_id, end_offset, is_program)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Location, file, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimeSpan, begin_ns, end_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Durations, count, sum_ns, shortest_ns, longest_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RegionSums, instances_by_bin, work_ns_by_team_size, ns_by_working_threads,
                                   imbalance_ns, lock_ns)

}  // namespace headroom

namespace headroom::probe {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ThreadCounts, pid, tid, until_ns, on_cpu_ns, preempted_ns, waits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, pid, location, sums)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Barrier, pid, region, location, team_size, waits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calls, pid, kind, function, callers, durations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Marked, pid, is_frame, domain, name, durations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MarkedInterval, pid, tid, is_frame, domain, name, span)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProbeFile, files, locations, threads, regions, barriers, calls, marked,
                                   intervals, pauses, probed_processes, unseen_threads, lost_sums)

namespace {

/// The first rule that the file breaks; empty if there is none.
std::string_view fault_of(const ProbeFile& file) {
  const auto is_location = [&](LocationIndex index) { return index < file.locations.size(); };
  const auto is_sound = [&](const Region& region) {
    const auto& bins = region.sums.instances_by_bin;
    return is_location(region.location) && !region.sums.work_ns_by_team_size.contains(0) &&
           (bins.empty() || bins.rbegin()->first < duration_edges_ns.size());
  };
  if (std::ranges::any_of(file.locations,
                          [&](const Location& each) { return each.file >= file.files.size(); }))
    return "a location is in no listed file";
  if (!std::ranges::all_of(file.regions, is_sound)) return "a region has no location, team or duration bin";
  for (const ThreadCounts& thread : file.threads) {
    if (std::max({thread.until_ns, thread.on_cpu_ns, thread.preempted_ns}) >> perf::time_bits != 0)
      return "a thread's time is out of range";
  }
  for (const Barrier& barrier : file.barriers) {
    if (!is_location(barrier.region) || !is_location(barrier.location) || barrier.team_size == 0)
      return "a barrier has no location or team";
  }
  for (const Calls& calls : file.calls) {
    if (!std::ranges::all_of(calls.callers, is_location)) return "a caller has no location";
  }
  if (std::ranges::any_of(file.intervals, &TimeSpan::is_empty, &MarkedInterval::span))
    return "an interval ends before it begins";
  for (std::uint64_t last_ns = 0; const TimeSpan& pause : file.pauses) {
    if (pause.is_empty() || pause.begin_ns < std::exchange(last_ns, pause.end_ns))
      return "the pauses are not in order";
  }
  return {};
}

}  // namespace

ProbeFile read_probe_file(const std::filesystem::path& path) {
  constexpr std::uint64_t limit_bytes = 256 << 20;
  const std::string text = read_file(path, limit_bytes);
  check_nesting(path.string(), text);
  std::string fault;
  try {
    auto json = nlohmann::json::parse(text);
    if (!fits_integers(json))
      throw InputError("{} is damaged: a number in it is out of range", path.string());
    if (const int version = json.at("format_version"); version > format_version) {
      throw InputError(
          "{} is of probe format version {}; this headroom reads up to version {}. Use a newer one",
          path.string(), version, format_version);
    }
    // The key is optional: a probe that does not time waits for locks counts them as work.
    for (nlohmann::json& region : json.at("regions")) region.at("sums").emplace("lock_ns", 0);
    ProbeFile file = json;
    fault = fault_of(file);
    if (fault.empty()) return file;
  } catch (const nlohmann::json::exception& error) {
    fault = error.what();
  }
  throw InputError("{} is not a probe file written by 'headroom record': {}", path.string(), fault);
}

void write_probe_file(const std::filesystem::path& path, const ProbeFile& file) {
  nlohmann::json json = file;
  json["format_version"] = format_version;
  write_file(path, json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace headroom::probe
