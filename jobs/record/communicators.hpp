#pragma once

#include <map>
#include <memory>
#include <vector>

#include "io/perf/integer_map.hpp"
#include "jobs/probe/mpi_records.hpp"

namespace headroom::jobs {

struct Communicator {
  struct Messages {
    std::uint32_t sent = 0;
    std::uint32_t received = 0;
  };
  struct Groups {
    std::vector<std::int32_t>
        peers;                  ///< the world ranks of those to whom it sends; below 0 if they have none
    std::uint32_t members = 0;  ///< of both groups, if it has two
    std::uint64_t hash = 0;
    bool are_two = false;
    bool are_in_world = true;
  };

  std::uint64_t id = 0;  ///< the same on all its members
  std::shared_ptr<const Groups> groups;
  std::uint64_t made_ns = 0;
  std::uint32_t collectives = 0;
  std::uint32_t users = 1;                          ///< its handle, and its requests
  perf::IntegerMap<Messages> messages;              ///< so far, by envelope
  std::vector<std::uint32_t> unnumbered_receives;   ///< of MessageNumbers, in the order of posting
  std::map<std::uint64_t, std::uint64_t> children;  ///< how many were made, by the hash of their groups

  std::int32_t world_rank_of(std::int32_t rank) const {
    return static_cast<std::uint32_t>(rank) < groups->peers.size()
               ? groups->peers[static_cast<std::size_t>(rank)]
               : -1;
  }
};

/// The communicators of one process, by their handles. All members give one the same id without a word to
/// each other: it is the nth with these members that was made of this parent.
class Communicators {
 public:
  static constexpr std::uint64_t most_members = 1 << 24;

  /// Of a group, as the probe tells it before the communicator.
  struct Members {
    std::vector<std::int32_t> local, remote;

    void add(const probe::MpiRecord& run);
  };

  explicit Communicators(const probe::MpiRecord& world);

  /// Null if it was made unseen.
  Communicator* find(std::uint64_t handle) {
    if (handle != last_handle_) last_ = by_handle_[last_handle_ = handle];
    return last_;
  }
  void make(const probe::MpiRecord& record, const Members& members, std::uint64_t time_ns);
  void duplicate(const probe::MpiRecord& record, std::uint64_t time_ns);
  /// Another thread may have got the same handle since `enter_ns`.
  void free(std::uint64_t handle, std::uint64_t enter_ns);
  /// Undoes one of its `users`.
  void release(Communicator& communicator) {
    if (--communicator.users == 0) erase(communicator);
  }

  /// Null once the process has too many envelopes to remember.
  Communicator::Messages* messages_of(Communicator& communicator, std::uint64_t envelope) {
    constexpr std::size_t most_envelopes = 1'000'000;
    if (envelopes_ >= most_envelopes) return nullptr;
    envelopes_ -= communicator.messages.size();
    Communicator::Messages& messages = communicator.messages[envelope];
    envelopes_ += communicator.messages.size();
    return &messages;
  }

 private:
  void add(std::uint64_t handle, Communicator* parent, std::shared_ptr<const Communicator::Groups> groups,
           std::uint64_t time_ns);
  void bind(std::uint64_t handle, Communicator* communicator);
  [[gnu::noinline]] void erase(Communicator& communicator);

  std::map<const Communicator*, std::unique_ptr<Communicator>> living_;
  perf::IntegerMap<Communicator*> by_handle_;
  Communicator root_;  ///< the parent of those that have none in common
  std::uint64_t last_handle_ = 0;
  Communicator* last_ = nullptr;
  std::size_t envelopes_ = 0;
};

}  // namespace headroom::jobs
