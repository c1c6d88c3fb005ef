#include "analysis/estimates/callees.hpp"

#include <string>

namespace headroom::estimates {
namespace {

struct MathFunctions {
  std::string_view names;  ///< for doubles, each between blanks
  Operation inlined_as;
  double scalar_cycles;
  double vector_cycles;
};

// Rough throughputs of glibc's libm and libmvec, with the spills around a call. Only their ratio matters
// much.
constexpr MathFunctions math_functions[] = {
    {" fmin fmax ", Operation::min_max, 6, 0},
    {" floor ceil trunc rint nearbyint round ", Operation::round, 6, 0},
    {" fabs copysign ", Operation::logic, 5, 0},
    {" sqrt ", Operation::square_root, 10, 0},
    {" exp exp2 exp10 log log2 log10 ", Operation::other, 14, 16},
    {" sin cos sincos atan hypot erf ", Operation::other, 26, 20},
    {" pow tan asin acos atan2 sinh cosh tanh asinh acosh atanh cbrt erfc expm1 log1p ", Operation::other, 45,
     45},
};

}  // namespace

Callee callee_named(std::string_view symbol) {
  const std::string name(symbol.substr(0, symbol.find('@')));
  for (const auto& [names, inlined_as, scalar_cycles, vector_cycles] : math_functions) {
    const auto has = [&, all = names](const std::string& word) {
      return all.find(' ' + word + ' ') != std::string_view::npos;
    };
    if (has(name)) return {inlined_as, 64, scalar_cycles, vector_cycles};
    if (name.ends_with('f') && has(name.substr(0, name.size() - 1)))
      return {inlined_as, 32, 0.7 * scalar_cycles, 0.8 * vector_cycles};
  }
  return {};
}

}  // namespace headroom::estimates
