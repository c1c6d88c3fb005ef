#include "analysis/call_paths/path_mpi.hpp"

#include <algorithm>
#include <map>

#include "analysis/base/sparse_sums.hpp"
#include "analysis/model/gpu_usage.hpp"

namespace headroom {
namespace {

class MpiPathSummer {
 public:
  MpiPathSummer(const ClassedPaths& classed, const Measurement& measured)
      : classed_(classed),
        source_(classed.source),
        profile_(*measured.profile),
        elapsed_s_(measured.info.elapsed_s),
        site_of_path_(classed.paths.size()) {}

  MpiSummary summary() && {
    ParallelUse& use = summary_.use;
    use.useful_gap = profile_.gaps.seconds.empty() ? profile_.gaps.all_threads : profile_.gaps.seconds;
    use.replay_gap = use.useful_gap.empty() ? "A profile has no events to replay." : use.useful_gap;
    summary_.has_messages = false;
    if (!source_.has_wait_states)
      summary_.waits_gap = "Wait states need a trace, or Scalasca's analysis of one.";
    if (profile_.gaps.seconds.empty()) {
      find_sites();
      add_counts();
      add_threads();
      if (source_.summed_ranks) spread_over_summed_ranks();
      for (const auto& threads : classed_.ranks) add_causes(threads);
    }
    use.mpi_gap = use.useful_gap;
    const auto computes = [](const ParallelUse::Thread& thread) { return thread.useful_s > 0; };
    if (use.useful_gap.empty() && std::ranges::none_of(use.threads, computes))
      use.useful_gap = "The profile has no time outside the parallel runtimes.";
    summary_.elapsed_s = is_absent(elapsed_s_) && !source_.summed_ranks ? use.total_s : elapsed_s_;
    // A site that was never sampled, or only on a helper thread.
    std::erase_if(summary_.sites,
                  [](const auto& site) { return site.second.time_s.ranks + site.second.calls == 0; });
    return std::move(summary_);
  }

 private:
  using PathIndex = CallPathProfile::PathIndex;
  using Thread = CallPathProfile::Thread;
  using Quantity = CallPathProfile::Quantity;

  bool is_in_mpi(PathIndex path) const { return classed_.paths[path].is_in_mpi(); }
  const MpiSite& name_of(std::uint32_t site) const { return sites_.values()[site]; }

  void find_sites() {
    for (PathIndex index = 1; index < site_of_path_.size(); ++index) {
      const ClassedPaths::Path& path = classed_.paths[index];
      if (!path.is_in_mpi()) continue;
      const bool has_caller = path.caller != ClassedPaths::none;
      const PathIndex call =
          path.mpi_call != ClassedPaths::none || source_.is_sampled ? path.mpi_call : index;
      site_of_path_[index] =
          sites_.number_of({call == ClassedPaths::none ? "[unknown]" : classed_.called_name(call),
                            has_caller ? classed_.function_of(path.caller).name : "",
                            has_caller ? source_.paths[path.entry].call_site : ""});
    }
    for (const MpiSite& site : sites_.values()) call_of_site_.push_back(calls_.number_of(site.call));
  }

  void add_counts() {
    const auto whole = [](double count) {
      return static_cast<std::uint64_t>(std::clamp(count + 0.5, 0.0, 0x1p62));
    };
    const Reals visits = source_.amounts_of(Quantity::visits);
    const Reals bytes = source_.amounts_of(Quantity::sent_bytes);
    summary_.has_counts = !visits.empty();
    summary_.has_bytes = !bytes.empty();
    for (PathIndex path = 1; path < site_of_path_.size(); ++path) {
      if (!is_in_mpi(path)) continue;
      MpiSummary::Site& site = summary_.sites[name_of(site_of_path_[path])];
      summary_.calls.try_emplace(name_of(site_of_path_[path]).call);
      const PathIndex call = classed_.paths[path].mpi_call;
      if (summary_.has_counts && (call == path || call == ClassedPaths::none))
        site.calls += whole(visits[path]);
      if (summary_.has_bytes) site.sent_bytes += whole(bytes[path]);
    }
  }

