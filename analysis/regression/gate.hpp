#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/base/table.hpp"

// The gate judges a night with no later ones to look at. docs/nightly.md gives its rules.

namespace headroom {

/// In rising order of concern.
enum class Verdict { pass, improvement, suspect, unknown, regression };

inline std::string_view verdict_name(Verdict verdict) {
  constexpr std::array<std::string_view, 5> names{"pass", "improvement", "suspect", "unknown", "regression"};
  return names[static_cast<std::size_t>(verdict)];
}

struct Judgement {
  Verdict verdict = Verdict::unknown;
  double value = absent;      ///< the median of the repetitions
  double reference = absent;  ///< what it was compared with
  double limit_pct = absent;  ///< the smallest slowdown that counts
  /// Nights in a row beyond the limit on the same side, this one included.
  std::size_t streak = 0;
  bool is_against_pin = false;

  double change_pct() const { return 100 * (value / reference - 1); }
};

/// Judges the nights of one series in order. Values are above zero, and higher is worse.
class Gate {
 public:
  static constexpr std::size_t fewest_nights = 5;
  static constexpr std::size_t nights_to_confirm = 3;
  /// So many confirm any slowdown, and make a much lower level the reference.
  static constexpr std::size_t nights_to_settle = 5;

  Judgement judge(const Reals& repetitions);
  /// Makes the level of the last night the reference. A pin moves with it.
  void accept();
  /// Accepts, and from now on also holds nights to the last one, so that slow drift cannot pass.
  void pin();

 private:
  double level() const;
  double limit() const;
  bool is_confirmed(double reference) const;
  void end_streak();
  void extend_baseline(double log_value);
  void restart_baseline(Reals log_values);

  // All values are logarithms.
  Reals baseline_;          ///< the latest nights at the present level
  Reals older_deviations_;  ///< of nights at earlier levels, which still tell the noise
  Reals streak_;            ///< the latest nights, while they are beyond the limit on one side
  bool is_streak_slow_ = false;
  bool is_regression_ = false;
  double last_night_ = absent;
  double pinned_ = absent;
  std::size_t nights_ = 0;
};

/// The gate on each value in turn, with a regression accepted once it has settled. Absent values are unknown.
std::vector<Judgement> replay_gate(const Reals& values);

/// Judges one set of repetitions against another, where no later night will confirm anything.
Judgement judge_against(const Reals& old_repetitions, const Reals& new_repetitions);

}  // namespace headroom
