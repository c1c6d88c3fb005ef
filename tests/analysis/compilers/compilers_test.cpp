#include "analysis/compilers/compilers.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

TEST(Compilers, AreKnownByTheirProducers) {
  const auto of = [](const char* producer) { return compiler_of({.compiler = producer}); };
  EXPECT_EQ(of("GNU Fortran2008 12.2.0"), Compiler::gcc);
  EXPECT_EQ(of("AMD clang version 17.0.6"), Compiler::clang);
  EXPECT_EQ(of("clang based Intel(R) oneAPI DPC++/C++ Compiler 2023.0.0"), Compiler::intel);
  EXPECT_EQ(of("flang version 20.1.0"), Compiler::flang);
  EXPECT_EQ(of("nvfortran 24.1-0"), Compiler::nvidia);
  EXPECT_EQ(of(""), Compiler::unknown);
  EXPECT_TRUE(is_fortran({.compiler = "flang version 20.1.0"}));
  EXPECT_FALSE(is_fortran({.compiler = "Cray clang version 17.0.0"}));
}

TEST(Compilers, SpellTheirTargets) {
  EXPECT_EQ(target_option(Compiler::gcc, {"neoverse-v2", 128}, false), "-mcpu=neoverse-v2");
  EXPECT_EQ(target_option(Compiler::intel, {"sapphirerapids", 512}, true), "-xCORE-AVX512");
  EXPECT_EQ(target_option(Compiler::intel, {"znver3", 256}, true), "-march=core-avx2");
  EXPECT_EQ(target_option(Compiler::nvidia, {"znver4", 512}, true), "-tp=zen4");
}

TEST(Compilers, TheLastWordOnFastMathCounts) {
  EXPECT_TRUE(has_fast_math({.compiler = "Intel(R) Fortran", .flags = "-O2"}));
  EXPECT_FALSE(has_fast_math({.compiler = "Intel(R) Fortran", .flags = "-O2 -fp-model precise"}));
  EXPECT_FALSE(has_fast_math({.compiler = "GNU C17", .flags = "-Ofast -fno-fast-math"}));
  EXPECT_TRUE(has_fast_math({.compiler = "clang version 19", .flags = "-ffp-model=fast"}));
}

}  // namespace
}  // namespace headroom
