#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "analysis/views/bins.hpp"
#include "analysis/views/compose_functions.hpp"
#include "analysis/views/derived_functions.hpp"
#include "analysis/views/level_functions.hpp"

namespace headroom::views {
namespace {

using Pairs = std::vector<std::pair<double, double>>;

Pairs pairs_of(const Steps& steps) {
  Pairs pairs;
  for (const Step& step : steps) pairs.emplace_back(step.begin, step.value);
  return pairs;
}

Pairs composed(const FunctionChoice& choice, Steps steps) {
  const Bound<ComposeFunction> compose(compose_function(choice.name), choice);
  compose.function->apply(steps, compose.parameters, {TimeUnit::nanoseconds, TimeUnit::microseconds});
  return pairs_of(steps);
}

TEST(Compose, StackedValueReturnsToTheOuterRegion) {
  EXPECT_EQ(composed({"Stacked Val"}, {{0, 0}, {1, 7}, {2, 8}, {3, 0}, {4, 0}, {5, 0}}),
            (Pairs{{0, 0}, {1, 7}, {2, 8}, {3, 7}, {4, 0}, {5, 0}}));
}

TEST(Compose, JoinedBurstsStillReachTheEndOfTheTrace) {
  EXPECT_EQ(composed({"Join Bursts"}, {{0, 1}, {1, 1}, {2, 0}, {3, 0}, {9, 0}}),
            (Pairs{{0, 1}, {2, 0}, {9, 0}}));
}

TEST(Compose, TimerCutsARunOfNonZeroSteps) {
  EXPECT_EQ(composed({"Timer", {{5}}}, {{0, 0}, {2, 1}, {4, 2}, {10, 0}}),
            (Pairs{{0, 0}, {2, 1}, {4, 2}, {7, 0}, {10, 0}}));
}

TEST(Derived, ControlledAverageWeighsWholeSteps) {
  const Steps data{{0, 2}, {4, 8}, {6, 1}, {10, 0}};
  const Steps control{{0, 0}, {5, 0}, {10, 0}};

  EXPECT_EQ(pairs_of(derived_function("controlled: average").combine({data, 1}, {control, 1})),
            (Pairs{{0, (2 * 4 + 8 * 2) / 6.0}, {5, (8 * 2 + 1 * 4) / 6.0}, {10, 0}}));
}

/// Paraver's definitions, by a walk over all children.
std::map<std::string, double> level_values_of(const Reals& values) {
  double minimum = 0;
  double mode = 0;
  std::map<double, int> counts;
  int highest_count = 0;
  for (const double value : values) {
    if (minimum == 0 || value < minimum) minimum = value;
    if (++counts[value] > highest_count) std::tie(mode, highest_count) = std::pair(value, counts[value]);
  }
  return {{"Adding", std::accumulate(values.begin(), values.end(), 0.0)},
          {"Maximum", std::max(0.0, std::ranges::max(values))},
          {"Minimum", minimum},
          {"Mode", mode}};
}

TEST(Level, UpdatesEqualAWalkOverAllChildren) {
  std::mt19937 random(1);
  for (const std::size_t count : {1, 5, 17, 300}) {
    constexpr int times = 40;
    std::vector<Steps> rows(count);
    std::vector<Reals> values_at(times + 1);
    std::vector<const Steps*> children;
    for (Steps& row : rows) {
      for (int time = 0; time <= times; ++time) {
        const double value = random() % (8 * count) == 0 ? -1 : static_cast<double>(random() % 9);
        if (time == 0 || time == times || &row == rows.data() || random() % 3 == 0)
          row.push_back({1.0 * time, value});
        values_at[time].push_back(row.back().value);
      }
      children.push_back(&row);
    }
    for (const char* name : {"Adding", "Maximum", "Minimum", "Mode"}) {
      const Steps merged = level_function(name).merge(children, {{}, {}});
      ASSERT_EQ(merged.size(), values_at.size());
      for (int time = 0; time <= times; ++time) {
        EXPECT_EQ(merged[time].value, level_values_of(values_at[time]).at(name)) << name << " of " << count;
      }
    }
  }
}

TEST(Bins, AutomaticOnesSpanTheNonZeroValuesAndATwentiethMore) {
  const Bins amounts = column_bins({}, {.is_code_coloured = false}, {.lowest_non_zero = 10, .highest = 110});
  const Bins codes = column_bins({}, {}, {.lowest_non_zero = 1, .highest = 13});

  EXPECT_EQ(amounts.count, 200U);
  EXPECT_EQ(amounts.of(115), 199U);
  EXPECT_EQ(amounts.of(0), std::nullopt);
  EXPECT_EQ(codes.count, 13U);
  EXPECT_EQ(codes.of(13), 12U);
}

}  // namespace
}  // namespace headroom::views
