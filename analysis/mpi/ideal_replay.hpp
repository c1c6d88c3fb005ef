#pragma once

#include <unordered_map>

#include "analysis/mpi/replay_script.hpp"

namespace headroom::efficiency {

/// Tells a rank of the analysis when, on the ideal network, an action was done.
struct Signal {
  Action::Kind kind = Action::send;
  std::uint32_t from = 0;  ///< a thread; for entries, how many members have entered
  std::uint32_t to = 0;    ///< a thread, or a series
  std::uint32_t index = 0;
  TraceTime time = 0;

  void serialize(auto& archive) { archive(kind, from, to, index, time); }
};

/// Runs the scripts of one rank's threads. An action's time is the thread's work before it plus all that it
/// has waited so far, and a wait ends with the latest action that it needs; so the order in which threads and
/// ranks advance does not matter.
class IdealReplay {
 public:
  /// `threads` are this rank's. `owners` must outlive this.
  IdealReplay(std::vector<MpiThread> threads, const ScriptWriter& writer, const CollectiveSurvey& survey,
              const ObjectOwners& owners, int rank);

  /// Runs the threads until all wait for other ranks or are done. Returns the signals for each rank. The
  /// replay is over once no rank has any.
  std::vector<std::vector<Signal>> advance();
  void receive(const Signal& signal);

  double fraction_done() const;
  /// Adds the ideal end, the waits by call, and whether a thread is stuck.
  void add_outcome(const CallTypes& types, TraceWork& work) const;

 private:
  static constexpr TraceTime not_yet = -1;

  struct Player {
    ObjectIndex thread;
    Script script;
    std::size_t next = 0;
    TraceTime waited = 0;
    bool awaits_message = false;
  };

  struct Meeting {
    std::uint32_t missing = 0;  ///< members of all ranks
    std::uint32_t own = 0;      ///< of this rank's threads
    std::uint32_t own_entered = 0;
    TraceTime latest_entry = 0;
    TraceTime root_entry = not_yet;
  };

  struct Meetings {
    std::vector<Meeting> by_operation;
    std::set<int> ranks;
    std::vector<std::size_t> waiting_players;
  };

  void play(std::size_t player);
  void announce(const Action& action, ObjectIndex thread, TraceTime time);
  void post(int rank, const Signal& signal);
  TraceTime end_of_wait(const Action& action, ObjectIndex thread);
  TraceTime& message_time(Action::Kind kind, ObjectIndex from, ObjectIndex to, std::uint32_t index);

  const ObjectOwners& owners_;
  int rank_;
  std::vector<Player> players_;  ///< by rising thread
  std::vector<std::size_t> ready_players_;
  std::vector<Meetings> series_;
  std::unordered_map<std::uint64_t, std::vector<TraceTime>> message_times_;
  std::vector<std::vector<Signal>> outgoing_;
  std::map<std::uint32_t, TraceTime> wait_of_call_type_;
  std::size_t action_count_ = 0;
  std::size_t actions_done_ = 0;
};

}  // namespace headroom::efficiency
