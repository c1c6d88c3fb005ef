#include "analysis/threads/track.hpp"

#include <functional>
#include <utility>

namespace headroom {
namespace {

using LabelledTimes = std::vector<LabelledTime>;

constexpr std::ptrdiff_t most_labels_in_bin = 3;

constexpr auto by_bin_and_label = [](const LabelledTime& left, const LabelledTime& right) {
  return left.bin != right.bin ? left.bin < right.bin : left.label < right.label;
};

/// Calls `visit(begin, end)` for the times of each bin.
void for_each_bin(LabelledTimes& times, auto visit) {
  for (auto begin = times.begin(), end = begin; begin != times.end(); begin = end) {
    while (end != times.end() && end->bin == begin->bin) ++end;
    visit(begin, end);
  }
}

/// The times must be in order.
void join_repeats(LabelledTimes& times) {
  std::size_t kept = 0;
  for (const LabelledTime& time : times) {
    if (kept > 0 && !by_bin_and_label(times[kept - 1], time)) {
      times[kept - 1].time += time.time;
    } else {
      times[kept++] = time;
    }
  }
  times.resize(kept);
}

void sort_and_join(LabelledTimes& times) {
  if (!std::ranges::is_sorted(times, {}, &LabelledTime::bin))
    std::ranges::sort(times, {}, &LabelledTime::bin);
  for_each_bin(times, [](auto begin, auto end) { std::sort(begin, end, by_bin_and_label); });
  join_repeats(times);
}

void add_labels(LabelledTimes& sums, const LabelledTimes& more) {
  const auto middle = sums.insert(sums.end(), more.begin(), more.end());
  std::inplace_merge(sums.begin(), middle, sums.end(), by_bin_and_label);
  join_repeats(sums);
}

void add_state_times(TrackSums::StateTimes& sums, const TrackSums::StateTimes& more) {
  std::ranges::transform(sums, more, sums.begin(), std::plus{});
}

}  // namespace

TrackSums TrackSums::on_axis(unsigned wider_bits, std::uint64_t first, std::size_t bins) const {
  // A bin before the first wraps around, and so lies past the last.
  const auto new_bin = [&](std::uint64_t bin) { return (bin >> (wider_bits - bin_bits)) - first; };
  TrackSums wide{.bin_bits = wider_bits, .states = std::vector<StateTimes>(bins)};
  for (std::uint64_t bin = first_bin; const StateTimes& times : states) {
    if (const std::uint64_t into = new_bin(bin++); into < bins) add_state_times(wide.states[into], times);
  }
  for (const auto list : {&TrackSums::calls, &TrackSums::functions}) {
    (wide.*list).reserve((this->*list).size());
    for (const auto& [bin, label, time] : this->*list) {
      if (new_bin(bin) < bins) (wide.*list).push_back({new_bin(bin), label, time});
    }
    if (wider_bits > bin_bits) sort_and_join(wide.*list);
  }
  return wide;
}

void TrackSums::add(const TrackSums& other) {
  for (std::size_t bin = 0; bin < states.size(); ++bin) add_state_times(states[bin], other.states[bin]);
  add_labels(calls, other.calls);
  add_labels(functions, other.functions);
}

std::vector<TrackLabel> longest_labels(const std::vector<LabelledTime>& times, std::size_t bins) {
  std::vector<TrackLabel> labels(bins, unknown_label);
  std::vector<std::uint64_t> longest(bins);
  for (const auto& [bin, label, time] : times) {
    if (time <= longest[bin]) continue;
    longest[bin] = time;
    labels[bin] = label;
  }
  return labels;
}

unsigned track_bin_bits(const TimeSpan& span, std::size_t tracks, std::size_t most_cells) {
  const std::size_t most_bins =
      std::clamp<std::size_t>(most_cells / std::max<std::size_t>(tracks, 1), 256, 4096);
  unsigned bits = 0;
  while (!span.is_empty() && (span.end_ns >> bits) - (span.begin_ns >> bits) >= most_bins) ++bits;
  return bits;
}

unsigned sampled_bin_bits(double period_ns) {
  constexpr double fewest_periods = 1.6;
  constexpr unsigned most_bits = 48;
  // Faster samples are thinned out, so they do not support bins under a millisecond either.
  unsigned bits = 20;
  while (bits < most_bits && static_cast<double>(std::uint64_t{1} << bits) < fewest_periods * period_ns)
    ++bits;
  return bits;
}

void LabelTally::append(const LabelledTime& time, std::uint32_t& index) {
  if (times_.size() >= tidy_size_) {
    sort_and_join(times_);
    tidy_size_ = std::max(tidy_size_, 2 * times_.size());
  }
  index = static_cast<std::uint32_t>(times_.size());
  times_.push_back(time);
}

std::vector<LabelledTime> LabelTally::finish() && {
  sort_and_join(times_);
  for_each_bin(times_, [](auto begin, auto end) {
    if (end - begin <= most_labels_in_bin) return;
    std::partial_sort(begin, begin + most_labels_in_bin, end, [](const auto& left, const auto& right) {
      return left.time != right.time ? left.time > right.time : left.label < right.label;
    });
    std::sort(begin, begin + most_labels_in_bin, by_bin_and_label);
    std::for_each(begin + most_labels_in_bin, end, [](LabelledTime& dropped) { dropped.time = 0; });
  });
  std::erase_if(times_, [](const LabelledTime& time) { return time.time == 0; });
  times_.shrink_to_fit();
  return std::move(times_);
}

TrackBuilder::TrackBuilder(const TimeSpan& span, unsigned bin_bits) : sums_{.bin_bits = bin_bits} {
  if (span.is_empty()) return;
  sums_.first_bin = span.begin_ns >> bin_bits;
  sums_.states.resize((span.end_ns >> bin_bits) - sums_.first_bin + 1);
  binned_ = {sums_.first_bin << bin_bits, (sums_.first_bin + sums_.states.size()) << bin_bits};
}

TrackSums TrackBuilder::finish() && {
  sums_.calls = std::move(calls_).finish();
  sums_.functions = std::move(functions_).finish();
  return std::move(sums_);
}

}  // namespace headroom
