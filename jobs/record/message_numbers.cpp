#include "jobs/record/message_numbers.hpp"

#include <algorithm>
#include <bit>

namespace headroom::jobs {
namespace {

using probe::MpiRecord;
using probe::MpiRecordKind;

constexpr std::uint64_t rank_bits = 0xffff'ffff'0000'0000, tag_bits = ~rank_bits;

bool has_wildcard(std::uint64_t envelope) {
  return (envelope & rank_bits) == rank_bits || (envelope & tag_bits) == tag_bits;
}

bool could_take(std::uint64_t pattern, std::uint64_t envelope) {
  const auto agrees = [&](std::uint64_t bits) {
    return (pattern & bits) == bits || ((pattern ^ envelope) & bits) == 0;
  };
  return agrees(rank_bits) && agrees(tag_bits);
}

/// Partitioned messages match only each other. No tag has the highest bit.
std::uint64_t envelope_in(const MpiRecord& record) {
  return record.envelope | (record.has(probe::mpi_flags::is_partitioned) ? 0x8000'0000 : 0);
}

/// The wait for a message that was probed lies in the probe.
CallMark finding_call(CurrentCall& call, const Communicator& communicator, std::uint64_t envelope) {
  const bool was_probed = call.probe.serial != 0 && call.probed_communicator == communicator.id &&
                          call.probed_envelope == envelope;
  return was_probed ? std::exchange(call.probe, {}) : call.mark;
}

}  // namespace

std::uint64_t MessageNumbers::add(const MpiRecord& record, CurrentCall& call) {
  Communicator* communicator = communicators_.find(record.communicator);
  if (!record.has(probe::mpi_flags::is_persistent)) return post(record, communicator, call.site, call);
  MpiRecord started = record;
  started.head |= probe::head_of({}, probe::mpi_flags::has_request);
  prepare(record.request, {started, communicator, call.site, call.mark.leave_ns});
  return 0;
}

void MessageNumbers::prepare(std::uint64_t request, const Persistent& persistent) {
  if (persistent.communicator) ++persistent.communicator->users;
  if (Communicator* before = std::exchange(persistent_[request], persistent).communicator)
    communicators_.release(*before);
}

std::uint64_t MessageNumbers::start(std::uint64_t request, CurrentCall& call) {
  const Persistent& persistent = persistent_[request];
  return persistent.record.head == 0
             ? 0
             : post(persistent.record, persistent.communicator, persistent.site, call);
}

inline std::uint64_t MessageNumbers::post(const MpiRecord& record, Communicator* communicator,
                                          std::uint32_t site, CurrentCall& call) {
  if (!communicator) {
    totals_.unplaced += call.mark.serial != 0;
  } else if (record.kind() == MpiRecordKind::send) {
    post_send(record, *communicator, call);
  } else if (record.kind() == MpiRecordKind::receive) {
    post_receive(record, *communicator, call);
  } else {
    post_collective(record, *communicator, site, call);
  }
  return record.kind() == MpiRecordKind::receive ? 0 : record.size();
}

/// False if the message can have no event.
inline bool MessageNumbers::give_number(probe::LoggedEnd& end, Communicator& communicator,
                                        std::uint64_t envelope, std::uint64_t time_ns) {
  const std::int32_t peer = communicator.world_rank_of(static_cast<std::int32_t>(envelope >> 32));
  if (peer < 0) {
    ++totals_.unplaced;
    return false;
  }
  Communicator::Messages* messages = communicators_.messages_of(communicator, envelope);
  if (!messages) {
    totals_.has_too_many_tags = true;
    events_.close(time_ns);
    return false;
  }
  end.number = end.kind == probe::LoggedEnd::send ? messages->sent++ : messages->received++;
  end.peer = static_cast<std::uint32_t>(peer);
  end.tag = static_cast<std::uint32_t>(envelope);
  return true;
}

inline MessageNumbers::PostingIndex MessageNumbers::hold(const MpiRecord& record, const probe::LoggedEnd& end,
                                                         Communicator& communicator,
                                                         const CurrentCall& call) {
  if (first_free_ == 0) {
    first_free_ = static_cast<PostingIndex>(postings_.size());
    postings_.emplace_back();
  }
  const PostingIndex index = std::exchange(first_free_, postings_[first_free_].next);
  ++communicator.users;
  Posting& posting = postings_[index];
  posting.end = end;
  posting.communicator = &communicator;
  posting.posted = call.mark;
  posting.completed.serial = 0;
  posting.envelope = envelope_in(record);
  posting.has_number = true;
  posting.is_in_doubt = posting.is_over = false;
  posting.next = record.has(probe::mpi_flags::has_request)
                     ? std::exchange(latest_of_request_[record.request], index)
                     : 0;
  return index;
}

inline void MessageNumbers::post_send(const MpiRecord& record, Communicator& communicator,
                                      CurrentCall& call) {
  if (const std::int32_t peer = communicator.world_rank_of(record.rank());
      peer >= 0 && call.mark.serial != 0) {
    totals_.sent_to[static_cast<std::uint64_t>(peer)] += {1, record.size()};
    totals_.sizes[static_cast<std::size_t>(std::bit_width(record.size()))] += {1, record.size()};
  }
  probe::LoggedEnd end{
      .kind = probe::LoggedEnd::send, .communicator = communicator.id, .amount = record.size()};
  if (!give_number(end, communicator, envelope_in(record), call.mark.leave_ns)) return;
  if (record.has(probe::mpi_flags::has_request)) {
    hold(record, end, communicator, call);
  } else {
    events_.add_end(end, call.mark, call.mark);
  }
}

inline void MessageNumbers::post_receive(const MpiRecord& record, Communicator& communicator,
                                         CurrentCall& call) {
  const std::uint64_t envelope = envelope_in(record);
  const bool is_blocking = !record.has(probe::mpi_flags::has_request);
  const bool must_wait =
      has_wildcard(envelope) ||
      std::ranges::any_of(communicator.unnumbered_receives, [&](PostingIndex earlier) {
        return postings_[earlier].is_in_doubt && could_take(postings_[earlier].envelope, envelope);
      });
  probe::LoggedEnd end{
      .kind = probe::LoggedEnd::receive, .communicator = communicator.id, .amount = record.size()};
  if (!must_wait && !give_number(end, communicator, envelope, call.mark.leave_ns)) return;
  if (!must_wait && is_blocking)
    return events_.add_end(end, call.mark, finding_call(call, communicator, envelope));
  const PostingIndex index = hold(record, end, communicator, call);
  if (!must_wait) return;
  Posting& posting = postings_[index];
  posting.has_number = false;
  posting.is_in_doubt = has_wildcard(envelope);
  posting.is_over = is_blocking;
  if (is_blocking) posting.completed = finding_call(call, communicator, envelope);
  communicator.unnumbered_receives.push_back(index);
}

inline void MessageNumbers::post_collective(const MpiRecord& record, Communicator& communicator,
                                            std::uint32_t site, CurrentCall& call) {
  using Flag = probe::LoggedEnd::Flag;
  namespace flags = probe::mpi_flags;
  const Communicator::Groups& groups = *communicator.groups;
  if (!groups.are_in_world) {
    ++totals_.unplaced;
    return;
  }
  const std::uint32_t number = communicator.collectives++;
  if (!record.has(flags::has_request) && !events_.is_kept(call.mark)) return;
  const probe::LoggedEnd end{
      .kind = probe::LoggedEnd::collective,
      .flags = static_cast<std::uint8_t>(
          record.has(flags::is_root) * Flag::is_root | record.has(flags::sends) * Flag::sends |
          record.has(flags::receives) * Flag::receives | groups.are_two * Flag::joins_groups |
          record.has(flags::has_request) * Flag::is_non_blocking),
      .number = number,
      .peer = groups.members,
      .tag = site,
      .communicator = communicator.id,
      .amount = call.enter_ns};
  if (record.has(flags::has_request)) {
    hold(record, end, communicator, call);
  } else {
    events_.add_end(end, call.mark, call.mark);
  }
}

void MessageNumbers::note_probe(const MpiRecord& record, CurrentCall& call) {
  const Communicator* communicator = communicators_.find(record.communicator);
  if (!communicator) return;
  // A second probe finds the same message at once.
  if (call.probe.serial != 0 && call.probed_communicator == communicator->id &&
      call.probed_envelope == record.envelope)
    return;
  call.probe = call.mark;
  call.probed_communicator = communicator->id;
  call.probed_envelope = record.envelope;
}

/// Another thread may have got the same handle while the call was under way. Libraries also give one handle
/// to all sends that are complete at once.
inline MessageNumbers::PostingIndex* MessageNumbers::link_to(std::uint64_t request, const CurrentCall& call) {
  PostingIndex* link = &latest_of_request_[request];
  while (*link != 0 && postings_[*link].posted.leave_ns > call.enter_ns) link = &postings_[*link].next;
  return link;
}

inline MessageNumbers::PostingIndex MessageNumbers::take(std::uint64_t request, const CurrentCall& call) {
  PostingIndex* link = link_to(request, call);
  return std::exchange(*link, postings_[*link].next);
}

inline void MessageNumbers::discard(PostingIndex index) {
  postings_[index].next = std::exchange(first_free_, index);
  communicators_.release(*std::exchange(postings_[index].communicator, nullptr));
}

/// Of one of which no more will be heard. If it is still in doubt, it has taken no message that we know of.
inline void MessageNumbers::conclude(PostingIndex index) {
  Posting& posting = postings_[index];
  posting.is_over = true;
  if (!posting.has_number) return number_receives(*posting.communicator);
  if (events_.is_kept(posting.posted) || events_.is_kept(posting.completed))
    events_.add_end(posting.end, posting.posted, posting.completed);
  discard(index);
}

void MessageNumbers::number_receives(Communicator& communicator) {
  ++communicator.users;
  doubtful_envelopes_.clear();
  std::erase_if(communicator.unnumbered_receives, [&](PostingIndex index) {
    Posting& posting = postings_[index];
    const auto is_rival = [&](std::uint64_t pattern) { return could_take(pattern, posting.envelope); };
    const bool has_rival = std::ranges::any_of(doubtful_envelopes_, is_rival);
    if (posting.is_in_doubt && !posting.is_over && !has_rival)
      doubtful_envelopes_.push_back(posting.envelope);
    if (posting.is_in_doubt ? !posting.is_over : has_rival) return false;
    posting.has_number = true;
    if (posting.is_in_doubt ||
        !give_number(posting.end, communicator, posting.envelope, posting.posted.leave_ns)) {
      posting.posted.serial = posting.completed.serial = 0;
      posting.end.peer = UINT32_MAX;
    }
    if (!posting.is_over) return true;
    events_.add_end(posting.end, posting.posted, posting.completed);
    discard(index);
    return true;
  });
  communicators_.release(communicator);
}

void MessageNumbers::complete(const MpiRecord& record, CurrentCall& call) {
  const PostingIndex index = take(record.request, call);
  if (index == 0) return;
  Posting& posting = postings_[index];
  if (posting.end.peer == UINT32_MAX) return discard(index);
  posting.completed = call.mark;
  if (posting.end.kind == probe::LoggedEnd::receive) {
    posting.end.amount = record.size();
    if (has_wildcard(posting.envelope)) posting.envelope = record.envelope;
    posting.is_in_doubt = record.has(probe::mpi_flags::is_cancelled) || has_wildcard(posting.envelope);
    if (call.probe.serial != 0 && call.probe.serial < posting.posted.serial)
      posting.completed = finding_call(call, *posting.communicator, posting.envelope);
  }
  conclude(index);
}

/// The receive, and those after it with its envelope, give their numbers back. If one of the latter is
/// complete, this one has its message, and cannot be cancelled.
void MessageNumbers::cancel(std::uint64_t request, const CurrentCall& call) {
  Posting& cancelled = postings_[*link_to(request, call)];
  if (!cancelled.communicator || cancelled.end.kind != probe::LoggedEnd::receive) return;
  Communicator& communicator = *cancelled.communicator;
  if (cancelled.has_number) {
    std::vector<PostingIndex> later;
    for (PostingIndex index = 1; index < postings_.size(); ++index) {
      const Posting& other = postings_[index];
      if (other.communicator == &communicator && other.end.kind == cancelled.end.kind && other.has_number &&
          other.envelope == cancelled.envelope && other.end.number >= cancelled.end.number)
        later.push_back(index);
    }
    Communicator::Messages* messages = communicators_.messages_of(communicator, cancelled.envelope);
    if (!messages || messages->received - cancelled.end.number != later.size()) return;
    messages->received = cancelled.end.number;
    std::ranges::sort(later, {}, [&](PostingIndex index) { return postings_[index].end.number; });
    for (const PostingIndex index : later) postings_[index].has_number = false;
    communicator.unnumbered_receives.insert(communicator.unnumbered_receives.begin(), later.begin(),
                                            later.end());
  }
  cancelled.is_in_doubt = true;
}

void MessageNumbers::free_request(std::uint64_t request, const CurrentCall& call) {
  if (const PostingIndex index = take(request, call)) conclude(index);
  if (persistent_.size() > 0 && persistent_[request].made_ns <= call.enter_ns) prepare(request, {});
}

const MessageNumbers::Totals& MessageNumbers::finish() {
  for (PostingIndex index = 1; index < postings_.size(); ++index) {
    if (postings_[index].communicator && !postings_[index].is_over) conclude(index);
  }
  return totals_;
}

}  // namespace headroom::jobs
