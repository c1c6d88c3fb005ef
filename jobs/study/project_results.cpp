#include "jobs/study/project_results.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "jobs/study/progress.hpp"

namespace headroom::jobs {
namespace {

/// The pattern's text before its counter, the counter's width, and the text after it.
struct ResultNaming {
  explicit ResultNaming(const std::string& pattern) {
    const std::size_t at = std::min(pattern.find('@'), pattern.size());
    digits = std::min(pattern.find_first_not_of('@', at), pattern.size()) - at;
    prefix = stem_for(pattern.substr(0, at));
    suffix = pattern.substr(at + digits);
  }

  /// Without a counter in the pattern, the first result goes by the pattern alone.
  std::string name(std::int64_t number) const {
    return digits == 0 && number == 0
               ? prefix
               : fmt::format("{}{:0{}}{}", prefix, number, std::max<std::size_t>(digits, 1), suffix);
  }

  std::optional<std::int64_t> number(const std::string& name) const {
    if (!name.starts_with(prefix)) return std::nullopt;
    return name == prefix ? 0 : leading_number(name.substr(prefix.size()));
  }

  std::string prefix;
  std::size_t digits = 0;
  std::string suffix;
};

}  // namespace

void list_results(experiment::Experiment& project, const std::filesystem::path& folder) {
  if (!project.is_project()) return;
  const ResultNaming naming(project.result_pattern);
  std::vector<experiment::Configuration>& results = project.configurations = {};
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "jobs", no_folder)) {
    const std::string name = entry.path().stem();
    if (entry.path().extension() == ".settings" && name != "analysis" && naming.number(name))
      results.push_back({.name = name, .is_earlier_result = true});
  }
  std::ranges::sort(results, {},
                    [&](const auto& result) { return std::pair(naming.number(result.name), result.name); });
}

void add_next_result(experiment::Experiment& project, const std::filesystem::path& folder,
                     std::optional<std::int64_t> duration_s, const Notify& notify) {
  if (duration_s && !(project.is_project() && project.configurations.front().command.empty()))
    throw InputError(
        "--duration is for a VTune project that attaches or is system-wide; a launch is recorded to its end");
  if (!project.is_project()) return;
  if (duration_s) project.record_options.push_back(fmt::format("--duration={}", *duration_s));
  for (const std::string& note : project.notes) notify("note: " + note);

  experiment::Configuration next = project.configurations.front();
  list_results(project, folder);
  std::vector<experiment::Configuration>& results = project.configurations;
  const ResultNaming naming(project.result_pattern);
  next.name = naming.name(results.empty() ? 0 : *naming.number(results.back().name) + 1);
  if (!results.empty() && !failure_of(Study(project, folder).trials.back()).empty()) {
    next.name = results.back().name;
    results.pop_back();
  }
  results.push_back(std::move(next));
}

}  // namespace headroom::jobs
