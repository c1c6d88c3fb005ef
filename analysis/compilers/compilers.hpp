#pragma once

#include <string>
#include <string_view>

#include "analysis/code/cpu.hpp"
#include "analysis/code/loop.hpp"

// How each family of compilers spells its options.

namespace headroom {

/// `clang` stands for the compilers that are built on it too, such as AMD's, Arm's and Cray's for C.
enum class Compiler { unknown, gcc, clang, flang, intel, nvidia, cray_fortran };

Compiler compiler_of(const CompileUnit& unit);
bool is_fortran(const CompileUnit& unit);

/// One word for each option: Intel's "-x Host" is "-xHost", and "-fp-model precise" is "-fp-model=precise".
Texts options_of(const CompileUnit& unit);

/// An option is empty if the compiler has none for the purpose.
struct Spelling {
  std::string_view wide_vectors;  ///< 512 bits, on x86
  std::string_view fast_math;
  std::string_view omp_simd;
  std::string_view inlining_across_files;
  std::string_view vector_math;  ///< a vector math library, and how to get it
  std::string_view own_cpu;      ///< builds for the CPU that the compiler runs on
};

const Spelling& spelling_of(Compiler compiler);
/// Empty for Cray's Fortran, which takes the target from a module.
std::string target_option(Compiler compiler, const Cpu& cpu, bool is_x86);

/// Whether the options let the compiler reorder floating-point operations.
bool has_fast_math(const CompileUnit& unit);

}  // namespace headroom
