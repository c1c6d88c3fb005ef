#include "jobs/record/mpi_process.hpp"

#include <algorithm>

#include "analysis/model/events.hpp"
#include "jobs/probe/mpi_functions.hpp"

namespace headroom::jobs {
namespace {

/// A site's key is its return address, and above that the row of its function.
constexpr int return_address_bits = 52;

const probe::MpiFunction& function_of_site(std::uint64_t key) {
  return probe::mpi_functions[(key >> return_address_bits) % probe::mpi_functions.size()];
}

}  // namespace

MpiProcess::MpiProcess(std::uint32_t pid, const probe::MpiRecord& world, const Settings& settings)
    : sums_{.pid = pid,
            .rank = world.rank(),
            .world_size = static_cast<int>(std::min(world.size(), Communicators::most_members))},
      communicators_(world),
      events_(settings.keeps_all_events ? std::nullopt : std::optional(default_event_bytes(sums_.world_size)),
              settings.wall_offset_ns, settings.sink) {}

std::uint32_t MpiProcess::add_thread(std::uint32_t tid, std::uint32_t log) {
  events_.add_thread(log);
  threads_.push_back({tid});
  return threads_.back().call.mark.thread = static_cast<std::uint32_t>(threads_.size() - 1);
}

[[gnu::always_inline]] inline MpiProcess::SiteOfThread& MpiProcess::site_of(Thread& thread,
                                                                            std::uint64_t key) {
  SiteOfThread& site = thread.sites[key];
  if (!site.is_known) [[unlikely]] {
    site.is_known = true;
    site.sums.site =
        site_of_key_.try_emplace(key, static_cast<std::uint32_t>(site_of_key_.size())).first->second;
  }
  return site;
}

[[gnu::always_inline]] inline void MpiProcess::add_event(Thread& thread) {
  thread.call.mark.is_always_kept = thread.site->events++ < calls_always_kept;
  thread.is_polling = false;
  events_.add_call(thread.call.mark, thread.event_enter_ns, thread.call.site);
}

/// Polls that follow each other at once are one event, with the site of the last, and the time between them
/// is time in MPI. Interrupts and this recorder do not end such a spin, as long as they take under half of
/// it.
[[gnu::always_inline]] inline void MpiProcess::add_call(Thread& thread, const probe::MpiRecord& record,
                                                        const TickConverter& clock) {
  constexpr std::uint64_t longest_spin_ns = 250;
  namespace flags = probe::mpi_flags;
  CurrentCall& call = thread.call;
  const std::uint64_t enter_ns = std::max(clock.ns_of(record.enter()), call.mark.leave_ns);
  const std::uint64_t leave_ns = std::max(clock.ns_of(record.leave()), enter_ns);
  if (thread.is_polling) {
    const std::uint64_t gap_ns = enter_ns - call.mark.leave_ns;
    const std::uint64_t interrupted_ns = thread.interrupted_ns + (gap_ns > longest_spin_ns ? gap_ns : 0);
    if (record.has(flags::is_poll) && !record.has(flags::is_uncounted) &&
        2 * interrupted_ns <= enter_ns - thread.event_enter_ns) {
      thread.interrupted_ns = interrupted_ns;
      thread.site->sums.time_ns += gap_ns;
    } else {
      add_event(thread);
    }
  }
  if (!thread.is_polling) {
    thread.event_enter_ns = enter_ns;
    thread.interrupted_ns = 0;
  }
  SiteOfThread& site = site_of(thread, record.size() << return_address_bits | record.site());
  thread.site = &site;
  call.site = site.sums.site;
  call.enter_ns = enter_ns;
  call.mark.leave_ns = leave_ns;
  call.mark.serial = 0;
  if (record.has(flags::is_uncounted)) return;
  site.sums.calls += 1;
  site.sums.time_ns += leave_ns - enter_ns;
  thread.is_polling = true;
  if (!record.has(flags::found_nothing)) add_event(thread);
}

[[gnu::always_inline]] inline void MpiProcess::add_deed(Thread& thread, const probe::MpiRecord& record) {
  using enum probe::MpiRecordKind;
  CurrentCall& current = thread.call;
  std::uint64_t sent_bytes = 0;
  switch (record.kind()) {
    case send:
    case receive:
    case collective:
      sent_bytes = numbers_.add(record, current);
      break;
    case start:
      sent_bytes = numbers_.start(record.request, current);
      break;
    case transfer:
      sent_bytes = record.size();
      break;
    case complete:
      return numbers_.complete(record, current);
    case probed:
      return numbers_.note_probe(record, current);
    case cancel:
      return numbers_.cancel(record.request, current);
    case free_request:
      return numbers_.free_request(record.request, current);
    case members:
      return thread.members.add(record);
    case communicator:
      return communicators_.make(record, std::exchange(thread.members, {}), current.mark.leave_ns);
    case duplicate:
      return communicators_.duplicate(record, current.mark.leave_ns);
    case free_communicator:
      return communicators_.free(record.communicator, current.enter_ns);
    case initialized:
      sums_.span.begin_ns = current.mark.leave_ns;
      return;
    case finalized:
      sums_.span.end_ns = current.enter_ns;
      return;
    default:
      return;
  }
  if (current.mark.serial != 0) thread.site->sums.sent_bytes += sent_bytes;
}

std::size_t MpiProcess::add(std::uint32_t thread_number, std::span<const probe::MpiRecord> records,
                            const TickConverter& clock, std::uint64_t latest_leave) {
  Thread& thread = threads_[thread_number];
  const TickConverter own_clock = clock;  // which no store can change, so it stays in registers
  auto record = records.begin();
  for (; record != records.end() && !record->introduces(); ++record) {
    if (record->kind() != probe::MpiRecordKind::call) {
      add_deed(thread, *record);
    } else if (record->leave() <= latest_leave) {
      add_call(thread, *record, own_clock);
    } else {
      break;
    }
  }
  return static_cast<std::size_t>(record - records.begin());
}

probe::MpiProcessSums MpiProcess::finish(const Locator& locate) {
  const bool is_finalized = sums_.span.end_ns != 0;
  for (Thread& thread : threads_) {
    if (thread.is_polling) add_event(thread);
    if (!is_finalized) sums_.span.end_ns = std::max(sums_.span.end_ns, thread.call.mark.leave_ns);
  }
  const MessageNumbers::Totals& totals = numbers_.finish();
  totals.sent_to.for_each(
      [&](std::uint64_t rank, const Traffic& traffic) { sums_.sent_to[static_cast<int>(rank)] = traffic; });
  for (unsigned bits = 0; bits < totals.sizes.size(); ++bits) {
    if (totals.sizes[bits].messages > 0) sums_.sizes[bits] = totals.sizes[bits];
  }
  sums_.unplaced = totals.unplaced;
  sums_.has_too_many_tags = totals.has_too_many_tags;
  sums_.sites.resize(site_of_key_.size());
  for (const auto& [key, site] : site_of_key_)
    sums_.sites[site] = {function_of_site(key).name, locate(key % (std::uint64_t{1} << return_address_bits))};
  const std::vector<KeptEvents::ThreadLog> logs = events_.finish();
  for (const Thread& thread : threads_) {
    const KeptEvents::ThreadLog& log = logs[thread.call.mark.thread];
    probe::MpiThreadSums sums{thread.tid, log.log, log.calls, log.bytes};
    thread.sites.for_each([&](std::uint64_t, const SiteOfThread& site) {
      if (site.sums.calls > 0) sums.sites.push_back(site.sums);
    });
    std::ranges::sort(sums.sites, {}, &probe::MpiSiteSums::site);
    sums_.threads.push_back(std::move(sums));
  }
  return std::move(sums_);
}

}  // namespace headroom::jobs
