#include "stages/mark_frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/base/text.hpp"
#include "analysis/calls/namesakes.hpp"
#include "analysis/runs/tidy_name.hpp"
#include "io/binary/symbol_origins.hpp"
#include "stages/code_analyzer.hpp"

namespace headroom {
namespace {

/// Blanks differ between demanglers and people, and the report hides anonymous namespaces.
std::string plain_name(std::string_view name) {
  return replaced(replaced(std::string(name), "(anonymous namespace)::", ""), " ", "");
}

class WantedFunction {
 public:
  explicit WantedFunction(const std::string& text) : text_(text), name_(plain_name(text)) {
    const std::size_t bracket = text.rfind(" [");
    if (bracket == std::string::npos || !text.ends_with(']')) return;
    bare_name_ = plain_name(text.substr(0, bracket));
    qualifier_ = text.substr(bracket + 2, text.size() - bracket - 3);
  }

  /// Its clones are the function too. `symbol` is empty if the debug information has none.
  bool is(const std::string& name, std::string_view symbol, const FunctionOrigin& origin) const {
    if (name.empty()) return false;
    const auto is_called = [&](const std::string& wanted) {
      for (const std::string& own :
           {plain_name(name), plain_name(without_clone_suffixes(name)), plain_name(tidy_name(name))}) {
        if (wanted == own || wanted == own + plain_name(origin.parameters)) return true;
        // Of an inlined function with internal linkage, only the last part of the name is known.
        const std::string last = "::" + own;
        if (symbol.empty() && wanted.ends_with(origin.owner + last)) return true;
      }
      return false;
    };
    return symbol == text_ || is_called(name_) ||
           (!qualifier_.empty() && is_called(bare_name_) && is_from(origin));
  }

 private:
  /// As qualify_namesakes() spells it.
  bool is_from(const FunctionOrigin& origin) const {
    const auto ends_in_it = [&](const std::string& path) { return ("/" + path).ends_with("/" + qualifier_); };
    return origin.owner == qualifier_ || ends_in_it(origin.file) || ends_in_it(origin.unit) ||
           ends_in_it(fmt::format("{}:{}", origin.file, origin.line)) ||
           fmt::format("{:#x}", origin.address) == qualifier_;
  }

  std::string text_;
  std::string name_;
  std::string bare_name_;
  std::string qualifier_;
};

/// What is known of a binary's instructions. The wanted function is the same throughout an analysis.
struct MarkedCode {
  struct Instruction {
    FrameMarks marks;
    std::vector<std::string_view> inlined_names;
  };
  std::map<std::pair<std::uint64_t, std::uint64_t>, Instruction> by_function_and_address;
};

MarkedCode::Instruction mark_instruction(const WantedFunction& wanted, const SampledFunction& function,
                                         bool is_region, const InlineStack& source) {
  MarkedCode::Instruction marked;
  FunctionOrigin origin = function.origin;
  if (!source.empty()) {
    origin.file = source.front().declared_file;
    origin.line = source.front().declared_line;
  }
  const std::string_view symbol = function.symbol.empty() ? function.name : function.symbol;
  marked.marks.is_function = wanted.is(function.name, symbol, origin);
  marked.marks.is_its_region =
      is_region && wanted.is(function.name.substr(0, function.name.find('.')),
                             symbol.substr(0, std::max<std::size_t>(symbol.find('.'), 1)), origin);
  if (marked.marks.is_its_region) return marked;
  for (const SourcePlace& place : source) {
    const std::string name(place.function);
    marked.inlined_names.push_back(place.function);
    const FunctionOrigin inlined{.parameters = parameters_of(place.symbol),
                                 .owner = std::string(place.owner),
                                 .file = std::string(place.declared_file),
                                 .line = place.declared_line};
    // The outermost is the function itself, whose name is complete in its symbol.
    const std::string_view own_symbol = &place == &source.front() ? symbol : place.symbol;
    marked.marks.is_function = marked.marks.is_function || wanted.is(name, own_symbol, inlined);
  }
  return marked;
}

}  // namespace

MarkedFrames mark_frames(const std::string& wanted, const NamedLocations& named, const SampledRun& run,
                         Binaries& binaries) {
  const WantedFunction wanted_function(wanted);
  MarkedFrames marked;
  std::set<std::string_view> names;
  for (const NamedLocations::Place& place : named.places) {
    const NamedLocations::Function& classes = named.functions[place.function];
    const SampledFunction& function = run.functions.at(classes.key);
    FrameMarks& marks = marked.of_locations.emplace_back();
    marks.starts_mpi = function.symbol.ends_with("MPI_Init") || function.symbol.ends_with("MPI_Init_thread");
    marks.is_truncation = function.name == truncated_stack_name;
    if (wanted.empty()) continue;
    Binary& binary = binaries.at(classes.key.module);
    const auto [entry, is_new] =
        binary.cached<MarkedCode>().by_function_and_address.try_emplace({classes.key.address, place.address});
    if (is_new) {
      const bool has_source = function.has_loops_analysed && binary.elf && place.address != no_function;
      entry->second = mark_instruction(
          wanted_function, function, classes.is_outlined_region,
          has_source ? binary.cached<CodeAnalyzer>(*binary.elf).source_at(place.address) : InlineStack());
    }
    marks.add(entry->second.marks);
    if (!function.symbol.empty()) names.insert(function.name);
    names.insert(entry->second.inlined_names.begin(), entry->second.inlined_names.end());
  }
  for (const std::string_view name : names) {
    if (!name.empty()) marked.names.insert(without_clone_suffixes(name));
  }
  return marked;
}

}  // namespace headroom
