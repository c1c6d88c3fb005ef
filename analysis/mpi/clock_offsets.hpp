#pragma once

#include <array>
#include <map>
#include <vector>

#include "analysis/model/events.hpp"
#include "analysis/mpi/team.hpp"

// Clocks that differ are set against each other from the messages. None arrives before it is sent, which
// bounds the offset between two clocks. Between the bounds, the guide is that the members of a barrier leave
// it together, and that a receiver which has long been waiting returns when its sender does.

namespace headroom {

/// Puts the times of one clock on that of the first. The offset is linear between a few knots.
class ClockCorrection {
 public:
  struct Knot {
    TraceTime time = 0;
    TraceTime offset = 0;
  };

  /// `knots` are by rising time.
  explicit ClockCorrection(const std::vector<Knot>& knots = {});

  TraceTime operator()(TraceTime time) const;
  void apply_to(LocationEvents& events) const;
  TraceTime largest_offset() const;

 private:
  std::vector<Knot> knots_;
};

class ClockSurvey {
 public:
  /// `spans` has the times of each clock. Unless `keeps_bounds`, these count only where there is no other
  /// guide: while clocks still drift, the bounds of a stretch of time contradict each other.
  ClockSurvey(std::vector<Interval> spans, bool keeps_bounds)
      : spans_(std::move(spans)), keeps_bounds_(keeps_bounds) {}

  /// The calls that sent and received it.
  void add_message(std::uint32_t from, Interval send, std::uint32_t to, Interval receive);
  /// Two members of an operation that neither can leave before both have entered.
  void add_meeting(std::uint32_t one, Interval call, std::uint32_t other, Interval other_call,
                   bool leave_together);

  /// Collective. The correction of each clock.
  std::vector<ClockCorrection> corrections(const Team& team) const;

 private:
  static constexpr std::size_t bins = 16;
  static constexpr std::size_t most_guesses = 15;

  /// At a time of a pair's lower clock, by how much the higher one is ahead.
  using Reading = ClockCorrection::Knot;

  /// What is known of a pair of clocks in one stretch of time. Merging does not depend on the order.
  struct Cell {
    std::array<std::uint32_t, 3> clocks_and_bin{};
    std::uint32_t guess_count = 0;
    Reading least{0, INT64_MIN};
    Reading most{0, INT64_MAX};
    std::array<Reading, most_guesses> guesses{};  ///< a fair sample

    void add_guess(const Reading& guess);
    void merge(const Cell& other);
    Reading estimate(bool keeps_bounds) const;
  };

  /// The offset is that of `to` against `from`.
  void add(std::uint32_t from, TraceTime from_time, std::uint32_t to, TraceTime to_time, bool is_guess);

  std::vector<Interval> spans_;
  bool keeps_bounds_;
  std::map<std::array<std::uint32_t, 3>, Cell> cells_;
};

}  // namespace headroom
