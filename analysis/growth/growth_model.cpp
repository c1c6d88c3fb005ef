#include "analysis/growth/growth_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

namespace headroom {
namespace {

using Constants = std::array<double, GrowthLaw::most_terms>;
using SquareMatrix = std::array<Constants, GrowthLaw::most_terms>;

/// Of a symmetric positive matrix; nothing if its columns are all but dependent.
std::optional<SquareMatrix> inverse_of(const SquareMatrix& matrix) {
  SquareMatrix inverse{};
  for (std::size_t row = 0; row < 3; ++row) {
    const Constants& next = matrix[(row + 1) % 3];
    const Constants& last = matrix[(row + 2) % 3];
    inverse[row] = {next[1] * last[2] - next[2] * last[1], next[2] * last[0] - next[0] * last[2],
                    next[0] * last[1] - next[1] * last[0]};
  }
  const double determinant =
      matrix[0][0] * inverse[0][0] + matrix[0][1] * inverse[0][1] + matrix[0][2] * inverse[0][2];
  if (!(determinant > 1e-10 * matrix[0][0] * matrix[1][1] * matrix[2][2])) return std::nullopt;
  for (Constants& row : inverse) {
    for (double& entry : row) entry /= determinant;
  }
  return inverse;
}

double dot_product(const Constants& one, const Constants& other) {
  return one[0] * other[0] + one[1] * other[1] + one[2] * other[2];
}

struct FittedLaw {
  const GrowthLaw* law = nullptr;
  Constants constants{};
  SquareMatrix covariance{};
  double chi_square = 0;
  double weight = 0;
};

struct WeightedValue {
  double value, weight;
};

/// `values` must be sorted.
double weighted_quantile(const std::vector<WeightedValue>& values, double share) {
  double wanted = 0;
  for (const WeightedValue& each : values) wanted += share * each.weight;
  for (const WeightedValue& each : values) {
    wanted -= each.weight;
    if (wanted <= 0) return each.value;
  }
  return values.back().value;
}

class GrowthFitter {
 public:
  GrowthFitter(const LawLibrary& library, const GrowthMeasurements& measured)
      : library_(library), measured_(measured), values_(measured.values), last_(values_.size() - 1) {
    for (const double value : values_)
      least_positive_ = value > 0 ? std::min(least_positive_, value) : least_positive_;
    for (std::size_t point = 0; point <= last_; ++point)
      variances_.push_back(variance_at(point, values_[point]));
    for (const GrowthLaw& law : library.laws) {
      if (const std::optional<FittedLaw> fitted = fit(law)) fits_.push_back(*fitted);
    }
    const double negligible = 1e-4 * std::ranges::max(fits_, {}, &FittedLaw::weight).weight;
    std::erase_if(fits_, [&](const FittedLaw& fitted) { return fitted.weight < negligible; });
  }

  GrowthModel model() const {
    const FittedLaw& chosen = median_law();
    GrowthModel model{.law = text_of(chosen),
                      .steepest_term = steepest_term(chosen).name,
                      .misfit_pct = 100 * misfit(chosen)};
    for (std::size_t point = last_ + 1; point < library_.ranks.size(); ++point)
      model.estimates.push_back(estimate(chosen, point));
    judge(chosen, model);
    return model;
  }

 private:
  bool is_sampled() const { return !measured_.quanta.empty(); }

  /// Samples are a Poisson count. Smaller runs say less about larger ones, so they may stray further.
  double variance_at(std::size_t point, double value) const {
    const double quantum = is_sampled() ? measured_.quanta[point] : 0;
    const double stray = measured_.scatter.relative * (value > 0 || is_sampled() ? value : least_positive_);
    return quantum * (value + quantum) +
           stray * stray * std::sqrt(library_.ranks[last_] / library_.ranks[point]);
  }

  Constants terms_at(const GrowthLaw& law, std::size_t point) const {
    Constants terms{};
    for (std::size_t term = 0; term < law.terms.size(); ++term)
      terms[term] = library_.terms[law.terms[term]].values[point];
    return terms;
  }

  double value_at(const FittedLaw& fitted, std::size_t point) const {
    return dot_product(fitted.constants, terms_at(*fitted.law, point));
  }

