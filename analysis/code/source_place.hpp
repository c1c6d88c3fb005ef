#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

/// A line in a function, or in one inlined copy of a function.
struct SourcePlace {
  std::uint64_t scope = 0;  ///< tells the copies apart
  std::string_view function;
  std::string_view file;
  unsigned line = 0;  ///< 0 if unknown

  // These tell `function` from others of its name; each is empty or 0 if unknown.
  std::string_view symbol;  ///< its linkage name
  std::string_view owner;   ///< the unqualified name of the class or module that declares it
  std::string_view declared_file;
  unsigned declared_line = 0;
};

/// Where an instruction comes from: the call sites through which it was inlined, outermost first, then its
/// own line. Empty without debug information.
using InlineStack = std::vector<SourcePlace>;

/// What tells a function from others of its name. Each member is empty or 0 if unknown.
struct FunctionOrigin {
  std::string parameters;  ///< "(int, double) const"
  std::string owner;       ///< its class or module, where its name lacks that
  std::string file;        ///< these two of its definition
  unsigned line = 0;
  std::string unit;  ///< the source file that a local symbol belongs to
  std::uint64_t address = 0;

  auto operator<=>(const FunctionOrigin&) const = default;
  void serialize(auto& archive) { archive(parameters, owner, file, line, unit, address); }
};

/// "solve(int)" or "kernel [heat.c]".
inline std::string qualified_name(const std::string& name, const std::string& qualifier) {
  return name + (qualifier.starts_with('[') ? " " : "") + qualifier;
}

/// For a table, in which an unknown line is not 0.
inline double line_or_absent(unsigned line) { return line == 0 ? absent : line; }

}  // namespace headroom
