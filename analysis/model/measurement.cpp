#include "analysis/model/measurement.hpp"

#include <algorithm>
#include <cmath>

namespace headroom {
namespace {

/// That of an MPI library may be busy, also in the C library, but does none of the program's work. The
/// sampling signal can even wake it from poll() so often that it looks busy there.
bool is_progress_thread(const ThreadLoad& thread) {
  const auto time_in = [&](Category category) { return thread.category_times[index_of(category)]; };
  using enum Category;
  const double work = time_in(binary) + time_in(libraries) + time_in(math) + time_in(openmp);
  const bool only_polls = thread.io_may_be_mpi && work == 0 && time_in(io) > thread.time / 2;
  return !thread.runs_regions && (only_polls || time_in(mpi) > std::max(9 * work, thread.time / 4));
}

}  // namespace

Indices System::working_among(const std::vector<ThreadLoad>& threads) {
  double busiest = 0;
  for (const ThreadLoad& thread : threads) busiest = std::fmax(busiest, thread.time);
  Indices working;
  std::map<std::int64_t, std::size_t> main_of_process;
  for (std::size_t index = 0; index < threads.size(); ++index) {
    const ThreadLoad& thread = threads[index];
    // In a run of a tenth of a second, the one or two samples of a helper thread would be 1%.
    const bool has_enough_samples = thread.samples >= 5 || 4 * thread.time >= busiest;
    const bool works = thread.time > 0 && 100 * thread.time >= busiest && has_enough_samples;
    if (!works) continue;
    working.push_back(index);
    std::size_t& main = main_of_process.try_emplace(thread.process, index).first->second;
    if (thread.seniority < threads[main].seniority) main = index;
  }
  std::erase_if(working, [&](std::size_t index) {
    return index != main_of_process.at(threads[index].process) && is_progress_thread(threads[index]);
  });
  return working;
}

void Measurement::merge(Measurement&& other) {
  info.diagnostics.merge(other.info.diagnostics);
  for (const auto& [host, boot_ns] : other.system.boot_unix_ns)
    system.boot_unix_ns[host] = std::max(system.boot_unix_ns[host], boot_ns);
  if (!samples) {
    samples = std::move(other.samples);
  } else if (other.samples) {
    samples->merge(std::move(*other.samples));
  }
}

}  // namespace headroom
