#include "io/binary/model_faults.hpp"

#include <vector>

// tests/bench/model_sweep.py finds these. The figures for Ice Lake are our own measurements. The others are
// those that the OSACA project measured, and those of Agner Fog's tables and Arm's optimisation guides.

namespace headroom {
namespace {

constexpr const char* older_intel = "haswell broadwell skylake skylake-avx512";
constexpr const char* golden_cove = "alderlake sapphirerapids";
constexpr const char* all_intel =
    "sandybridge haswell broadwell skylake skylake-avx512 icelake-server alderlake sapphirerapids";
constexpr const char* all_zen = "znver1 znver2 znver3 znver4";

ModelFault holding(SerialUnit unit, double least_cycles, double cycles_per_element, ModelFault fault) {
  fault.unit = unit;
  fault.least_cycles = least_cycles;
  fault.cycles_per_element = cycles_per_element;
  return fault;
}

void add_dividers(std::vector<ModelFault>& faults) {
  using enum SerialUnit;
  faults.insert(faults.end(),
                {// These models let a new division begin in every cycle.
                 holding(divider, 4, 2, {golden_cove, "V?DIV[SP]D.*"}),
                 holding(divider, 3, 0.625, {golden_cove, "V?DIV[SP]S.*"}),
                 holding(divider, 6, 3, {golden_cove, "V?SQRT[SP]D.*"}),
                 holding(divider, 3, 0.75, {golden_cove, "V?SQRT[SP]S.*"}),
                 holding(divider, 43, 0, {"a64fx", "F(DIV|SQRT)(Drr?|v2f64)"}),
                 holding(divider, 29, 0, {"a64fx", "F(DIV|SQRT)(Srr?|v[24]f32)"}),
                 holding(divider, 7, 7, {"neoverse-n2", "(F(DIV|SQRT)Drr?|[FSU](DIVR?|SQRT)_ZPmZ_D)"}),
                 holding(divider, 4, 2.5, {"neoverse-n2", "(F(DIV|SQRT)Srr?|[FSU](DIVR?|SQRT)_ZPmZ_S)"}),
                 {.cpus = "ampere1 ampere1b", .opcodes = "([FSU]DIV|FSQRT).*", .is_cost_unknown = true},
                 // These have one cost for all integer divisions: that of 64 bits before Ice Lake.
                 holding(integer_divider, 6, 0, {older_intel, "I?DIV32[rm]", 26, 10, "IMUL64rr"}),
                 holding(integer_divider, 24, 0, {older_intel, "I?DIV64[rm]"}),
                 holding(integer_divider, 6, 0, {"icelake-server", "I?DIV32[rm]", 12, 4, "IMUL64rr"}),
                 holding(integer_divider, 10, 0, {"icelake-server", "I?DIV64[rm]", 15, 4, "IMUL64rr"}),
                 holding(integer_divider, 6, 0, {golden_cove, "I?DIV32[rm]"}),
                 holding(integer_divider, 10, 0, {golden_cove, "I?DIV64[rm]"})});
}

/// The models take these for one plain load or store, or have only a placeholder.
void add_microcode(std::vector<ModelFault>& faults) {
  using enum SerialUnit;
  constexpr const char* gathers = "VP?GATHER[DQ].*";
  constexpr const char* scatters = "VP?SCATTER[DQ].*";
  faults.insert(
      faults.end(),
      {holding(microcode, 9, 2.5, {"znver1", gathers, 16}), holding(microcode, 6, 2, {"znver2", gathers, 16}),
       holding(microcode, 3, 1, {"znver3", gathers, 16}), holding(microcode, 3, 1.1, {"znver4", gathers, 16}),
       holding(microcode, 3, 1.1, {"znver4", scatters}),
       holding(microcode, 3, 1.1, {"icelake-server", scatters}),
       holding(microcode, 4, 0.75, {"sapphirerapids", scatters}),
       holding(microcode, 18, 0, {all_intel, "LOCK_PREFIX", 1}),
       holding(microcode, 17, 0, {"znver1 znver2", "LOCK_PREFIX", 1}),
       holding(microcode, 8, 0, {"znver3 znver4", "LOCK_PREFIX", 1})});
}

void add_ports(std::vector<ModelFault>& faults) {
  // Server cores have a second unit for 512-bit arithmetic, but store only 512 bits in a cycle.
  constexpr const char* on_registers = "V(ADD|SUB|MUL|MIN|MAX|FN?M(ADD|SUB)[A-Z]*[0-9]*)P[SD]Zr(r?([bk].*)?)";
  constexpr const char* on_memory = "V(ADD|SUB|MUL|MIN|MAX|FN?M(ADD|SUB)[A-Z]*[0-9]*)P[SD]Zr?m.*";
  faults.insert(
      faults.end(),
      {{.cpus = "icelake-server",
        .opcodes = on_registers,
        .ports_of = "VMAXPDZrr",
        .spares_other_cpus = true},
       {.cpus = "icelake-server", .opcodes = on_memory, .ports_of = "VMAXPDZrm", .spares_other_cpus = true},
       {.cpus = "sapphirerapids", .opcodes = on_registers, .ports_of = "VPADDQZrr"},
       {.cpus = "sapphirerapids", .opcodes = on_memory, .ports_of = "VPADDQZrm"},
       holding(SerialUnit::wide_store, 1, 0, {"icelake-server sapphirerapids", "VMOV(A|U|NT|DQ).*Zmrk?"}),
       // It counts an instruction once for each resource that it names.
       {.cpus = "thunderx2t99", .opcodes = ".*", .micro_operations = 1}});
}

void add_latencies(std::vector<ModelFault>& faults) {
  constexpr const char* neoverse = "neoverse-n1 neoverse-n2 neoverse-v1";
  faults.insert(faults.end(),
                {// Placeholders.
                 {all_intel, "ENDBR64", 1},
                 {all_zen, "ENDBR64", 1},
                 {"znver1", "VZEROUPPER", 1},
                 {"znver1 znver2", "VPERM2[FI]128r[rm]", 3},
                 {"znver1 znver2", "VCVTP(H2PS|S2PH)Y?[rm]+", 6},
                 // The model has the time until the data is in memory, for which nothing waits.
                 {golden_cove, "V?MOVNT[A-Z_0-9]*mr", 12},
                 {"a64fx", "F(ADD|SUB)[SD]rr", 9},
                 {"a64fx", "[SU]M(IN|AX)v.*", 4},
                 {.cpus = neoverse, .opcodes = "FN?M(ADD|SUB)[HSD]rrr", .accumulator_input = 2},
                 {.cpus = neoverse, .opcodes = "FML[AS]v.*", .accumulator_input = 0},
                 {.cpus = neoverse, .opcodes = "FML[AS]_ZZZI_.", .accumulator_input = 0},
                 {.cpus = neoverse, .opcodes = "FN?ML[AS]_ZPmZZ_.", .accumulator_input = 1}});
}

}  // namespace

std::span<const ModelFault> model_faults() {
  static const std::vector<ModelFault> all = [] {
    std::vector<ModelFault> faults;
    add_dividers(faults);
    add_microcode(faults);
    add_ports(faults);
    add_latencies(faults);
    return faults;
  }();
  return all;
}

}  // namespace headroom
