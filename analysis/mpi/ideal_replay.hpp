#pragma once

#include <unordered_map>

#include "analysis/mpi/replay_script.hpp"
#include "analysis/mpi/trace_work.hpp"

// Waits form one long chain through a trace. If each rank played its own locations, every link between two
// ranks would cost an exchange. So one rank plays all scripts, and the others feed it, in rounds:
//
//   owners                                        player
//   a batch of each script that is asked for  ->  plays until every location waits or has no actions left
//                                             <-  asks for the scripts of which less than a batch is left
//
// A batch is the same fraction of every script. The player holds at most two of each, and the times of the
// messages that are under way.

namespace headroom::efficiency {

/// The next actions of one script.
struct Batch {
  ObjectIndex location = 0;
  std::vector<Action> actions;
};

/// For a script of `script_size` actions.
std::size_t batch_size(std::size_t script_size, const DraftSurvey& drafts);

/// An action's time is the location's work before it plus all that it has waited so far, and a wait ends with
/// the latest action that it needs. So the order in which locations advance does not matter.
class IdealReplay {
 public:
  IdealReplay(const DraftSurvey& drafts, const CollectiveSurvey& collectives);

  void add(const Batch& batch);
  /// Returns the locations that need another batch. The replay is over if there is none.
  std::vector<ObjectIndex> advance();

  double fraction_done() const;
  /// Adds the ideal end, the waits by call, and whether a location is stuck.
  void add_outcome(TraceWork& work) const;

 private:
  static constexpr TraceTime not_yet = -1;

  struct Player {
    ObjectIndex location = 0;
    std::vector<Action> actions;
    std::size_t next = 0;
    std::size_t refill_below = 0;  ///< with fewer actions left, it asks for a batch
    TraceTime waited = 0;
    bool is_blocked = false;  ///< in its next action
  };

  struct Operation {
    std::uint32_t missing_members = 0;
    TraceTime latest_enter = 0;
    TraceTime root_enter = not_yet;
  };
  struct PlayedSeries {
    std::vector<Operation> operations;
    std::vector<Player*> blocked;
  };

  /// A send or a post, from when it is done or awaited until it is both.
  struct Signal {
    TraceTime time = not_yet;
    Player* blocked = nullptr;
  };
  struct MessageHash {
    std::size_t operator()(const MessageId& message) const noexcept;
  };
  using Signals = std::unordered_map<MessageId, Signal, MessageHash>;

  void play(Player& player);
  /// These return when the action ends, or `not_yet`.
  TraceTime play_message(Player& player, const Action& action, TraceTime now);
  TraceTime play_collective(Player& player, const Action& action, TraceTime now);

  const DraftSurvey& drafts_;
  std::map<ObjectIndex, Player> players_;
  std::vector<Player*> ready_;
  std::vector<PlayedSeries> series_;
  Signals sends_, posts_;
  std::vector<TraceTime> wait_by_call_;
  TraceTime end_ = 0;
  std::uint64_t actions_done_ = 0;
};

}  // namespace headroom::efficiency
