#include "analysis/compilers/compilers.hpp"

#include <algorithm>

#include "analysis/base/text.hpp"

namespace headroom {
namespace {

bool names_any(const CompileUnit& unit, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return contains(unit.compiler, name); });
}

/// Code that is built with -x refuses to start on other makers' CPUs.
std::string intel_target(const Cpu& cpu) {
  const bool must_run_anywhere = cpu.name.starts_with("znver") || cpu.name.starts_with("x86-64");
  if (cpu.vector_bits == 512) return must_run_anywhere ? "-march=skylake-avx512" : "-xCORE-AVX512";
  if (cpu.vector_bits != 256) return "-msse4.2";
  if (cpu.name == "sandybridge" || cpu.name == "ivybridge") return "-xAVX";
  return must_run_anywhere ? "-march=core-avx2" : "-xCORE-AVX2";
}

std::string nvidia_target(const Cpu& cpu) {
  if (cpu.name == "znver1") return "-tp=zen";
  if (cpu.name.starts_with("znver")) return replaced(cpu.name, "znver", "-tp=zen");
  if (cpu.name == "skylake-avx512" || cpu.name == "cascadelake") return "-tp=skylake";
  if (cpu.name == "skylake" || cpu.name == "broadwell") return "-tp=haswell";
  return "-tp=" + replaced(cpu.name, "-server", "");
}

}  // namespace

Compiler compiler_of(const CompileUnit& unit) {
  if (names_any(unit, {"Intel"})) return Compiler::intel;
  if (names_any(unit, {"nvfortran", "nvc", "NVC", "NVF", "PGC", "PGF"})) return Compiler::nvidia;
  if (names_any(unit, {"Cray Fortran"})) return Compiler::cray_fortran;
  if (names_any(unit, {"flang", "Flang"})) return Compiler::flang;
  if (names_any(unit, {"clang"})) return Compiler::clang;
  return names_any(unit, {"GNU", "GCC"}) ? Compiler::gcc : Compiler::unknown;
}

bool is_fortran(const CompileUnit& unit) {
  return names_any(unit, {"Fortran", "fortran", "flang", "Flang", "NVF", "PGF"});
}

Texts options_of(const CompileUnit& unit) {
  Texts options;
  for (const std::string& word : words_of(unit.flags)) {
    if (!options.empty() && (options.back() == "-x" || options.back() == "-ax"))
      options.back() += word;
    else if (!options.empty() && options.back() == "-fp-model")
      options.back() += '=' + word;
    else
      options.push_back(word);
  }
  return options;
}

const Spelling& spelling_of(Compiler compiler) {
  static constexpr Spelling gcc{"-mprefer-vector-width=512",
                                "-ffast-math",
                                "-fopenmp-simd",
                                "-flto",
                                "glibc's libmvec, which -ffast-math enables",
                                "-march=native, or -mcpu on Arm"};
  static constexpr Spelling clang{gcc.wide_vectors,
                                  gcc.fast_math,
                                  gcc.omp_simd,
                                  gcc.inlining_across_files,
                                  "the one that -fveclib names: libmvec on x86, or ArmPL on Arm",
                                  gcc.own_cpu};
  static constexpr Spelling flang{"", gcc.fast_math, "-fopenmp", "-flto", clang.vector_math, gcc.own_cpu};
  static constexpr Spelling intel{"-qopt-zmm-usage=high",
                                  "-fp-model=fast",
                                  "-qopenmp-simd",
                                  "-ipo",
                                  "Intel's SVML, which -fp-model=fast enables",
                                  "-xHost, or -march on AMD's CPUs"};
  static constexpr Spelling nvidia{
      "-Mvect=simd:512", "-Mfprelaxed", "-mp", "-Minline", "the compiler's own, which -Mvect=simd enables",
      "-tp=native"};
  static constexpr Spelling cray{
      "", "-hfp3", "-homp", "-hipa4", "the compiler's own", "the craype module of the CPU"};
  constexpr const Spelling* by_compiler[] = {&gcc, &gcc, &clang, &flang, &intel, &nvidia, &cray};
  return *by_compiler[static_cast<std::size_t>(compiler)];
}

std::string target_option(Compiler compiler, const Cpu& cpu, bool is_x86) {
  if (compiler == Compiler::intel) return intel_target(cpu);
  if (compiler == Compiler::nvidia) return nvidia_target(cpu);
  if (compiler == Compiler::cray_fortran) return {};
  return (is_x86 ? "-march=" : "-mcpu=") + cpu.name;
}

bool has_fast_math(const CompileUnit& unit) {
  const Compiler compiler = compiler_of(unit);
  bool is_fast = compiler == Compiler::intel;  // by default
  for (const std::string& option : options_of(unit)) {
    if (option == "-Ofast" || option == "-ffast-math" || option == spelling_of(compiler).fast_math)
      is_fast = true;
    if (option == "-fno-fast-math") is_fast = false;
    if (option.starts_with("-fp-model=") || option.starts_with("-ffp-model="))
      is_fast = contains(option, "=fast") || contains(option, "=aggressive");
  }
  return is_fast;
}

}  // namespace headroom
