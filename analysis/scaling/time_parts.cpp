#include "analysis/scaling/time_parts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/comparison/matching.hpp"
#include "analysis/model/events.hpp"
#include "analysis/model/sampled_state.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {
namespace {

bool is_runtime_category(std::string_view category) {
  return category == "mpi" || category == "openmp" || category == "pthread";
}

bool is_own_category(std::string_view category) {
  return category == "binary" || category == "libraries" || category == "math" || category == "gpu";
}

/// The kinds after `loop`, in words.
constexpr auto waiting_names = std::to_array<const char*>(
    {"MPI", "OpenMP and thread waiting", "waiting for serial code", "in the kernel", "I/O",
     "waiting for locks", "sleeping", "preempted", "not started or ended", "blocked or not sampled"});
using WaitingTimes = std::map<PartKind, double>;

/// Takes what it can of a wanted time from the supply.
double claim_from(double& supply_s, double wanted_s) {
  const double granted_s = std::min(std::max(or_zero(wanted_s), 0.0), supply_s);
  supply_s -= granted_s;
  return granted_s;
}

/// The difference of two sums of the same times in another order is 0, and not what rounding leaves.
double difference_s(double one_s, double other_s) {
  return std::abs(one_s - other_s) < 1e-12 * one_s ? 0 : one_s - other_s;
}

/// One run of a group. Times without `cpu` in their name are those of the average working thread.
class SplitRun {
 public:
  SplitRun(const RunGroup& owner, std::size_t group, const std::string& run)
      : tables_(*owner.tables),
        run_(run),
        group_(group),
        weight_(1 / static_cast<double>(owner.runs.size())) {
    const RunRow row = tables_.first<RunRow>(run).value();
    threads_ = row.resources;
    threads_per_rank_ = threads_ / as_real(row.ranks);
    for (const FunctionRow& function : rows<FunctionRow>())
      leaf_cpu_s_[function.category] += or_zero(function.self_s);
    cpu_s_ = leaf_cpu_s_;
    for (const CategoryRow& category : rows<CategoryRow>()) {
      if (!is_absent(category.cpu_s)) cpu_s_[category.category] = category.cpu_s;
    }
    for (const WallTimeRow& kind : rows<WallTimeRow>()) wall_s_[kind.kind] = kind.seconds;
    if (!has_wall_samples()) return;
    double own_s = 0;
    double service_s = 0;
    for (const FunctionRow& function : rows<FunctionRow>()) {
      if (computes(function))
        (is_own_category(function.category) ? own_s : service_s) += function.self_s / threads_;
    }
    if (service_s > 0)
      service_share_ = std::clamp((wall_s("compute") + wall_s("gpu") - own_s) / service_s, 0.0, 1.0);
  }

  /// Whether kernel and blocked time were sampled.
  bool has_wall_samples() const { return wall_s_.contains("sleep"); }
  double weight() const { return weight_; }
  bool has_mpi_time() const { return time_in("mpi") > 0; }
  std::string build_id() const { return summary_value(tables_, run_, "build_id"); }

  std::size_t group() const { return group_; }
  template <class Row>
  std::vector<Row> rows() const {
    return tables_.rows<Row>(run_);
  }
  double share_of_elapsed_s() const { return weight_ * metric("elapsed_s"); }

  /// What a row of `functions` or `loops` adds to its group's mean. Categories follow the callers, so the
  /// share of a function such as memcpy that MPI called is MPI's, and is taken off here.
  double share_s(const auto& row) const {
    const std::string& category = row.category;
    if (is_runtime_category(category) || !(row.self_s > 0)) return 0;
    if (has_wall_samples())
      return computes(row)
                 ? weight_ * (is_own_category(category) ? 1 : service_share_) * row.self_s / threads_
                 : 0;
    const auto leaves = leaf_cpu_s_.find(category);
    const double own = leaves == leaf_cpu_s_.end() ? 1 : std::min(1.0, cpu_s_.at(category) / leaves->second);
    return weight_ * own * row.self_s / threads_;
  }