  /// The total is on the threads' own clock: beside wall time, CPU time would make all blocking look like
  /// communication.
  void add_threads() {
    SparseSums of_site(sites_.values().size());
    SparseSums of_call(calls_.values().size());
    for (std::size_t index = 0; const Thread& thread : source_.threads) {
      if (!profile_.threads[index++].is_working) continue;
      ParallelUse::Thread use{thread.rank};
      double total_s = 0;
      ClassedPaths::for_busy_time(thread, [&](PathIndex path, double seconds) {
        total_s += seconds;
        if (classed_.paths[path].is_useful()) use.useful_s += seconds;
        if (is_in_mpi(path)) of_site.add(site_of_path_[path], seconds);
      });
      of_site.drain([&](std::uint32_t site, double seconds) {
        // What is left where idle time is taken off again.
        if (!thread.idle.empty() && seconds < 1e-9) return;
        add_seconds(summary_.sites[name_of(site)].time_s, thread.rank, seconds);
        of_call.add(call_of_site_[site], seconds);
        use.mpi_s = or_zero(use.mpi_s) + seconds;
      });
      of_call.drain([&](std::uint32_t call, double seconds) {
        add_seconds(summary_.calls[calls_.values()[call]].time_s, thread.rank, seconds);
      });
      summary_.use.threads.push_back(use);
      summary_.use.total_s = std::fmax(summary_.use.total_s, total_s);
      summary_.calling_threads += is_absent(use.mpi_s) ? 0 : 1;
      add_seconds(summary_.ranks[thread.rank].mpi_s, thread.rank, or_zero(use.mpi_s));
      add_waits(thread, of_site);
    }
  }

  void add_waits(const Thread& thread, SparseSums& of_site) {
    for (std::size_t kind = 0; kind < wait_kind_count; ++kind) {
      for (const auto& [path, seconds] : thread.waits[kind]) {
        if (is_in_mpi(path)) of_site.add(site_of_path_[path], seconds);
      }
      of_site.drain([&](std::uint32_t site, double seconds) {
        add_seconds(summary_.sites[name_of(site)].waits_s[kind], thread.rank, seconds);
        add_seconds(summary_.ranks[thread.rank].wait_s, thread.rank, seconds);
      });
    }
  }

  /// The longest time of a rank is known only for a site or call that is one path.
  void spread_over_summed_ranks() {
    std::map<std::uint32_t, std::vector<PathIndex>> paths_of_site, paths_of_call;
    for (PathIndex path = 1; path < site_of_path_.size(); ++path) {
      if (!is_in_mpi(path)) continue;
      paths_of_site[site_of_path_[path]].push_back(path);
      paths_of_call[call_of_site_[site_of_path_[path]]].push_back(path);
    }
    const auto spread = [&known = source_.summed_ranks->spreads](Spread& time_s,
                                                                 const std::vector<PathIndex>& paths) {
      time_s.most =
          paths.size() == 1 && known.contains(paths.front()) ? known.at(paths.front()).most : absent;
      time_s.worst_rank = -1;
    };
    for (const auto& [site, paths] : paths_of_site) spread(summary_.sites[name_of(site)].time_s, paths);
    for (const auto& [call, paths] : paths_of_call)
      spread(summary_.calls[calls_.values()[call]].time_s, paths);
    summary_.calling_threads = static_cast<std::uint64_t>(source_.launched_ranks);
    summary_.ranks.clear();
    summary_.use.threads.clear();
  }

  void add_causes(std::span<const Thread> threads) {
    const int rank = threads.front().rank;
    const auto by_function = [&](CallPathProfile::Values Thread::* member) {
      std::map<std::string, double> seconds;
      for (const Thread& thread : threads) {
        for (const auto& [path, amount] : thread.*member) seconds[classed_.called_name(path)] += amount;
      }
      return seconds;
    };
    std::map<std::string, double> cost_s;
    for (const auto& [values, part] : {std::pair(&Thread::short_delay, &MpiSummary::Delay::short_s),
                                       {&Thread::long_delay, &MpiSummary::Delay::long_s}}) {
      for (const auto& [function, seconds] : by_function(values)) {
        add_seconds(summary_.delays[function].*part, rank, seconds);
        cost_s[function] += seconds;
      }
    }
    for (const auto& [function, seconds] : cost_s) {
      add_seconds(summary_.delays[function].cost_s, rank, seconds);
      add_seconds(summary_.ranks[rank].delay_s, rank, seconds);
    }
    for (const auto& [function, seconds] : by_function(&Thread::critical_path)) {
      add_seconds(summary_.critical_path[function], rank, seconds);
      add_seconds(summary_.ranks[rank].critical_path_s, rank, seconds);
    }
  }

  const ClassedPaths& classed_;
  const CallPathProfile& source_;
  const Profile& profile_;
  double elapsed_s_;
  Numbered<MpiSite> sites_;
  Numbered<std::string> calls_;
  std::vector<std::uint32_t> site_of_path_;  ///< of those in MPI
  std::vector<std::uint32_t> call_of_site_;
  MpiSummary summary_;
};

}  // namespace

std::optional<MpiSummary> mpi_summary_of(const ClassedPaths& paths, const Measurement& measured) {
  const bool is_parallel = measured.system.ranks > 1 || measured.system.working_threads > 1;
  if (!is_parallel && std::ranges::none_of(paths.paths, &ClassedPaths::Path::is_in_mpi)) return std::nullopt;
  return MpiPathSummer(paths, measured).summary();
}

}  // namespace headroom
