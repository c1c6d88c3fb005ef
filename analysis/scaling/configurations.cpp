#include "analysis/scaling/configurations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

std::string layout_of(const RunRow& run) {
  const double ranks = as_real(run.ranks);
  if (is_absent(ranks + as_real(run.threads))) return "";
  return fmt::format("{}x{:.4g}", ranks,
                     std::max(as_real(run.threads) / ranks, 1.0));  // a sleeper has no samples
}

/// The options are those of the hottest file, which may be another in each run, so the build-id comes first.
std::string build_and_cpu_of(const Tables& tables, const std::string& run) {
  const std::string build_id = summary_value(tables, run, "build_id");
  return (build_id.empty() ? summary_value(tables, run, "compilation_options") : build_id) + '\n' +
         summary_value(tables, run, "model_name");
}

Texts repetition_key(const Tables& tables, const RunRow& run) {
  Texts key;
  for (const char* name : {"configuration", "application", "environment"})
    key.push_back(summary_value(tables, run.run, name));
  // With neither a name nor a command, nothing shows that two runs did the same.
  if (key[0].empty() && key[1].empty()) return {run.run};
  // A helper thread may count as working in one repetition only, so a name says more than the threads do.
  key.push_back(key[0].empty() ? layout_of(run) : fmt::to_string(as_real(run.ranks)));
  key.push_back(build_and_cpu_of(tables, run.run));
  return key;
}

std::string doubt_about(const Tables& tables, const RunRow& run) {
  for (const DiagnosticRow& diagnostic : tables.rows<DiagnosticRow>(run.run)) {
    // A failed run may be preempted too, and its failure matters more.
    const std::string& code = diagnostic.code;
    if (code == "exit_status" || code == "missing_ranks") return code;
  }
  return run.doubt;
}

Configuration configuration_of(const Tables& tables, const std::vector<RunRow>& runs) {
  const RunRow& first = runs.front();
  std::vector<RunRow> by_threads = runs;
  std::ranges::stable_sort(by_threads, {}, [](const RunRow& run) { return as_real(run.threads); });
  const RunRow& typical = by_threads[by_threads.size() / 2];
  Configuration configuration{.first_run = first.run,
                              .name = summary_value(tables, first.run, "configuration"),
                              .layout = layout_of(typical),
                              .resources = typical.resources};
  if (configuration.name.empty()) configuration.name = first.name;

  std::map<std::string, std::vector<RunRow>> timed_by_doubt;
  for (const RunRow& run : runs) {
    if (metric_value(tables, run.run, "elapsed_s") > 0)
      timed_by_doubt[doubt_about(tables, run)].push_back(run);
  }
  if (timed_by_doubt.empty()) {
    configuration.doubt = "no_elapsed_time";
    return configuration;
  }
  configuration.doubt = timed_by_doubt.begin()->first;
  if (!configuration.doubt.empty() && timed_by_doubt.contains("preempted")) configuration.doubt = "preempted";
  for (const RunRow& run : timed_by_doubt[configuration.doubt]) {
    configuration.runs.push_back(run.run);
    configuration.elapsed_s.push_back(metric_value(tables, run.run, "elapsed_s"));
  }
  return configuration;
}

}  // namespace

double Configuration::median_s() const { return median(elapsed_s); }

std::vector<Configuration> configurations_of(const Tables& tables) {
  std::vector<std::vector<RunRow>> groups;
  std::map<Texts, std::size_t> group_of_key;
  for (const RunRow& run : tables.rows<RunRow>()) {
    const auto [entry, is_new] = group_of_key.try_emplace(repetition_key(tables, run), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(run);
  }
  std::vector<Configuration> configurations;
  configurations.reserve(groups.size());
  for (const std::vector<RunRow>& runs : groups) configurations.push_back(configuration_of(tables, runs));
  return configurations;
}

bool is_same_build_and_cpu(const Tables& tables, const std::string& run, const std::string& other) {
  return build_and_cpu_of(tables, run) == build_and_cpu_of(tables, other);
}

Texts middle_runs(const Texts& runs, const Reals& elapsed_s) {
  std::vector<std::pair<double, std::string>> ordered;
  ordered.reserve(runs.size());
  for (std::size_t index = 0; index < runs.size(); ++index)
    ordered.emplace_back(elapsed_s[index], runs[index]);
  std::ranges::sort(ordered);
  if (ordered.empty()) return {};
  const std::size_t middle = ordered.size() / 2;
  if (ordered.size() % 2 == 1) return {ordered[middle].second};
  return {ordered[middle - 1].second, ordered[middle].second};
}

}  // namespace headroom
