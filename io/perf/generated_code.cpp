#include "io/perf/generated_code.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "analysis/base/error.hpp"
#include "io/binary/perf_map.hpp"
#include "io/file/input_file.hpp"
#include "io/recording/layout.hpp"
#include "io/text/utf8.hpp"

namespace headroom::perf {
namespace {

namespace fs = std::filesystem;

/// Anyone can write to /tmp, and process ids come round again. Empty if there is no reason for doubt.
std::string_view doubt_about_map(const struct stat& map, const fs::path& perf_data, const Samples& samples) {
  constexpr std::int64_t slack_s = 2;
  struct stat data{};
  ::stat(perf_data.c_str(), &data);
  if (!S_ISREG(map.st_mode)) return "is no plain file";
  if (map.st_uid != data.st_uid && map.st_uid != ::geteuid()) return "belongs to another user";
  TimeSpan all;
  for (const SampledThread& thread : samples.threads) all.cover(thread.seen);
  const auto length_s =
      static_cast<std::int64_t>(all.is_empty() ? 0 : (all.end_ns - all.begin_ns) / 1'000'000'000);
  // The header gives the start. Without it, the time is that of the file's last change.
  const bool knows_start = samples.recorded_unix_s != data.st_mtime;
  const std::int64_t begin_s = samples.recorded_unix_s - (knows_start ? 0 : length_s);
  const bool is_of_run = map.st_mtime >= begin_s - slack_s && map.st_mtime - length_s - slack_s <= begin_s;
  return is_of_run ? "" : "was not last written during the recording";
}

/// Empty if the process has none.
fs::path map_of_process(std::uint32_t pid, const fs::path& perf_data, const std::string& host,
                        bool is_foreign, Samples& samples) {
  fs::path copy = recording::perf_map_path(samples.folder, host, pid);
  if (std::error_code missing; fs::exists(copy, missing)) return copy;
  fs::path original = fmt::format("/tmp/perf-{}.map", pid);
  utsname machine{};
  struct stat status{};
  if (!is_foreign || ::uname(&machine) != 0 || host != machine.nodename ||
      ::lstat(original.c_str(), &status) != 0)
    return {};
  const std::string_view doubt = doubt_about_map(status, perf_data, samples);
  if (doubt.empty()) return original;
  throw InputError("{} {}, so it is not used. If it is that of the recorded process, copy it to {}",
                   original.string(), doubt, copy.string());
}

std::string shown_name(std::string_view written) {
  constexpr std::size_t longest_name = 4096;
  std::string name = valid_utf8(std::string(written.substr(0, longest_name)));
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, ' ');
  return name;
}

}  // namespace

bool is_anonymous_memory(std::string_view path) {
  constexpr std::array starts{
      "//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
  return std::ranges::any_of(starts, [&](const char* start) { return path.starts_with(start); });
}

void name_generated_code(const fs::path& perf_data, const std::string& host, bool is_foreign,
                         Binaries& binaries, Samples& samples) {
  constexpr std::uint64_t most_map_bytes = 1 << 30;
  std::map<std::uint32_t, std::vector<Location*>> locations_of_pid;
  for (Location& location : samples.locations) {
    if (const std::uint32_t pid = samples.files[location.file].anonymous_in_pid; pid != 0)
      locations_of_pid[pid].push_back(&location);
  }
  if (locations_of_pid.empty()) return;
  const auto file = static_cast<std::uint32_t>(samples.files.size());
  samples.files.push_back({.path = std::string(generated_code_name)});
  Binary& generated = binaries.find(samples.files.back(), samples.folder, samples.recorded_unix_s).binary;
  for (const auto& [pid, locations] : locations_of_pid) {
    try {
      const fs::path path = map_of_process(pid, perf_data, host, is_foreign, samples);
      if (path.empty()) continue;
      const std::string text = read_file(path, most_map_bytes);
      const PerfMap map(text);
      for (Location* location : locations) {
        if (const std::string_view name = map.name_at(location->offset); !name.empty())
          *location = {file, generated.add_function(shown_name(name))};
      }
      if (map.first_bad_line() == 0) continue;
      samples.diagnostics.add(Severity::note, "damaged_perf_map",
                              fmt::format("{}:{}: expected START SIZE NAME, with both numbers in "
                                          "hexadecimal; such lines are left out",
                                          path.string(), map.first_bad_line()));
    } catch (const InputError& error) {
      samples.diagnostics.add(Severity::warning, "unused_perf_map", error.what());
    }
  }
}

}  // namespace headroom::perf
