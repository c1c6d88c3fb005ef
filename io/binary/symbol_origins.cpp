#include "io/binary/symbol_origins.hpp"

#include <fmt/core.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "analysis/base/text.hpp"
#include "io/binary/elf_image.hpp"

namespace headroom {
namespace {

/// The Itanium ABI marks internal linkage, with an L before a name or by an anonymous namespace. Without it,
/// a local symbol is a unit's clone of an inline function that all units share.
bool is_shared_cpp_function(std::string_view symbol) {
  const auto marks_internal = [](char letter, unsigned char next) {
    return letter == 'L' && std::isdigit(next) != 0;
  };
  return symbol.starts_with("_Z") && !contains(symbol, "_GLOBAL__N") && !contains(symbol, "$_") &&
         std::ranges::adjacent_find(symbol, marks_internal) == symbol.end();
}

}  // namespace

std::string parameters_of(std::string_view symbol) {
  const std::string name(symbol.substr(0, symbol.find_first_of(".@")));
  // demangle() leaves alone what is too long to be taken apart safely.
  if (!name.starts_with("_Z") || demangle(name) == name) return {};
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(name.c_str()) || !demangler.isFunction()) return {};
  using Text = std::unique_ptr<char, decltype(&std::free)>;
  const Text parameters(demangler.getFunctionParameters(nullptr, nullptr), &std::free);
  if (!parameters) return {};
  if (!demangler.hasFunctionQualifiers()) return parameters.get();
  const Text whole(demangler.finishDemangle(nullptr, nullptr), &std::free);
  const std::string_view text = whole ? whole.get() : "";
  return parameters.get() + std::string(text.substr(text.rfind(')') + 1));
}

SymbolUnits::SymbolUnits(const ElfFile& file) {
  namespace elf = llvm::ELF;
  const ElfImage& image = file.debug_image();
  // Other layouts, which no sampled machine has, go without units.
  if (image.pointer_bytes() != sizeof(std::uint64_t) || !image.is_little_endian()) return;
  const std::string_view table = image.section(".symtab").bytes;
  const std::string_view names = image.section(".strtab").bytes;
  Unit unit;
  for (std::size_t offset = 0; offset + sizeof(elf::Elf64_Sym) <= table.size();
       offset += sizeof(elf::Elf64_Sym)) {
    elf::Elf64_Sym symbol{};
    std::memcpy(&symbol, table.data() + offset, sizeof symbol);
    if (symbol.getBinding() != elf::STB_LOCAL) break;
    if (symbol.getType() == elf::STT_FILE) {
      std::string_view name = names.substr(std::min<std::size_t>(symbol.st_name, names.size()));
      name = name.substr(0, name.find('\0'));
      unit = {name, ++count_of_name_[name]};
    } else if (symbol.getType() == elf::STT_FUNC && symbol.st_other == elf::STV_DEFAULT) {
      by_address_.emplace(symbol.st_value, unit);
    }
  }
}

std::string SymbolUnits::unit_of(const FunctionSymbol& function) const {
  const std::string& symbol = function.symbol;
  if (is_shared_cpp_function(symbol)) return {};
  // Link-time optimisation merges the units, and numbers the functions whose names then collide.
  constexpr std::string_view lto_mark = ".lto_priv.";
  if (const std::size_t at = symbol.find(lto_mark); at != std::string::npos)
    return fmt::format("#{}", leading_number(symbol.substr(at + lto_mark.size())).value_or(0) + 1);
  const auto found = by_address_.find(function.begin);
  if (found == by_address_.end()) return {};
  const auto& [name, number] = found->second;
  if (name.empty() || name.starts_with('<')) return {};
  return count_of_name_.at(name) == 1 ? std::string(name) : fmt::format("{} #{}", name, number);
}

}  // namespace headroom
