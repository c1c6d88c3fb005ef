#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/model/events.hpp"

// What a location does on an ideal network. It keeps all its time outside MPI, and a call lasts only as long
// as it must wait for others:
// - A call in which a message arrives waits until that was sent.
// - A blocking send of at least `eager_limit_bytes`, and MPI_Ssend, wait until the receive is posted.
// - A collective waits until all members have entered.
// Where MPI may or may not wait (a large send, a collective that is no barrier), a call that was seen to
// return without waiting does so here too; MPI_Bcast and MPI_Scatter then still wait for their root.
//
// A location's events cannot tell that alone. So each rank drafts the scripts of its locations, and settles
// them by a fixed number of exchanges with the others.

namespace headroom::efficiency {

inline constexpr std::int64_t eager_limit_bytes = 32 << 10;

/// Names a message alike at both ends.
struct MessageId {
  ObjectIndex sender = 0;
  ObjectIndex receiver = 0;
  std::uint32_t channel = 0;  ///< stands for the communicator and the tag
  std::uint32_t index = 0;    ///< among the messages that share those three

  auto operator<=>(const MessageId&) const = default;
  void serialize(auto& archive) { archive(sender, receiver, channel, index); }
};

struct Action {
  enum Kind : std::uint8_t {
    send,
    post,
    join,  ///< these three enter a collective
    await_root,
    await_all,
    await_send,
    await_post,
    finish
  };

  TraceTime work = 0;  ///< the location's time outside MPI before it
  /// In the trace: when a receive was posted, or else when the call returned.
  TraceTime measured = 0;
  std::uint32_t peer = 0;       ///< the message's other end, or the collective's series in the survey
  std::uint32_t channel = 0;    ///< as in MessageId, or the collective's communicator
  std::uint32_t index = 0;      ///< as in MessageId, or the collective's place in its series
  std::uint32_t call : 24 = 0;  ///< its region in a draft, and then its name in the survey
  Kind kind : 7 = send;
  bool is_root : 1 = false;

  bool is_collective() const { return kind >= join && kind <= await_all; }
  MessageId message(ObjectIndex location) const {
    return kind == send || kind == await_post ? MessageId{location, peer, channel, index}
                                              : MessageId{peer, location, channel, index};
  }
};

/// The members of a communicator call its collectives in the same order, so the nth call of each is one
/// operation. They are counted in three series: barriers, start and end, and all others. In a trace that was
/// cut out of a longer one, only barriers can be aligned, and only they must be.
struct Series {
  ObjectIndex application = 0;
  std::uint32_t communicator = 0;
  RegionRole role = RegionRole::collective;

  auto operator<=>(const Series&) const = default;
  void serialize(auto& archive) { archive(application, communicator, role); }
};

/// What all ranks must know of each other's drafts.
struct DraftSurvey {
  /// For each series of barriers, when the last of its members entered its first.
  std::map<Series, TraceTime> barrier_starts;
  std::set<std::string> call_names;
  std::uint64_t action_count = 0;
  bool has_synchronous_sends = false;

  void merge(const DraftSurvey& other);
  void serialize(auto& archive) { archive(barrier_starts, call_names, action_count, has_synchronous_sends); }
};

/// The collectives as they were measured.
struct CollectiveSurvey {
  struct Operation {
    TraceTime latest_enter = 0;
    std::pair<TraceTime, ObjectIndex> root{INT64_MAX, no_object};  ///< its enter and its location
    std::uint32_t members = 0;

    void add(const Operation& other);
    void serialize(auto& archive) { archive(latest_enter, root, members); }
  };

  std::map<Series, std::vector<Operation>> series;

  void merge(const CollectiveSurvey& other);
  void serialize(auto& archive) { archive(series); }
};

/// Sends that may wait for their receive, each with the time at which it returned.
using BlockingSends = std::vector<std::pair<MessageId, TraceTime>>;

/// The scripts of one rank's locations. Call the members in this order.
class Scripts {
 public:
  /// Both must outlive this.
  Scripts(const TraceLayout& layout, const std::vector<EventRegion>& regions)
      : layout_(layout), regions_(regions) {}

  /// Notes the posting of small receives only if `has_synchronous_sends`. So if survey() finds some on any
  /// rank, all must be drafted again.
  void draft(ObjectIndex location, const LocationEvents& events, bool has_synchronous_sends);
  const DraftSurvey& survey() const { return survey_; }

  /// These two take the merged surveys of all ranks.
  CollectiveSurvey survey_collectives(const DraftSurvey& drafts);
  void settle_collectives(const DraftSurvey& drafts, const CollectiveSurvey& collectives);

  BlockingSends blocking_sends() const;
  /// Takes those that this rank's locations receive, and returns the ones that were seen not to wait.
  BlockingSends settle_receives(BlockingSends sends);
  /// Takes what the receivers returned.
  void settle_sends(BlockingSends immediate);

  const std::vector<Action>& actions(ObjectIndex location) const { return scripts_.at(location).actions; }

 private:
  struct Script {
    std::vector<Action> actions;
    std::vector<TraceTime> collective_enters;
    bool has_start = false;  ///< its first call is MPI_Init, so the trace lacks none of its collectives
  };

  Series series_of(ObjectIndex application, const Action& action) const;
  ObjectIndex application_of(ObjectIndex location) const;

  const TraceLayout& layout_;
  const std::vector<EventRegion>& regions_;
  std::map<ObjectIndex, Script> scripts_;
  DraftSurvey survey_;
};

}  // namespace headroom::efficiency
