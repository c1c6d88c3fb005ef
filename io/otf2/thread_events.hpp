#pragma once

#include <exception>
#include <span>
#include <unordered_map>

#include "io/otf2/definitions.hpp"

namespace headroom::otf2 {

/// Turns the records of one thread, in their order, into its events. A record that refers to something
/// undefined throws an InputError.
class ThreadEvents {
 public:
  /// `first_of_task` is the first thread of its task.
  ThreadEvents(const Definitions& definitions, ObjectIndex first_of_task)
      : definitions_(definitions), first_of_task_(first_of_task) {}

  /// Before each record.
  void advance_to(std::uint64_t ticks);

  void enter(std::uint32_t region_id);
  void enter_context(std::uint32_t context);
  /// Closes the innermost region, whichever the record names.
  void leave();
  void send(std::uint32_t receiver, std::uint32_t communicator, std::uint32_t tag, std::uint64_t bytes,
            std::optional<std::uint64_t> request);
  void complete_send(std::uint64_t request);
  void post_receive(std::uint64_t request);
  void receive(std::uint32_t sender, std::uint32_t communicator, std::uint32_t tag, std::uint64_t bytes,
               std::optional<std::uint64_t> request);
  void cancel(std::uint64_t request);
  void begin_collective() { collective_begin_ = now_; }
  void end_collective(std::uint32_t communicator, std::uint32_t root, std::uint64_t sent_bytes,
                      std::uint64_t received_bytes);
  void add_sent_bytes(std::uint64_t bytes);
  void fork() { fork_time_ = now_; }
  void begin_team(std::uint32_t team);
  void end_team();
  void read_counter(bool is_cycles, std::uint64_t total);

  const Definitions& definitions() const { return definitions_; }
  /// Makes room for `factor` times what is there so far.
  void expect(double factor);
  std::size_t open_regions() const { return stack_.size(); }
  /// What is still open ends with the last enter or leave.
  LocationEvents finish() &&;

  bool was_switched_off = false;
  bool has_samples = false;
  bool has_program = false;  ///< a record marks its start
  std::exception_ptr failure;

 private:
  struct OpenRegion {
    RegionId region = 0;
    TraceTime enter = 0;
    bool is_useful = false;
  };
  struct Request {
    std::size_t send = SIZE_MAX;  ///< its place, unless it is a receive
    TraceTime posted = 0;
    CallIndex call = no_call;
  };
  /// A communicator as this thread sees it.
  struct Peers {
    std::span<const ObjectIndex> by_rank;
    std::uint32_t members = 0;
    bool is_between_groups = false;
  };

  const Peers& peers_of(std::uint32_t communicator);
  MessageEnd message(std::uint32_t peer, std::uint32_t communicator, std::uint32_t tag, std::uint64_t bytes);
  CallIndex open_call() const {
    return call_depth_ == 0 ? no_call : static_cast<CallIndex>(events_.calls.size() - 1);
  }
  void note_use_since_last_region();
  void add_team_operation(RegionRole role, TraceTime begin, bool is_root);

  const Definitions& definitions_;
  ObjectIndex first_of_task_;
  LocationEvents events_;
  TraceTime now_ = INT64_MIN;
  bool has_begun_ = false;
  bool is_worker_ = false;  ///< of another thread's team
  std::vector<OpenRegion> stack_;
  std::size_t call_depth_ = 0;  ///< the size of the stack with the open MPI call; 0 if there is none
  CallTotal* call_total_ = nullptr;
  std::array<CallTotals::value_type*, 64> recent_totals_{};
  std::array<std::pair<std::uint64_t, RegionId>, 256> recent_regions_{};  ///< by id plus 1
  std::unordered_map<std::uint32_t, Peers> peers_;
  std::unordered_map<std::uint64_t, Request> requests_;
  TraceTime collective_begin_ = INT64_MIN;
  std::optional<TraceTime> fork_time_;
  std::vector<std::uint32_t> teams_;
  std::array<std::uint64_t, 2> counter_totals_{};
};

}  // namespace headroom::otf2
