#include "analysis/hotspots/compile_options.hpp"

#include "analysis/model/text.hpp"

namespace headroom {

OptionsReview review_options(const CompileUnit& unit) {
  if (unit.flags.empty()) {
    return {.issues = {unit.has_debug_info
                           ? "the flags are not recorded: with Clang, add -grecord-command-line"
                           : "the flags are not recorded: add -g"}};
  }
  const bool is_gcc = unit.compiler.find("GNU") != std::string::npos || unit.compiler.starts_with("GCC");
  const bool is_intel = unit.compiler.find("Intel") != std::string::npos;
  bool is_optimised = is_intel;  // their default is -O2
  bool has_target = false;
  bool unrolls = !is_gcc;
  for (const std::string& flag : words_of(unit.flags)) {
    if (flag.starts_with("-O"))
      is_optimised = flag == "-O2" || flag == "-O3" || flag == "-O4" || flag == "-Ofast";
    if (flag.starts_with("-march=")) has_target = flag != "-march=x86-64" && flag != "-march=armv8-a";
    if (flag.starts_with("-mcpu=") || (is_intel && (flag.starts_with("-x") || flag.starts_with("-ax"))))
      has_target = true;
    if (flag == "-funroll-loops" || flag == "-funroll-all-loops") unrolls = true;
    if (flag == "-fno-unroll-loops") unrolls = false;
  }
  OptionsReview review{.is_optimised = is_optimised};
  if (!unit.has_debug_info) review.issues.emplace_back("no debug information: add -g");
  if (!is_optimised) review.issues.emplace_back("not optimised: use -O2, -O3 or -Ofast");
  if (!has_target) review.issues.emplace_back("no target CPU: add -march=native, or -mcpu on Arm");
  if (!unrolls) review.issues.emplace_back("no loop unrolling: try -funroll-loops");
  review.score_pct = 100 - 25 * static_cast<double>(review.issues.size());
  return review;
}

}  // namespace headroom
