#include "io/probe/recorded_mpi_reader.hpp"

#include <zstd.h>

#include <algorithm>
#include <cctype>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/probe/mpi_log.hpp"

namespace headroom::probe {
namespace {

/// A non-blocking or persistent one has the role of its blocking form.
RegionRole role_of_collective(std::string name) {
  if (const std::size_t suffix = name.find("_init"); suffix != std::string::npos) name.resize(suffix);
  if (name.starts_with("MPI_I") && role_of_mpi_call(name) == RegionRole::local) {
    name.erase(4, 1);
    name[4] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[4])));
  }
  const EventRegion region{name, role_of_mpi_call(name)};
  return region.is_collective() ? region.role : RegionRole::collective;
}

/// Turns one thread's log into events.
class ThreadEvents {
 public:
  ThreadEvents(const MpiProcessSums& process, const MpiThreadSums& sums, const std::vector<RegionRole>& roles,
               std::uint64_t offset_ns)
      : process_(process), sums_(sums), roles_(roles), offset_ns_(offset_ns) {}

  void read(const MpiColumns& columns) { reader_.read(columns, *this); }

  void add(const LoggedCall& call) {
    if (call.site >= roles_.size()) throw MpiLogError("a call has no site");
    if (reader_.serial() > sums_.logged_calls || events_.calls.size() == no_call)
      throw MpiLogError("a thread has more calls than it made");
    events_.calls.push_back({time_of(call.enter_ns), time_of(call.leave_ns), call.site, call.site});
  }

  void add(const LoggedGap& gap) {
    if (runs_.back().first_index == events_.calls.size() && !events_.left_out.empty()) {
      events_.left_out.back().end = time_of(gap.end_ns);
    } else {
      events_.left_out.push_back({time_of(gap.begin_ns), time_of(gap.end_ns)});
    }
    runs_.push_back({reader_.serial() + 1, events_.calls.size()});
  }

  void add(const LoggedEnd& end) {
    const CallIndex posting = index_of(end.posting), completing = index_of(end.completing);
    if (end.kind == LoggedEnd::collective) return add_collective(end, posting, completing);
    if (std::cmp_greater_equal(end.peer, process_.world_size)) throw MpiLogError("a message names no rank");
    if (posting == no_call && completing == no_call) throw MpiLogError("a message has no call");
    (end.kind == LoggedEnd::send ? events_.sends : events_.receives)
        .push_back({end.number, static_cast<std::int64_t>(end.amount), end.communicator, end.peer,
                    static_cast<std::int32_t>(end.tag), posting, completing});
  }

  LocationEvents finish() {
    if (reader_.serial() != sums_.logged_calls) throw MpiLogError("a thread's events end early");
    if (!std::ranges::is_sorted(events_.collectives, {}, &Collective::begin))
      std::ranges::stable_sort(events_.collectives, {}, &Collective::begin);
    return std::move(events_);
  }

 private:
  /// Of calls without a gap between them.
  struct Run {
    CallSerial first_serial = 1;
    std::size_t first_index = 0;
  };

  TraceTime time_of(std::uint64_t time_ns) const { return static_cast<TraceTime>(time_ns + offset_ns_); }

  CallIndex index_of(CallSerial serial) const {
    if (serial == 0) return no_call;
    const auto next = serial >= runs_.back().first_serial
                          ? runs_.end()
                          : std::ranges::upper_bound(runs_, serial, {}, &Run::first_serial);
    const std::uint64_t index = next[-1].first_index + (serial - next[-1].first_serial);
    if (index >= (next == runs_.end() ? events_.calls.size() : next->first_index))
      throw MpiLogError("a message names a call that is left out");
    return static_cast<CallIndex>(index);
  }

  void add_collective(const LoggedEnd& end, CallIndex posting, CallIndex completing) {
    if (completing == no_call || end.tag >= roles_.size()) throw MpiLogError("a collective has no call");
    const auto has = [&](LoggedEnd::Flag flag) { return (end.flags & flag) != 0; };
    const MpiCall& call = events_.calls[completing];
    events_.collectives.push_back(
        {.begin = has(LoggedEnd::is_non_blocking) ? std::min(time_of(end.amount), call.enter) : call.enter,
         .end = call.leave,
         .communicator = end.communicator,
         .number = end.number,
         .members = end.peer,
         .posting_call = posting,
         .completing_call = completing,
         .role = has(LoggedEnd::joins_groups) ? RegionRole::collective : roles_[end.tag],
         .is_root = has(LoggedEnd::is_root),
         .sends = has(LoggedEnd::sends),
         .receives = has(LoggedEnd::receives)});
  }

  const MpiProcessSums& process_;
  const MpiThreadSums& sums_;
  const std::vector<RegionRole>& roles_;
  std::uint64_t offset_ns_;
  MpiLogReader reader_;
  LocationEvents events_;
  std::vector<Run> runs_{1};
};

std::string column_at(const InputFile& file, std::uint64_t offset, std::uint32_t stored_bytes,
                      std::uint32_t plain_bytes) {
  if (std::max(stored_bytes, plain_bytes) > MpiChunkHeader::most_column_bytes)
    throw MpiLogError("a chunk is too large");
  std::string stored = file.read(offset, stored_bytes);
  if (stored.size() < stored_bytes) throw MpiLogError("it is cut off");
  if (stored_bytes == plain_bytes) return stored;
  std::string plain(plain_bytes, '\0');
  if (ZSTD_decompress(plain.data(), plain.size(), stored.data(), stored.size()) != plain.size())
    throw MpiLogError("a chunk cannot be decompressed");
  return plain;
}

