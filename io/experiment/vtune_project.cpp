#include "io/experiment/vtune_project.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/runs/secrets.hpp"
#include "io/experiment/words.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/project.hpp"

namespace headroom::experiment {
namespace {

/// By a part of the analysis type's name; the first that fits counts.
constexpr std::pair<std::string_view, std::string_view> analysis_codes[] = {
    {"advanced", "ah"}, {"concurrency", "cc"}, {"locks", "lw"},    {"threading", "tr"}, {"hpc", "hpc"},
    {"uarch", "ue"},    {"consumption", "mc"}, {"snapshot", "ps"}, {"", "hs"}};

std::string result_pattern_of(const vtune::Project& project) {
  constexpr std::string_view placeholder = "{at}";
  std::string pattern = project.result_pattern.empty() ? "r@@@{at}" : project.result_pattern;
  const auto* const code = std::ranges::find_if(analysis_codes, [&](const auto& entry) {
    return project.analysis.find(entry.first) != std::string::npos;
  });
  if (const std::size_t at = pattern.find(placeholder); at != std::string::npos)
    pattern.replace(at, placeholder.size(), code->second);
  return pattern;
}

bool is_remote(const vtune::Project& project) { return project.connection != "localhost"; }

Configuration launch_of(const vtune::Project& project, const Experiment& experiment) {
  if (project.program.empty())
    throw InputError("{} names no application to launch; choose one in VTune", experiment.file.string());
  Configuration run{.directory = (experiment.base / project.working_folder).lexically_normal()};
  try {
    run.command = split_words(project.arguments);
  } catch (const InputError&) {
    throw InputError(
        "{}: the application's parameters have an open quote, or one of <>|&; outside quotes, and no "
        "shell reads them. Launch a script instead: {}",
        experiment.file.string(), masked_line(project.arguments));
  }
  // A relative program is looked for from the working folder, and then from the project's.
  const std::filesystem::path beside_project = experiment.base / project.program;
  const bool is_beside_project = !exists(run.directory / project.program) && is_regular_file(beside_project);
  run.command.insert(run.command.begin(),
                     is_beside_project ? beside_project.lexically_normal().string() : project.program);
  return run;
}

std::string attach_option(const vtune::Project& project, const Experiment& experiment) {
  // The id of a process elsewhere means another process here.
  const bool has_id = parse_number(project.process_id) > 0 && !is_remote(project);
  if (!has_id && project.process_name.empty()) {
    throw InputError("{} names no process on this machine to attach to; give its name in VTune",
                     experiment.file.string());
  }
  return "--attach=" + (has_id ? project.process_id : project.process_name);
}

void add_analysis_options(const vtune::Project& project, Experiment& experiment) {
  Texts& options = experiment.analysis.options;
  for (const std::string& folder : project.search_folders) {
    if (std::error_code ignored; is_directory(experiment.base / folder, ignored)) {
      options.push_back("--search=" + (experiment.base / folder).string());
    } else {
      experiment.notes.push_back(
          fmt::format("the search folder {} is not on this machine, and is left out", folder));
    }
  }
  for (const auto& [kind, bounds] :
       {std::pair("usage", project.usage_thresholds), {"frame", project.frame_thresholds}}) {
    if (bounds.empty()) continue;
    if (bounds.front() < 0 || !std::ranges::is_sorted(bounds))
      throw InputError("{}: the {} thresholds must rise from 0", experiment.file.string(), kind);
    options.push_back(fmt::format("--{}-thresholds={}", kind, fmt::join(bounds, ",")));
  }
}

void note_what_is_left_out(vtune::Project& project, Texts& notes) {
  if (is_remote(project))
    notes.push_back(
        fmt::format("the project's connection {} is not opened: the workload runs here", project.connection));
  if (!project.analysis.empty() && project.analysis.find("hotspots") == std::string::npos)
    notes.push_back(
        fmt::format("headroom makes its own analysis in place of VTune's '{}'", project.analysis));
  for (const char* setting : {"customCollector", "wrapperScriptPath", "wrapperScriptContent", "cpuMask"}) {
    if (!project.context[setting].empty())
      notes.push_back(fmt::format("the project's {} is not used", setting));
  }
  if (project.context["followChild"] == "false") notes.emplace_back("child processes are recorded too");
  if (project.workload != "system" && project.context["analyzeSystemWide"] == "true")
    notes.emplace_back("only the workload is recorded, not the rest of the system");
}

}  // namespace

void read_vtune_project(Experiment& experiment) {
  vtune::Project project = vtune::read_project(experiment.file.string(), experiment.text);
  experiment.name = experiment.file.stem().string();
  experiment.result_pattern = result_pattern_of(project);
  experiment.configurations = {project.workload == "launch" ? launch_of(project, experiment)
                                                            : Configuration{.directory = experiment.base}};
  if (project.workload == "attach") experiment.record_options.push_back(attach_option(project, experiment));
  if (project.workload == "system") experiment.record_options.emplace_back("--system-wide");
  if (const double megabytes = parse_number(project.context["dataLimit"]); megabytes >= 1)
    experiment.record_options.push_back(fmt::format("--data-limit={:.0f}", megabytes));
  note_what_is_left_out(project, experiment.notes);
  add_analysis_options(project, experiment);
}

}  // namespace headroom::experiment
