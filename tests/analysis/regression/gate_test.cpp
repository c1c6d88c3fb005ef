#include "analysis/regression/gate.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

/// The first letter of each night's verdict.
std::string verdicts_of(Gate& gate, const Reals& nights) {
  std::string letters;
  for (const double night : nights) letters += verdict_name(gate.judge({night}).verdict).front();
  return letters;
}

Gate settled_gate() {
  Gate gate;
  verdicts_of(gate, Reals(20, 100));
  return gate;
}

std::string after_calm_nights(const Reals& nights) {
  Gate gate = settled_gate();
  return verdicts_of(gate, nights);
}

TEST(Gate, NeedsFiveNights) {
  Gate gate;
  EXPECT_EQ(verdicts_of(gate, {100, 100, 100, 100, 200, 100}), "uuuuup");
}

TEST(Gate, OneSlowNightIsOnlySuspect) { EXPECT_EQ(after_calm_nights({104, 900, 100, 120, 100}), "pspsp"); }

TEST(Gate, ThreeNightsThatAgreeConfirm) { EXPECT_EQ(after_calm_nights({110, 111, 109}), "ssr"); }

TEST(Gate, SmallOrScatteredSlowdownsTakeFiveNights) {
  EXPECT_EQ(after_calm_nights({106, 106, 106, 106, 106}), "ssssr");
  EXPECT_EQ(after_calm_nights({150, 108, 160, 140, 108}), "ssssr");
}

TEST(Gate, ARegressionStandsUntilItRecovers) {
  Gate gate = settled_gate();
  EXPECT_EQ(verdicts_of(gate, Reals(50, 108)), "ss" + std::string(48, 'r'));
  EXPECT_EQ(verdicts_of(gate, {104.5, 101, 108}), "rps");
}

TEST(Gate, ARevertedRegressionHidesNoLaterOne) {
  EXPECT_EQ(after_calm_nights({200, 200, 200, 200, 100, 108, 108, 108}), "ssrrpssr");
}

TEST(Gate, AnAcceptedLevelIsTheReference) {
  Gate gate = settled_gate();
  verdicts_of(gate, {120, 120, 150, 150});
  gate.accept();
  EXPECT_EQ(verdicts_of(gate, {150, 170, 170, 170}), "pssr");
}

TEST(Gate, ALargeStepInEveryRepetitionNeedNotWait) {
  EXPECT_EQ(settled_gate().judge({130, 131, 129}).verdict, Verdict::regression);
  EXPECT_EQ(settled_gate().judge({130, 131, 101}).verdict, Verdict::suspect);
  EXPECT_EQ(settled_gate().judge({110, 111, 109}).verdict, Verdict::suspect);
}

TEST(Gate, LosingALargeImprovementIsARegression) {
  EXPECT_EQ(after_calm_nights({70, 70, 70, 70, 70, 70, 100, 100, 100}), "iiiiipssr");
}

TEST(Gate, NoiseWidensTheLimit) {
  Gate gate;
  for (int night = 0; night < 7; ++night) verdicts_of(gate, {90, 100, 111});
  const Judgement judgement = gate.judge({112});
  EXPECT_EQ(judgement.verdict, Verdict::pass);
  EXPECT_GT(judgement.limit_pct, 15);
}

/// From 100 up to just under 115, with some noise.
Reals drift_of(double pct_a_night) {
  Reals nights;
  for (int night = 0; std::pow(1 + pct_a_night / 100, night) < 1.15; ++night)
    nights.push_back(100 * std::pow(1 + pct_a_night / 100, night) + std::sin(2.4 * night));
  return nights;
}

TEST(Gate, DriftIsARegressionBeforeItReaches15Percent) {
  for (const double pct_a_night : {0.05, 0.2, 0.5, 1.0}) {
    const Reals drift = drift_of(pct_a_night);
    const std::string verdicts = after_calm_nights(drift);
    EXPECT_EQ(verdicts.back(), 'r') << pct_a_night;
    EXPECT_GT(drift.at(verdicts.find('r')), 107) << pct_a_night;
  }
  Gate fresh;
  EXPECT_EQ(verdicts_of(fresh, drift_of(0.5)).back(), 'r');
}

TEST(Gate, ADriftStandsUntilItIsUndoneOrAccepted) {
  Gate gate = settled_gate();
  verdicts_of(gate, drift_of(0.3));
  EXPECT_EQ(verdicts_of(gate, Reals(60, 115)), std::string(60, 'r'));
  EXPECT_NEAR(gate.judge({115}).reference, 100, 1);
  Gate undone = gate;
  EXPECT_EQ(verdicts_of(undone, Reals(30, 100)).find('r'), std::string::npos);
  gate.accept();
  EXPECT_EQ(verdicts_of(gate, Reals(60, 115)), std::string(60, 'p'));
}

TEST(Gate, SmallStepsAddUpToADrift) {
  Gate gate = settled_gate();
  for (const double level : {104.0, 108.0})
    EXPECT_EQ(verdicts_of(gate, Reals(40, level)), std::string(40, 'p'));
  EXPECT_EQ(verdicts_of(gate, Reals(20, 112)).back(), 'r');
}

TEST(Gate, APinHoldsNightsToTheOrdinaryLimit) {
  Reals creep;
  for (int night = 0; night < 40; ++night) creep.push_back(100 + 0.2 * night);
  EXPECT_EQ(after_calm_nights(creep), std::string(40, 'p'));
  Gate gate = settled_gate();
  gate.pin();
  EXPECT_EQ(verdicts_of(gate, creep).back(), 'r');
}

TEST(Gate, ARuleGivesTheDirectionAndTheLimit) {
  Gate gate({.limit_pct = 2, .is_higher_better = true});
  EXPECT_EQ(verdicts_of(gate, {100, 100, 100, 100, 100, 98.1, 97, 97, 97, 150}), "uuuuupssri");
}

TEST(Gate, FewSamplesWidenTheLimit) {
  Gate gate;
  for (int night = 0; night < 10; ++night) gate.judge({0.1}, 0.001);
  EXPECT_NEAR(gate.judge({0.12}, 0.001).limit_pct, 21, 1e-6);
}

TEST(Gate, ARiseFromNothingIsARegression) {
  Gate gate;
  EXPECT_EQ(verdicts_of(gate, {0, 0, 0, 0, 0, 0, 8, 8, 8}), "uuuuupssr");
  EXPECT_EQ(gate.judge({8}).reference, 0);
}

TEST(Gate, TwoStoresNeedRepetitionsOrALargeStep) {
  EXPECT_EQ(judge_against({100}, {104}).verdict, Verdict::pass);
  EXPECT_EQ(judge_against({100}, {110}).verdict, Verdict::suspect);
  EXPECT_EQ(judge_against({100}, {120}).verdict, Verdict::regression);
  EXPECT_EQ(judge_against({100}, {80}).verdict, Verdict::improvement);
  EXPECT_EQ(judge_against({99, 100, 101}, {109, 110, 111}).verdict, Verdict::regression);
  EXPECT_EQ(judge_against({99, 100, 101}, {100, 110, 111}).verdict, Verdict::suspect);
}

}  // namespace
}  // namespace headroom
