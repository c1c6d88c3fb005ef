#include "analysis/growth/growth_model.hpp"

#include <gtest/gtest.h>

#include <random>

namespace headroom {
namespace {

const Integers growth_ranks{2, 4, 8, 16, 64};

GrowthModel model_of_counts(Reals values, const LawSetting& setting = {.halo_prior = 1}) {
  return fit_growth(law_library(growth_ranks, setting), {.values = std::move(values), .least_slope = 0.6});
}

TEST(ProcessGrid, IsBalanced) {
  EXPECT_EQ(balanced_grid(16, 3), (Integers{4, 2, 2}));
  EXPECT_EQ(balanced_grid(24, 2), (Integers{6, 4}));
  EXPECT_EQ(balanced_grid(7, 2), (Integers{7, 1}));
  EXPECT_EQ(balanced_grid(1, 3), (Integers{1, 1, 1}));
}

TEST(ProcessGrid, HalosHaveTheirNeighboursAndAreas) {
  EXPECT_DOUBLE_EQ(halo_volume({4, 4, 4}, 1, GridEnds::wrapped, PartSize::fixed), 26);
  EXPECT_DOUBLE_EQ(halo_volume({4, 4, 4}, 1, GridEnds::open, PartSize::fixed), 1000.0 / 64 - 1);
  EXPECT_DOUBLE_EQ(halo_volume({4, 2, 1}, 0, GridEnds::distinct, PartSize::fixed), 3);
  EXPECT_DOUBLE_EQ(halo_volume({4, 2}, 0, GridEnds::always, PartSize::shrinking), 2 * (0.25 + 0.5));
}

TEST(ProcessGrid, IsReadFromTheMessages) {
  const auto shape_of = [](const std::vector<std::pair<std::int64_t, std::int64_t>>& ends) {
    std::vector<MpiPairRow> pairs;
    pairs.reserve(ends.size());
    for (const auto& [sender, receiver] : ends) pairs.push_back({"r0", sender, receiver, 1, 8});
    const GridShape shape = grid_of_messages(pairs, 16);
    return std::pair(shape.dimensions, shape.is_periodic.value_or(false));
  };
  EXPECT_EQ(shape_of({{0, 1}, {0, 15}}), std::pair(1, true));
  EXPECT_EQ(shape_of({{0, 1}, {0, 4}}), std::pair(2, false));
  EXPECT_EQ(shape_of({{0, 1}, {0, 3}, {0, 4}, {0, 8}}), std::pair(3, true));
  EXPECT_EQ(shape_of({{0, 2}, {0, 4}, {0, 8}}).first, 0);
}

TEST(GrowthModel, AnExactFitShowsGrowthThatAFallingTermHides) {
  const GrowthModel model = model_of_counts({502, 254, 133, 78.5}, {.is_size = true});
  EXPECT_EQ(model.trend, Trend::grows);
  EXPECT_EQ(model.law, "1000/p + 1 p");
  EXPECT_NEAR(model.estimates[0].value, 1000.0 / 64 + 64, 1e-6);
}

TEST(GrowthModel, TheRangeHoldsLawsThatTheRunsDoNotTellApart) {
  // The partners on a torus of two dimensions, and on one of three.
  const GrowthEstimate estimate = model_of_counts({1, 2, 3, 4}).estimates[0];
  EXPECT_NEAR(estimate.low, 4, 0.05);
  EXPECT_NEAR(estimate.high, 6, 0.05);
  EXPECT_NEAR(model_of_counts({1, 2, 3, 4}, {.halo_prior = 1, .grid = {2, true}}).estimates[0].value, 4,
              1e-6);
}

TEST(GrowthModel, ADirectionNeedNotStayTheLongestAxis) {
  // The neighbours along x on 2x1, 2x2, 2x4 and 4x4 ranks.
  const GrowthModel model = model_of_counts({1, 1, 1, 1.5}, {.halo_prior = 1, .grid = {2, false}, .runs = 4});
  EXPECT_NEAR(model.estimates[0].value, 1.75, 1e-6);
}

TEST(GrowthModel, TheNeighboursOfAnUnstructuredMeshAreNoGrowth) {
  for (const Reals& values : {Reals{1, 2.5, 3.5, 4.25}, Reals{1, 3, 5.5, 7.9}, Reals{0, 0, 0, 5}})
    EXPECT_NE(model_of_counts(values).trend, Trend::grows) << values.back();
}

/// Of 200 weakly scaled functions with so many samples on 16 ranks, how many are said to grow.
int growing_among_sampled(double samples, double exponent) {
  const LawLibrary library =
      law_library(growth_ranks, {.is_weak = true, .is_size = true, .halo_prior = 0.05});
  std::mt19937 engine(1);
  std::lognormal_distribution<double> speed(0, 0.1);
  int growing = 0;
  for (int function = 0; function < 200; ++function) {
    GrowthMeasurements measured{.scatter = scatter_of_times, .least_slope = 0.6};
    for (const double ranks : {2, 4, 8, 16}) {
      std::poisson_distribution<int> count(speed(engine) * samples * std::pow(ranks / 16, 1 + exponent));
      measured.values.push_back(count(engine) / ranks);
      measured.quanta.push_back(1 / ranks);
    }
    growing += fit_growth(library, measured).trend == Trend::grows ? 1 : 0;
  }
  return growing;
}

TEST(GrowthModel, SamplingErrorIsNoGrowth) {
  for (const double samples : {15, 50, 500}) EXPECT_LE(growing_among_sampled(samples, 0), 1) << samples;
}

TEST(GrowthModel, SampledGrowthIsFound) { EXPECT_GE(growing_among_sampled(300, 1), 160); }

TEST(GrowthModel, AnyValuesGiveAnOrderedFiniteRange) {
  const LawLibrary library = law_library(growth_ranks, {.is_size = true, .halo_prior = 1});
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> exponent(-3, 9);
  for (int trial = 0; trial < 300; ++trial) {
    GrowthMeasurements measured;
    for (int point = 0; point < 4; ++point)
      measured.values.push_back(point < trial % 4 ? 0 : std::pow(10, exponent(engine)));
    const auto [value, low, high] = fit_growth(library, measured).estimates[0];
    EXPECT_TRUE(0 <= low && low <= value && value <= high && std::isfinite(high)) << trial;
  }
}

}  // namespace
}  // namespace headroom