  WaitingTimes waiting_from_cpu_time() const {
    double sampled_s = 0;
    for (const auto& [category, cpu_s] : cpu_s_) sampled_s += cpu_s / threads_;
    const double busiest_s = std::max(sampled_s, mean_of_busiest(&ThreadRow::cpu_s));
    double team_wait_s = time_in("openmp") + time_in("pthread") + difference_s(busiest_s, sampled_s);
    const double mpi_s = time_in("mpi") + claim_from(team_wait_s, time_in("mpi") * (threads_per_rank_ - 1));
    const double serial_s = claim_from(team_wait_s, serial_wait_s());
    const double unsampled_s = difference_s(metric("elapsed_s"), busiest_s);
    const double kernel_s = std::max(std::min(mean_of_busiest(&ThreadRow::system_s), unsampled_s), 0.0);
    using enum PartKind;
    // A trace has all of a thread's time, so it is idle for the rest.
    if (tables_.count<TraceThreadRow>(run_) > 0) {
      double idle_s = std::max(unsampled_s, 0.0);
      const double of_team_s = claim_from(idle_s, time_in("mpi") * threads_per_rank_ - mpi_s);
      WaitingTimes times{{mpi, mpi_s + of_team_s}, {openmp, team_wait_s}};
      times[threads_per_rank_ > 1 ? serial : idle] = idle_s;
      return times;
    }
    return {{mpi, mpi_s},
            {openmp, team_wait_s},
            {serial, serial_s},
            {kernel, kernel_s},
            {is_instrumented() ? idle : blocked, unsampled_s - kernel_s}};
  }

  /// Beside a run that has only CPU time, the kinds are joined as that one would have them.
  WaitingTimes waiting_from_wall_time(bool is_detailed) const {
    using enum PartKind;
    WaitingTimes times{{openmp, wall_s("openmp")}, {kernel, wall_s("kernel")},
                       {io, wall_s("io")},         {locks, wall_s("locks")},
                       {sleep, wall_s("sleep")},   {preempted, wall_s("preempted")},
                       {idle, wall_s("idle")},     {blocked, wall_s("unknown")}};
    times[mpi] = wall_s("mpi") + claim_from(times[openmp], wall_s("mpi") * (threads_per_rank_ - 1));
    times[serial] = claim_from(times[openmp], serial_wait_s());
    times[serial] += claim_from(times[idle], serial_wait_s() - times[serial]);
    if (is_detailed) return times;
    times[kernel] += claim_from(times[io], time_in("io"));
    times[openmp] += std::exchange(times[locks], 0);
    for (const PartKind kind : {io, sleep, preempted, idle}) times[blocked] += std::exchange(times[kind], 0);
    return times;
  }

 private:
  double metric(MetricName name) const { return metric_value(tables_, run_, name); }
  /// Then the profile has a thread's blocked time too, so it lacks only the time before and after the thread.
  bool is_instrumented() const {
    return summary_value(tables_, run_, "call_stacks") == "instrumented regions";
  }
  double wall_s(const std::string& kind) const { return wall_s_.contains(kind) ? wall_s_.at(kind) : 0; }
  static bool computes(const auto& row) {
    return !is_runtime_category(row.category) && row.category != "io" &&
           state_of_module(row.module) == SampledState::user;
  }
  double serial_wait_s() const { return metric("serial_work_s") * (1 - 1 / threads_per_rank_); }
  double time_in(const std::string& category) const {
    return cpu_s_.contains(category) ? cpu_s_.at(category) / threads_ : 0;
  }
  double mean_of_busiest(double ThreadRow::* column) const {
    const std::vector<ThreadRow> threads = busiest_threads(tables_, run_);
    double mean_s = 0;
    for (const ThreadRow& thread : threads)
      mean_s += or_zero(thread.*column) / static_cast<double>(threads.size());
    return mean_s;
  }

