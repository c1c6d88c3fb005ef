#include "analysis/regression/gate.hpp"

#include <algorithm>

#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

constexpr std::size_t baseline_nights = 20;
/// In limits: 16% on a quiet machine.
constexpr double large_step = 3;

/// A change must matter (5%) and stand out from the noise. 1.25 deviations are little for one night, but
/// noise rarely passes them three nights running.
double limit_for(const Reals& deviations) {
  return std::max(std::log(1.05), 1.25 * robust_deviation(deviations));
}

Reals logarithms(Reals values) {
  for (double& value : values) value = std::log(value);
  return values;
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

Judgement Gate::judge(const Reals& repetitions) {
  Judgement judgement{.value = median(repetitions)};
  last_night_ = std::log(judgement.value);
  if (nights_++ < fewest_nights) {
    extend_baseline(last_night_);
    return judgement;
  }
  judgement.is_against_pin = pinned_ < level();
  const double reference = judgement.is_against_pin ? pinned_ : level();
  const double allowed = limit();
  judgement.reference = std::exp(reference);
  judgement.limit_pct = 100 * std::expm1(allowed);

  // A regression has recovered only when a night is also nearer to the old level than to the new.
  const double slow_above = is_regression_ ? std::min(allowed, (median(streak_) - reference) / 2) : allowed;
  const double shift = last_night_ - reference;
  const bool is_slow = shift > slow_above;
  const bool is_fast = shift < -allowed;
  if (is_streak_slow_ ? !is_slow : !is_fast) end_streak();
  if (!is_slow && !is_fast) {
    extend_baseline(last_night_);
    judgement.verdict = Verdict::pass;
    return judgement;
  }

  streak_.push_back(last_night_);
  is_streak_slow_ = is_slow;
  judgement.streak = streak_.size();
  if (is_slow) {
    const bool is_plain =
        repetitions.size() > 1 && std::log(std::ranges::min(repetitions)) - reference > large_step * allowed;
    is_regression_ = is_regression_ || is_plain || is_confirmed(reference);
    judgement.verdict = is_regression_ ? Verdict::regression : Verdict::suspect;
    return judgement;
  }
  const bool is_large = shift < -large_step * allowed;
  judgement.verdict = is_large || streak_.size() >= nights_to_confirm ? Verdict::improvement : Verdict::pass;
  if (streak_.size() == nights_to_settle) {
    // A machine has good weeks too, and their end is no regression: a small gain is taken in gradually.
    if (median(streak_) - reference < -large_step * allowed) restart_baseline(streak_);
    end_streak();
  }
  return judgement;
}

void Gate::accept() {
  // A streak may hold several steps, and the first nights may too: the new level is that of the last night.
  Reals nights = streak_.empty() ? baseline_ : streak_;
  const double allowed = limit();
  if (!streak_.empty() || std::abs(last_night_ - level()) > allowed) {
    std::erase_if(nights, [&](double night) { return std::abs(night - last_night_) > allowed; });
    restart_baseline(nights);
  }
  if (!is_absent(pinned_)) pinned_ = last_night_;
}

void Gate::pin() {
  pinned_ = last_night_;
  accept();
}

/// A mean in which later nights weigh more, because a machine's state lasts for days. A night counts as no
/// farther from the median than two limits, so that a wild one cannot move it much.
double Gate::level() const {
  constexpr double weight_of_latest = 0.1;
  const double middle = median(baseline_);
  const double reach = 2 * limit();
  double mean = middle;
  for (const double night : baseline_) {
    mean += weight_of_latest * (std::clamp(night, middle - reach, middle + reach) - mean);
  }
  return mean;
}

/// A change in the program moves every night alike, while a troubled machine scatters them. So three nights
/// are enough only if they agree on a step that is clear of the least limit.
bool Gate::is_confirmed(double reference) const {
  if (streak_.size() >= nights_to_settle) return true;
  if (streak_.size() < nights_to_confirm) return false;
  Reals shifts = sorted(std::span(streak_).last(nights_to_confirm));
  for (double& shift : shifts) shift -= reference;
  const double step = median(shifts);
  const double closest_pair = std::min(step - shifts.front(), shifts.back() - step);
  return step > std::log(1.07) && closest_pair < 1.25 * limit() && shifts.front() > step / 2 &&
         shifts.front() > shifts.back() / 10;
}

double Gate::limit() const {
  Reals deviations = older_deviations_;
  for (const double deviation : deviations_from_median(baseline_)) deviations.push_back(deviation);
  keep_last(deviations, baseline_nights);
  return limit_for(deviations);
}

/// Nights that came to nothing were noise, and leaving them out would make the series look calmer than it is.
/// That holds also for a regression that passed before it had settled.
void Gate::end_streak() {
  if (!is_regression_ || streak_.size() < nights_to_settle) {
    for (const double night : streak_) extend_baseline(night);
  }
  streak_.clear();
  is_regression_ = false;
}

void Gate::extend_baseline(double log_value) {
  baseline_.push_back(log_value);
  keep_last(baseline_, baseline_nights);
}

void Gate::restart_baseline(Reals log_values) {
  for (const double deviation : deviations_from_median(baseline_)) older_deviations_.push_back(deviation);
  keep_last(older_deviations_, baseline_nights);
  baseline_ = std::move(log_values);
  keep_last(baseline_, baseline_nights);
  streak_.clear();
  is_regression_ = false;
}

std::vector<Judgement> replay_gate(const Reals& values) {
  Gate gate;
  std::vector<Judgement> judgements;
  for (const double value : values) {
    const Judgement& judgement =
        judgements.emplace_back(is_absent(value) ? Judgement{} : gate.judge({value}));
    if (judgement.verdict == Verdict::regression && judgement.streak == Gate::nights_to_settle) gate.accept();
  }
  return judgements;
}

Judgement judge_against(const Reals& old_repetitions, const Reals& new_repetitions) {
  const double allowed = limit_for(deviations_from_median(logarithms(old_repetitions)));
  Judgement judgement{.verdict = Verdict::pass,
                      .value = median(new_repetitions),
                      .reference = median(old_repetitions),
                      .limit_pct = 100 * std::expm1(allowed)};
  const double shift = std::log(judgement.value / judgement.reference);
  if (shift < -allowed) judgement.verdict = Verdict::improvement;
  if (shift <= allowed) return judgement;

  // Three runs against three fall into this order by chance once in 20. Fewer have to be far apart.
  const bool is_repeated = std::min(old_repetitions.size(), new_repetitions.size()) >= 3;
  const double gap = std::log(std::ranges::min(new_repetitions) / std::ranges::max(old_repetitions));
  judgement.verdict = gap > (is_repeated ? 0 : large_step * allowed) ? Verdict::regression : Verdict::suspect;
  return judgement;
}

}  // namespace headroom
