#pragma once

#include <string>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

/// Runs that repeat each other: equal in `configuration`, command, build, CPU model, threading environment,
/// ranks and, unless they have a `configuration`, working threads.
struct Configuration {
  std::string first_run;
  std::string name;    ///< as recorded, or else that of its first run
  std::string layout;  ///< ranks x threads of a rank, such as "2x13"
  double resources = absent;
  /// Those whose time is sound; without any, those that have a time.
  Texts runs;
  Reals elapsed_s;    ///< of each of them
  std::string doubt;  ///< the code of the diagnostic that leaves it without a sound run

  double median_s() const;
};

/// In the order of their first runs.
std::vector<Configuration> configurations_of(const Tables& tables);

bool is_same_build_and_cpu(const Tables& tables, const std::string& run, const std::string& other);

/// The one or two runs whose mean time is the median.
Texts middle_runs(const Texts& runs, const Reals& elapsed_s);

}  // namespace headroom
