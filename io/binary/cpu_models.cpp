#include "io/binary/cpu_models.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/TargetParser/Host.h>

#include "analysis/base/error.hpp"
#include "io/binary/llvm_target.hpp"
#include "io/binary/semantics.hpp"

// LLVM can only identify the processor that it runs on, so the identifiers of recorded ones are listed here.

namespace headroom {
namespace {

struct NamedModels {
  const char* name;
  std::vector<unsigned> models;
};

std::string name_among(unsigned model, const std::vector<NamedModels>& table) {
  for (const auto& [name, models] : table)
    if (std::ranges::count(models, model) > 0) return name;
  return {};
}

std::string intel_name(unsigned model, unsigned stepping) {
  if (model == 0x55) return stepping >= 10 ? "cooperlake" : stepping >= 5 ? "cascadelake" : "skylake-avx512";
  return name_among(model, {{"nehalem", {0x1a, 0x1e, 0x1f, 0x2e}},
                            {"westmere", {0x25, 0x2c, 0x2f}},
                            {"sandybridge", {0x2a, 0x2d}},
                            {"ivybridge", {0x3a, 0x3e}},
                            {"haswell", {0x3c, 0x3f, 0x45, 0x46}},
                            {"broadwell", {0x3d, 0x47, 0x4f, 0x56}},
                            {"skylake", {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}},
                            {"cannonlake", {0x66}},
                            {"icelake-client", {0x7d, 0x7e}},
                            {"icelake-server", {0x6a, 0x6c}},
                            {"tigerlake", {0x8c, 0x8d}},
                            {"rocketlake", {0xa7}},
                            {"alderlake", {0x97, 0x9a}},
                            {"raptorlake", {0xb7, 0xba, 0xbf, 0xd7}},
                            {"meteorlake", {0xaa, 0xac}},
                            {"arrowlake", {0xb5, 0xc5, 0xc6}},
                            {"lunarlake", {0xbd}},
                            {"pantherlake", {0xcc}},
                            {"gracemont", {0xbe}},
                            {"grandridge", {0xb6}},
                            {"sapphirerapids", {0x8f}},
                            {"emeraldrapids", {0xcf}},
                            {"graniterapids", {0xad, 0xae}},
                            {"sierraforest", {0xaf}},
                            {"clearwaterforest", {0xdd}},
                            {"knl", {0x57}},
                            {"knm", {0x85}}});
}

std::string amd_name(unsigned family, unsigned model) {
  const unsigned series = model >> 4;
  switch (family) {
    case 0x15:
      return model < 2 ? "bdver1" : series < 3 ? "bdver2" : series < 6 ? "bdver3" : "bdver4";
    case 0x16:
      return "btver2";
    case 0x17:
      return series < 3 || series == 5 ? "znver1" : "znver2";
    case 0x18:  // Hygon
      return "znver1";
    case 0x19:
      return series > 0xa ? "" : series == 1 || series >= 6 ? "znver4" : "znver3";
    case 0x1a:
      return (series <= 7 && series != 5) || (model >= 0xd0 && model <= 0xd7) ? "znver5" : "";
    default:
      return {};
  }
}

/// With commas all the numbers are decimal; with dashes the model and the stepping are hex.
std::string x86_cpu_name(llvm::StringRef cpu_id) {
  const bool has_commas = cpu_id.contains(',');
  llvm::SmallVector<llvm::StringRef, 4> fields;
  cpu_id.split(fields, has_commas ? ',' : '-');
  const unsigned radix = has_commas ? 10 : 16;
  unsigned family = 0;
  unsigned model = 0;
  unsigned stepping = 0;
  if (fields.size() < 3 || !llvm::to_integer(fields[1], family, 10) ||
      !llvm::to_integer(fields[2], model, radix))
    return {};
  if (fields.size() > 3) llvm::to_integer(fields[3], stepping, radix);
  if (fields[0] == "GenuineIntel") return family == 6 ? intel_name(model, stepping) : "";
  return fields[0] == "AuthenticAMD" || fields[0] == "HygonGenuine" ? amd_name(family, model) : "";
}

std::string arm_cpu_name(llvm::StringRef cpu_id) {
  std::uint64_t midr = 0;
  cpu_id.consume_front_insensitive("0x");
  if (!llvm::to_integer(cpu_id, midr, 16)) return {};
  const auto implementer_and_part = static_cast<unsigned>((midr >> 24 & 0xff) << 12 | (midr >> 4 & 0xfff));
  return name_among(implementer_and_part, {{"cortex-a53", {0x41d03}},
                                           {"cortex-a55", {0x41d05}},
                                           {"cortex-a57", {0x41d07}},
                                           {"cortex-a72", {0x41d08}},
                                           {"cortex-a76", {0x41d0b}},
                                           {"cortex-a78", {0x41d41, 0x41d42}},
                                           {"neoverse-n1", {0x41d0c}},
                                           {"neoverse-n2", {0x41d49, 0x6dd49}},
                                           {"neoverse-n3", {0x41d8e}},
                                           {"neoverse-v1", {0x41d40}},
                                           {"neoverse-v2", {0x41d4f}},
                                           {"neoverse-v3", {0x41d83, 0x41d84}},
                                           {"thunderx2t99", {0x42516, 0x430af}},
                                           {"thunderx3t110", {0x430b8}},
                                           {"a64fx", {0x46001}},
                                           {"tsv110", {0x48d01}},
                                           {"ampere1", {0xc0ac3}},
                                           {"ampere1a", {0xc0ac4}},
                                           {"ampere1b", {0xc0ac5}}});
}

/// Nothing if LLVM has no pipeline model of that name. `recorded_bits` is 0 if unknown.
std::optional<Cpu> modelled_cpu(const LlvmTarget& target, const std::string& name,
                                unsigned recorded_bits = 0) {
  const auto processor = target.processor(name);
  if (!processor || !processor->getSchedModel().hasInstrSchedModel()) return std::nullopt;
  const auto has = [&](const char* feature) { return processor->checkFeatures(feature); };
  if (target.is_x86) {
    const unsigned bits = has("+avx512f") ? 512 : has("+avx") ? 256 : 128;
    if (!has("+sse2")) return std::nullopt;
    return Cpu{name, recorded_bits >= 128 ? std::min(bits, recorded_bits) : bits};
  }
  if (recorded_bits >= 128 && has("+sve")) return Cpu{name, recorded_bits};
  return Cpu{name, name == "a64fx" ? 512U : name == "neoverse-v1" ? 256U : 128U};
}

std::vector<std::string> nearest_cpu_names(llvm::StringRef name) {
  std::vector<std::pair<unsigned, std::string>> candidates;
  for (const char* architecture : {"x86_64", "aarch64"}) {
    const LlvmTarget& target = *LlvmTarget::of(architecture);
    for (const auto& processor : target.any_processor->getAllProcessorDescriptions()) {
      const llvm::StringRef known = processor.Key;
      if (modelled_cpu(target, known.str()))
        candidates.emplace_back(known.contains(name) ? 0 : known.edit_distance(name), known);
    }
  }
  std::ranges::sort(candidates);
  std::vector<std::string> names;
  for (const auto& [distance, known] : candidates)
    if (distance == candidates.front().first && distance <= 3 && names.size() < 6) names.push_back(known);
  return names;
}

}  // namespace

Cpu cpu_of(const std::string& architecture, const std::string& cpu_id, unsigned vector_bits) {
  const Cpu unknown{"", vector_bits};
  const LlvmTarget* target = LlvmTarget::of(architecture == "arm64" ? "aarch64" : architecture);
  if (!target) return Cpu{"", vector_bits};
  const llvm::StringRef id = llvm::StringRef(cpu_id).trim();
  return modelled_cpu(*target, target->is_x86 ? x86_cpu_name(id) : arm_cpu_name(id), vector_bits)
      .value_or(unknown);
}

std::string doubt_about_model(const Cpu& cpu) {
  constexpr std::array<std::pair<const char*, const char*>, 3> stand_ins{
      {{"gracemont sierraforest grandridge clearwaterforest", "Alder Lake's performance core"},
       {"knl knm", "Haswell"},
       {"cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c", "Cortex-A57"}}};
  for (const auto& [names, core] : stand_ins)
    if (is_among(cpu.name, names))
      return fmt::format(
          "LLVM has no model of the cores of {}, so the loops' cycles and speedups are those of {}", cpu.name,
          core);
  return {};
}

Cpu cpu_named(const std::string& name) {
  std::string spelt = llvm::StringRef(name).trim().lower();
  std::ranges::replace(spelt, '_', '-');
  if (spelt == "native") spelt = llvm::sys::getHostCPUName();
  for (const char* architecture : {"x86_64", "aarch64"})
    if (const auto cpu = modelled_cpu(*LlvmTarget::of(architecture), spelt)) return *cpu;
  const std::vector<std::string> nearest = nearest_cpu_names(spelt);
  throw InputError(
      "there is no model of a CPU named '{}'{}; names are those of clang's -march and -mcpu, such as "
      "x86-64-v3, znver4, sapphirerapids, neoverse-v2 or a64fx",
      name, nearest.empty() ? "" : fmt::format(" (did you mean {}?)", fmt::join(nearest, ", ")));
}

}  // namespace headroom
