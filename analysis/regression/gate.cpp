#include "analysis/regression/gate.hpp"

#include <algorithm>

#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

constexpr std::size_t baseline_nights = 20;
/// In limits: 16% on a quiet machine.
constexpr double large_step = 3;

double sign_of(const GateRule& rule) { return rule.is_higher_better ? -1 : 1; }

double cost_of(double value, const GateRule& rule, double sample) {
  return sign_of(rule) * std::log(std::max({value, rule.least_value, sample}));
}

Reals costs_of(Reals values, const GateRule& rule, double sample) {
  for (double& value : values) value = cost_of(value, rule, sample);
  return values;
}

/// A change must matter, which by default takes 5%. A sampled value must also pass two standard errors of a
/// count of n samples, which is n + 2 sqrt(n) + 1.
double least_limit_at(double reference_cost, const GateRule& rule, double sample) {
  const double sign = sign_of(rule);
  const double wanted =
      is_absent(rule.limit_pct) ? std::log(1.05) : sign * std::log1p(sign * rule.limit_pct / 100);
  return sample > 0 ? std::max(wanted, 2 * std::log1p(std::sqrt(sample / std::exp(sign * reference_cost))))
                    : wanted;
}

/// A change must also stand out from the noise. 1.25 deviations are little for one night, but noise rarely
/// passes them three nights running.
double limit_for(double least_limit, const Reals& deviations) {
  return std::max(least_limit, 1.25 * robust_deviation(deviations));
}

void set_reference(Judgement& judgement, double cost, double limit, const GateRule& rule) {
  const double sign = sign_of(rule);
  const double reference = std::exp(sign * cost);
  judgement.reference_cost = cost;
  judgement.reference = reference > rule.least_value * (1 + 1e-9) ? reference : 0;
  judgement.limit_pct = 100 * sign * std::expm1(sign * limit);
}

Reals deviations_from_median(Reals values) {
  const double middle = median(values);
  for (double& value : values) value -= middle;
  return values;
}

void keep_last(Reals& values, std::size_t count) {
  if (values.size() > count) values.erase(values.begin(), values.end() - static_cast<std::ptrdiff_t>(count));
}

}  // namespace

Judgement Gate::judge(const Reals& repetitions, double sample) {
  Judgement judgement{.value = median(repetitions)};
  sample_ = sample;
  last_night_ = judgement.cost = cost_of(judgement.value, rule_, sample);
  if (nights_++ < fewest_nights) {
    extend_baseline(last_night_);
  } else {
    judge_step(judgement, repetitions);
  }
  if (is_regression_) return judgement;
  // Twice the limit: 10% by default, which leaves room to notice it before it reaches 15%.
  const double drift_limit = 2 * least_limit_at(last_night_, rule_, sample / fewest_nights);
  if (drift_.add(last_night_, drift_limit)) {
    judgement.verdict = Verdict::regression;
    judgement.is_drift = true;
    judgement.is_against_pin = false;
    set_reference(judgement, drift_.origin(), drift_limit, rule_);
  }
  return judgement;
}

void Gate::judge_step(Judgement& judgement, const Reals& repetitions) {
  judgement.is_against_pin = pinned_ < level();
  const double reference = judgement.is_against_pin ? pinned_ : level();
  const double allowed = limit();
  set_reference(judgement, reference, allowed, rule_);

  // A regression has recovered only when a night is also nearer to the old level than to the new.
  const double slow_above = is_regression_ ? std::min(allowed, (median(streak_) - reference) / 2) : allowed;
  const double shift = last_night_ - reference;
  const bool is_slow = shift > slow_above;
  const bool is_fast = shift < -allowed;
  if (is_streak_slow_ ? !is_slow : !is_fast) end_streak();
  if (!is_slow && !is_fast) {
    extend_baseline(last_night_);
    judgement.verdict = Verdict::pass;
    return;
  }

  streak_.push_back(last_night_);
  is_streak_slow_ = is_slow;
  judgement.streak = streak_.size();
  if (is_slow) {
    const double best = std::ranges::min(costs_of(repetitions, rule_, sample_));
    const bool is_plain = repetitions.size() > 1 && best - reference > large_step * allowed;
    is_regression_ = is_regression_ || is_plain || is_confirmed(reference);
    judgement.verdict = is_regression_ ? Verdict::regression : Verdict::suspect;
    return;
  }
  const bool is_large = shift < -large_step * allowed;
  judgement.verdict = is_large || streak_.size() >= nights_to_confirm ? Verdict::improvement : Verdict::pass;
  if (streak_.size() == nights_to_settle) {
    // A machine has good weeks too, and their end is no regression: a small gain is taken in gradually.
    if (median(streak_) - reference < -large_step * allowed) {
      drift_.restart(std::span(streak_).first(nights_to_settle - 1));  // this night is added to it later
      restart_baseline(streak_);
    }
    end_streak();
  }
}

