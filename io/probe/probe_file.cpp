#include "io/probe/probe_file.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <span>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/pending_file.hpp"
#include "io/perf/events.hpp"
#include "io/text/json_structs.hpp"

namespace headroom {

constexpr std::array<std::string_view, 6> call_kind_names{"wait",      "thread_creation", "lock_creation",
                                                          "file_read", "file_write",      "file_upkeep"};

inline void to_json(nlohmann::json& json, CallKind kind) {
  json = call_kind_names.at(static_cast<std::size_t>(kind));
}

inline void read_json(JsonElement json, CallKind& kind) {
  const auto* name = std::ranges::find(call_kind_names, json_as<std::string_view>(json));
  kind =
      name == call_kind_names.end() ? CallKind::wait : static_cast<CallKind>(name - call_kind_names.begin());
}

HEADROOM_JSON_STRUCT(MappedFile, path, build_id, end_offset, is_program)
HEADROOM_JSON_STRUCT(Location, file, offset)
HEADROOM_JSON_STRUCT(TimeSpan, begin_ns, end_ns)
HEADROOM_JSON_STRUCT(Durations, count, sum_ns, shortest_ns, longest_ns)
HEADROOM_JSON_STRUCT(FileUse, read_bytes, write_bytes, reads, writes, calls, time_ns)
HEADROOM_JSON_STRUCT(ResidentMemory, peak_bytes, step_ns, bytes_by_step)
HEADROOM_JSON_STRUCT(Traffic, messages, bytes)
HEADROOM_JSON_WRITER(RegionSums, instances_by_bin, work_ns_by_team_size, ns_by_working_threads, imbalance_ns,
                     lock_ns)

inline void read_json(JsonElement json, RegionSums& sums) {
  read_json_key(json, "instances_by_bin", sums.instances_by_bin);
  read_json_key(json, "work_ns_by_team_size", sums.work_ns_by_team_size);
  read_json_key(json, "ns_by_working_threads", sums.ns_by_working_threads);
  read_json_key(json, "imbalance_ns", sums.imbalance_ns);
  // A probe that does not time waits for locks counts them as work.
  read_json_key_if_there(json, "lock_ns", sums.lock_ns);
}

}  // namespace headroom

namespace headroom::probe {

HEADROOM_JSON_STRUCT(ThreadCounts, pid, tid, until_ns, on_cpu_ns, preempted_ns, waits)
HEADROOM_JSON_STRUCT(Region, pid, location, sums)
HEADROOM_JSON_STRUCT(Barrier, pid, region, location, team_size, waits)
HEADROOM_JSON_STRUCT(NamedFileUse, path, use)
HEADROOM_JSON_WRITER(Calls, pid, kind, function, callers, durations, bytes)

inline void read_json(JsonElement json, Calls& value) {
  NLOHMANN_JSON_PASTE(HEADROOM_JSON_READ, pid, kind, function, callers, durations)
  if (value.kind >= CallKind::file_read) read_json_key(json, "bytes", value.bytes);
}

HEADROOM_JSON_STRUCT(Marked, pid, is_frame, domain, name, durations)
HEADROOM_JSON_STRUCT(MarkedInterval, pid, tid, is_frame, domain, name, span)
HEADROOM_JSON_STRUCT(MpiSiteName, call, location)
HEADROOM_JSON_STRUCT(MpiSiteSums, site, calls, time_ns, sent_bytes)
HEADROOM_JSON_STRUCT(MpiThreadSums, tid, log, logged_calls, log_bytes, sites)
HEADROOM_JSON_STRUCT(MpiProcessSums, pid, rank, world_size, span, sites, threads, sent_to, sizes, unplaced,
                     has_too_many_tags)
HEADROOM_JSON_STRUCT(MpiSums, processes, has_events, has_unknown_library, has_lost_calls)
HEADROOM_JSON_STRUCT(ProbeFile, files, locations, threads, regions, barriers, calls, marked, intervals,
                     pauses, probed_processes, unseen_threads, lost_sums)

namespace {

std::string_view fault_of(const MpiProcessSums& process, std::size_t locations) {
  const auto is_rank = [&](int rank) { return rank >= 0 && rank < process.world_size; };
  if (!is_rank(process.rank) || !std::ranges::all_of(process.sent_to | std::views::keys, is_rank))
    return "an MPI rank is out of range";
  if (process.span.is_empty() || process.span.end_ns >> perf::time_bits != 0 || process.threads.empty())
    return "an MPI process has no time or no thread";
  if (!process.sizes.empty() && process.sizes.rbegin()->first >= MessageSizes().size())
    return "a message size is out of range";
  for (const MpiSiteName& site : process.sites) {
    if (site.location >= locations || !site.call.starts_with("MPI_"))
      return "an MPI call has no location or name";
  }
  std::set<std::uint32_t> logs;
  for (const MpiThreadSums& thread : process.threads) {
    if (!logs.insert(thread.log).second) return "two threads have the same MPI events";
    for (const MpiSiteSums& sums : thread.sites) {
      if (sums.site >= process.sites.size() || sums.time_ns >> perf::time_bits != 0)
        return "an MPI call has no site, or its time is out of range";
    }
  }
  return {};
}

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
  const ResidentMemory& memory = file.memory;
  if (memory.bytes_by_step.size() > ResidentMemory::most_steps || memory.step_ns >> 56 != 0)
    return "the course of the memory is too long";
  for (const MpiProcessSums& process : file.mpi ? file.mpi->processes : std::span<const MpiProcessSums>()) {
    if (const std::string_view fault = fault_of(process, file.locations.size()); !fault.empty()) return fault;
  }
  return {};
}

}  // namespace

ProbeFile read_probe_file(const std::filesystem::path& path) {
  constexpr std::uint64_t limit_bytes = 256 << 20;
  const std::string text = read_file(path, limit_bytes);
  std::string fault;
  try {
    simdjson::dom::parser parser;
    const JsonElement json = parse_json(parser, text);
    int version = 0;
    read_json_key(json, "format_version", version);
    if (version > format_version) {
      throw InputError(
          "{} is of probe format version {}; this headroom reads up to version {}. Use a newer one",
          path.string(), version, format_version);
    }
    ProbeFile file;
    read_json(json, file);
    if (version >= 2) {
      read_json_key(json, "memory", file.memory);
      read_json_key(json, "used_files", file.used_files);
      read_json_key(json, "counts_all_files", file.counts_all_files);
    }
    if (MpiSums mpi; read_json_key_if_there(json, "mpi", mpi)) file.mpi = std::move(mpi);
    fault = fault_of(file);
    if (fault.empty()) return file;
  } catch (const JsonError& error) {
    fault = error.what();
  }
  throw InputError("{} is not a probe file written by 'headroom record': {}", path.string(), fault);
}

void write_probe_file(const std::filesystem::path& path, const ProbeFile& file) {
  nlohmann::json json = file;
  json["format_version"] = format_version;
  json["memory"] = file.memory;
  json["used_files"] = file.used_files;
  json["counts_all_files"] = file.counts_all_files;
  if (file.mpi) json["mpi"] = *file.mpi;
  write_file(path, json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace headroom::probe