RecordedMpi totals_of(const MpiProcessSums& process, const std::vector<ProbedPlace>& places,
                      std::uint64_t offset_ns) {
  RecordedMpi recorded{.rank = process.rank,
                       .world_size = process.world_size,
                       .span = {process.span.begin_ns + offset_ns, process.span.end_ns + offset_ns},
                       .sent_to = process.sent_to};
  for (const MpiSiteName& site : process.sites) recorded.sites.push_back({site.call, places[site.location]});
  for (const auto& [bits, traffic] : process.sizes) recorded.sizes[bits] = traffic;
  for (const MpiThreadSums& thread : process.threads) {
    CallTotals& totals = recorded.threads.emplace_back(RecordedMpi::Thread{thread.tid}).totals;
    for (const MpiSiteSums& sums : thread.sites)
      totals[{sums.site, sums.site}] = {sums.calls, static_cast<TraceTime>(sums.time_ns), sums.sent_bytes};
  }
  return recorded;
}

/// Why the process cannot stand for its rank; empty if it can.
std::string_view fault_as_rank(const MpiProcessSums& process, const MpiSums& sums, int rank) {
  if (sums.has_lost_calls) return "the probe had no room for some MPI calls of a rank";
  if (process.rank != rank) return "a rank has another number in MPI_COMM_WORLD than its launcher gave it";
  if (std::ranges::count(sums.processes, rank, &MpiProcessSums::rank) > 1)
    return "a rank ran several MPI programs";
  return {};
}

}  // namespace

std::vector<LocationEvents> read_mpi_events(const std::filesystem::path& path, const MpiProcessSums& process,
                                            std::uint64_t offset_ns) {
  std::vector<RegionRole> roles;
  roles.reserve(process.sites.size());
  for (const MpiSiteName& site : process.sites) roles.push_back(role_of_collective(site.call));
  std::map<std::uint32_t, ThreadEvents> thread_of_log;
  for (const MpiThreadSums& thread : process.threads)
    thread_of_log.try_emplace(thread.log, process, thread, roles, offset_ns);
  const InputFile file(path);
  std::uint64_t chunk_offset = 0;
  try {
    if (file.read(0, mpi_log_magic.size()) != mpi_log_magic)
      throw MpiLogError("it is no file of MPI events that this headroom can read");
    std::map<std::uint32_t, std::uint64_t> bytes_of_log;
    for (chunk_offset = mpi_log_magic.size(); chunk_offset < file.size();) {
      MpiChunkHeader header;
      if (file.read_into(chunk_offset, {reinterpret_cast<char*>(&header), sizeof header}) < sizeof header)
        throw MpiLogError("it is cut off");
      const std::uint64_t first = chunk_offset + sizeof header, second = first + header.stored_bytes[0];
      if (const auto thread = thread_of_log.find(header.log); thread != thread_of_log.end()) {
        thread->second.read({column_at(file, first, header.stored_bytes[0], header.plain_bytes[0]),
                             column_at(file, second, header.stored_bytes[1], header.plain_bytes[1])});
      }
      const std::uint64_t end = second + header.stored_bytes[1];
      bytes_of_log[header.log] += end - std::exchange(chunk_offset, end);
    }
    std::vector<LocationEvents> events;
    for (const MpiThreadSums& thread : process.threads) {
      if (bytes_of_log[thread.log] != thread.log_bytes)
        throw MpiLogError("a thread's events are not all there");
      events.push_back(thread_of_log.at(thread.log).finish());
    }
    return events;
  } catch (const MpiLogError& error) {
    throw InputError("{} is damaged at byte {}: {}", path.string(), chunk_offset, error.what());
  }
}

std::vector<RecordedMpi> recorded_mpi_of(const MpiSums& sums, const std::filesystem::path& events_path,
                                         const std::map<std::uint32_t, int>& rank_of_pid,
                                         const std::vector<ProbedPlace>& places, std::uint64_t offset_ns,
                                         Diagnostics& diagnostics) {
  if (sums.has_unknown_library) {
    diagnostics.add(
        Severity::warning, "unknown_mpi",
        "the program's MPI library is neither Open MPI nor of the MPICH family, so its calls were "
        "passed on untouched; only samples tell of its time in MPI");
  }
  std::vector<RecordedMpi> ranks;
  for (const MpiProcessSums& process : sums.processes) {
    const auto rank = rank_of_pid.find(process.pid);
    if (rank == rank_of_pid.end()) continue;
    if (const std::string_view fault = fault_as_rank(process, sums, rank->second); !fault.empty()) {
      diagnostics.add(Severity::warning, "unseen_mpi",
                      fmt::format("{}, so its MPI calls are left out", fault));
      continue;
    }
    if (process.unplaced > 0) {
      diagnostics.add(
          Severity::warning, "unseen_mpi",
          "some messages and collectives are with processes outside MPI_COMM_WORLD, or on a "
          "communicator that was made unseen. Their calls count, but not in the matrix or the waits",
          process.unplaced);
    }
    if (process.has_too_many_tags) {
      diagnostics.add(Severity::warning, "unseen_mpi",
                      "a rank used over a million pairs of a peer and a tag. Its totals are exact, but its "
                      "events from then on are left out");
    }
    RecordedMpi& recorded = ranks.emplace_back(totals_of(process, places, offset_ns));
    if (sums.has_events)
      recorded.read_events = [=] { return read_mpi_events(events_path, process, offset_ns); };
  }
  return ranks;
}

}  // namespace headroom::probe
