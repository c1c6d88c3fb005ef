#include "stages/discover.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "analysis/base/error.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

/// An experiment's folder holds a folder a run, which may hold one a repetition.
constexpr int deepest_nesting = 3;

[[noreturn]] void refuse_input(const fs::path& path, std::span<const InputFormat> formats) {
  if (!fs::exists(path)) throw InputError("{}: no such file or folder", path.string());
  if (!fs::is_directory(path) && !fs::is_regular_file(path))
    throw InputError("{} is a pipe or a device; save its content to a file first", path.string());
  std::vector<std::string_view> expected;
  for (const InputFormat& format : formats) expected.push_back(format.description);
  const char* problem = fs::is_empty(path)       ? "is empty"
                        : fs::is_directory(path) ? "holds no run"
                                                 : "is of no known format";
  throw InputError("{} {}; expected {}", path.string(), problem, fmt::join(expected, ", or "));
}

/// To pass over such a file, if it is damaged, would make another run the reference.
bool is_named_like_a_run(const fs::path& file) {
  const std::string name = file.filename();
  return name.ends_with(".prv") || name.ends_with(".prv.gz") || name.ends_with(".h5");
}

std::vector<RunInput> runs_at(const fs::path& path, std::span<const InputFormat> formats, int depth) {
  for (const InputFormat& format : formats) {
    std::vector<RunInput> runs = format.find_runs(path);
    for (RunInput& run : runs) run.format = format.name;
    if (!runs.empty()) return runs;
  }
  std::vector<RunInput> runs;
  if (!fs::is_directory(path) || depth == deepest_nesting) return runs;
  const std::vector<fs::path> entries = entries_by_name(path);
  for (const bool takes_folders : {true, false}) {
    for (const fs::path& entry : entries) {
      if (fs::is_directory(entry) != takes_folders) continue;
      std::vector<RunInput> found = runs_at(entry, formats, depth + 1);
      if (found.empty() && !takes_folders && is_named_like_a_run(entry)) refuse_input(entry, formats);
      for (RunInput& run : found) {
        if (takes_folders) run.outer_folders.push_back(path);
        runs.push_back(std::move(run));
      }
    }
    if (!runs.empty()) break;
  }
  return runs;
}

std::vector<RunInput> runs_of_argument(const fs::path& path, std::span<const InputFormat> formats) {
  try {
    std::vector<RunInput> runs = runs_at(path, formats, 0);
    if (runs.empty()) refuse_input(path, formats);
    return runs;
  } catch (const fs::filesystem_error& error) {
    // In a folder that is closed to us, the error is about a name that a format has only looked for.
    fs::path closed = error.path1();
    std::error_code cause;
    while (!fs::exists(closed, cause) && cause == std::errc::permission_denied && closed.has_parent_path())
      closed = closed.parent_path();
    throw InputError("cannot read {}: {}", closed.string(), error.code().message());
  }
}

}  // namespace

std::vector<RunInput> discover_runs(const std::vector<std::string>& arguments,
                                    std::span<const InputFormat> formats) {
  std::vector<RunInput> all;
  for (const std::string& argument : arguments) {
    // A name may hold '=' too, so the path starts after the first one that leaves an existing path.
    std::size_t path_start = 0;
    std::error_code ignored;
    while (!fs::exists(argument.substr(path_start), ignored) &&
           argument.find('=', path_start) != std::string::npos)
      path_start = argument.find('=', path_start) + 1;
    const std::string name = argument.substr(0, path_start == 0 ? 0 : path_start - 1);
    const fs::path path = argument.substr(path_start);

    std::vector<RunInput> runs = runs_of_argument(path, formats);
    for (RunInput& run : runs) {
      if (!name.empty()) run.name = runs.size() == 1 ? name : name + "/" + run.name;
      all.push_back(std::move(run));
    }
  }
  return all;
}

std::vector<fs::path> entries_by_name(const fs::path& folder) {
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  std::ranges::sort(
      entries, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return entries;
}

}  // namespace headroom
