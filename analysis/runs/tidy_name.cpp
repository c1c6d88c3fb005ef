#include "analysis/runs/tidy_name.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "analysis/base/text.hpp"

namespace headroom {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view fortran_letters = "abcdefghijklmnopqrstuvwxyz0123456789_";
constexpr const char* main_program = "main program";

bool consists_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

/// Flang puts a capital before each scope: Module, Submodule, host Function, and last the Procedure.
std::optional<std::string> flang_name(std::string_view name) {
  if (name == "_QQmain") return main_program;
  if (!name.starts_with("_Q")) return std::nullopt;
  Texts scopes;
  for (name.remove_prefix(2); name.find_first_of("MSFP") == 0;) {
    const std::size_t end = std::min(name.find_first_not_of(fortran_letters, 1), name.size());
    if (end > 1) scopes.emplace_back(name.substr(1, end - 1));
    if (name[0] == 'P' && end > 1 && end == name.size()) return joined(scopes, "::");
    name.remove_prefix(end);
  }
  return std::nullopt;
}

std::string fortran_name(std::string name) {
  if (name == "MAIN__" || name == "MAIN_") return main_program;
  if (const auto of_flang = flang_name(name)) return *of_flang;
  if (name.starts_with("__") && name.find("_MOD_", 3) != std::string::npos)
    return replaced(name.substr(2), "_MOD_", "::");
  // The others write lower case and end in one underscore. Intel's marks a module and a host; Cray's puts the
  // module last.
  const std::string inner = replaced(name, "_IP_", "_mp_");
  const bool is_fortran = name.size() > 1 && name[0] >= 'a' && name.ends_with('_') && !name.ends_with("__") &&
                          std::ranges::count(name, '$') <= 1 &&
                          consists_of(replaced(inner, "$", ""), fortran_letters);
  if (!is_fortran) return name;
  name = inner.substr(0, inner.size() - 1);
  if (const std::size_t mark = name.find('$'); mark != std::string::npos)
    return name.substr(mark + 1) + "::" + name.substr(0, mark);
  return replaced(name, "_mp_", "::");
}

/// Takes suffixes such as ".isra.0" and ".cold" off the end.
std::string_view without_clone_marks(std::string_view name) {
  constexpr std::array<std::string_view, 10> marks{".constprop", ".isra",  ".part",        ".cold",
                                                   ".lto_priv",  ".llvm",  ".specialized", ".localalias",
                                                   ".__uniq",    ".__part"};
  for (;;) {
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos) return name;
    const std::string_view rest =
        consists_of(name.substr(dot + 1), decimal_digits) ? name.substr(0, dot) : name;
    const auto* const mark =
        std::ranges::find_if(marks, [&](std::string_view one) { return rest.ends_with(one); });
    if (mark == marks.end() || rest.size() == mark->size()) return name;
    name = rest.substr(0, rest.size() - mark->size());
  }
}

std::string region_name(std::string_view owner, const std::string& which) {
  const std::string region = "OpenMP region" + which;
  return owner.empty() ? region : fortran_name(std::string(without_clone_marks(owner))) + " (" + region + ")";
}

/// Intel's classic compilers write L_OWNER_LINE__par_region0_2_0, or __par_loop.
std::optional<std::string> intel_region_name(std::string_view name) {
  const std::string_view head = name.substr(0, std::min(name.find("__par_region"), name.find("__par_loop")));
  const std::size_t line = head.rfind('_') + 1;
  if (head.size() == name.size() || !head.starts_with("L_") || line < 4 ||
      !consists_of(head.substr(line), decimal_digits))
    return std::nullopt;
  return region_name(head.substr(2, line - 3), " at line " + std::string(head.substr(line)));
}

std::optional<std::string> outlined_name(std::string_view name) {
  struct Mark {
    std::string_view text, before_number;
  };
  // GCC; Clang, which with -g moves the body into a second function; Flang; VTune, and the probe.
  constexpr auto marks = std::to_array<Mark>({{"._omp_fn", " "},
                                              {".omp_outlined._debug__", " "},
                                              {".omp_outlined_debug__", " "},
                                              {".omp_outlined", " "},
                                              {"..omp_par", " "},
                                              {"$omp$parallel@", " at line "},
                                              {"$omp$parallel_for@", " at line "},
                                              {"$omp@", " at line "}});
  for (const auto& [text, before_number] : marks) {
    const std::size_t found = name.rfind(text);
    if (found == std::string_view::npos) continue;
    std::string_view number = name.substr(found + text.size());
    while (number.starts_with('.')) number.remove_prefix(1);
    if (!number.empty() && !consists_of(number, decimal_digits)) continue;
    return region_name(name.substr(0, found),
                       number.empty() ? "" : std::string(before_number).append(number));
  }
  return intel_region_name(name);
}

}  // namespace

std::string tidy_name(std::string_view name) {
  if (const auto region = outlined_name(without_clone_marks(name))) return *region;
  // A version starts with a capital, as in GLIBC_2.2.5. A stub keeps its @plt, as it is other code.
  const std::size_t at = std::min(name.find('@'), name.size());
  const std::size_t letter = name.find_first_not_of('@', at);
  const bool is_version = at > 0 && letter < name.size() && name[letter] >= 'A' && name[letter] <= 'Z' &&
                          !contains(name.substr(at), " ");
  return fortran_name(std::string(without_clone_marks(name.substr(0, at))))
      .append(is_version ? "" : name.substr(at));
}

std::string brief_name(std::string text) { return replaced(std::move(text), "(anonymous namespace)::", ""); }

}  // namespace headroom
