#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stages/run_input.hpp"

namespace headroom {

struct InputFormat {
  std::string_view name;
  std::string_view description;  ///< for the message about an input of no known format
  /// The runs that a file or folder itself is, judged by content; none if it is not of this format.
  std::vector<RunInput> (*find_runs)(const std::filesystem::path&);
};

/// The runs that the arguments PATH or NAME=PATH stand for, in order. A folder that is no run itself stands
/// for the runs in its subfolders, or else in its files, in the order of their names. Throws an InputError
/// for an argument that gives no run, and for a file among those that has only the name of a trace or store.
std::vector<RunInput> discover_runs(const std::vector<std::string>& arguments,
                                    std::span<const InputFormat> formats);

/// The entries of a folder that are not hidden, with numbers in names ordered by value.
std::vector<std::filesystem::path> entries_by_name(const std::filesystem::path& folder);

}  // namespace headroom
