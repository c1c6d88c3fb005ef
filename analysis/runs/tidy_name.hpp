#pragma once

#include <string>
#include <string_view>

namespace headroom {

/// A function's name as its author would say it, without the marks of compilers and linkers:
///
///   mod_mp_sub_, _QMmodPsub, __mod_MOD_sub    mod::sub
///   sub_                                      sub
///   solve._omp_fn.2, solve.omp_outlined.2     solve (OpenMP region 2)
///   solve.constprop.0, solve@GLIBC_2.2.5      solve
///
/// Any other name stays as it is. Two names can give the same result; shown_names.hpp keeps those apart.
std::string tidy_name(std::string_view name);

/// A name or a sentence without "(anonymous namespace)::".
std::string brief_name(std::string text);

}  // namespace headroom
