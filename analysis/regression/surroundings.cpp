#include "analysis/regression/surroundings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/runs/results.hpp"

namespace headroom {
namespace {

/// Code with less of the time cannot explain a change that the gate would notice.
constexpr double least_coverage_pct = 1;

/// The blank-separated words of `text` that `other` lacks.
std::string words_only_in(const std::string& text, const std::string& other) {
  Texts words = words_of(text);
  std::erase_if(words, [padded = ' ' + other + ' '](const std::string& word) {
    return padded.find(' ' + word + ' ') != std::string::npos;
  });
  return joined(words, " ");
}

/// Users take the digits of an ELF build-id for a commit, so they are never shown. An imported run may have
/// words in their place.
Difference other_build(std::string what, const std::string& file, const std::string& old_id,
                       const std::string& id) {
  if (old_id == id) return {};
  const auto in_words = [&](const std::string& own, const char* otherwise) {
    const std::string build = contains(own, " ") ? own : otherwise;
    return file.empty() ? build : fmt::format("{} ({})", file, build);
  };
  return {std::move(what), in_words(old_id, "one build"), in_words(id, "another build")};
}

void add_once(std::vector<Difference>& differences, Difference added) {
  const bool is_listed = std::ranges::any_of(differences, [&](const Difference& other) {
    return other.what == added.what && other.before == added.before && other.after == added.after;
  });
  if (!is_listed && added.before != added.after) differences.push_back(std::move(added));
}

void add_build_differences(const RunGroup& before, const RunGroup& after,
                           std::vector<Difference>& differences) {
  const auto file_name = [](const CompileOptionsRow& unit) { return base_name(unit.file); };
  const std::vector<CompileOptionsRow> old_units =
      before.tables->rows<CompileOptionsRow>(before.runs.front());
  for (const CompileOptionsRow& unit : after.tables->rows<CompileOptionsRow>(after.runs.front())) {
    const auto old = std::ranges::find(old_units, file_name(unit), file_name);
    if (old == old_units.end() || std::fmax(unit.coverage_pct, old->coverage_pct) < least_coverage_pct)
      continue;
    if (!old->compiler.empty() && !unit.compiler.empty())
      add_once(differences, {"compiler", old->compiler, unit.compiler});
    const std::string& old_flags = old->flags;
    const std::string& flags = unit.flags;
    if (!old_flags.empty() && !flags.empty())
      add_once(differences, {"flags", words_only_in(old_flags, flags), words_only_in(flags, old_flags)});
  }
}

void add_library_differences(const RunGroup& before, const RunGroup& after,
                             std::vector<Difference>& differences) {
  struct Library {
    std::string file, build_id;
    double coverage_pct = 0;
  };
  const auto libraries_of = [](const RunGroup& group) {
    std::map<std::string, Library> by_stem;
    for (const FunctionRow& function : group.tables->rows<FunctionRow>(group.runs.front())) {
      const std::string& module = function.module;
      if (module.find(".so") == std::string::npos || function.build_id.empty()) continue;
      Library& library = by_stem[module.substr(0, module.find(".so"))];
      library.file = module;
      library.build_id = function.build_id;
      library.coverage_pct += function.self_pct;
    }
    return by_stem;
  };
  const auto old_libraries = libraries_of(before);
  for (const auto& [stem, library] : libraries_of(after)) {
    const auto old = old_libraries.find(stem);
    if (old == old_libraries.end() ||
        std::max(library.coverage_pct, old->second.coverage_pct) < least_coverage_pct)
      continue;
    add_once(differences, library.file == old->second.file
                              ? other_build("library", library.file, old->second.build_id, library.build_id)
                              : Difference{"library", old->second.file, library.file});
  }
}

void add_summary_differences(const RunGroup& before, const RunGroup& after,
                             std::vector<Difference>& differences) {
  const auto values = [&](const char* key) {
    return std::pair(summary_value(*before.tables, before.runs.front(), key),
                     summary_value(*after.tables, after.runs.front(), key));
  };
  const auto [old_settings, settings] = values("environment");
  add_once(differences,
           {"environment", words_only_in(old_settings, settings), words_only_in(settings, old_settings)});
  constexpr std::pair<const char*, const char*> labels[] = {{"threads", "number of working threads"},
                                                            {"model_name", "CPU model"},
                                                            {"machine", "machine"},
                                                            {"os_version", "kernel"},
                                                            {"affinity", "CPU affinity"},
                                                            {"hyperthreading", "hyperthreading"},
                                                            {"frequency_governor", "frequency governor"},
                                                            {"max_frequency", "maximal frequency"},
                                                            {"huge_pages", "huge pages"},
                                                            {"sampling_frequency", "sampling frequency"}};
  for (const auto& [key, label] : labels) {
    const auto [old_value, value] = values(key);
    if (!old_value.empty() && !value.empty()) add_once(differences, {label, old_value, value});
  }
  if (const auto [old_id, id] = values("build_id"); !old_id.empty() && !id.empty())
    add_once(differences, other_build("program", "", old_id, id));
}

}  // namespace

std::vector<Difference> differences_around(const RunGroup& before, const RunGroup& after) {
  std::vector<Difference> differences;
  add_build_differences(before, after, differences);
  add_library_differences(before, after, differences);
  add_summary_differences(before, after, differences);
  return differences;
}

}  // namespace headroom