void Gate::accept() {
  // A streak may hold several steps, and the first nights may too: the new level is that of the last night.
  Reals nights = streak_.empty() ? baseline_ : streak_;
  const double allowed = limit();
  if (drift_.is_standing()) keep_last(nights, nights_to_confirm);
  if (drift_.is_standing() || !streak_.empty() || std::abs(last_night_ - level()) > allowed) {
    std::erase_if(nights, [&](double night) { return std::abs(night - last_night_) > allowed; });
    restart_baseline(nights);
  }
  drift_.restart(baseline_);
  if (!is_absent(pinned_)) pinned_ = last_night_;
}

void Gate::accept_if_settled() {
  if (is_regression_ && streak_.size() == nights_to_settle) accept();
  drift_.accept_if_stopped();
}

void Gate::pin() {
  pinned_ = last_night_;
  accept();
}

/// A mean in which later nights weigh more, because a machine's state lasts for days. A night counts as no
/// farther from the median than the limit, so that a wild one cannot move it.
double Gate::level() const {
  constexpr double weight_of_latest = 0.1;
  const double middle = median(baseline_);
  const double allowed = limit();
  double mean = middle;
  for (const double night : baseline_) {
    mean += weight_of_latest * (std::clamp(night, middle - allowed, middle + allowed) - mean);
  }
  return mean;
}

/// A change in the program moves every night alike, while a troubled machine scatters them. So three nights
/// are enough only if they agree on a step that is clear of the usual limit. A user's limit holds as given.
bool Gate::is_confirmed(double reference) const {
  if (streak_.size() >= nights_to_settle) return true;
  if (streak_.size() < nights_to_confirm) return false;
  Reals shifts = sorted(std::span(streak_).last(nights_to_confirm));
  for (double& shift : shifts) shift -= reference;
  const double step = median(shifts);
  const bool is_clear = !is_absent(rule_.limit_pct) || step > std::log(1.07);
  return is_clear && shifts.front() > step / 2 && shifts.front() > shifts.back() / 8;
}

double Gate::least_limit() const {
  return least_limit_at(sample_ > 0 ? median(baseline_) : 0, rule_, sample_);
}

double Gate::limit() const {
  Reals deviations = older_deviations_;
  for (const double deviation : deviations_from_median(baseline_)) deviations.push_back(deviation);
  keep_last(deviations, baseline_nights);
  return limit_for(least_limit(), deviations);
}

/// Nights that came to nothing were noise, and leaving them out would make the series look calmer than it is.
void Gate::end_streak() {
  if (!is_regression_) {
    for (const double night : streak_) extend_baseline(night);
  }
  streak_.clear();
  is_regression_ = false;
}

void Gate::extend_baseline(double cost) {
  baseline_.push_back(cost);
  keep_last(baseline_, baseline_nights);
}

void Gate::restart_baseline(Reals costs) {
  for (const double deviation : deviations_from_median(baseline_)) older_deviations_.push_back(deviation);
  keep_last(older_deviations_, baseline_nights);
  baseline_ = std::move(costs);
  keep_last(baseline_, baseline_nights);
  streak_.clear();
  is_regression_ = false;
}

std::vector<Judgement> replay_gate(const Reals& values, const GateRule& rule) {
  Gate gate(rule);
  std::vector<Judgement> judgements;
  for (const double value : values) {
    judgements.push_back(is_absent(value) ? Judgement{} : gate.judge({value}));
    gate.accept_if_settled();
  }
  return judgements;
}

Judgement judge_against(const Reals& old_repetitions, const Reals& new_repetitions, const GateRule& rule,
                        double sample) {
  const Reals old_costs = costs_of(old_repetitions, rule, sample);
  const double reference = cost_of(median(old_repetitions), rule, sample);
  // Both sides have a sampling error here.
  const double allowed =
      limit_for(least_limit_at(reference, rule, 2 * sample), deviations_from_median(old_costs));
  Judgement judgement{.verdict = Verdict::pass, .value = median(new_repetitions)};
  judgement.cost = cost_of(judgement.value, rule, sample);
  set_reference(judgement, reference, allowed, rule);
  judgement.reference = median(old_repetitions);
  const double shift = judgement.cost - reference;
  if (shift < -allowed) judgement.verdict = Verdict::improvement;
  if (shift <= allowed) return judgement;

  // Three runs against three fall into this order by chance once in 20. Fewer have to be far apart.
  const bool is_repeated = std::min(old_repetitions.size(), new_repetitions.size()) >= 3;
  const double gap = std::ranges::min(costs_of(new_repetitions, rule, sample)) - std::ranges::max(old_costs);
  judgement.verdict = gap > (is_repeated ? 0 : large_step * allowed) ? Verdict::regression : Verdict::suspect;
  return judgement;
}

}  // namespace headroom
