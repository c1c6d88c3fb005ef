#include "jobs/record/perf_maps.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <tuple>

#include "analysis/base/error.hpp"
#include "io/file/pending_file.hpp"
#include "io/recording/jit_dump.hpp"
#include "io/recording/layout.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/process.hpp"

namespace headroom::jobs {
namespace {

/// Anyone may write to /tmp, and so put another file or a link there.
std::optional<Descriptor> open_own_file(const std::string& path, timespec written_since = {}) {
  const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (number < 0) return std::nullopt;
  Descriptor file(number);
  struct stat status{};
  if (::fstat(number, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != ::geteuid() ||
      status.st_nlink != 1 ||
      std::tie(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) <
          std::tie(written_since.tv_sec, written_since.tv_nsec))
    return std::nullopt;
  return file;
}

}  // namespace

std::vector<std::string> keep_perf_maps(const std::filesystem::path& folder,
                                        const probe::SampleWriter& samples, timespec start) {
  std::vector<std::string> warnings;
  auto dumps_of_pid = samples.jit_dumps();
  for (const std::uint32_t pid : samples.sampled_processes()) {
    Privacy privacy;
    std::string dumped_lines;
    for (const std::string& path : dumps_of_pid[pid]) {
      try {
        const std::optional<Descriptor> dump = open_own_file(path);
        if (!dump) throw InputError("it is gone, or is not a regular file of your own");
        dumped_lines += recording::perf_map_of_jit_dump(dump->path());
        privacy.add(path);
      } catch (const InputError& error) {
        warnings.push_back(fmt::format("{} gives generated code no names: {}", path, error.what()));
      }
    }
    const std::string path = fmt::format("/tmp/perf-{}.map", pid);
    const std::optional<Descriptor> map = open_own_file(path, start);
    if (!map && dumped_lines.empty()) continue;
    if (map) privacy.add(path);
    PendingFile copy(recording::perf_map_path(folder, host_name(), pid), privacy);
    copy.append(dumped_lines);
    std::string piece(1 << 20, '\0');
    for (ssize_t bytes = 0; map && (bytes = ::read(map->number(), piece.data(), piece.size())) > 0;)
      copy.append({piece.data(), static_cast<std::size_t>(bytes)});
    copy.commit();
  }
  return warnings;
}

timespec file_time_now() {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return time;
}

}  // namespace headroom::jobs
