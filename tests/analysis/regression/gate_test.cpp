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

TEST(Gate, TwoOfThreeNightsMustAgree) {
  EXPECT_EQ(after_calm_nights({148, 194, 138}), "sss");
  EXPECT_EQ(after_calm_nights({140, 194, 138}), "ssr");
}

TEST(Gate, ASpellThatPassesCountsAsNoise) {
  Gate gate = settled_gate();
  EXPECT_EQ(verdicts_of(gate, {108, 108, 108, 100, 108, 108, 108}), "ssrpsss");
  gate = settled_gate();
  EXPECT_EQ(verdicts_of(gate, {108, 108, 108, 108, 108, 100, 108, 108, 108}), "ssrrrpssr");
}

TEST(Gate, ARegressionStandsUntilItRecovers) {
  Gate gate = settled_gate();
  EXPECT_EQ(verdicts_of(gate, Reals(50, 108)), "ss" + std::string(48, 'r'));
  EXPECT_EQ(verdicts_of(gate, {104.5, 101, 108}), "rps");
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

TEST(Gate, OnlyAPinCatchesSlowDrift) {
  Reals drift;
  for (int night = 0; night < 60; ++night) drift.push_back(100 + 0.2 * night);
  EXPECT_EQ(after_calm_nights(drift), std::string(60, 'p'));
  Gate gate = settled_gate();
  gate.pin();
  EXPECT_EQ(verdicts_of(gate, drift).back(), 'r');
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
