#include "jobs/record/message_numbers.hpp"

#include <algorithm>
#include <bit>

namespace headroom::jobs {
namespace {

using probe::LoggedEnd;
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
const CallMark& finding_call(CurrentCall& call, const Communicator& communicator, std::uint64_t envelope) {
  if (call.probed_communicator != communicator.id || call.probed_envelope != envelope) return call.mark;
  call.probed_communicator = 0;
  return call.probe;
}

}  // namespace

[[gnu::flatten]] std::uint64_t MessageNumbers::add(const MpiRecord& record, CurrentCall& call) {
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

std::uint64_t MessageNumbers::post(const MpiRecord& record, Communicator* communicator, std::uint32_t site,
                                   CurrentCall& call) {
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

Communicator::Messages& MessageNumbers::messages_of(Communicator& communicator, std::uint64_t envelope) {
  if (Communicator::Messages* messages = communicators_.messages_of(communicator, envelope)) return *messages;
  totals_.has_too_many_tags = true;
  events_.close();
  return uncounted_;
}

void MessageNumbers::add_message(LoggedEnd::Kind kind, const Communicator& communicator,
                                 std::uint64_t envelope, std::uint32_t number, std::uint64_t bytes,
                                 const CallMark& posted, const CallMark& completed) {
  const std::int32_t peer = communicator.world_rank_of(static_cast<std::int32_t>(envelope >> 32));
  if (peer < 0) {
    ++totals_.unplaced;
  } else if (LoggedEnd* end = events_.add_end(kind, posted, completed)) {
    end->number = number;
    end->peer = static_cast<std::uint32_t>(peer);
    end->tag = static_cast<std::uint32_t>(envelope);
    end->communicator = communicator.id;
    end->amount = bytes;
  }
}

void MessageNumbers::add_collective(std::uint8_t flags, const Communicator& communicator, std::uint64_t site,
                                    std::uint32_t number, std::uint64_t begin_ns, const CallMark& posted,
                                    const CallMark& completed) {
  if (!communicator.groups->are_in_world) {
    ++totals_.unplaced;
  } else if (LoggedEnd* end = events_.add_end(LoggedEnd::collective, posted, completed)) {
    end->flags = flags;
    end->number = number;
    end->peer = communicator.groups->members;
    end->tag = static_cast<std::uint32_t>(site);
    end->communicator = communicator.id;
    end->amount = begin_ns;
  }
}

void MessageNumbers::add_event(const Posting& posting, const CallMark& completed) {
  if (posting.kind == LoggedEnd::collective) {
    add_collective(posting.flags, *posting.communicator, posting.envelope, posting.number, posting.amount,
                   posting.posted, completed);
  } else {
    add_message(posting.kind, *posting.communicator, posting.envelope, posting.number, posting.amount,
                posting.posted, completed);
  }
}

MessageNumbers::PostingIndex MessageNumbers::hold(const MpiRecord& record, LoggedEnd::Kind kind,
                                                  Communicator& communicator, const CurrentCall& call) {
  if (first_free_ == 0) [[unlikely]] {
    first_free_ = static_cast<PostingIndex>(postings_.size());
    postings_.resize(postings_.size() + 1);
  }
  const PostingIndex index = first_free_;
  Posting& posting = postings_[index];
  first_free_ = posting.next;
  ++communicator.users;
  posting.kind = kind;
  posting.communicator = &communicator;
  posting.posted.assign(call.mark);
  posting.envelope = envelope_in(record);
  posting.amount = record.size();
  posting.has_number = true;
  posting.next = record.has(probe::mpi_flags::has_request)
                     ? std::exchange(latest_of_request_[record.request], index)
                     : 0;
  return index;
}

void MessageNumbers::post_send(const MpiRecord& record, Communicator& communicator, CurrentCall& call) {
  if (const std::int32_t peer = communicator.world_rank_of(record.rank());
      peer >= 0 && call.mark.serial != 0) {
    totals_.sent_to[static_cast<std::uint64_t>(peer)] += {1, record.size()};
    totals_.sizes[static_cast<std::size_t>(std::bit_width(record.size()))] += {1, record.size()};
  }
  const std::uint32_t number = messages_of(communicator, envelope_in(record)).sent++;
  if (record.has(probe::mpi_flags::has_request)) {
    postings_[hold(record, LoggedEnd::send, communicator, call)].number = number;
  } else {
    add_message(LoggedEnd::send, communicator, envelope_in(record), number, record.size(), call.mark,
                call.mark);
  }
}

void MessageNumbers::post_receive(const MpiRecord& record, Communicator& communicator, CurrentCall& call) {
  const std::uint64_t envelope = envelope_in(record);
  const bool is_blocking = !record.has(probe::mpi_flags::has_request);
  const auto is_rival = [&](PostingIndex earlier) {
    return postings_[earlier].is_in_doubt && could_take(postings_[earlier].envelope, envelope);
  };
  if (has_wildcard(envelope) || std::ranges::any_of(communicator.unnumbered_receives, is_rival)) {
    const PostingIndex index = hold(record, LoggedEnd::receive, communicator, call);
    Posting& posting = postings_[index];
    posting.has_number = false;
    posting.is_in_doubt = has_wildcard(envelope);
    posting.is_over = is_blocking;
    if (is_blocking) posting.completed = finding_call(call, communicator, envelope);
    return communicator.unnumbered_receives.push_back(index);
  }
  const std::uint32_t number = messages_of(communicator, envelope).received++;
  if (is_blocking) {
    add_message(LoggedEnd::receive, communicator, envelope, number, record.size(), call.mark,
                finding_call(call, communicator, envelope));
  } else {
    postings_[hold(record, LoggedEnd::receive, communicator, call)].number = number;
  }
}

void MessageNumbers::post_collective(const MpiRecord& record, Communicator& communicator, std::uint32_t site,
                                     CurrentCall& call) {
  namespace told = probe::mpi_flags;
  const auto flags = static_cast<std::uint8_t>(record.has(told::is_root) * LoggedEnd::is_root |
                                               record.has(told::sends) * LoggedEnd::sends |
                                               record.has(told::receives) * LoggedEnd::receives |
                                               communicator.groups->are_two * LoggedEnd::joins_groups |
                                               record.has(told::has_request) * LoggedEnd::is_non_blocking);
  const std::uint32_t number = communicator.collectives++;
  if (!record.has(told::has_request))
    return add_collective(flags, communicator, site, number, 0, call.mark, call.mark);
  Posting& posting = postings_[hold(record, LoggedEnd::collective, communicator, call)];
  posting.flags = flags;
  posting.envelope = site;
  posting.number = number;
  posting.amount = call.enter_ns;
}

void MessageNumbers::note_probe(const MpiRecord& record, CurrentCall& call) {
  const Communicator* communicator = communicators_.find(record.communicator);
  if (!communicator) return;
  // A second probe finds the same message at once.
  if (call.probed_communicator == communicator->id && call.probed_envelope == record.envelope) return;
  call.probe = call.mark;
  call.probed_communicator = communicator->id;
  call.probed_envelope = record.envelope;
}

/// Another thread may have got the same handle while the call was under way. Libraries also give one handle
/// to all sends that are complete at once.
MessageNumbers::PostingIndex* MessageNumbers::link_to(std::uint64_t request, const CurrentCall& call) {
  PostingIndex* link = &latest_of_request_[request];
  while (*link != 0 && postings_[*link].posted.leave_ns > call.enter_ns) link = &postings_[*link].next;
  return link;
}

MessageNumbers::PostingIndex MessageNumbers::take(std::uint64_t request, const CurrentCall& call) {
  PostingIndex* link = link_to(request, call);
  return std::exchange(*link, postings_[*link].next);
}

void MessageNumbers::discard(PostingIndex index) {
  postings_[index].next = std::exchange(first_free_, index);
  communicators_.release(*std::exchange(postings_[index].communicator, nullptr));
}

/// Of one of which no more will be heard. If it is still in doubt, it has taken no message that we know of.
void MessageNumbers::conclude(PostingIndex index, const CallMark& completed) {
  Posting& posting = postings_[index];
  if (posting.has_number) {
    add_event(posting, completed);
    return discard(index);
  }
  posting.is_over = true;
  posting.completed = completed;
  number_receives(*posting.communicator);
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
    if (!posting.is_in_doubt) posting.number = messages_of(communicator, posting.envelope).received++;
    if (!posting.is_in_doubt && posting.is_over) add_event(posting, posting.completed);
    if (posting.is_over) discard(index);
    return true;
  });
  communicators_.release(communicator);
}

[[gnu::flatten]] void MessageNumbers::complete(const MpiRecord& record, CurrentCall& call) {
  const PostingIndex index = take(record.request, call);
  if (index == 0) return;
  Posting& posting = postings_[index];
  const CallMark* completed = &call.mark;
  if (posting.kind == LoggedEnd::receive) {
    posting.amount = record.size();
    if (!posting.has_number) {
      if (has_wildcard(posting.envelope)) posting.envelope = record.envelope;
      posting.is_in_doubt = record.has(probe::mpi_flags::is_cancelled) || has_wildcard(posting.envelope);
    }
    if (call.probe.serial < posting.posted.serial)
      completed = &finding_call(call, *posting.communicator, posting.envelope);
  }
  conclude(index, *completed);
}

/// The receive, and those after it with its envelope, give their numbers back. If one of the latter is
/// complete, this one has its message, and cannot be cancelled.
void MessageNumbers::cancel(std::uint64_t request, const CurrentCall& call) {
  Posting& cancelled = postings_[*link_to(request, call)];
  if (!cancelled.communicator || cancelled.kind != LoggedEnd::receive) return;
  Communicator& communicator = *cancelled.communicator;
  if (cancelled.has_number) {
    std::vector<PostingIndex> later;
    for (PostingIndex index = 1; index < postings_.size(); ++index) {
      const Posting& other = postings_[index];
      if (other.communicator == &communicator && other.kind == cancelled.kind && other.has_number &&
          other.envelope == cancelled.envelope && other.number >= cancelled.number)
        later.push_back(index);
    }
    Communicator::Messages& messages = messages_of(communicator, cancelled.envelope);
    if (messages.received - cancelled.number != later.size()) return;
    messages.received = cancelled.number;
    std::ranges::sort(later, {}, [&](PostingIndex index) { return postings_[index].number; });
    for (const PostingIndex index : later)
      postings_[index].has_number = postings_[index].is_in_doubt = postings_[index].is_over = false;
    communicator.unnumbered_receives.insert(communicator.unnumbered_receives.begin(), later.begin(),
                                            later.end());
  }
  cancelled.is_in_doubt = true;
}

void MessageNumbers::free_request(std::uint64_t request, const CurrentCall& call) {
  if (const PostingIndex index = take(request, call)) conclude(index, {});
  if (persistent_.size() > 0 && persistent_[request].made_ns <= call.enter_ns) prepare(request, {});
}

const MessageNumbers::Totals& MessageNumbers::finish() {
  for (PostingIndex index = 1; index < postings_.size(); ++index) {
    const Posting& posting = postings_[index];
    if (posting.communicator && (posting.has_number || !posting.is_over)) conclude(index, {});
  }
  return totals_;
}

}  // namespace headroom::jobs
