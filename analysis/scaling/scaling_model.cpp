#include "analysis/scaling/scaling_model.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <optional>

#include "analysis/scaling/law.hpp"
#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

/// In rising order of resources.
using Points = std::span<const Timing>;

/// The largest runs say most about larger ones: three of them, or as many as span a factor of 3.
std::size_t recent_count(Points points) {
  std::size_t count = std::min<std::size_t>(3, points.size());
  while (count < points.size() && points.back().resources < 3 * points.last(count).front().resources) ++count;
  return count;
}

/// The law of this form if it follows five or more points closely, and far more closely than the usual one.
/// Only such evidence justifies extrapolating a term that grows.
std::optional<Law> evident_law(const Law& form, const Law& usual, Points points) {
  if (points.size() < 5) return std::nullopt;
  Law law = fit_law(form, points);
  const double misfit = relative_misfit(law, points);
  if (misfit < 0.03 && 4 * misfit < relative_misfit(usual, points)) return law;
  return std::nullopt;
}

std::optional<Law> evident_overhead(Points points) {
  const auto law = evident_law(overhead_form(), fit_law(amdahl_form(), points), points);
  return law && law->coefficient_of(1) > 0 ? law : std::nullopt;
}

/// Of three laws, the one with the middle prediction, so that no steep term and no single run decides.
Law strong_law(Points points, double resources) {
  if (const auto law = evident_overhead(points)) return *law;
  const std::size_t recent = recent_count(points);
  std::vector<Law> laws{fit_law(amdahl_form(), points.last(recent)),
                        fit_law(amdahl_form(), points.last(std::min(recent + 1, points.size()))),
                        fit_law(overhead_form(), points)};
  std::ranges::stable_sort(laws, {}, [&](const Law& law) { return law.seconds_at(resources); });
  return laws[1];
}

/// More resources with as much work each are not expected to be faster, nor to cost more than all pairs do.
Law weak_law(Points points) {
  constexpr double all_pairs_exponent = 2;
  const Law usual = fit_power_law(points, 0, all_pairs_exponent);
  for (const Law& form : {logarithmic_form(), linear_form()}) {
    if (const auto law = evident_law(form, usual, points)) return *law;
  }
  return fit_power_law(points.last(recent_count(points)), 0, all_pairs_exponent);
}

/// A time that has grown all along, as that in MPI may, is no work being divided.
Law law_beyond(ScalingKind kind, Points points, double resources) {
  const bool has_grown = points.size() >= ScalingModel::fewest_points &&
                         fit_power_law(points, -1, 1).terms.front().exponent > 0 &&
                         points.back().seconds > points.front().seconds;
  if (kind == ScalingKind::weak || (has_grown && !evident_overhead(points))) return weak_law(points);
  return strong_law(points, resources);
}

/// The line, on logarithmic axes, through the points on both sides; below the smallest, through the first
/// two.
Law law_between(Points points, double resources) {
  constexpr double steepest_exponent = 16;  // keeps the powers finite
  const auto above = std::ranges::lower_bound(points.subspan(1), resources, {}, &Timing::resources);
  std::vector<Timing> pair{above[-1], above[0]};
  const bool is_below_all = resources < points.front().resources;
  if (resources * resources < pair[0].resources * pair[1].resources) std::swap(pair[0], pair[1]);
  const double limit = is_below_all ? 1 : steepest_exponent;
  Law law = fit_power_law(pair, -limit, limit);
  law.name = is_below_all ? "power" : "interpolated";
  return law;
}

/// The root mean square of the log errors with which the last two points follow from those before them.
double recent_log_error(ScalingKind kind, Points points) {
  const std::size_t first = std::max<std::size_t>(2, points.size() - 2);
  double squares = 0;
  for (std::size_t next = first; next < points.size(); ++next) {
    const auto [resources, seconds] = points[next];
    const double predicted = law_beyond(kind, points.first(next), resources).seconds_at(resources);
    squares += std::pow(std::log(predicted / seconds), 2);
  }
  return std::sqrt(squares / static_cast<double>(points.size() - first));
}

double doublings_to_nearest(Points points, double resources) {
  double nearest = INFINITY;
  for (const Timing& point : points)
    nearest = std::min(nearest, std::abs(std::log2(resources / point.resources)));
  return nearest;
}

/// The scale of a prediction's log error. Over one doubling it is the series' own recent error, on top of the
/// surprises that even smooth series hold. Errors add up like a random walk over the two doublings for which
/// the interval was calibrated; farther out, a wrong slope makes them grow in proportion.
double log_uncertainty(ScalingKind kind, Points points, double resources) {
  constexpr double surprise = 0.1;
  constexpr double fewest_doublings = 0.25;
  const double own_error = std::min(recent_log_error(kind, points), std::numbers::ln2);
  const double doublings = std::max(doublings_to_nearest(points, resources), fewest_doublings);
  return std::hypot(surprise, own_error) * std::max(std::sqrt(doublings), doublings / std::numbers::sqrt2);
}

Prediction predict_from(ScalingKind kind, Points points, double resources) {
  // Strong scaling disappoints more often than it surprises; weak scaling takes the normal 10% and 90%
  // points.
  const auto [below, above] = kind == ScalingKind::strong ? std::pair{1.5, 2.0} : std::pair{1.28, 1.28};
  const Law law = resources > points.back().resources ? law_beyond(kind, points, resources)
                                                      : law_between(points, resources);
  const double seconds = law.seconds_at(resources);
  const double uncertainty = log_uncertainty(kind, points, resources);
  return {seconds, seconds * std::exp(-below * uncertainty), seconds * std::exp(above * uncertainty),
          law.text()};
}

const Timing& fastest(Points points) { return *std::ranges::min_element(points, {}, &Timing::seconds); }

}  // namespace

ScalingModel::ScalingModel(const TimingSeries& series) : kind_(series.kind) {
  std::map<double, Reals> repetitions;
  for (const Timing& timing : series.timings) repetitions[timing.resources].push_back(timing.seconds);
  for (const auto& [resources, seconds] : repetitions) points_.push_back({resources, median(seconds)});
}

Prediction ScalingModel::predict(double resources) const {
  return can_predict() ? predict_from(kind_, points_, resources) : Prediction{};
}

std::vector<BacktestStep> ScalingModel::backtest() const {
  constexpr std::size_t most_steps = 10;
  const std::size_t first = std::max(points_.size(), fewest_points + most_steps) - most_steps;
  std::vector<BacktestStep> steps;
  for (std::size_t next = first; next < points_.size(); ++next) {
    steps.push_back(
        {points_[next], predict_from(kind_, Points(points_).first(next), points_[next].resources)});
  }
  return steps;
}

double ScalingModel::serial_pct() const {
  if (kind_ == ScalingKind::weak || !can_predict()) return absent;
  // Time that rises again is overhead, which Amdahl's law would count as serial work.
  const bool has_overhead = !is_absent(best_resources());
  const Law law = fit_law(has_overhead ? overhead_form() : amdahl_form(), points_);
  // A time that only grows has no parallel part to take a share of.
  if (law.coefficient_of(-1) == 0 && law.coefficient_of(1) > 0) return absent;
  return 100 * law.coefficient_of(0) / law.seconds_at(1);
}

double ScalingModel::best_resources() const {
  if (kind_ == ScalingKind::weak || !can_predict()) return absent;
  if (const auto law = evident_overhead(points_)) {
    return std::max(1.0, std::round(std::sqrt(law->coefficient_of(-1) / law->coefficient_of(1))));
  }
  const double resources = fastest(points_).resources;
  return resources < points_.back().resources ? resources : absent;
}

}  // namespace headroom