  const Tables& tables_;
  std::string run_;
  std::size_t group_;
  double weight_;
  double threads_ = 0;
  double threads_per_rank_ = 0;
  std::map<std::string, double> leaf_cpu_s_;  ///< by the category of the sampled function
  std::map<std::string, double> cpu_s_;       ///< by category, as the callers decide it
  std::map<std::string, double> wall_s_;      ///< by kind
  double service_share_ = 1;  ///< of the time in functions such as memcpy, the part that is computing
};

class TimeSplitter {
 public:
  explicit TimeSplitter(const std::vector<RunGroup>& groups) : group_count_(groups.size()) {
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const std::string& run : groups[group].runs) runs_.emplace_back(groups[group], group, run);
    }
  }

  std::vector<TimePart> split(PartDetail detail) && {
    functions_ = match_functions(rows_of_runs<FunctionRow>());
    for (const Match<FunctionRow>& function : functions_) add_function(function);
    for (const Match<LoopRow>& loop : match_loops(rows_of_runs<LoopRow>())) add_loop(loop, detail);
    std::erase_if(parts_, [](const TimePart& part) { return !(std::ranges::max(part.seconds) > 0); });
    add_waiting();
    add_remainder();
    return std::move(parts_);
  }

 private:
  static Texts function_key(const auto& row) { return {row.module, row.function, row.symbol, row.qualifier}; }

  template <class Row>
  RowsOfRuns<Row> rows_of_runs() const {
    RowsOfRuns<Row> rows;
    for (const SplitRun& run : runs_) rows.push_back(run.rows<Row>());
    return rows;
  }

  TimePart& add_part(PartKind kind, std::string name, std::string source = {}, std::string module = {}) {
    parts_.push_back({kind, std::move(name), std::move(source), std::move(module), Reals(group_count_),
                      std::vector<std::vector<LoopRow>>(group_count_)});
    return parts_.back();
  }

  TimePart& add_part_for(PartKind kind, const auto& match) {
    const auto& row = match.representative();
    return add_part(kind, match.function_name(), row.source, row.module);
  }

  void add_function(const Match<FunctionRow>& function) {
    TimePart& part = add_part_for(PartKind::function, function);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      for (const FunctionRow& row : function.rows_of_run[run]) {
        part.seconds[runs_[run].group()] += runs_[run].share_s(row);
        function_index_[{run, function_key(row)}] = parts_.size() - 1;
      }
    }
  }

  std::optional<std::size_t> function_of(std::size_t run, const LoopRow& loop) const {
    const auto found = function_index_.find({run, function_key(loop)});
    return found == function_index_.end() ? std::nullopt : std::optional(found->second);
  }

  /// A loop that another build of its function lacks may be there in another shape. On its own, it would
  /// seem to gain all the time that its counterpart seems to lose.
  bool is_known_in_all_builds(const Match<LoopRow>& loop) const {
    std::size_t holder = runs_.size() - 1;
    while (loop.rows_of_run[holder].empty()) --holder;
    const auto function = function_of(holder, loop.representative());
    if (!function) return false;
    std::map<std::string, bool> has_loop_by_build;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      for (const FunctionRow& row : functions_[*function].rows_of_run[run])
        has_loop_by_build[row.build_id] |= !loop.rows_of_run[run].empty();
    }
    return std::ranges::all_of(has_loop_by_build, [](const auto& build) { return build.second; });
  }

  void add_loop(const Match<LoopRow>& loop, PartDetail detail) {
    const bool is_apart = detail == PartDetail::loops && is_known_in_all_builds(loop);
    if (is_apart) add_part_for(PartKind::loop, loop);
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const std::size_t group = runs_[run].group();
      for (const LoopRow& row : loop.rows_of_run[run]) {
        const auto function = function_of(run, row);
        if (!function) continue;
        TimePart& holder = is_apart ? parts_.back() : parts_[*function];
        parts_[*function].seconds[group] -= runs_[run].share_s(row);
        holder.seconds[group] += runs_[run].share_s(row);
        holder.loops[group].push_back(row);
      }
    }
  }

  /// Takes the time of each call site out of `mpi_s`, as waiting and as transfer where that is known. Lines
  /// move from build to build, so sites are then told apart by their function alone.
  void add_mpi_sites(const SplitRun& run, double& mpi_s) {
    std::vector<MpiSiteRow> sites = run.rows<MpiSiteRow>();
    std::erase_if(
        sites, [](const MpiSiteRow& site) { return role_of_mpi_call(site.call) == RegionRole::file_access; });
    // The calls' own times also hold what the samples call preempted or unknown. Most of that is in MPI's
    // start and end, which therefore get what is left.
    const auto communicates = [](const MpiSiteRow& site) {
      return role_of_mpi_call(site.call) != RegionRole::start_or_end;
    };
    std::ranges::stable_partition(sites, communicates);
    double all_s = 0;
    for (const MpiSiteRow& site : sites) all_s += communicates(site) ? site.mean_s : 0;
    const double scale = all_s > mpi_s ? mpi_s / all_s : 1;
    for (const MpiSiteRow& site : sites) {
      const std::string label = MpiSite{site.call, site.function, is_one_build_ ? site.source : ""}.label();
      const auto add = [&](const std::string& name, double seconds) {
        const auto [known, is_new] = index_of_site_.try_emplace(name, parts_.size());
        if (is_new) add_part(PartKind::mpi, name, site.source);
        parts_[known->second].seconds[run.group()] += run.weight() * claim_from(mpi_s, scale * seconds);
      };
      const double wait_s = knows_waits_ && site.time_s > 0 ? site.mean_s * site.wait_s / site.time_s : 0;
      const bool transfers = knows_waits_ && communicates(site);
      if (wait_s > 0) add("waiting in " + label, wait_s);
      add(transfers ? "transfer in " + label : label, site.mean_s - wait_s);
    }
  }

  void add_waiting() {
    bool knows_sites = true;
    for (const SplitRun& run : runs_) {
      const std::vector<MpiSiteRow> sites = run.rows<MpiSiteRow>();
      knows_sites = knows_sites && (!sites.empty() || !run.has_mpi_time());
      knows_waits_ = knows_waits_ && (sites.empty() || !is_absent(sites.front().wait_s));
      is_one_build_ = is_one_build_ && run.build_id() == runs_.front().build_id();
    }
    const bool is_detailed = std::ranges::all_of(runs_, &SplitRun::has_wall_samples);
    std::map<std::pair<PartKind, Texts>, std::size_t> index_of_part;
    const auto add = [&](const SplitRun& run, PartKind kind, double seconds, const WallPlaceRow& place) {
      const auto [known, is_new] = index_of_part.try_emplace(
          {kind, {place.kind, without_clone_suffixes(place.function)}}, parts_.size());
      if (is_new) add_part(kind, waiting_name(kind, place), place.source, place.module);
      parts_[known->second].seconds[run.group()] += run.weight() * seconds;
    };
    for (const SplitRun& run : runs_) {
      WaitingTimes times =
          run.has_wall_samples() ? run.waiting_from_wall_time(is_detailed) : run.waiting_from_cpu_time();
      for (const WallPlaceRow& place : is_detailed ? run.rows<WallPlaceRow>() : std::vector<WallPlaceRow>()) {
        if (const auto kind = part_kind_of(place))
          add(run, *kind, claim_from(times[*kind], place.seconds), place);
      }
      if (knows_sites) add_mpi_sites(run, times[PartKind::mpi]);
      for (const auto& [kind, seconds] : times) add(run, kind, seconds, {});
    }
  }

  static std::optional<PartKind> part_kind_of(const WallPlaceRow& place) {
    if (place.kind == "page_faults" || place.kind == "system_calls") return PartKind::kernel;
    for (const PartKind kind : {PartKind::io, PartKind::locks, PartKind::sleep}) {
      if (place.kind == name_of(kind)) return kind;
    }
    return std::nullopt;
  }

  static std::string waiting_name(PartKind kind, const WallPlaceRow& place) {
    const std::string name =
        place.kind == "page_faults" ? "page faults"
        : place.kind == "system_calls"
            ? "system calls"
            : waiting_names[static_cast<std::size_t>(kind) - static_cast<std::size_t>(PartKind::mpi)];
    return place.function.empty() ? name : name + " in " + without_clone_suffixes(place.function);
  }

  void add_remainder() {
    Reals remainder_s(group_count_);
    for (const SplitRun& run : runs_) remainder_s[run.group()] += run.share_of_elapsed_s();
    for (const TimePart& part : parts_)
      std::ranges::transform(remainder_s, part.seconds, remainder_s.begin(), std::minus{});
    add_part(PartKind::other, "everything else").seconds = remainder_s;
  }

  std::size_t group_count_;
  std::vector<SplitRun> runs_;
  std::vector<Match<FunctionRow>> functions_;                            ///< parallel to the first parts
  std::map<std::pair<std::size_t, Texts>, std::size_t> function_index_;  ///< by run and function_key()
  std::map<std::string, std::size_t> index_of_site_;                     ///< by the name of its part
  bool knows_waits_ = true;
  bool is_one_build_ = true;
  std::vector<TimePart> parts_;
};

}  // namespace

