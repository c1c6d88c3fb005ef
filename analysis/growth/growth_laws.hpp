#pragma once

#include <string>
#include <vector>

#include "analysis/growth/process_grid.hpp"

// The laws by which a quantity of one rank may depend on the number of ranks p.

namespace headroom {

struct GrowthTerm {
  std::string name;     ///< such as "p log p"; empty for the constant
  double exponent = 0;  ///< of p, as p grows without end; a halo's counts as 0
  Reals values;         ///< at each rank count of its library
};

/// A sum of terms, each with a positive constant that is still to be fitted.
struct GrowthLaw {
  static constexpr std::size_t most_terms = 3;
  std::vector<std::size_t> terms;
  double prior = 0;  ///< how much it counts before any run is seen
};

/// What makes some laws more likely than others.
struct LawSetting {
  bool is_weak = false;
  bool is_size = false;  ///< bytes, work or memory shrink with a rank's part of the problem; counts do not
  bool has_constant = false;  ///< every law has one, as a rank needs memory for its code alone
  double halo_prior = 0;      ///< 1 for point-to-point messages, and 0 for what cannot follow a halo
  GridShape grid;
  std::size_t runs = 0;  ///< how many of the first rank counts were measured
};

struct LawLibrary {
  Reals ranks;
  std::vector<GrowthTerm> terms;
  std::vector<GrowthLaw> laws;
};

/// The laws are: one term p^a log(p)^b, alone or with a constant, 1/p or both; and the halo of a grid of one
/// to three dimensions, alone or with a constant, a wider halo or p - 1.
LawLibrary law_library(const Integers& ranks, const LawSetting& setting);

}  // namespace headroom
