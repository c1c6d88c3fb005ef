#include <gtest/gtest.h>

#include "analysis/base/error.hpp"
#include "io/binary/compile_unit.hpp"
#include "io/binary/cpu_models.hpp"
#include "io/binary/elf_file.hpp"
#include "io/binary/pipeline_model.hpp"

namespace headroom {
namespace {

using namespace std::string_view_literals;

TEST(CpuModels, ReadsEachFormOfIdentifier) {
  EXPECT_EQ(cpu_of("x86_64", "AuthenticAMD,25,1,1", 0), (Cpu{"znver3", 256}));
  EXPECT_EQ(cpu_of("x86_64", "AuthenticAMD-25-11-1", 0), (Cpu{"znver4", 512}));
  EXPECT_EQ(cpu_of("x86_64", "GenuineIntel,6,85,4", 0), (Cpu{"skylake-avx512", 512}));
  EXPECT_EQ(cpu_of("x86_64", "GenuineIntel-6-55-7", 0), (Cpu{"cascadelake", 512}));
  EXPECT_EQ(cpu_of("aarch64", "0x00000000410fd401", 0), (Cpu{"neoverse-v1", 256}));
  EXPECT_EQ(cpu_of("aarch64", "0x00000000461f0010", 0), (Cpu{"a64fx", 512}));
}

TEST(CpuModels, TellsTheGenerationsOfZenApart) {
  for (const auto& [id, name] : {std::pair("23-1", "znver1"),
                                 {"23-31", "znver2"},
                                 {"23-50", "znver1"},
                                 {"25-30", "znver3"},
                                 {"25-50", "znver3"},
                                 {"25-80", "znver4"},
                                 {"25-90", "znver4"},
                                 {"25-A0", "znver4"},
                                 {"25-B0", ""},
                                 {"26-11", "znver5"},
                                 {"26-50", ""},
                                 {"26-D0", "znver5"},
                                 {"26-D8", ""}})
    EXPECT_EQ(cpu_of("x86_64", std::string("AuthenticAMD-") + id + "-0", 0).name, name) << id;
}

TEST(CpuModels, TakesTheRecordedVectorLength) {
  EXPECT_EQ(cpu_of("aarch64", "461f0010", 256), (Cpu{"a64fx", 256}));
  EXPECT_EQ(cpu_of("x86_64", "AuthenticAMD,26,2,1", 256), (Cpu{"znver5", 256}));
}

TEST(CpuModels, NeverGuessesAnUnknownProcessor) {
  for (const char* id : {"", "GenuineIntel,6,1,1", "AuthenticAMD,40,1,1", "AuthenticAMD"})
    EXPECT_EQ(cpu_of("x86_64", id, 256), (Cpu{"", 256}));
  EXPECT_EQ(cpu_of("ppc64le", "004e1202", 0), Cpu{});
  EXPECT_EQ(make_pipeline_model("x86_64", {"", 256}), nullptr);
  EXPECT_EQ(cpu_named("X86_64-v3"), (Cpu{"x86-64-v3", 256}));
  EXPECT_THROW(cpu_named("i386"), InputError);
}

TEST(PipelineModel, CanCostEveryFloatingPointOperationAtFullWidth) {
  for (const char* name : {"x86-64-v2", "sandybridge", "znver3", "znver4", "sapphirerapids", "cortex-a55",
                           "neoverse-n1", "neoverse-v1", "a64fx"}) {
    const Cpu cpu = cpu_named(name);
    auto model = make_pipeline_model("x86_64", cpu);
    if (!model) model = make_pipeline_model("aarch64", cpu);
    for (const Operation operation :
         {Operation::move, Operation::add, Operation::multiply, Operation::divide, Operation::square_root,
          Operation::min_max, Operation::compare, Operation::select, Operation::logic, Operation::convert,
          Operation::round, Operation::shuffle}) {
      for (const unsigned element_bits : {32U, 64U}) {
        const Register first = registers::first_vector;
        const auto instruction = model->select({Domain::floating_point,
                                                operation,
                                                element_bits,
                                                cpu.vector_bits,
                                                first + 2,
                                                {first, first + 1}});
        ASSERT_TRUE(instruction) << name << " " << static_cast<int>(operation);
        EXPECT_GE(model->cycles({&*instruction, 1}), 0) << name << " " << static_cast<int>(operation);
      }
    }
  }
}

TEST(CompileUnit, KeepsOnlyTheOptionsOfACommandLine) {
  const CompileUnit unit =
      unit_from_producer("clang version 19.1.7 /usr/bin/clang -O2 -D N=4 -c a.c -o a.o -g");
  EXPECT_EQ(unit.compiler, "clang version 19.1.7");
  EXPECT_EQ(unit.flags, "-O2 -D N=4 -g");
}

TEST(CompileUnit, TakesRecordedCommandsOnlyWhereTheyAreUnambiguous) {
  const auto flags_of = [](const char* file, std::string_view commands) {
    CompileUnit unit{.file = file};
    complete_from_sections(unit, commands, "");
    return unit.flags;
  };
  EXPECT_EQ(flags_of("/src/b.c", "/bin/clang -O2 a.c\0/bin/clang -O3 b.c\0"sv), "-O3");
  EXPECT_EQ(flags_of("", "/bin/clang -O2 a.c\0/bin/clang -O2 b.c\0"sv), "-O2");
  EXPECT_EQ(flags_of("", "/bin/clang -O2 a.c\0/bin/clang -O3 b.c\0"sv), "");
}

TEST(Demangle, KeepsTheSuffixesOfOutlinedParts) {
  EXPECT_EQ(demangle("_ZN6solver5solveElPd._omp_fn.1"), "solver::solve._omp_fn.1");
  EXPECT_EQ(demangle("__stencil_MOD_relax.cold"), "stencil::relax.cold");
  EXPECT_EQ(demangle("_Znot_mangled"), "_Znot_mangled");
}

}  // namespace
}  // namespace headroom
