#include "jobs/record/perf_maps.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "io/file/pending_file.hpp"
#include "io/recording/layout.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/process.hpp"

namespace headroom::jobs {

void keep_perf_maps(const std::filesystem::path& folder, const std::set<std::uint32_t>& pids,
                    timespec start) {
  for (const std::uint32_t pid : pids) {
    const std::string path = fmt::format("/tmp/perf-{}.map", pid);
    const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (number < 0) continue;
    const Descriptor file(number);
    struct stat status{};
    if (::fstat(number, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != ::geteuid() ||
        status.st_nlink != 1 ||
        std::tie(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) < std::tie(start.tv_sec, start.tv_nsec))
      continue;
    Privacy privacy;
    privacy.add(path);
    PendingFile copy(recording::perf_map_path(folder, host_name(), pid), privacy);
    std::string piece(1 << 20, '\0');
    for (ssize_t bytes = 0; (bytes = ::read(number, piece.data(), piece.size())) > 0;)
      copy.append({piece.data(), static_cast<std::size_t>(bytes)});
    copy.commit();
  }
}

timespec file_time_now() {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return time;
}

}  // namespace headroom::jobs