  /// Weighted least squares.
  std::optional<FittedLaw> solve(const GrowthLaw& law, const Reals& variances) const {
    SquareMatrix normal{};
    Constants right{};
    for (std::size_t unused = law.terms.size(); unused < GrowthLaw::most_terms; ++unused)
      normal[unused][unused] = 1;
    for (std::size_t point = 0; point <= last_; ++point) {
      const Constants terms = terms_at(law, point);
      for (std::size_t row = 0; row < law.terms.size(); ++row) {
        const double weighted = terms[row] / variances[point];
        right[row] += weighted * values_[point];
        for (std::size_t column = 0; column < law.terms.size(); ++column)
          normal[row][column] += weighted * terms[column];
      }
    }
    const std::optional<SquareMatrix> covariance = inverse_of(normal);
    if (!covariance) return std::nullopt;
    FittedLaw fitted{.law = &law, .covariance = *covariance};
    for (std::size_t term = 0; term < law.terms.size(); ++term) {
      fitted.constants[term] = dot_product((*covariance)[term], right);
      // A term that is negative or lost in the scatter leaves a simpler law, which is in the library too.
      if (law.terms.size() > 1 && fitted.constants[term] * std::sqrt(normal[term][term]) < 1)
        return std::nullopt;
    }
    for (std::size_t point = 0; point <= last_; ++point) {
      const double residual = value_at(fitted, point) - values_[point];
      fitted.chi_square += residual * residual / variances[point];
    }
    return fitted;
  }

  /// The weight is the prior times Student's likelihood, and each constant beyond the first costs the share
  /// of its possible values that the runs leave it.
  std::optional<FittedLaw> fit(const GrowthLaw& law) const {
    if (law.terms.size() > last_) return std::nullopt;
    std::optional<FittedLaw> fitted = solve(law, variances_);
    if (fitted && is_sampled()) {
      // A count that is low by chance must not pass for a precise one.
      Reals variances = variances_;
      for (std::size_t point = 0; point <= last_; ++point)
        variances[point] = variance_at(point, (values_[point] + value_at(*fitted, point)) / 2);
      fitted = solve(law, variances);
    }
    if (!fitted) return std::nullopt;
    const double confidence = measured_.scatter.confidence;
    const double precision =
        std::min(1.0, 2 * std::sqrt(variances_[last_]) / std::max(values_[last_], least_positive_));
    fitted->weight =
        law.prior * std::pow(1 + fitted->chi_square / confidence, -(spare_points(*fitted) + confidence) / 2);
    for (std::size_t term = 1; term < law.terms.size(); ++term) fitted->weight *= precision;
    return fitted;
  }

  double spare_points(const FittedLaw& fitted) const {
    return as_real(values_.size() - fitted.law->terms.size());
  }

  /// What was counted is continued from the largest run, and what was sampled follows the law itself.
  double prediction(const FittedLaw& fitted, std::size_t point) const {
    const double at_last = value_at(fitted, last_);
    return value_at(fitted, point) * (!is_sampled() && at_last > 0 ? values_[last_] / at_last : 1);
  }

  /// Of the laws that predict about the weighted median, the one with most weight.
  const FittedLaw& median_law() const {
    std::vector<WeightedValue> predictions;
    predictions.reserve(fits_.size());
    for (const FittedLaw& fitted : fits_)
      predictions.push_back({prediction(fitted, last_ + 1), fitted.weight});
    std::ranges::stable_sort(predictions, {}, &WeightedValue::value);
    const double median = weighted_quantile(predictions, 0.5);
    const double tolerance = std::max(0.02, measured_.scatter.relative) * median;
    return *std::ranges::max_element(fits_, {}, [&](const FittedLaw& fitted) {
      return std::abs(prediction(fitted, last_ + 1) - median) <= tolerance ? fitted.weight : -1;
    });
  }

  /// Each law is uncertain by the error of its constants, and by its scatter once more for each doubling.
  GrowthEstimate estimate(const FittedLaw& chosen, std::size_t point) const {
    constexpr std::array normal_quintiles{-1.28, -0.52, 0.0, 0.52, 1.28};
    constexpr double most_deviation = 1.5;
    const double drift =
        measured_.scatter.relative * std::log2(library_.ranks[point] / library_.ranks[last_]);
    std::vector<WeightedValue> outcomes;
    for (const FittedLaw& fitted : fits_) {
      const Constants terms = terms_at(*fitted.law, point);
      double variance = 0;
      for (std::size_t term = 0; term < terms.size(); ++term)
        variance += terms[term] * dot_product(fitted.covariance[term], terms);
      const double value = value_at(fitted, point);
      const double inflation = std::max(1.0, fitted.chi_square / spare_points(fitted));
      const double deviation =
          value > 0 ? std::sqrt(inflation * (variance / (value * value) + drift * drift)) : 0;
      for (const double score : normal_quintiles) {
        outcomes.push_back({prediction(fitted, point) * std::exp(score * std::min(deviation, most_deviation)),
                            fitted.weight});
      }
    }
    std::ranges::stable_sort(outcomes, {}, &WeightedValue::value);
    const double value = prediction(chosen, point);
    return {value, std::min(value, weighted_quantile(outcomes, 0.1)),
            std::max(value, weighted_quantile(outcomes, 0.9))};
  }

