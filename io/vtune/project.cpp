#include "io/vtune/project.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/bag.hpp"

namespace headroom::vtune {
namespace {

/// A project may come from Windows.
std::string last_name_of(const std::string& path) { return path.substr(path.find_last_of("/\\") + 1); }

/// A knob is XML within the text of an element. Empty unless it has all the names.
Reals knob_thresholds(const std::string& file, const pugi::xml_node& root, const char* knob,
                      const Texts& names, double unscaled_unit) {
  const std::string text = bag_value(root.child("engine").child("knobs"), knob);
  if (text.empty()) return {};
  const pugi::xml_document document = parse_bag(fmt::format("{}, within {}", file, knob), text);
  const pugi::xml_node list = document.document_element().child("minValueThresholds");
  Reals values;
  for (const std::string& name : names) {
    const double value = parse_number(list.find_child_by_attribute("name", name.c_str()).child_value());
    values.push_back(bag_value(list, "scaled") == "true" ? value : value / unscaled_unit);
  }
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) ? values : Reals();
}

void add_search_folders(const pugi::xml_node& list, Texts& folders) {
  for (const pugi::xml_node& category : list.children("searchCategory")) {
    for (const pugi::xml_node& entry : category.children("searchDirectory")) {
      const std::string name = bag_value(entry, "name");
      if (!name.empty() && std::ranges::count(folders, name) == 0) folders.push_back(name);
    }
  }
}

void read_workload(const pugi::xml_node& workload, Project& project) {
  project.program = bag_value(workload, "launch_app.app_to_launch");
  if (project.program.empty()) project.program = bag_value(workload, "launch.userapppath");
  project.arguments = bag_value(workload, "launch_app.app_parameters");
  project.working_folder = bag_value(workload, "launch_app.working_folder");
  if (project.working_folder.empty()) {
    project.working_folder = bag_value(workload, "use_app_dir_as_work_dir") == "true"
                                 ? std::filesystem::path(project.program).parent_path().string()
                                 : bag_value(workload, "launch.userappworkdir");
  }
  project.process_id = bag_value(workload, "attach.pid");
  project.process_name = bag_value(workload, "attach.process_name");
  project.result_pattern = last_name_of(bag_value(workload, "result_directory.path"));
  project.context = context_values(workload.child("context"));
  add_search_folders(workload.child("search_directories"), project.search_folders);
}

}  // namespace

bool is_project_text(std::string_view text) {
  const std::size_t start = text.find_first_not_of("\xEF\xBB\xBF\xFF\xFE \t\r\n");
  return start != text.npos && text[start] == '<';
}

Project read_project(const std::string& file, std::string_view text) {
  const pugi::xml_document document = parse_bag(file, text);
  const pugi::xml_node root = document.document_element();
  const pugi::xml_node all = root.child("All_Configurations-All_Platforms");
  const pugi::xml_node target = all.child("target_settings");
  Project project{.connection = bag_value(root, "connectionOption")};
  const pugi::xml_node choices = target.child("selected_workload");
  pugi::xml_node selected = choices.child(project.connection.substr(0, project.connection.find(':')).c_str());
  if (project.connection.empty()) selected = choices.first_child();
  if (project.connection.empty()) project.connection = selected.name();
  const pugi::xml_node workload =
      target.child("workloads").child(selected.name()).child(selected.child_value()).child("workload");
  if (!workload) {
    throw InputError(
        "{} is XML, but selects no workload; expected a .vtuneproj or .amplxeproj file whose target is "
        "configured",
        file);
  }
  // Advisor's projects have the same form, and name a workload for each of its analyses.
  const std::string_view kind = selected.child_value();
  project.workload = kind.starts_with("attach") ? "attach" : kind == "system" ? "system" : "launch";
  read_workload(workload, project);
  if (project.result_pattern.empty())
    project.result_pattern = bag_value(target.child("result_pattern"), selected.name());
  const std::string analysis =
      last_name_of(bag_value(all.child("analysis_type_settings"), "selected_analysis_type_path"));
  project.analysis = analysis.substr(0, analysis.rfind('.'));
  add_search_folders(all.child("searchDirs"), project.search_folders);

  project.usage_thresholds = knob_thresholds(file, root, "utilizationThreshold", {"%Ok", "%Ideal", "%Over"},
                                             parse_number(bag_value(root.child("rdmgr"), "logicalCPUCount")));
  project.frame_thresholds = knob_thresholds(file, root, "frameThreshold", {"%GoodFrame", "%FastFrame"}, 1);
  const Reals rates{parse_number(project.context["slowGoodFrameThreshold"]),
                    parse_number(project.context["goodFastFrameThreshold"])};
  if (project.frame_thresholds.empty() && rates[0] <= rates[1]) project.frame_thresholds = rates;
  return project;
}

}  // namespace headroom::vtune
