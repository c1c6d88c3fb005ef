#include "analysis/growth/growth_series.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "analysis/base/text.hpp"
#include "analysis/comparison/matching.hpp"
#include "analysis/model/events.hpp"
#include "analysis/model/mpi_summary.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/configurations.hpp"

namespace headroom {
namespace {

/// While a grid fills with neighbours, or a node with ranks, a value can rise by up to about half with each
/// doubling of the ranks.
constexpr double slope_of_filling = 0.6;

/// Not the waiting or the work of a runtime or the kernel, which depend on what else runs.
bool is_own_work(const FunctionRow& row) {
  return row.category == "binary" || row.category == "libraries" || row.category == "math";
}

/// By its C name, which may be that of a non-blocking form.
GrowthTopic topic_of_call(const std::string& call) {
  const auto has = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(call, part); });
  };
  if (has({"Neighbor", "neighbor"})) return GrowthTopic::messages;
  if (has({"Alltoall", "alltoall", "Allgather", "allgather"})) return GrowthTopic::all_to_all;
  if (has({"_Gather", "_Igather", "_Scatter", "_Iscatter"})) return GrowthTopic::rooted;
  const RegionRole role = role_of_mpi_call(call);
  return role >= RegionRole::barrier || role == RegionRole::file_access ? GrowthTopic::other_calls
                                                                        : GrowthTopic::messages;
}

/// The instances of a template, or the inlined copies of a function, share a line and are one site.
MpiSite site_by_line(const auto& row) {
  return {row.call, row.source.empty() ? row.function : "", row.source};
}

class SeriesGatherer {
 public:
  SeriesGatherer(const Tables& tables, const RankStudy& study)
      : tables_(tables), study_(study), last_(study.points.size() - 1) {
    for (std::size_t point = 0; point <= last_; ++point) {
      const Texts& runs = study.points[point].runs;
      for (const std::string& run : runs) runs_.push_back({run, point, 1 / as_real(runs.size())});
    }
  }

  std::vector<GrowthSeries> gather() && {
    add_functions();
    add_sites();
    add_busiest_rank();
    add_memory();
    return std::move(series_);
  }

 private:
  struct StudyRun {
    std::string id;
    std::size_t point;
    double weight;  ///< in the mean of its point
  };

  /// Sums over the ranks, by point.
  struct SiteSums {
    Reals calls, bytes, threads;
    double time_pct = 0;
    std::optional<std::int64_t> longest_rank;
  };

  Reals zeros() const { return Reals(last_ + 1); }
  double ranks_at(std::size_t point) const { return as_real(study_.points[point].ranks); }
  Reals per_rank(Reals sums) const {
    for (std::size_t point = 0; point <= last_; ++point) sums[point] /= ranks_at(point);
    return sums;
  }

  void add(GrowthSeries series) {
    const Reals& values = series.measured.values;
    if (values.back() > 0 &&
        std::ranges::all_of(values, [](double value) { return value >= 0 && value < 1e30; }))
      series_.push_back(std::move(series));
  }

  void add_functions() {
    RowsOfRuns<FunctionRow> rows;
    Reals quanta = zeros();
    std::set<bool> kinds_of_sampling;
    for (const StudyRun& run : runs_) {
      std::vector<FunctionRow>& functions = rows.emplace_back(tables_.rows<FunctionRow>(run.id));
      if (functions.empty()) return;
      double seconds = 0;
      double samples = 0;
      for (const FunctionRow& function : functions) {
        seconds += or_zero(function.self_s);
        samples += as_real(function.samples);
      }
      if (!(seconds > 0)) return;
      kinds_of_sampling.insert(samples > 0);
      if (samples > 0) quanta[run.point] += run.weight * run.weight * seconds / samples;
      std::erase_if(functions, std::not_fn(is_own_work));
    }
    // Instrumented functions are timed by the wall clock, which goes on while a rank is preempted.
    if (kinds_of_sampling.contains(false) && (study_.is_preempted || kinds_of_sampling.size() > 1)) return;
    if (kinds_of_sampling.contains(false)) quanta.clear();
    const double all_s = computing_s(tables_, study_);
    for (const Match<FunctionRow>& function : match_functions(std::move(rows)))
      add_function(function, quanta, all_s);
  }

