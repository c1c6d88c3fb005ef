#pragma once

#include <vector>

#include "analysis/code/cycle_model.hpp"
#include "analysis/code/loop.hpp"
#include "analysis/loops/evolution.hpp"
#include "analysis/loops/roles.hpp"

namespace headroom {

/// A path with what is known of each of its steps.
struct TracedPath {
  Path steps;
  std::vector<StepEvolution> evolutions;
  std::vector<StepRole> roles;
};

/// An instruction list that does the work of `iterations` iterations of the original loop.
struct LoopBody {
  std::vector<Instruction> instructions;
  unsigned iterations = 1;
};

LoopBody original_body(const TracedPath& path);

/// The path rewritten with the instructions of `model`'s processor. Nothing if there is nothing to rewrite:
/// a path without floating-point work, or one that already fills the vectors.
std::optional<LoopBody> rewrite(const TracedPath& path, WhatIf what_if, const CycleModel& model);

}  // namespace headroom
