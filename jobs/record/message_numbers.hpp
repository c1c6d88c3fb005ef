#pragma once

#include "analysis/model/mpi_summary.hpp"
#include "jobs/record/communicators.hpp"
#include "jobs/record/kept_events.hpp"

namespace headroom::jobs {

/// The call that the records after it belong to.
struct CurrentCall {
  CallMark mark;
  std::uint64_t enter_ns = 0;
  std::uint32_t site = 0;
  /// What the thread's last MPI_Probe found, until it is received.
  CallMark probe;
  std::uint64_t probed_communicator = 0;
  std::uint64_t probed_envelope = 0;
};

/// Follows the requests of one process, and numbers its messages and collectives as the other ranks do
/// theirs. MPI gives the nth message with an envelope to the nth receive that takes one, in the order of
/// posting. So a receive has no number while an earlier one that may have taken such a message is in doubt:
/// one with a wildcard, or one that is being cancelled.
class MessageNumbers {
 public:
  struct Totals {
    perf::IntegerMap<Traffic> sent_to;
    MessageSizes sizes;
    std::uint64_t unplaced = 0;
    bool has_too_many_tags = false;
  };

  MessageNumbers(Communicators& communicators, KeptEvents& events)
      : communicators_(communicators), events_(events) {}

  /// A send, a receive or a collective. This and start() return the bytes that the call sends by it.
  std::uint64_t add(const probe::MpiRecord& record, CurrentCall& call);
  std::uint64_t start(std::uint64_t request, CurrentCall& call);
  void note_probe(const probe::MpiRecord& record, CurrentCall& call);
  void complete(const probe::MpiRecord& record, CurrentCall& call);
  void cancel(std::uint64_t request, const CurrentCall& call);
  void free_request(std::uint64_t request, const CurrentCall& call);

  /// Call once. Adds the events of what was never completed.
  const Totals& finish();

 private:
  /// In `postings_`, whose first element is not used.
  using PostingIndex = std::uint32_t;

  struct Posting {
    Communicator* communicator = nullptr;  ///< null while its place is free
    CallMark posted, completed;
    std::uint64_t envelope = 0;  ///< of a collective, its site
    std::uint64_t amount = 0;    ///< as in its event
    std::uint32_t number = 0;
    PostingIndex next = 0;  ///< the one before it with the same handle, or the next free one
    probe::LoggedEnd::Kind kind{};
    std::uint8_t flags = 0;
    bool has_number = false;
    bool is_in_doubt = false;
    bool is_over = false;
  };
  struct Persistent {
    probe::MpiRecord record{};
    Communicator* communicator = nullptr;
    std::uint32_t site = 0;
    std::uint64_t made_ns = 0;
  };

  std::uint64_t post(const probe::MpiRecord& record, Communicator* communicator, std::uint32_t site,
                     CurrentCall& call);
  void post_receive(const probe::MpiRecord& record, Communicator& communicator, CurrentCall& call);
  void post_send(const probe::MpiRecord& record, Communicator& communicator, CurrentCall& call);
  void post_collective(const probe::MpiRecord& record, Communicator& communicator, std::uint32_t site,
                       CurrentCall& call);
  [[gnu::noinline]] void prepare(std::uint64_t request, const Persistent& persistent);
  PostingIndex hold(const probe::MpiRecord& record, probe::LoggedEnd::Kind kind, Communicator& communicator,
                    const CurrentCall& call);
  void add_message(probe::LoggedEnd::Kind kind, const Communicator& communicator, std::uint64_t envelope,
                   std::uint32_t number, std::uint64_t bytes, const CallMark& posted,
                   const CallMark& completed);
  void add_collective(std::uint8_t flags, const Communicator& communicator, std::uint64_t site,
                      std::uint32_t number, std::uint64_t begin_ns, const CallMark& posted,
                      const CallMark& completed);
  void add_event(const Posting& posting, const CallMark& completed);
  PostingIndex* link_to(std::uint64_t request, const CurrentCall& call);
  PostingIndex take(std::uint64_t request, const CurrentCall& call);
  void conclude(PostingIndex index, const CallMark& completed);
  void discard(PostingIndex index);
  Communicator::Messages& messages_of(Communicator& communicator, std::uint64_t envelope);
  [[gnu::noinline]] void number_receives(Communicator& communicator);

  Communicators& communicators_;
  KeptEvents& events_;
  Communicator::Messages uncounted_;  ///< for all envelopes, once there are too many
  Totals totals_;
  std::vector<Posting> postings_{1};
  PostingIndex first_free_ = 0;
  perf::IntegerMap<PostingIndex> latest_of_request_;
  perf::IntegerMap<Persistent> persistent_;
  std::vector<std::uint64_t> doubtful_envelopes_;
};

}  // namespace headroom::jobs