bool can_be_split(const RunGroup& group) {
  const Tables& tables = *group.tables;
  return !group.runs.empty() && std::ranges::all_of(group.runs, [&](const std::string& run) {
    const std::optional<RunRow> entry = tables.first<RunRow>(run);
    const std::optional<FunctionRow> hottest = tables.first<FunctionRow>(run);
    return entry && entry->resources > 0 && hottest && hottest->self_s > 0 &&
           metric_value(tables, run, "elapsed_s") > 0;
  });
}

std::string_view name_of(PartKind kind) {
  constexpr auto names =
      std::to_array<std::string_view>({"function", "loop", "mpi", "openmp", "serial", "kernel", "io", "locks",
                                       "sleep", "preempted", "idle", "blocked", "other"});
  return names[static_cast<std::size_t>(kind)];
}

std::vector<TimePart> time_parts(const std::vector<RunGroup>& groups, PartDetail detail) {
  return TimeSplitter(groups).split(detail);
}

std::vector<TimePart> largest_changes(std::vector<TimePart> parts, double factor) {
  constexpr std::size_t most_parts = 40;
  constexpr double least_share = 0.002;
  const auto change_s = [&](const TimePart& part) { return part.seconds[1] - factor * part.seconds[0]; };
  double whole_s = 0;
  for (const TimePart& part : parts) whole_s += part.seconds[1];
  TimePart other = std::move(parts.back());
  parts.pop_back();
  std::ranges::stable_sort(parts, std::greater{},
                           [&](const TimePart& part) { return std::abs(change_s(part)); });
  while (parts.size() > most_parts ||
         (!parts.empty() && std::abs(change_s(parts.back())) < least_share * whole_s)) {
    std::ranges::transform(other.seconds, parts.back().seconds, other.seconds.begin(), std::plus{});
    parts.pop_back();
  }
  std::ranges::stable_sort(parts, std::greater{}, change_s);
  parts.push_back(std::move(other));
  return parts;
}

std::vector<ThreadRow> busiest_threads(const Tables& tables, const std::string& run) {
  // A worker that spins while the main thread is in the kernel has more samples, but decides nothing.
  const auto busy_s = [](const ThreadRow& thread) {
    const double work_s = thread.work_s + thread.mpi_s;
    return (is_absent(work_s) ? thread.cpu_s : work_s) + or_zero(thread.unsampled_system_s());
  };
  std::map<std::int64_t, ThreadRow> by_rank;
  for (const ThreadRow& thread : tables.rows<ThreadRow>(run)) {
    ThreadRow& busiest = by_rank.try_emplace(thread.rank, thread).first->second;
    if (busy_s(thread) > busy_s(busiest)) busiest = thread;
  }
  std::vector<ThreadRow> rows;
  rows.reserve(by_rank.size());
  for (const auto& [rank, thread] : by_rank) rows.push_back(thread);
  return rows;
}

}  // namespace headroom
