#include "analysis/calls/namesakes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "analysis/base/text.hpp"

namespace headroom {
namespace {

/// A function's own code, or an inlined copy of it.
struct Appearance {
  std::string name;
  FunctionOrigin origin;
  bool is_inlined = false;

  auto operator<=>(const Appearance&) const = default;

  bool is_clone() const { return without_clone_suffixes(name) != name; }
  const std::string& file() const { return origin.file.empty() ? origin.unit : origin.file; }
};

template <class Value>
bool are_known_to_differ(const Value& left, const Value& right) {
  return left != Value{} && right != Value{} && left != right;
}

bool are_different_functions(const Appearance& left, const Appearance& right) {
  const FunctionOrigin& one = left.origin;
  const FunctionOrigin& other = right.origin;
  if (are_known_to_differ(one.parameters, other.parameters) || are_known_to_differ(one.owner, other.owner))
    return true;
  const bool has_inlined = left.is_inlined || right.is_inlined;
  if (!one.file.empty() && !other.file.empty()) {
    // GCC records no parameters for an inlined function with internal linkage.
    const bool lacks_parameters = one.parameters.empty() || other.parameters.empty();
    return one.file != other.file ||
           (has_inlined && lacks_parameters && are_known_to_differ(one.line, other.line));
  }
  if (has_inlined) return false;
  if (one.unit == other.unit)
    return one.unit.empty() && left.name == right.name && are_known_to_differ(one.address, other.address);
  // The clones of a global function are local symbols.
  return !(one.unit.empty() && right.is_clone()) && !(other.unit.empty() && left.is_clone());
}

/// All that is known of one function; the first is the one of which most is known.
using Appearances = std::vector<const Appearance*>;

std::vector<Appearances> functions_among(Appearances all) {
  std::ranges::stable_sort(all, {}, [](const Appearance* one) {
    return std::tuple(one->origin.file.empty(), one->origin.parameters.empty(), one->is_clone(),
                      one->is_inlined);
  });
  std::vector<Appearances> functions;
  for (const Appearance* next : all) {
    const auto differs = [&](const Appearance* known) { return are_different_functions(*known, *next); };
    auto function = std::ranges::find_if(functions, [&](const Appearances& known) {
      return !next->origin.unit.empty() && std::ranges::any_of(known, [&](const Appearance* one) {
        return one->origin.unit == next->origin.unit && !differs(one);
      });
    });
    if (function == functions.end()) {
      function = std::ranges::find_if(
          functions, [&](const Appearances& known) { return std::ranges::none_of(known, differs); });
    }
    (function == functions.end() ? functions.emplace_back() : *function).push_back(next);
  }
  return functions;
}

/// From the briefest; empty for one that this function cannot have.
Texts possible_qualifiers(const Appearance& function, std::size_t number) {
  constexpr std::size_t most_path_parts = 8;
  const FunctionOrigin& origin = function.origin;
  const auto bracketed = [](const std::string& text) { return text.empty() ? text : "[" + text + "]"; };
  Texts qualifiers{origin.parameters, bracketed(origin.owner)};
  for (std::size_t parts = 1; parts <= most_path_parts; ++parts) {
    const std::string file = path_tail(function.file(), parts);
    qualifiers.push_back(bracketed(file));
    qualifiers.push_back(
        origin.parameters.empty() || file.empty() ? "" : origin.parameters + " " + bracketed(file));
  }
  qualifiers.push_back(origin.line == 0 ? ""
                                        : fmt::format("[{}:{}]", path_tail(origin.file, 1), origin.line));
  qualifiers.push_back(origin.address == 0 ? "" : fmt::format("[{:#x}]", origin.address));
  qualifiers.push_back(fmt::format("[#{}]", number));
  return qualifiers;
}

Texts qualifiers_of(const std::vector<Appearances>& functions) {
  Texts chosen(functions.size());
  if (functions.size() == 1) return chosen;
  std::vector<Texts> possible;
  std::map<std::string, std::set<std::size_t>> holders;
  for (const Appearances& function : functions) {
    const std::size_t index = possible.size();
    for (const std::string& qualifier :
         possible.emplace_back(possible_qualifiers(*function.front(), index + 1)))
      holders[qualifier].insert(index);
  }
  const auto is_nowhere = [](const Appearances& function) { return function.front()->file().empty(); };
  const bool has_one_global = std::ranges::count_if(functions, is_nowhere) == 1;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (has_one_global && is_nowhere(functions[index]) && functions[index].front()->origin.parameters.empty())
      continue;
    chosen[index] = *std::ranges::find_if(possible[index], [&](const std::string& qualifier) {
      return !qualifier.empty() && holders[qualifier].size() == 1;
    });
  }
  return chosen;
}

class Namesakes {
 public:
  struct Verdict {
    std::string qualifier;
    std::string file;
  };

