#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "analysis/model/call_tree.hpp"

// How a run used MPI, in seconds, whichever tool measured it: the input of the MPI tables and of the POP
// factors. The stages make it of events, and the importer of a profile fills in what its source has.

namespace headroom {

/// `other` is waiting for the last member of any other collective, such as MPI_Alltoallv or MPI_Finalize.
enum class WaitKind : std::uint8_t {
  late_sender,
  late_receiver,
  wait_barrier,
  wait_nxn,
  early_reduce,
  late_broadcast,
  other
};
inline constexpr std::size_t wait_kind_count = 7;

struct MpiSite {
  std::string call;      ///< the C name
  std::string function;  ///< that calls it; this and the next are empty if unknown
  std::string source;    ///< "file:line"

  /// "MPI_Allreduce at cg.c:88", or "MPI_Allreduce in solve", or as much of that as is known.
  std::string label() const;
  auto operator<=>(const MpiSite&) const = default;
  void serialize(auto& archive) { archive(call, function, source); }
};

struct Traffic {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

  Traffic& operator+=(const Traffic& other) {
    messages += other.messages;
    bytes += other.bytes;
    return *this;
  }
  void serialize(auto& archive) { archive(messages, bytes); }
};

/// Element n has the messages whose size takes n bits: 0, 1, 2 to 3, 4 to 7 bytes and so on.
using MessageSizes = std::array<Traffic, 65>;

/// Adds the seconds of one rank or thread. They are rounded to 4 ps, which makes sums exact in any order.
void add_seconds(Spread& spread, int rank, double seconds);

/// The input of the POP factors.
struct ParallelUse {
  struct Thread {
    int rank = 0;
    double useful_s = 0;
    double mpi_s = absent;  ///< absent if it never calls MPI
  };

  std::vector<Thread> threads;  ///< by rank, and each rank's main thread first
  double total_s = absent;
  double ideal_s = absent;  ///< the total on an ideal network
  // Why figures cannot be given, as the report says it; empty where they can. Each implies those below it.
  std::string useful_gap, mpi_gap, replay_gap;
  std::string total_gap;  ///< the times are of a part of the run, so only their ratios hold
};

struct MpiSummary {
  /// Each Spread of these two is over the threads that call MPI, with their ranks.
  struct Site {
    std::uint64_t calls = 0;
    std::uint64_t sent_bytes = 0;
    Spread time_s;
    std::array<Spread, wait_kind_count> waits_s;

    void serialize(auto& archive) { archive(calls, sent_bytes, time_s, waits_s); }
  };
  struct Call {
    Spread time_s;
    Spread ideal_wait_s;  ///< its time on an ideal network
    bool is_in_doubt = false;

    void serialize(auto& archive) { archive(time_s, ideal_wait_s, is_in_doubt); }
  };
  struct Rank {
    Spread mpi_s, wait_s, delay_s, critical_path_s;  ///< only their sums count

    void serialize(auto& archive) { archive(mpi_s, wait_s, delay_s, critical_path_s); }
  };
  /// What one function costs by making others wait.
  struct Delay {
    Spread short_s, long_s;  ///< only their sums count
    Spread cost_s;           ///< both, over the ranks that run it
    /// How long it keeps the rank waiting that waits longest for each of them. Empty if that is not known.
    Spread excess_s;
    std::map<MpiSite, Spread> waiting_s;  ///< `short_s`, by where the others wait

    void serialize(auto& archive) { archive(short_s, long_s, cost_s, excess_s, waiting_s); }
  };

  std::map<MpiSite, Site> sites;
  std::map<std::string, Call> calls;
  std::uint64_t calling_threads = 0;
  std::map<int, Rank> ranks;
  std::map<std::pair<int, int>, Traffic> matrix;  ///< point-to-point, by sender and receiver
  MessageSizes sizes;
  std::map<std::string, Delay> delays;          ///< by function
  std::map<std::string, Spread> critical_path;  ///< own time on it, by function

  // These describe the whole, and merge() leaves them alone.
  double elapsed_s = absent;  ///< in which the calls lie
  bool has_counts = true;     ///< of calls
  bool has_bytes = true;
  bool has_messages = true;   ///< `matrix` and `sizes`
  std::string waits_gap;      ///< why wait states, delays and the critical path are not known
  std::string messages_gap;   ///< why, of the wait states, only those in collectives are known
  double analysed_pct = 100;  ///< of the time in MPI, the share whose events the waits rest on
  ParallelUse use;

  void merge(MpiSummary&& other);
  void serialize(auto& archive) {
    archive(sites, calls, calling_threads, ranks, matrix, sizes, delays, critical_path);
  }
};

}  // namespace headroom
