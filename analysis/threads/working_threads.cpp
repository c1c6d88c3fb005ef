#include "analysis/threads/working_threads.hpp"

#include <algorithm>

namespace headroom {
namespace {

/// That of an MPI library may be busy, also in the C library, but does none of the program's work.
bool is_progress_thread(const ThreadSummary& thread) {
  const auto period_in = [&](Category category) { return thread.category_periods[index_of(category)]; };
  const double work = period_in(Category::binary) + period_in(Category::libraries) +
                      period_in(Category::math) + period_in(Category::openmp);
  return period_in(Category::mpi) > std::max(9 * work, static_cast<double>(thread.self.period) / 4) &&
         thread.regions.empty();
}

}  // namespace

std::vector<const ThreadSummary*> working_threads(const RankSummary& rank) {
  std::uint64_t busiest = 0;
  for (const auto& [tid, thread] : rank.threads) busiest = std::max(busiest, thread.self.period);
  std::vector<const ThreadSummary*> working;
  for (const auto& [tid, thread] : rank.threads) {
    // In a run of a tenth of a second, the one or two samples of a helper thread would be 1%.
    const bool has_enough_samples = thread.self.samples >= 5 || thread.self.period * 4 >= busiest;
    if (is_working_time(static_cast<double>(thread.self.period), static_cast<double>(busiest)) &&
        has_enough_samples)
      working.push_back(&thread);
  }
  // Thread ids wrap around, so the oldest thread is not always the one with the lowest.
  std::ranges::stable_sort(working, {}, [](const ThreadSummary* thread) { return thread->seen.begin_ns; });
  std::erase_if(working, [main = working.empty() ? nullptr : working.front()](const ThreadSummary* thread) {
    return thread != main && is_progress_thread(*thread);
  });
  return working;
}

int most_at_once(const std::vector<const ThreadSummary*>& threads) {
  std::vector<std::pair<std::uint64_t, int>> steps;
  for (const ThreadSummary* thread : threads) {
    steps.emplace_back(thread->has_lifetime ? thread->seen.begin_ns : 0, +1);
    steps.emplace_back(thread->has_lifetime ? thread->seen.end_ns + 1 : UINT64_MAX, -1);
  }
  std::ranges::sort(steps);
  int alive = 0;
  int most = 0;
  for (const auto& [time_ns, step] : steps) most = std::max(most, alive += step);
  return most;
}

double work_outside_regions(const ThreadSummary& thread) {
  double work = work_time(thread.category_periods);
  for (const auto& [region, time] : thread.regions) work -= time.value;
  return work;
}

}  // namespace headroom
