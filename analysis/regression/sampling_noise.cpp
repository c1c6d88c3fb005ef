#include "analysis/regression/sampling_noise.hpp"

#include <algorithm>

#include "analysis/calls/rows.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {
namespace {

double seconds_of_a_sample(const RunGroup& group) {
  double sum_s = 0;
  for (const std::string& run : group.runs) {
    double seconds = 0;
    double variance = 0;
    for (const FunctionRow& row : group.tables->rows<FunctionRow>(run)) {
      if (row.samples == 0 || !(row.self_s > 0)) continue;
      seconds += row.self_s;
      variance += std::fmax(row.error_s * row.error_s, row.self_s * row.self_s / as_real(row.samples));
    }
    if (seconds > 0) sum_s += variance / seconds / group.tables->first<RunRow>(run).value().resources;
  }
  const double count = as_real(group.runs.size());
  return sum_s / count / count;
}

}  // namespace

SamplingNoise::SamplingNoise(const RunGroup& before, const RunGroup& after)
    : sample_s_{seconds_of_a_sample(before), seconds_of_a_sample(after)} {}

// Having no sample is as uncertain as having one.
double SamplingNoise::error_s(const SecondsPair& time) const {
  return std::sqrt(sample_s_[0] * std::max(time.before_s, sample_s_[0]) +
                   sample_s_[1] * std::max(time.after_s, sample_s_[1]));
}

double SamplingNoise::margin_s(const SecondsPair& time) const {
  return std::hypot(3 * error_s(time), 0.03 * time.before_s);
}

bool SamplingNoise::differs(const SecondsPair& time, double factor) const {
  return std::abs(time.after_s - factor * time.before_s) > margin_s(time);
}

bool SamplingNoise::lies_beyond(const SecondsPair& time, double factor, double side) const {
  return differs(time, factor) && (time.after_s - factor * time.before_s) * side > 0;
}

}  // namespace headroom
