#pragma once

#include <deque>
#include <span>

#include "io/probe/mpi_sums.hpp"
#include "jobs/record/message_numbers.hpp"
#include "jobs/record/tick_length.hpp"

namespace headroom::jobs {

/// Makes the totals and the events of one MPI process from its threads' records.
class MpiProcess {
 public:
  struct Settings {
    bool keeps_all_events = false;
    std::uint64_t wall_offset_ns = 0;
    KeptEvents::Sink sink;
  };
  /// Gives the index in the probe's file of the call before a return address.
  using Locator = std::function<std::uint32_t(std::uint64_t)>;

  MpiProcess(std::uint32_t pid, const probe::MpiRecord& world, const Settings& settings);

  /// Returns the thread's number.
  std::uint32_t add_thread(std::uint32_t tid, std::uint32_t log);
  /// The calls of all threads must come in the order in which they ended. It stops before a call that ends
  /// after `latest_leave` and before a record that introduces, and returns how many records it has taken.
  std::size_t add(std::uint32_t thread_number, std::span<const probe::MpiRecord> records,
                  const TickConverter& clock, std::uint64_t latest_leave = UINT64_MAX);

  /// Call once.
  probe::MpiProcessSums finish(const Locator& locate);

 private:
  struct SiteOfThread {
    probe::MpiSiteSums sums;
    std::uint64_t events = 0;
    bool is_known = false;
  };
  struct Thread {
    std::uint32_t tid = 0;
    perf::IntegerMap<SiteOfThread> sites;
    SiteOfThread* site = nullptr;  ///< of the current call
    CurrentCall call;
    std::uint64_t event_enter_ns = 0;
    std::uint64_t interrupted_ns = 0;  ///< of the time since then
    bool is_polling = false;           ///< the current call has found nothing, and has no event yet
    Communicators::Members members;
  };

  void add_call(Thread& thread, const probe::MpiRecord& record, const TickConverter& clock);
  SiteOfThread& site_of(Thread& thread, std::uint64_t key);
  void add_event(Thread& thread);
  void add_deed(Thread& thread, const probe::MpiRecord& record);

  probe::MpiProcessSums sums_;
  Communicators communicators_;
  KeptEvents events_;
  MessageNumbers numbers_{communicators_, events_};
  std::deque<Thread> threads_;
  std::map<std::uint64_t, std::uint32_t> site_of_key_;
};

}  // namespace headroom::jobs
