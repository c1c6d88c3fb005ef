#include <unordered_map>

#include "analysis/mpi/matching.hpp"
#include "analysis/mpi/places.hpp"
#include "analysis/mpi/sorting.hpp"

// Each send is offered to the rank that has its receiver. That finds the receive, and answers if the sender
// may have had to wait, or if there is none.

namespace headroom {
namespace {

/// Its messages do not overtake each other.
struct MessageChannel {
  CommunicatorId communicator = 0;
  int sending_task = 0;
  int receiving_task = 0;
  std::int32_t tag = 0;

  bool operator==(const MessageChannel&) const = default;
  std::size_t operator()(const MessageChannel& channel) const {
    const auto word = [](int value) { return std::uint64_t{static_cast<std::uint32_t>(value)}; };
    return mixed_in(mixed_in(mixed_in(1, channel.communicator),
                             word(channel.sending_task) << 32 | word(channel.receiving_task)),
                    word(channel.tag));
  }
};

struct ListedEnd {
  std::int64_t order = 0;
  std::uint32_t slot = 0;
  std::uint32_t index = 0;
};

struct ChannelEnds {
  std::vector<ListedEnd> ends;
  std::size_t hint = 0;
};
using EndsByChannel = std::unordered_map<MessageChannel, ChannelEnds, MessageChannel>;

struct SendOffer {
  MessageChannel channel;
  std::int64_t number = 0;
  CallOf posting;
  TraceTime leave = 0;  ///< these two of the posting call
  TraceTime work = 0;
  std::uint32_t index = 0;  ///< among the sender's
  bool may_block = false;   ///< on an ideal network
  bool may_wait = false;
};

struct SendAnswer {
  ObjectIndex sender = 0;
  std::uint32_t index = 0;
  CallOf posting;  ///< of the receive; of no location if there is none
  TraceTime work = 0;
};

class MessageMatcher {
 public:
  MessageMatcher(LinkedRun& run, ClockSurvey* clocks)
      : run_(run), clocks_(clocks), offers_(run.team.size()), answers_(run.team.size()) {}

  void match() {
    if (!run_.traits.has_numbers) {
      for (const auto& [channel, sends] : list(&LocationEvents::sends)) {
        for (const auto [number, slot, index] : sends.ends)
          run_.locations[slot].events.sends[index].order = number;
      }
    }
    receives_ = list(&LocationEvents::receives);
    std::size_t send_count = 0;
    for (const LinkedLocation& location : run_.locations) send_count += location.events.sends.size();
    run_.tally.messages += send_count;
    const std::size_t rounds = run_.team.rounds_for(send_count);
    for (std::size_t round = 0; round < rounds; ++round) {
      for (const LinkedLocation& location : run_.locations) {
        for (auto [index, end] = share_of_round(location.events.sends.size(), round, rounds); index < end;
             ++index)
          offer(location, static_cast<std::uint32_t>(index));
      }
      for (const SendOffer& offer : run_.team.deliver(offers_)) receive(offer);
      for (const SendAnswer& answer : run_.team.deliver(answers_)) complete_send(answer);
    }
    for (LinkedLocation& location : run_.locations) {
      location.events.sends = std::vector<MessageEnd>();
      for (const MessageEnd& receive : std::exchange(location.events.receives, {})) {
        if (receive.peer == matched) continue;
        run_.tally.messages += 1;
        leave_alone(location, receive.completing_call);
      }
    }
  }

 private:
  /// Replaces the peer of a receive.
  static constexpr ObjectIndex matched = no_object;

  MessageChannel channel_of(const MessageEnd& end, ObjectIndex sender, ObjectIndex receiver) const {
    return {end.communicator, run_.facts[sender].task, run_.facts[receiver].task, end.tag};
  }

  /// Each channel's ends, by their numbers.
  EndsByChannel list(std::vector<MessageEnd> LocationEvents::* kind) const {
    EndsByChannel channels;
    for (std::uint32_t slot = 0; slot < run_.locations.size(); ++slot) {
      const ObjectIndex own = run_.locations[slot].index;
      std::uint32_t index = 0;
      for (const MessageEnd& end : run_.locations[slot].events.*kind) {
        channels[kind == &LocationEvents::sends ? channel_of(end, own, end.peer)
                                                : channel_of(end, end.peer, own)]
            .ends.push_back({end.order, slot, index++});
      }
    }
    for (auto& [channel, listed] : channels) {
      merge_runs(listed.ends, [](const ListedEnd& end) { return end.order; });
      if (run_.traits.has_numbers) continue;
      std::int64_t number = 0;
      for (ListedEnd& end : listed.ends) end.order = number++;
    }
    return channels;
  }

  static bool can_wait_for_receiver(RegionRole role) {
    using enum RegionRole;
    return role == blocking_send || role == synchronous_send || role == wait_for_one ||
           role == wait_for_several;
  }

