#include "analysis/mpi/clock_offsets.hpp"

#include <cmath>
#include <numeric>
#include <optional>
#include <queue>
#include <tuple>

#include "analysis/mpi/places.hpp"

namespace headroom {

ClockCorrection::ClockCorrection(const std::vector<Knot>& knots) {
  // No clock runs 5% off, so a steeper piece is an error of the estimate. It could also turn time back.
  constexpr TraceTime steepest = 20;
  for (const Knot& knot : knots) {
    if (knots_.empty() ||
        std::abs(knot.offset - knots_.back().offset) < (knot.time - knots_.back().time) / steepest)
      knots_.push_back(knot);
  }
}

TraceTime ClockCorrection::operator()(TraceTime time) const {
  if (knots_.size() < 2) return knots_.empty() ? time : time + knots_[0].offset;
  const auto later = std::ranges::upper_bound(knots_, time, {}, &Knot::time);
  // Beyond the knots, the drift is that of the whole run.
  const bool is_beyond = later == knots_.begin() || later == knots_.end();
  const Knot& first = is_beyond ? knots_.front() : later[-1];
  const Knot& second = is_beyond ? knots_.back() : *later;
  const double drift = as_real(second.offset - first.offset) / as_real(second.time - first.time);
  return time + first.offset + std::llround(drift * as_real(time - first.time));
}

void ClockCorrection::apply_to(LocationEvents& events) const {
  if (knots_.empty()) return;
  const auto correct = [this](auto&... times) { ((times = (*this)(times)), ...); };
  for (RegionEvent& event : events.regions) correct(event.time);
  for (MpiCall& call : events.calls) correct(call.enter, call.leave);
  for (Collective& collective : events.collectives) correct(collective.begin, collective.end);
  for (Interval& stretch : events.left_out) correct(stretch.begin, stretch.end);
  correct(events.begin, events.end);
}

TraceTime ClockCorrection::largest_offset() const {
  TraceTime largest = 0;
  for (const Knot& knot : knots_) largest = std::max(largest, std::abs(knot.offset));
  return largest;
}

void ClockSurvey::Cell::add_guess(const Reading& guess) {
  const auto lot = [](const Reading& reading) {
    return std::pair(mixed_in(mixed_in(1, static_cast<std::uint64_t>(reading.time)), 1), reading.offset);
  };
  if (guess_count < most_guesses) {
    guesses[guess_count++] = guess;
    if (guess_count == most_guesses) std::ranges::make_heap(guesses, {}, lot);
  } else if (lot(guess) < lot(guesses.front())) {
    std::ranges::pop_heap(guesses, {}, lot);
    guesses.back() = guess;
    std::ranges::push_heap(guesses, {}, lot);
  }
}

void ClockSurvey::Cell::merge(const Cell& other) {
  const auto by_offset = [](const Reading& reading) { return std::pair(reading.offset, reading.time); };
  clocks_and_bin = other.clocks_and_bin;
  least = std::ranges::max(least, other.least, {}, by_offset);
  most = std::ranges::min(most, other.most, {}, by_offset);
  for (std::size_t index = 0; index < other.guess_count; ++index) add_guess(other.guesses[index]);
}

ClockSurvey::Reading ClockSurvey::Cell::estimate(bool keeps_bounds) const {
  // Without a guide, the clocks are moved as little as the bounds allow.
  Reading reading{std::max(least.time, most.time), 0};
  if (guess_count > 0) {
    std::vector<Reading> sorted(guesses.begin(), guesses.begin() + guess_count);
    std::ranges::sort(sorted, {}, [](const Reading& guess) { return std::pair(guess.offset, guess.time); });
    reading = sorted[sorted.size() / 2];
    if (!keeps_bounds) return reading;
  }
  if (least.offset > most.offset)
    return {std::midpoint(least.time, most.time), std::midpoint(least.offset, most.offset)};
  return reading.offset < least.offset ? least : reading.offset > most.offset ? most : reading;
}

void ClockSurvey::add(std::uint32_t from, TraceTime from_time, std::uint32_t to, TraceTime to_time,
                      bool is_guess) {
  const Reading reading =
      from < to ? Reading{from_time, to_time - from_time} : Reading{to_time, from_time - to_time};
  const Interval& span = spans_[std::min(from, to)];
  const double place = as_real(reading.time - span.begin) / as_real(span.end - span.begin + 1);
  const std::array key{std::min(from, to), std::max(from, to),
                       static_cast<std::uint32_t>(std::clamp(place * bins, 0.0, bins - 1.0))};
  Cell& cell = cells_[key];
  cell.clocks_and_bin = key;
  if (is_guess) return cell.add_guess(reading);
  const auto order = [](const Reading& bound) { return std::pair(bound.offset, bound.time); };
  if (from < to) {
    cell.most = std::ranges::min(cell.most, reading, {}, order);
  } else {
    cell.least = std::ranges::max(cell.least, reading, {}, order);
  }
}

void ClockSurvey::add_message(std::uint32_t from, Interval send, std::uint32_t to, Interval receive) {
  constexpr TraceTime much_longer = 100;
  add(from, send.begin, to, receive.end, false);
  if ((receive.end - receive.begin) / much_longer > send.end - send.begin)
    add(from, send.end, to, receive.end, true);
}

void ClockSurvey::add_meeting(std::uint32_t one, Interval call, std::uint32_t other, Interval other_call,
                              bool leave_together) {
  add(one, call.begin, other, other_call.end, false);
  add(other, other_call.begin, one, call.end, false);
  if (leave_together) add(one, call.end, other, other_call.end, true);
}

std::vector<ClockCorrection> ClockSurvey::corrections(const Team& team) const {
  std::vector<Cell> own;
  own.reserve(cells_.size());
  for (const auto& [key, cell] : cells_) own.push_back(cell);
  std::map<std::array<std::uint32_t, 3>, Cell> cells;
  for (const Cell& cell : team.to_root(std::move(own))) cells[cell.clocks_and_bin].merge(cell);

  struct Pair {
    int certainty = 0;
    std::vector<Reading> readings;
  };
  std::map<std::pair<std::uint32_t, std::uint32_t>, Pair> pairs;
  std::vector<std::vector<std::uint32_t>> neighbours(spans_.size());
  for (const auto& [key, cell] : cells) {
    Pair& pair = pairs[{key[0], key[1]}];
    if (pair.readings.empty()) {
      neighbours[key[0]].push_back(key[1]);
      neighbours[key[1]].push_back(key[0]);
    }
    const bool has_both_bounds = cell.least.offset != INT64_MIN && cell.most.offset != INT64_MAX;
    pair.certainty += (has_both_bounds ? 2 : 0) + (cell.guess_count > 0 ? 1 : 0);
    pair.readings.push_back(cell.estimate(keeps_bounds_));
  }

  // Each clock follows one that is already set: along the most certain pairs, and then in the fewest steps.
  struct Edge {
    int certainty, nearness;
    std::uint32_t from, to;
    auto operator<=>(const Edge&) const = default;
  };
  struct ClockKnot {
    std::uint32_t clock;
    Reading knot;
  };
  std::vector<ClockKnot> all_knots;
  std::vector<std::optional<ClockCorrection>> set(spans_.size());
  for (std::uint32_t first = 0; first < spans_.size(); ++first) {
    std::priority_queue<Edge> edges;
    for (edges.push({0, 0, first, first}); !edges.empty();) {
      const auto [certainty, nearness, from, to] = edges.top();
      edges.pop();
      if (set[to]) continue;
      std::vector<Reading> knots;
      for (const auto [time, ahead] :
           from == to ? std::vector<Reading>() : pairs.at(std::minmax(from, to)).readings) {
        const auto [from_time, to_time] =
            from < to ? std::pair(time, time + ahead) : std::pair(time + ahead, time);
        knots.push_back({to_time, (*set[from])(from_time)-to_time});
        all_knots.push_back({to, knots.back()});
      }
      set[to].emplace(knots);
      for (const std::uint32_t next : neighbours[to]) {
        if (!set[next]) edges.push({pairs.at(std::minmax(to, next)).certainty, nearness - 1, to, next});
      }
    }
  }

  std::vector<std::vector<Reading>> knots(spans_.size());
  for (const auto& [clock, knot] : team.from_root(std::move(all_knots))) knots[clock].push_back(knot);
  return std::vector<ClockCorrection>(knots.begin(), knots.end());
}

}  // namespace headroom