  /// `quanta` is the time of one sample at each point.
  void add_function(const Match<FunctionRow>& function, const Reals& quanta, double all_s) {
    constexpr double fewest_samples = 10;
    constexpr double least_traced_share = 1e-4;
    Reals sums = zeros();
    Reals most = zeros();
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      for (const FunctionRow& row : function.rows_of_run[run]) {
        const double work_s = std::fdim(row.self_s, or_zero(row.spin_s));
        sums[runs_[run].point] += runs_[run].weight * work_s;
        if (work_s > 0) most[runs_[run].point] += runs_[run].weight * row.rank_max_s * work_s / row.self_s;
      }
    }
    const Reals means = per_rank(sums);
    const double quantum = quanta.empty() ? 0 : quanta.back();
    if (sums.back() < fewest_samples * quantum ||
        (quanta.empty() && means.back() < least_traced_share * all_s))
      return;
    // By chance alone, the most of many Poisson counts lies about this far above their mean.
    const double one_sample_s = quantum * as_real(study_.points.back().runs.size());
    const double tail_s = one_sample_s * (std::log(ranks_at(last_)) + 3);
    const double chance_s = std::sqrt(2 * means.back() * tail_s) + tail_s;
    const bool is_uneven = most.back() > 2 * means.back() + chance_s && !std::ranges::any_of(most, is_absent);
    const FunctionRow& row = function.representative();
    const Reals& values = is_uneven ? most : means;
    add({.subject = {.kind = "function",
                     .name = function.function_name(),
                     .source = row.source,
                     .quantity = quanta.empty() ? "time" : "cpu_time",
                     .unit = "s",
                     .scope = is_uneven ? "busiest rank" : "mean rank"},
         .topic = GrowthTopic::work,
         .measured = {values, is_uneven || quanta.empty() ? quanta : per_rank(quanta), scatter_of_times,
                      slope_of_filling},
         .time_pct = 100 * means.back() / all_s,
         .rank = is_uneven ? row.slowest_rank : std::nullopt});
  }

  void add_sites() {
    std::map<MpiSite, SiteSums> sites;
    for (const StudyRun& run : runs_) {
      const std::vector<MpiSiteRow> rows = tables_.rows<MpiSiteRow>(run.id);
      if (rows.empty()) return;
      const double elapsed_s = metric_value(tables_, run.id, "elapsed_s");
      for (const MpiSiteRow& row : rows) {
        // How often a program polls depends on timing.
        if (role_of_mpi_call(row.call) == RegionRole::test) continue;
        SiteSums& sums =
            sites.try_emplace(site_by_line(row), SiteSums{zeros(), zeros(), zeros()}).first->second;
        sums.calls[run.point] += run.weight * as_real(row.calls);
        sums.bytes[run.point] += run.weight * as_real(row.sent_bytes);
        sums.threads[run.point] = std::max(as_real(row.threads), sums.threads[run.point]);
        if (run.point != last_) continue;
        sums.time_pct += run.weight * 100 * row.mean_s / elapsed_s;
        sums.longest_rank = row.longest_rank;
      }
    }
    const bool has_groups = std::ranges::any_of(sites, [](const auto& site) {
      const std::string& call = site.first.call;
      return call.starts_with("MPI_Comm_split") || call.starts_with("MPI_Comm_create") ||
             call == "MPI_Cart_sub";
    });
    std::set<MpiSite> with_one_root;
    for (const WaitStateRow& wait : tables_.rows<WaitStateRow>(runs_.back().id)) {
      if (wait.kind == "early_reduce" && wait.ranks == 1) with_one_root.insert(site_by_line(wait));
    }
    for (const auto& [site, sums] : sites) add_site(site, sums, has_groups && !with_one_root.contains(site));
  }

  void add_site(const MpiSite& site, const SiteSums& sums, bool may_be_in_groups) {
    const GrowthTopic topic = topic_of_call(site.call);
    GrowthSeries series{.subject = {.kind = "mpi_site", .name = site.label(), .source = site.source},
                        .topic = topic,
                        .measured = {.least_slope = topic == GrowthTopic::messages ? slope_of_filling : 0},
                        .time_pct = study_.is_preempted ? absent : sums.time_pct};
    const auto add_quantity = [&](std::string_view quantity, const char* scope, Reals values) {
      series.subject.quantity = quantity;
      series.subject.unit = quantity == "bytes" ? "B" : "";
      series.subject.scope = scope;
      series.measured.values = std::move(values);
      add(series);
    };
    add_quantity("calls", "mean rank", per_rank(sums.calls));
    add_quantity("bytes", "mean rank", per_rank(sums.bytes));
    if (topic == GrowthTopic::all_to_all || topic == GrowthTopic::rooted) {
      // Each call of each member means one block for the root, or for every member.
      const char* scope = topic == GrowthTopic::rooted ? "root" : "each rank";
      const bool exchanges = contains(site.call, "Alltoall") || contains(site.call, "alltoall");
      series.assumes_all_ranks = may_be_in_groups && !(exchanges && grows_with_ranks(sums));
      add_quantity("blocks", scope, sums.calls);
      if (!exchanges) add_quantity("bytes", scope, sums.bytes);
    } else if (sums.threads.back() <= std::max(1.0, ranks_at(last_) / 4)) {
      // The mean hides what a few ranks do for all.
      if (sums.threads.back() == 1) {
        series.rank = sums.longest_rank;
        if (topic == GrowthTopic::messages) series.topic = GrowthTopic::lone_messages;
      }
      const auto per_caller = [&](Reals values) {
        for (std::size_t point = 0; point <= last_; ++point)
          values[point] /= std::max(sums.threads[point], 1.0);
        return values;
      };
      add_quantity("calls", "calling rank", per_caller(sums.calls));
      add_quantity("bytes", "calling rank", per_caller(sums.bytes));
    }
  }

  /// Whether the bytes of a call are in proportion to the ranks, as when it has a block for each.
  bool grows_with_ranks(const SiteSums& sums) const {
    const auto block_bytes = [&](std::size_t point) {
      return sums.bytes[point] / sums.calls[point] / ranks_at(point);
    };
    return std::abs(block_bytes(last_) / block_bytes(last_ - 1) - 1) < 0.01;
  }

  /// Shows a rank that all others talk to, even if it does so at a call site that all ranks use.
  void add_busiest_rank() {
    for (const auto amount : {&MpiPairRow::messages, &MpiPairRow::bytes}) {
      const bool is_bytes = amount == &MpiPairRow::bytes;
      GrowthSeries series{.subject = {.kind = "mpi",
                                      .name = "point-to-point messages",
                                      .quantity = is_bytes ? "bytes" : "messages",
                                      .unit = is_bytes ? "B" : "",
                                      .scope = "busiest rank"},
                          .topic = GrowthTopic::busiest_messages,
                          .measured = {.values = zeros(), .least_slope = slope_of_filling}};
      for (const StudyRun& run : runs_) {
        std::map<std::int64_t, double> of_rank;
        for (const MpiPairRow& pair : tables_.rows<MpiPairRow>(run.id)) {
          for (const std::int64_t rank : {pair.sender, pair.receiver}) of_rank[rank] += as_real(pair.*amount);
        }
        if (of_rank.empty() && study_.points[run.point].ranks > 1) return;
        if (of_rank.empty()) continue;
        const auto busiest =
            std::ranges::max_element(of_rank, {}, [](const auto& entry) { return entry.second; });
        series.measured.values[run.point] += run.weight * busiest->second;
        series.rank = busiest->first;
      }
      add(std::move(series));
    }
  }

  void add_memory() {
    Reals peak_mb = zeros();
    for (const StudyRun& run : runs_)
      peak_mb[run.point] += run.weight * metric_value(tables_, run.id, "peak_rss_mb");
    // The peak differs by about a megabyte from one run to the next.
    const Scatter scatter{.relative = std::max(0.002, 1 / peak_mb.back()), .confidence = 3};
    add({.subject = {.kind = "memory",
                     .name = "peak memory",
                     .quantity = "memory",
                     .unit = "MB",
                     .scope = "busiest rank"},
         .topic = GrowthTopic::memory,
         .measured = {.values = peak_mb, .scatter = scatter}});
  }

  const Tables& tables_;
  const RankStudy& study_;
  std::size_t last_;
  std::vector<StudyRun> runs_;
  std::vector<GrowthSeries> series_;
};

}  // namespace

