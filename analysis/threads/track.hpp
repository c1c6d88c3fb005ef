#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "analysis/model/samples.hpp"

// What a thread did over time, as whole numbers in bins. Times are ticks of the source's clock. A bin is a
// power of two of them wide and starts at a multiple of that, so tracks widen and add up exactly, in any
// order.

namespace headroom {

/// Stands for a function or an MPI call, and is the same on all ranks.
using TrackLabel = std::uint64_t;
inline constexpr TrackLabel unknown_label = 0;

/// A thread is alive for longer than it is in the other three states, which are those of Activity.
enum class TrackState { work, mpi, runtime, alive };

struct LabelledTime {
  std::uint64_t bin = 0;
  TrackLabel label = unknown_label;
  std::uint64_t time = 0;

  void serialize(auto& archive) { archive(bin, label, time); }
};

/// Of one thread, or of several.
struct TrackSums {
  using StateTimes = std::array<std::uint64_t, 4>;

  unsigned bin_bits = 0;
  std::uint64_t first_bin = 0;
  std::vector<StateTimes> states;              ///< from `first_bin` on
  std::vector<LabelledTime> calls, functions;  ///< by bin and label

  /// The part that lies in `bins` bins of at least this width from bin `first` on, which becomes bin 0.
  TrackSums on_axis(unsigned wider_bits, std::uint64_t first, std::size_t bins) const;
  /// Both must come from on_axis() with the same width.
  void add(const TrackSums& other);
  void serialize(auto& archive) { archive(bin_bits, first_bin, states, calls, functions); }
};

/// For each of the bins from 0 on, the label with most time.
std::vector<TrackLabel> longest_labels(const std::vector<LabelledTime>& times, std::size_t bins);

/// The narrowest bins that give each of so many tracks over `span` its part of `most_cells` bins in all, but
/// at most 4,096, and at least 256.
unsigned track_bin_bits(const TimeSpan& span, std::size_t tracks, std::size_t most_cells);

/// The narrowest bins in which a thread that never stops has no gap between its samples.
unsigned sampled_bin_bits(double period_ns);

/// Sums up the time of each label in each bin. It is fastest if the bins come in order.
class LabelTally {
 public:
  void add(std::uint64_t bin, TrackLabel label, std::uint64_t time) {
    constexpr std::size_t most_probes = 8;
    for (std::size_t probe = 0;; ++probe) {
      std::uint32_t& index = recent_[(label + probe) % recent_.size()];
      const bool is_of_bin = index < times_.size() && times_[index].bin == bin;
      if (is_of_bin && times_[index].label == label) {
        times_[index].time += time;
        return;
      }
      if (!is_of_bin || probe == most_probes) return append({bin, label, time}, index);
    }
  }

  /// Only the few longest labels of each bin, which bounds the memory. A bin that is widened later, or added
  /// to another thread's, chooses among those.
  std::vector<LabelledTime> finish() &&;

 private:
  void append(const LabelledTime& time, std::uint32_t& index);

  std::vector<LabelledTime> times_;
  std::size_t tidy_size_ = 1 << 16;          ///< at which the repeats in `times_` are joined
  std::array<std::uint32_t, 128> recent_{};  ///< places in `times_`, hashed by label
};

/// Spreads the stretches of one thread over its bins. What lies outside them is passed over.
class TrackBuilder {
 public:
  TrackBuilder(const TimeSpan& span, unsigned bin_bits);

  void add_state(TrackState state, std::uint64_t begin, std::uint64_t end, double share = 1) {
    spread(begin, end, share, [&](std::uint64_t bin, std::uint64_t time) {
      sums_.states[bin - sums_.first_bin][static_cast<std::size_t>(state)] += time;
    });
  }
  void add_call(TrackLabel call, std::uint64_t begin, std::uint64_t end) {
    spread(begin, end, 1, [&](std::uint64_t bin, std::uint64_t time) { calls_.add(bin, call, time); });
  }
  void add_function(TrackLabel function, std::uint64_t begin, std::uint64_t end, double share = 1) {
    spread(begin, end, share,
           [&](std::uint64_t bin, std::uint64_t time) { functions_.add(bin, function, time); });
  }

  TrackSums finish() &&;

 private:
  void spread(std::uint64_t begin, std::uint64_t end, double share, auto add) const {
    begin = std::max(begin, binned_.begin_ns);
    end = std::min(end, binned_.end_ns);
    while (begin < end) {
      const std::uint64_t bin = begin >> sums_.bin_bits;
      const std::uint64_t length = std::min(end, (bin + 1) << sums_.bin_bits) - begin;
      add(bin, share == 1 ? length : static_cast<std::uint64_t>(share * static_cast<double>(length)));
      begin += length;
    }
  }

  TrackSums sums_;
  TimeSpan binned_;
  LabelTally calls_, functions_;
};

}  // namespace headroom
