#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

namespace headroom::vtune {

/// The selected workload of a .amplxeproj or .vtuneproj file, and its settings. What it lacks is empty.
struct Project {
  std::string connection;  ///< such as "localhost" or "ssh:user@host"
  std::string workload;    ///< launch, attach or system
  std::string program;
  std::string arguments;
  std::string working_folder;
  std::string process_id;
  std::string process_name;
  std::string result_pattern;  ///< such as "r@@@{at}"
  std::string analysis;        ///< such as "basic_hotspots"
  Texts search_folders;
  Reals usage_thresholds;  ///< the shares of the CPUs from which usage is Ok, Ideal and Over
  Reals frame_thresholds;  ///< the frame rates from which frames are good and fast
  std::map<std::string, std::string> context;
};

/// Whether the text is XML, as no other experiment file is.
bool is_project_text(std::string_view text);
Project read_project(const std::string& file, std::string_view text);

}  // namespace headroom::vtune
