#include "jobs/record/sampling_pace.hpp"

#include <gtest/gtest.h>

namespace headroom::jobs {
namespace {

constexpr std::uint64_t pace_second_ns = 1'000'000'000;
constexpr std::uint64_t usual_period_ns = pace_second_ns / 249;

TEST(SamplingPace, KeepsTheFrequencyForAMinute) {
  EXPECT_EQ(sample_period_ns(usual_period_ns, 60 * pace_second_ns, 1000), usual_period_ns);
}

TEST(SamplingPace, FitsAThreadHourInTenMegabytes) {
  for (const double bytes_per_sample : {20.0, 64.0, 150.0, 380.0}) {
    double bytes = 0;
    for (std::uint64_t age_ns = 0; age_ns < 3600 * pace_second_ns; bytes += bytes_per_sample)
      age_ns += sample_period_ns(usual_period_ns, age_ns, bytes_per_sample);
    EXPECT_LT(bytes, 10e6) << bytes_per_sample;
  }
}

TEST(SamplingPace, SlowsNoFurtherAfterAnHour) {
  EXPECT_EQ(sample_period_ns(usual_period_ns, 86'400 * pace_second_ns, 50), 60 * usual_period_ns);
}

}  // namespace
}  // namespace headroom::jobs
