#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/model/mpi_summary.hpp"
#include "analysis/model/profile.hpp"

// What another tool has summed up by call path and thread. All values are exclusive: a path's own, without
// its callees.
//
//   regions   main, solve, MPI_Wait       each function, loop or annotated region, once
//   paths     main                        a tree; two calls from different lines are two paths
//             `-- solve -- MPI_Wait
//   threads   rank 0 thread 0, ...        for each, its times that are not 0: (path, amount)
//   counters  visits, PAPI_TOT_CYC, ...   by path, summed over the threads

namespace headroom {

struct CallPathProfile {
  using RegionIndex = std::uint32_t;
  using PathIndex = std::uint32_t;

  static constexpr PathIndex root = 0;  ///< has neither a region nor values
  static constexpr std::size_t most_paths = 5'000'000;
  static constexpr std::size_t deepest_path = 1'000;
  static constexpr std::size_t most_values = 500'000'000;
  static constexpr std::size_t most_counters = 1'000;
  static constexpr int most_ranks = 1 << 24;

  struct Region {
    std::string name;    ///< as the source gives it
    std::string symbol;  ///< what category rules match, if that is not the name
    std::string module;
    SourceSpan source;
    FrameKind kind = FrameKind::function;
    std::optional<Category> category;  ///< if the source knows it to be no user code
    bool is_parallel = false;          ///< an OpenMP parallel region
  };

  struct Path {
    PathIndex parent = root;  ///< comes before it
    RegionIndex region = 0;
    std::string call_site;  ///< "file:line" in the parent; empty if unknown
    std::uint32_t depth = 0;
  };

  struct Value {
    PathIndex path = root;
    double amount = 0;  ///< can be negative, where callees were measured as longer than their caller
  };
  using Values = std::vector<Value>;  ///< in any order; those of one path add up

  struct Thread {
    int rank = 0;
    std::int64_t number = 0;   ///< unique in its rank, where the main thread has the lowest
    bool is_outsider = false;  ///< of a process that is no rank
    Values time;
    Values idle;  ///< the part of `time` in which the thread had no work, charged to its main thread's path
    std::array<Values, wait_kind_count> waits;
    Values short_delay, long_delay, critical_path;
  };

  enum class Quantity {
    other,
    visits,
    sent_bytes,
    received_bytes,
    read_bytes,
    written_bytes,
    cycles,
    instructions,
    gpu_kernel_s,
    gpu_copy_s
  };

  struct Counter {
    std::string name;
    std::string unit;
    Quantity quantity = Quantity::other;  ///< the counters of one quantity add up
    Values values;
  };

  /// A part of a path's own time.
  struct Line {
    PathIndex path = root;
    std::string file;
    unsigned line = 0;
    double time = 0;
  };

  /// What the threads' times are. Those of the first two are in seconds.
  enum class Clock { wall, cpu, cpu_events, other_events };

  std::string source;  ///< the file, for messages
  std::vector<Region> regions;
  std::vector<Path> paths{1};
  std::vector<Thread> threads;
  std::vector<Counter> counters;
  std::vector<Line> lines;

  Clock clock = Clock::wall;
  std::string event;        ///< that the last two clocks count
  bool is_sampled = false;  ///< so its paths go on inside the libraries
  bool has_wait_states = false;
  bool has_summed_threads = false;  ///< a thread can stand for several of its rank
  int launched_ranks = 0;           ///< if the source says so
  /// If set, the only thread stands for all of `launched_ranks`. This is then what the source still knows of
  /// how the paths' times are spread over them.
  struct SummedRanks {
    std::map<PathIndex, Spread> spreads;
    bool are_inclusive = true;
  };
  std::optional<SummedRanks> summed_ranks;

  bool has_seconds() const { return clock <= Clock::cpu; }
  const Region& region_of(PathIndex path) const { return regions[paths[path].region]; }
  /// The sum of a quantity's counters by path; empty if there are none.
  Reals amounts_of(Quantity quantity) const;

  // These throw an InputError that names `source` when a limit is passed.
  RegionIndex intern(Region region);
  PathIndex add_path(PathIndex parent, RegionIndex region, std::string call_site = {});
  /// Without a quantity, the first counter with a usual name for cycles or instructions gets that one.
  Counter& add_counter(std::string name, std::string unit, Quantity quantity);
  /// Leaves out a zero.
  void add_value(Values& values, PathIndex path, double amount);

 private:
  std::map<std::tuple<std::string, std::string, std::string, FrameKind, std::optional<Category>>, RegionIndex>
      region_index_;
  std::size_t value_count_ = 0;
};

/// Whether a number can be a time or a count. Sums of such numbers stay finite.
inline bool is_plausible_amount(double amount) { return std::abs(amount) <= 0x1p64; }

/// An inclusive amount less that of the callees, or 0 if only rounding parts them.
inline double exclusive_amount(double inclusive, double callees) {
  return std::abs(inclusive - callees) <= 1e-12 * std::abs(inclusive) ? 0 : inclusive - callees;
}

}  // namespace headroom
