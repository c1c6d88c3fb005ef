#include "io/gpu/gpu_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/paths.hpp"
#include "io/sqlite/database.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"

namespace headroom::gpu {
namespace {

Format format_of_header(std::string_view line) {
  const auto has = [&](std::string_view word) { return line.find(word) != std::string_view::npos; };
  if (has("grdx") && has("duration")) return Format::nsys_csv;
  // A counter collection repeats each dispatch for every counter.
  if (!has("start_timestamp") || has("counter_name")) return Format::none;
  return has("kernel_name") ? Format::rocprof_kernels
         : has("direction") ? Format::rocprof_copies
                            : Format::none;
}

/// rocprofv3 writes PID_results.db, or with -o NAME, NAME_results.db.
bool has_name_of_rocpd(const std::filesystem::path& path) {
  return path.filename().string().ends_with("_results.db");
}

Format format_of_database(const std::filesystem::path& path) {
  constexpr std::uint64_t bytes_up_to_tables = 1 << 20;
  try {
    if (is_nsys_database(path)) return Format::nsys_sqlite;
    // A program's own database may end in _results.db too, but hardly after a number.
    const bool has_default_name = has_name_of_rocpd(path) && leading_number(path.filename().string());
    return has_default_name || is_rocpd_database(path) ? Format::rocpd : Format::none;
  } catch (const InputError&) {
    const std::string start = InputFile(path).read(0, bytes_up_to_tables);
    if (contains(start, "rocpd_")) return Format::rocpd;
    if (contains(start, "StringIds")) return Format::nsys_sqlite;
    throw;
  }
}

}  // namespace

Format format_of(const std::filesystem::path& path) {
  constexpr std::uint64_t bytes_up_to_header = 16 << 10;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return Format::none;
  try {
    if (sqlite::is_database_file(path)) return format_of_database(path);
    if (has_name_of_rocpd(path)) return Format::rocpd;
    const std::string start = lower_case(InputFile(path).read(0, bytes_up_to_header));
    for (const std::string_view line : lines_of(start)) {
      if (const Format format = format_of_header(line); format != Format::none) return format;
    }
    return Format::none;
  } catch (const InputError&) {
    if (has_name_of_rocpd(path)) return Format::rocpd;
    return path.extension() == ".sqlite" ? Format::nsys_sqlite : Format::none;
  }
}

CapturesByGuid read_captures(const Files& files) {
  CapturesByGuid captures;
  for (const auto& [path, format] : files) {
    if (format == Format::nsys_sqlite) read_nsys_database(path, captures[""]);
    if (format == Format::nsys_csv) read_nsys_csv(path, captures[""]);
    if (format == Format::rocpd) read_rocpd_database(path, captures);
    if (format == Format::rocprof_kernels) read_rocprof_kernels(path, captures);
    if (format == Format::rocprof_copies) read_rocprof_copies(path, captures);
  }
  std::erase_if(captures, [](const auto& entry) { return entry.second.operations.empty(); });
  // The processes in one file were traced alike.
  const auto traces = [&](bool GpuCapture::* work, Format table) {
    return std::ranges::count(files, table, &Files::value_type::second) > 0 ||
           std::ranges::any_of(captures, [&](const auto& entry) { return entry.second.*work; });
  };
  const bool traces_kernels = traces(&GpuCapture::traces_kernels, Format::rocprof_kernels);
  const bool traces_copies = traces(&GpuCapture::traces_copies, Format::rocprof_copies);
  for (auto& [guid, capture] : captures) {
    capture.traces_kernels = traces_kernels;
    capture.traces_copies = traces_copies;
  }
  return captures;
}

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
