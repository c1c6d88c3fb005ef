#include <gtest/gtest.h>

#include <random>

#include "analysis/compilers/compile_options.hpp"
#include "analysis/openmp/region_balance.hpp"
#include "analysis/profile/profile_metrics.hpp"
#include "analysis/threads/cpu_usage.hpp"

namespace headroom {
namespace {

TEST(SpeedupCurve, TakesTheLargestGainsFirstAndCountsEightyPercentOfTheSpeedup) {
  const SpeedupCurve curve = speedup_curve({0.1, absent, 0.4, 0, 0.25});
  ASSERT_EQ(curve.cumulated.size(), 3);
  EXPECT_DOUBLE_EQ(curve.cumulated[0], 1 / 0.6);
  EXPECT_DOUBLE_EQ(curve.speedup, 4);
  // Two loops save 87% of the time that can be saved, but give only 62% of the speedup.
  EXPECT_EQ(curve.items_to_80_pct, 3);
  EXPECT_EQ(speedup_curve({}).speedup, 1);
}

TEST(RegionBalance, FindsAnImbalanceButNotSamplingNoise) {
  EXPECT_NEAR(imbalance_gain({{1000, 1000}, {3000, 3000}}), 1000, 1);
  std::mt19937 chance(1);
  std::poisson_distribution<int> samples(200);
  double gain = 0;
  for (int region = 0; region < 200; ++region) {
    std::vector<Estimate> team(16);
    for (Estimate& time : team) time.value = time.variance = samples(chance);
    gain += imbalance_gain(team);
  }
  // The plain max - mean would be 12% of the time.
  EXPECT_LT(gain / (200 * 200), 0.005);
}

TEST(CompileOptions, ScoresFourChecksAndTakesTheLastFlag) {
  const auto score = [](const char* compiler, const char* flags) {
    return review_options({"a.c", compiler, flags, true}).score_pct;
  };
  EXPECT_EQ(score("GNU C17 12.2.0", "-mtune=generic -march=x86-64 -g"), 25);
  EXPECT_EQ(score("GNU C17 12.2.0", "-march=znver3 -g -O3 -funroll-loops"), 100);
  EXPECT_EQ(score("GNU C17 12.2.0", "-march=znver3 -g -O3 -O1"), 50);
  EXPECT_EQ(score("clang version 19", "-g -O2 -mcpu=neoverse-v1"), 100);
  EXPECT_TRUE(is_absent(score("clang version 19", "")));
}

TEST(CpuUsage, ClassesOfEightCpus) {
  std::string classes;
  for (int level = 0; level <= 10; ++level)
    classes +=
        usage_class_names[static_cast<std::size_t>(usage_class(level, 8, default_usage_thresholds))].substr(
            0, 2);
  EXPECT_EQ(classes, "idpopopopookokidididov");
}

TEST(TimeSeries, MergesExactlyInAnyOrder) {
  std::mt19937_64 chance(2);
  std::vector<TimeSeries> parts;
  for (int part = 0; part < 8; ++part) {
    const std::uint64_t begin_ns = chance() % 1'000'000'000;
    const TimeSpan span{begin_ns, begin_ns + chance() % 300'000'000};
    parts.emplace_back(span, TimeSeries::bin_bits_for(span, 64)).add(span.begin_ns, span.end_ns, 0.5);
  }
  TimeSeries forwards;
  TimeSeries backwards;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    forwards.merge(parts[part], 64);
    backwards.merge(parts[parts.size() - 1 - part], 64);
  }
  ASSERT_EQ(forwards.bin_bits(), backwards.bin_bits());
  std::uint64_t total_ns = 0;
  for (std::uint64_t bin = 0; bin < 200; ++bin) {
    EXPECT_EQ(forwards.ns_in_bin(bin), backwards.ns_in_bin(bin));
    total_ns += forwards.ns_in_bin(bin);
  }
  for (const TimeSeries& part : parts) total_ns -= part.widened(40).ns_in_bin(0);
  EXPECT_EQ(total_ns, 0);
}

}  // namespace
}  // namespace headroom