  bool may_block(const LinkedLocation& location, const MessageEnd& send) const {
    if (send.completing_call == no_call) return false;
    const RegionRole role = run_.role(location, send.completing_call);
    return role == RegionRole::synchronous_send ||
           (send.bytes >= eager_limit_bytes &&
            (can_wait_for_receiver(role) || role == RegionRole::send_and_receive));
  }

  bool may_wait(const LinkedLocation& location, const MessageEnd& send) const {
    if (send.completing_call == no_call) return false;
    const RegionRole role = run_.role(location, send.completing_call);
    return can_wait_for_receiver(role) ||
           (run_.traits.follows_all_waits &&
            (role == RegionRole::test || role == RegionRole::send_and_receive));
  }

  void offer(const LinkedLocation& location, std::uint32_t index) {
    const MessageEnd& send = location.events.sends[index];
    SendOffer& offer = offers_[run_.owner(send.peer)].emplace_back(
        SendOffer{.channel = channel_of(send, location.index, send.peer),
                  .number = send.order,
                  .posting = {location.index},
                  .index = index,
                  .may_block = may_block(location, send),
                  .may_wait = may_wait(location, send)});
    if (send.posting_call == no_call) return;
    offer.posting = location.call(send.posting_call);
    offer.leave = location.events.calls[send.posting_call].leave;
    offer.work = location.work_before(send.posting_call);
  }

  const ListedEnd* receive_of(const SendOffer& offer) {
    const auto channel = receives_.find(offer.channel);
    if (channel == receives_.end()) return nullptr;
    auto& [ends, hint] = channel->second;
    const std::size_t later =
        first_above(ends, offer.number, [](const ListedEnd& end) { return end.order; }, hint);
    return later > 0 && ends[later - 1].order == offer.number ? &ends[later - 1] : nullptr;
  }

  void receive(const SendOffer& offer) {
    const CallOf& send = offer.posting;
    std::vector<SendAnswer>& answers = answers_[run_.owner(send.location)];
    const ListedEnd* const found = receive_of(offer);
    if (!found) return answers.push_back({send.location, offer.index});
    LinkedLocation& location = run_.locations[found->slot];
    MessageEnd& receive = location.events.receives[found->index];
    receive.peer = matched;
    if (receive.posting_call != no_call) {
      const CallOf posting = location.call(receive.posting_call);
      if (offer.may_block || (offer.may_wait && posting.enter > send.enter))
        answers.push_back({send.location, offer.index, posting, location.work_before(posting.call)});
    }
    const CallIndex index = receive.completing_call;
    if (index == no_call) return;
    if (send.call == no_call) return leave_alone(location, index);
    const MpiCall& call = location.events.calls[index];
    if (send.location != location.index) location.await(index, send, offer.work);
    const TraceTime length = std::min(send.enter, call.leave) - call.enter;
    if (length > 0 && (run_.traits.follows_all_waits || run_.role(location, index) != RegionRole::test))
      location.waits.push_back({call.enter, call.leave, index, WaitKind::late_sender, length, send});
    const std::uint32_t from = run_.facts[send.location].clock;
    const std::uint32_t to = run_.facts[location.index].clock;
    if (from == to) return;
    if (call.leave < send.enter) run_.tally.violations += 1;
    if (clocks_) clocks_->add_message(from, {send.enter, offer.leave}, to, {call.enter, call.leave});
  }

  void complete_send(const SendAnswer& answer) {
    LinkedLocation& location = run_.own(answer.sender);
    const MessageEnd& send = location.events.sends[answer.index];
    const CallOf& posting = answer.posting;
    const CallIndex index = send.completing_call;
    if (posting.location == no_object)
      return leave_alone(location, may_wait(location, send) ? index : no_call);
    const MpiCall& call = location.events.calls[index];
    // A send that returned before the receive was posted has been buffered.
    if (call.leave < posting.enter) return;
    if (may_block(location, send) && posting.location != location.index)
      location.await(index, posting, answer.work);
    if (may_wait(location, send) && call.enter < posting.enter && posting.enter < call.leave)
      location.waits.push_back(
          {call.enter, call.leave, index, WaitKind::late_receiver, posting.enter - call.enter, posting});
  }

  void leave_alone(LinkedLocation& location, CallIndex waiting_call) {
    run_.tally.lone_messages += 1;
    if (waiting_call != no_call) location.lacks_partner[waiting_call] = true;
  }

  LinkedRun& run_;
  ClockSurvey* clocks_;
  EndsByChannel receives_;
  Team::Outbox<SendOffer> offers_;
  Team::Outbox<SendAnswer> answers_;
};

}  // namespace

void match_messages(LinkedRun& run, ClockSurvey* clocks) { MessageMatcher(run, clocks).match(); }

}  // namespace headroom