  /// The verdict is empty until judge() is called, and stays at its address.
  const Verdict* enter(const std::string& module, Appearance appearance) {
    std::string& file = appearance.origin.file;
    if (contains(file, "..")) file = std::filesystem::path(file).lexically_normal();
    // The report hides anonymous namespaces, and GCC does not name them for inlined functions.
    const std::string name = replaced(without_clone_suffixes(appearance.name), "(anonymous namespace)::", "");
    return &by_name_[{module, name}][std::move(appearance)];
  }

  void judge() {
    for (auto& [name, verdicts] : by_name_) {
      Appearances all;
      for (const auto& [appearance, verdict] : verdicts) all.push_back(&appearance);
      const std::vector<Appearances> functions = functions_among(std::move(all));
      const Texts qualifiers = qualifiers_of(functions);
      for (std::size_t index = 0; index < functions.size(); ++index) {
        for (const Appearance* appearance : functions[index])
          verdicts.at(*appearance) = {qualifiers[index], functions[index].front()->file()};
      }
    }
  }

 private:
  std::map<std::pair<std::string, std::string>, std::map<Appearance, Verdict>> by_name_;
};

}  // namespace

std::string without_clone_suffixes(std::string_view name) {
  constexpr std::array<std::string_view, 7> marks{".constprop.", ".isra.", ".part.",       ".cold",
                                                  ".lto_priv.",  ".llvm.", ".specialized."};
  for (const std::string_view mark : marks) name = name.substr(0, name.find(mark));
  return std::string(name);
}

std::string path_tail(std::string_view path, std::size_t parts) {
  std::size_t begin = path.size();
  for (; begin > 0; --begin) {
    if ((path[begin - 1] == '/' || path[begin - 1] == '\\') && --parts == 0) break;
  }
  return std::string(path.substr(begin));
}

void qualify_namesakes(Profile& profile) {
  Namesakes namesakes;
  std::vector<std::pair<FunctionPlace*, const Namesakes::Verdict*>> places;
  const auto enter = [&](FunctionPlace& place) {
    places.emplace_back(&place, namesakes.enter(place.module, {place.name, place.origin}));
  };
  for (FunctionProfile& function : profile.functions) enter(function.place);
  for (LoopProfile& loop : profile.loops) enter(loop.function);
  for (FunctionBody& body : profile.bodies) enter(body.function);
  std::vector<const Namesakes::Verdict*> of_frame;
  std::vector<StackFrame>& frames = profile.calls.frames_to_rename();
  of_frame.reserve(frames.size());
  for (StackFrame& frame : frames) {
    of_frame.push_back(namesakes.enter(
        frame.module, {frame.name, std::exchange(frame.origin, {}), frame.kind == FrameKind::inlined}));
  }
  namesakes.judge();
  for (const auto& [place, verdict] : places) {
    place->qualifier = verdict->qualifier;
    place->origin.file = verdict->file;
  }
  for (std::size_t index = 0; StackFrame & frame : frames)
    frame.name = qualified_name(frame.name, of_frame[index++]->qualifier);
}

}  // namespace headroom
