#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/regression/drift.hpp"
#include "analysis/regression/night.hpp"

// The gate judges a night with no later ones to look at. docs/reference/nightly.md gives its rules.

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
  double limit_pct = absent;  ///< the smallest change for the worse that counts
  /// The logarithms of the value and the reference, negated where higher is better.
  double cost = absent, reference_cost = absent;
  /// Nights in a row beyond the limit on the same side, this one included.
  std::size_t streak = 0;
  bool is_against_pin = false;
  bool is_drift = false;  ///< a regression that built up slowly; the reference is the level before it

  bool has_value() const { return !is_absent(value); }
  double change_pct() const { return reference > 0 ? 100 * (value / reference - 1) : absent; }
};

/// Zero has no logarithm, so a value counts as at least this.
inline constexpr double least_judged_value = 1e-30;

/// How the values of a series are weighed.
struct GateRule {
  double limit_pct = absent;  ///< absent for the usual one
  bool is_higher_better = false;
  double least_value = least_judged_value;  ///< smaller ones do not differ
};

/// Judges the nights of one series in order. Values are not negative.
class Gate {
 public:
  static constexpr std::size_t fewest_nights = 5;
  static constexpr std::size_t nights_to_confirm = 3;
  /// So many confirm any slowdown, and make a much lower level the reference.
  static constexpr std::size_t nights_to_settle = 5;

  explicit Gate(const GateRule& rule = {}) : rule_(rule) {}

  /// `sample` is as in a Reading.
  Judgement judge(const Reals& repetitions, double sample = 0);
  /// Makes the level of the last night the reference. A pin moves with it.
  void accept();
  /// Accepts, and from now on also holds nights to the last one, so that slow drift cannot pass.
  void pin();
  /// For a series that nobody decides on: accepts a regression that has lasted five nights, or a drift that
  /// has stopped.
  void accept_if_settled();

 private:
  void judge_step(Judgement& judgement, const Reals& repetitions);
  double least_limit() const;
  double level() const;
  double limit() const;
  bool is_confirmed(double reference) const;
  void end_streak();
  void extend_baseline(double cost);
  void restart_baseline(Reals costs);

  GateRule rule_;
  double sample_ = 0;  ///< of the latest night
  Drift drift_;
  // These are costs, as in a Judgement.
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
std::vector<Judgement> replay_gate(const Reals& values, const GateRule& rule);

/// Judges one set of repetitions against another, where no later night will confirm anything.
Judgement judge_against(const Reals& old_repetitions, const Reals& new_repetitions, const GateRule& rule = {},
                        double sample = 0);

}  // namespace headroom