  double misfit(const FittedLaw& fitted) const {
    double sum = 0;
    for (std::size_t point = 0; point <= last_; ++point) {
      const double value = value_at(fitted, point);
      const double larger = std::max(value, values_[point]);
      if (larger > 0) sum += std::pow((value - values_[point]) / larger, 2);
    }
    return std::sqrt(sum / as_real(values_.size()));
  }

  const GrowthTerm& steepest_term(const FittedLaw& fitted) const {
    return library_.terms[std::ranges::max(fitted.law->terms, {},
                                           [&](std::size_t term) { return library_.terms[term].exponent; })];
  }

  std::string text_of(const FittedLaw& fitted) const {
    std::string text;
    for (std::size_t term = 0; term < fitted.law->terms.size(); ++term) {
      const std::string& name = library_.terms[fitted.law->terms[term]].name;
      text += fmt::format("{}{:.4g}{}", term > 0 ? " + " : "", fitted.constants[term],
                          name == "1/p"  ? "/p"
                          : name.empty() ? ""
                                         : " " + name);
    }
    return text;
  }

  /// The exponent of the step to the largest run, from one that is clearly smaller. Sampled values get the
  /// benefit of one standard error.
  double last_slope() const {
    std::size_t before = last_ - 1;
    while (before > 0 && library_.ranks[last_] < 1.5 * library_.ranks[before]) --before;
    if (values_[last_] <= 0) return -HUGE_VAL;
    const double error =
        is_sampled()
            ? std::sqrt(measured_.quanta[last_] / values_[last_] + measured_.quanta[before] / values_[before])
            : 0;
    return (std::log(values_[last_] / values_[before]) + error) /
           std::log(library_.ranks[last_] / library_.ranks[before]);
  }

  void judge(const FittedLaw& chosen, GrowthModel& model) const {
    constexpr double sure = 0.95;

    constexpr double exact_misfit_pct = 0.1;
    constexpr double worst_misfit_pct = 25;
    double all = 0;
    double growing = 0;
    double steep = 0;
    for (const FittedLaw& fitted : fits_) {
      all += fitted.weight;
      const double exponent = steepest_term(fitted).exponent;
      growing += exponent > 0 ? fitted.weight : 0;
      steep += exponent > measured_.least_slope ? fitted.weight : 0;
    }
    // An exact fit shows a growing term even while a falling one hides it.
    const bool is_exact =
        model.misfit_pct < exact_misfit_pct && measured_.scatter.relative <= exact_misfit_pct / 100;
    const bool has_no_law = !is_sampled() && model.misfit_pct > worst_misfit_pct;
    const double slope = last_slope();
    const double possible = is_exact ? 0.1 : 0.3;
    model.may_grow =
        is_exact ? growing >= possible * all : steep >= all / 2 && slope > measured_.least_slope / 2;
    const double change =
        model.estimates.front().value / std::max(prediction(chosen, last_), 1e-9 * least_positive_);
    if (growing >= sure * all && !has_no_law && (is_exact || slope > measured_.least_slope)) {
      model.trend = Trend::grows;
      model.may_grow = true;
    } else if (has_no_law || growing >= possible * all) {
      model.trend = Trend::unclear;
    } else {
      model.trend = change < 0.9 ? Trend::falls : change < 1.05 ? Trend::steady : Trend::rises_slowly;
    }
  }

  const LawLibrary& library_;
  const GrowthMeasurements& measured_;
  const Reals& values_;
  std::size_t last_;
  double least_positive_ = HUGE_VAL;
  Reals variances_;
  std::vector<FittedLaw> fits_;  ///< never empty, as the constant always fits
};

}  // namespace

std::string_view name_of(Trend trend) {
  constexpr auto names =
      std::to_array<std::string_view>({"falls", "steady", "rises_slowly", "grows", "unclear"});
  return names[static_cast<std::size_t>(trend)];
}

GrowthModel fit_growth(const LawLibrary& library, const GrowthMeasurements& measured) {
  // Most call sites are called equally often at any scale.
  const double first = measured.values.front();
  const auto is_first = [&](double value) { return std::abs(value - first) <= 1e-12 * first; };
  if (measured.scatter.relative <= scatter_of_counts.relative &&
      std::ranges::all_of(measured.values, is_first)) {
    return {.trend = Trend::steady,
            .law = fmt::format("{:.4g}", first),
            .misfit_pct = 0,
            .estimates = std::vector(library.ranks.size() - measured.values.size(),
                                     GrowthEstimate{first, first, first})};
  }
  return GrowthFitter(library, measured).model();
}

}  // namespace headroom