RankStudy rank_study(const Tables& tables) {
  constexpr std::size_t fewest_points = 3;
  constexpr std::size_t most_points = 6;
  constexpr std::size_t most_repetitions = 5;
  constexpr std::int64_t most_ranks = 100'000'000;
  std::map<std::string, std::int64_t> ranks_of_run;
  std::set<std::int64_t> counts;
  for (const RunRow& run : tables.rows<RunRow>())
    counts.insert(ranks_of_run[run.run] = run.ranks.value_or(0));
  if (counts.size() < fewest_points) return {};

  const std::vector<Configuration> configurations = configurations_of(tables);
  std::map<double, std::map<std::int64_t, const Configuration*>> by_threads;
  for (const Configuration& own : configurations) {
    const std::int64_t ranks = ranks_of_run.at(own.first_run);
    if (ranks < 1 || ranks > most_ranks || (!own.doubt.empty() && own.doubt != "preempted") ||
        !is_same_build_and_cpu(tables, own.first_run, configurations.back().first_run))
      continue;
    by_threads[std::fmax(std::round(own.resources / as_real(ranks)), 1)][ranks] = &own;
  }
  const auto widest =
      std::ranges::max_element(by_threads, {}, [](const auto& entry) { return entry.second.size(); });
  if (widest == by_threads.end() || widest->second.size() < fewest_points) return {};
  auto& points = widest->second;
  // One rank often takes other paths through the code.
  if (points.size() > fewest_points) points.erase(1);
  while (points.size() > most_points) points.erase(points.begin());
  RankStudy study{.threads_per_rank = widest->first};
  for (const auto& [ranks, own] : points) {
    Texts& runs = study.points.emplace_back(RankPoint{ranks, own->runs}).runs;
    runs.resize(std::min(runs.size(), most_repetitions));
    study.is_preempted = study.is_preempted || !own->doubt.empty();
  }
  return study;
}

double computing_s(const Tables& tables, const RankStudy& study) {
  const RankPoint& largest = study.points.back();
  double sum_s = 0;
  for (const std::string& run : largest.runs) {
    double work_s = 0;
    for (const FunctionRow& row : tables.rows<FunctionRow>(run))
      work_s += is_own_work(row) ? std::fdim(or_zero(row.self_s), or_zero(row.spin_s)) : 0;
    const double useful = std::fmin(metric_value(tables, run, "parallel_efficiency_pct") / 100, 1);
    sum_s += work_s > 0 ? work_s / as_real(largest.ranks)
                        : useful * metric_value(tables, run, "elapsed_s") * study.threads_per_rank;
  }
  return sum_s / as_real(largest.runs.size());
}

std::vector<GrowthSeries> growth_series(const Tables& tables, const RankStudy& study) {
  return SeriesGatherer(tables, study).gather();
}

}  // namespace headroom
