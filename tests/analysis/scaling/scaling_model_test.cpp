#include "analysis/scaling/scaling_model.hpp"

#include <gtest/gtest.h>

#include <random>

#include "analysis/scaling/law.hpp"

namespace headroom {
namespace {

TEST(Law, NoCoefficientIsNegative) {
  const std::vector<Timing> superlinear{{1, 100}, {2, 45}, {4, 20}, {8, 8}};
  const Law law = fit_law(amdahl_form(), superlinear);
  EXPECT_EQ(law.coefficient_of(0), 0);
  EXPECT_GT(law.coefficient_of(-1), 0);
}

TEST(ScalingModel, OneSlowRunDoesNotBecomeASteepTerm) {
  const ScalingModel model({.timings = {{1, 100}, {2, 50}, {4, 25}, {8, 12.5}, {16, 6.3}, {32, 12}}});
  EXPECT_LT(model.predict(512).seconds, 12);
  EXPECT_EQ(model.best_resources(), 16);
}

TEST(ScalingModel, AnyTimingsGiveAnOrderedPositiveIntervalInAnyUnit) {
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> exponent(-3, 3);
  for (int trial = 0; trial < 300; ++trial) {
    TimingSeries series{.kind = trial % 2 == 0 ? ScalingKind::strong : ScalingKind::weak};
    for (int point = 0, resources = 2; point < 3 + trial % 7; ++point) {
      resources += 1 + static_cast<int>(engine() % 100);
      series.timings.push_back({static_cast<double>(resources), std::exp(exponent(engine))});
    }
    const ScalingModel model(series);
    for (Timing& timing : series.timings) timing.seconds *= 1024;
    for (const double resources : {1.0, 100.0, 1e6}) {
      const Prediction time = model.predict(resources);
      ASSERT_TRUE(0 < time.low_s && time.low_s < time.seconds && time.seconds < time.high_s) << trial;
      ASSERT_TRUE(std::isfinite(time.high_s)) << trial;
      ASSERT_NEAR(ScalingModel(series).predict(resources).seconds / time.seconds, 1024, 1e-3) << trial;
    }
  }
}

}  // namespace
}  // namespace headroom
