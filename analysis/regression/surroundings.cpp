#include "analysis/regression/surroundings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analysis/model/results.hpp"
#include "analysis/model/text.hpp"

namespace headroom {
namespace {

/// Code with less of the time cannot explain a change that the gate would notice.
constexpr double least_coverage_pct = 1;

std::vector<Row> first_run_rows(const RunGroup& group, std::string_view table) {
  return group.tables->rows_of_run(table, group.runs.front());
}

/// The blank-separated words of `text` that `other` lacks.
std::string words_only_in(const std::string& text, const std::string& other) {
  Texts words = words_of(text);
  std::erase_if(words, [padded = ' ' + other + ' '](const std::string& word) {
    return padded.find(' ' + word + ' ') != std::string::npos;
  });
  return joined(words, " ");
}

/// An imported run may have words in place of an ELF build-id.
std::string short_build_id(const std::string& id) {
  return id.find(' ') == std::string::npos ? id.substr(0, 8) : id;
}

void add_once(std::vector<Difference>& differences, Difference added) {
  const bool is_listed = std::ranges::any_of(differences, [&](const Difference& other) {
    return other.what == added.what && other.before == added.before && other.after == added.after;
  });
  if (!is_listed && added.before != added.after) differences.push_back(std::move(added));
}

void add_build_differences(const RunGroup& before, const RunGroup& after,
                           std::vector<Difference>& differences) {
  const auto file_name = [](const Row& unit) { return base_name(unit.text("file")); };
  const std::vector<Row> old_units = first_run_rows(before, "compile_options");
  for (const Row& unit : first_run_rows(after, "compile_options")) {
    const auto old = std::ranges::find(old_units, file_name(unit), file_name);
    if (old == old_units.end() ||
        std::fmax(unit.real("coverage_pct"), old->real("coverage_pct")) < least_coverage_pct)
      continue;
    if (!old->text("compiler").empty() && !unit.text("compiler").empty())
      add_once(differences, {"compiler", old->text("compiler"), unit.text("compiler")});
    const std::string& old_flags = old->text("flags");
    const std::string& flags = unit.text("flags");
    if (!old_flags.empty() && !flags.empty())
      add_once(differences, {"flags", words_only_in(old_flags, flags), words_only_in(flags, old_flags)});
  }
}

void add_library_differences(const RunGroup& before, const RunGroup& after,
                             std::vector<Difference>& differences) {
  struct Library {
    std::string version;
    double coverage_pct = 0;
  };
  const auto libraries_of = [](const RunGroup& group) {
    std::map<std::string, Library> by_stem;
    for (const Row& function : first_run_rows(group, "functions")) {
      const std::string& module = function.text("module");
      if (module.find(".so") == std::string::npos || function.text("build_id").empty()) continue;
      Library& library = by_stem[module.substr(0, module.find(".so"))];
      library.version = fmt::format("{} (build {})", module, short_build_id(function.text("build_id")));
      library.coverage_pct += function.real("self_pct");
    }
    return by_stem;
  };
  const auto old_libraries = libraries_of(before);
  for (const auto& [stem, library] : libraries_of(after)) {
    const auto old = old_libraries.find(stem);
    if (old != old_libraries.end() &&
        std::max(library.coverage_pct, old->second.coverage_pct) >= least_coverage_pct)
      add_once(differences, {"library", old->second.version, library.version});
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
    add_once(differences, {"program build", short_build_id(old_id), short_build_id(id)});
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
