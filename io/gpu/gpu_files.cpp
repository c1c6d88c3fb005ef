#include "io/gpu/gpu_files.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/gpu/nsys_sqlite.hpp"
#include "io/gpu/rocpd.hpp"
#include "io/gpu/trace_csv.hpp"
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

}  // namespace headroom::gpu
