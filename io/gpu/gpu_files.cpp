#include "io/gpu/gpu_files.hpp"

#include "analysis/model/error.hpp"
#include "io/file/input_file.hpp"
#include "io/gpu/nsys_sqlite.hpp"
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

}  // namespace

Format format_of(const std::filesystem::path& path) {
  constexpr std::uint64_t bytes_up_to_header = 16 << 10;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return Format::none;
  try {
    if (sqlite::is_database_file(path)) return is_nsys_database(path) ? Format::nsys_sqlite : Format::none;
    const std::string start = lower_case(InputFile(path).read(0, bytes_up_to_header));
    for (const std::string_view line : lines_of(start)) {
      if (const Format format = format_of_header(line); format != Format::none) return format;
    }
    return Format::none;
  } catch (const InputError&) {
    // Reading it then names the damage.
    return path.extension() == ".sqlite" ? Format::nsys_sqlite : Format::none;
  }
}

void read_into(const std::filesystem::path& path, Format format, GpuCapture& capture) {
  if (format == Format::nsys_sqlite) read_nsys_database(path, capture);
  if (format == Format::nsys_csv) read_nsys_csv(path, capture);
  if (format == Format::rocprof_kernels) read_rocprof_kernels(path, capture);
  if (format == Format::rocprof_copies) read_rocprof_copies(path, capture);
}

}  // namespace headroom::gpu
