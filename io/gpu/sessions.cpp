#include "io/gpu/sessions.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "io/file/paths.hpp"
#include "io/text/letter_case.hpp"

namespace headroom::gpu {
namespace {

namespace fs = std::filesystem;

/// A recording has thousands of files, so only those with a likely name are opened.
void list_candidates(const fs::path& folder, int depth, std::vector<fs::path>& files) {
  static const std::set<std::string> endings{".csv", ".tsv", ".sqlite", ".sqlite3", ".db", ".nsys-rep"};
  if (::access(folder.c_str(), R_OK | X_OK) != 0) return;
  for (const fs::path& entry : entries_by_name(folder)) {
    std::error_code ignored;
    if (endings.contains(lower_case(entry.extension().string()))) {
      files.push_back(entry);
    } else if (depth > 0 && fs::is_directory(entry, ignored)) {
      list_candidates(entry, depth - 1, files);
    }
  }
}

/// The tools append the kind of table to the name of the session: "report1_cuda_gpu_trace.csv".
std::string session_name(const fs::path& file) {
  std::string name = fs::path(file).replace_extension().string();
  for (const std::string_view table : {"cuda_gpu_trace", "gputrace", "kernel_trace", "memory_copy_trace"}) {
    const std::size_t at = lower_case(name).rfind(table);
    if (at != std::string::npos && name.find('/', at) == std::string::npos) name.erase(at, table.size());
  }
  name.erase(name.find_last_not_of("_/") + 1);
  return name;
}

}  // namespace

Sessions find_sessions(const fs::path& path, int depth) {
  const bool is_folder = fs::is_directory(path);
  std::vector<fs::path> files;
  if (is_folder) list_candidates(path, depth, files);
  if (!is_folder) files.push_back(path);

  Sessions found;
  // A session's files have one name, and one tool wrote them.
  std::map<std::pair<Format, std::string>, std::size_t> session_of_name;
  for (const fs::path& file : files) {
    const Format format = format_of(file);
    if (format == Format::none) continue;
    const std::string name = session_name(is_folder ? file.lexically_relative(path) : file.filename());
    const bool is_nsys = is_of_nsys(format);
    const Format tool = is_nsys                   ? Format::nsys_sqlite
                        : format == Format::rocpd ? format
                                                  : Format::rocprof_kernels;
    const auto [entry, is_new] = session_of_name.try_emplace({tool, name}, found.sessions.size());
    if (is_new) found.sessions.push_back({name.empty() ? file.stem().string() : name});
    auto& own = found.sessions[entry->second].files;
    // `nsys stats` leaves a database beside its tables, and that has more.
    if (format == Format::nsys_sqlite) own.clear();
    if (is_nsys ? own.empty() : std::ranges::count(own, format, &std::pair<fs::path, Format>::second) == 0)
      own.emplace_back(file, format);
  }
  for (const fs::path& file : files) {
    if (file.extension() == ".nsys-rep" &&
        !session_of_name.contains({Format::nsys_sqlite, session_name(file.lexically_relative(path))}))
      found.unexported.push_back(file);
  }
  std::ranges::stable_partition(found.sessions,
                                [](const Session& each) { return is_database(each.format()); });
  return found;
}

}  // namespace headroom::gpu
