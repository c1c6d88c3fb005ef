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
  /// The calls of all threads must come in the order in which they ended.
  void add(std::uint32_t thread_number, std::span<const probe::MpiRecord> records,
           const TickConverter& clock);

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
    std::uint32_t number = 0;
    perf::IntegerMap<SiteOfThread> sites;
    SiteOfThread* site = nullptr;  ///< of the current call; null if that does not count
    CurrentCall call;
    std::optional<probe::LoggedCall> polls;  ///< a run of them that has found nothing so far
    std::uint64_t site_of_polls = 0;
    Communicators::Members members;
  };

  void add_call(Thread& thread, const probe::MpiRecord& record, const TickConverter& clock);
  SiteOfThread& site_of(Thread& thread, std::uint64_t key);
  void end_polls(Thread& thread);
  void add_deed(Thread& thread, const probe::MpiRecord& record);

  probe::MpiProcessSums sums_;
  Communicators communicators_;
  KeptEvents events_;
  MessageNumbers numbers_{communicators_, events_};
  std::deque<Thread> threads_;
  std::map<std::uint64_t, std::uint32_t> site_of_key_;
};

}  // namespace headroom::jobs
