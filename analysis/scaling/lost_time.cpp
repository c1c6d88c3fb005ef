#include "analysis/scaling/lost_time.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/loops/speedup.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/scaling/rows.hpp"
#include "analysis/scaling/time_parts.hpp"

namespace headroom {
namespace {

/// Ideal time / the reference's time.
double ideal_factor(const Configuration& reference, const Configuration& own, ScalingKind kind) {
  return kind == ScalingKind::weak ? 1 : reference.resources / own.resources;
}

const std::string& doubt_against(const Configuration& reference, const Configuration& own) {
  return own.doubt.empty() ? reference.doubt : own.doubt;
}

Table configurations_table(const std::vector<Configuration>& configurations, ScalingKind kind) {
  std::vector<ConfigurationRow> rows;
  const Configuration& reference = configurations.front();
  for (const Configuration& own : configurations) {
    const double elapsed_s = own.median_s();
    const double min_s = own.runs.empty() ? absent : std::ranges::min(own.elapsed_s);
    const double max_s = own.runs.empty() ? absent : std::ranges::max(own.elapsed_s);
    const double ideal_s = reference.median_s() * ideal_factor(reference, own, kind);
    rows.push_back({.run = own.first_run,
                    .configuration = own.name,
                    .layout = own.layout,
                    .resources = own.resources,
                    .repetitions = own.runs.size(),
                    .elapsed_s = elapsed_s,
                    .min_s = min_s,
                    .max_s = max_s,
                    .spread_pct = own.runs.size() > 1 ? 100 * (max_s - min_s) / elapsed_s : absent,
                    .speedup = reference.median_s() / elapsed_s,
                    .ideal_s = ideal_s,
                    .lost_s = elapsed_s - ideal_s,
                    .efficiency_pct = 100 * ideal_s / elapsed_s,
                    .doubt = doubt_against(reference, own),
                    .runs = fmt::to_string(fmt::join(own.runs, " "))});
  }
  return rows;
}

Table lost_time_table(const Tables& runs, const std::vector<Configuration>& configurations,
                      ScalingKind kind) {
  std::vector<LostTimeRow> rows;
  const auto group_of = [&](const Configuration& own) {
    return RunGroup{&runs, middle_runs(own.runs, own.elapsed_s)};
  };
  const auto is_trace = [&](const Configuration& own) {
    return runs.count<TraceThreadRow>(own.first_run) > 0;
  };
  const Configuration& reference = configurations.front();
  if (!can_be_split(group_of(reference))) return rows;
  for (const Configuration& own : std::span(configurations).subspan(1)) {
    // A trace and a recording do not have the same functions.
    if (!can_be_split(group_of(own)) || is_trace(own) != is_trace(reference)) continue;
    const double factor = ideal_factor(reference, own, kind);
    for (const TimePart& part :
         largest_changes(time_parts({group_of(reference), group_of(own)}, PartDetail::loops), factor)) {
      const double ideal_s = part.seconds[0] * factor;
      const double lost_s = part.seconds[1] - ideal_s;
      rows.push_back({.run = own.first_run,
                      .configuration = own.name,
                      .kind = std::string(name_of(part.kind)),
                      .part = part.name,
                      .source = part.source,
                      .time_s = part.seconds[1],
                      .ideal_s = ideal_s,
                      .lost_s = lost_s,
                      .lost_pct = 100 * lost_s / own.median_s(),
                      .module = part.module,
                      .doubt = doubt_against(reference, own)});
    }
  }
  return rows;
}

struct ScalingAdvice {
  std::string_view kind;
  const char* action;
  const char* reason;
};

constexpr const char* code_reason =
    "The times do not show why. A count of its instructions in both runs would tell added work from slower "
    "work.";
constexpr ScalingAdvice scaling_advice[] = {
    {"loop", "Make this loop scale", code_reason},
    {"function", "Make this function scale", code_reason},
    {"kernel", "Spend less time in the kernel",
     "These samples do not show on what. Those of the default sampler of "
     "'headroom record' tell page faults from system calls."},
    {"blocked", "Find what the ranks do while they have no samples",
     "In that time, a rank's busiest thread has no samples. The "
     "default sampler of 'headroom record' shows where threads are blocked."}};

void add_part_findings(const Tables& tables, const ConfigurationRow& own, std::vector<Finding>& findings) {
  constexpr double least_lost_pct = 3;  // less may be noise between two runs
  for (const LostTimeRow& part : tables.rows<LostTimeRow>(own.run)) {
    const auto* const advice = std::ranges::find(scaling_advice, part.kind, &ScalingAdvice::kind);
    if (advice == std::end(scaling_advice) || part.lost_pct < least_lost_pct) continue;
    // Kernel time that has a place is among the findings of single runs.
    if (part.kind == "kernel" && !part.module.empty()) continue;
    const std::string& file = part.source.empty() ? part.module : part.source;
    findings.push_back(
        {.kind = "scaling",
         .subject = part.part + file,
         .speedup = speedup_by_saving(part.lost_pct, 100),
         .action = advice->action,
         .place = !file.empty()             ? fmt::format("{}, {}", part.part, file)
                  : part.kind == "function" ? part.part
                                            : "",
         .evidence =
             fmt::format("On {} it takes {:.3g} s of {:.3g} s, where ideal scaling from r0 gives {:.3g} s.",
                         own.layout, part.time_s, own.elapsed_s, part.ideal_s),
         .advice = advice->reason});
  }
}

}  // namespace

Tables lost_time_tables(const Tables& runs, const std::vector<Configuration>& configurations,
                        ScalingKind kind) {
  Tables tables;
  tables.add(configurations_table(configurations, kind));
  tables.add(lost_time_table(runs, configurations, kind));
  return tables;
}

std::vector<Finding> scaling_findings(const Tables& tables, const RunRow& run) {
  std::vector<ConfigurationRow> study = tables.rows<ConfigurationRow>();
  const auto is_unlike_newest = [&, newest = study.back().run](const ConfigurationRow& row) {
    return !row.doubt.empty() || !(row.resources > 0) || !is_same_build_and_cpu(tables, row.run, newest);
  };
  const ConfigurationRow reference = study.front();
  if (is_unlike_newest(reference)) return {};
  std::erase_if(study, is_unlike_newest);
  const auto found = std::ranges::find_if(study, [&](const ConfigurationRow& row) {
    return std::ranges::count(words_of(row.runs), run.run) > 0;
  });
  if (found == study.end()) return {};
  const ConfigurationRow& own = *found;

  std::vector<Finding> findings;
  if (own.resources > reference.resources) add_part_findings(tables, own, findings);
  const ConfigurationRow fastest =
      std::ranges::min(study, {}, [](const ConfigurationRow& row) { return row.elapsed_s; });
  const double speedup = own.elapsed_s / fastest.elapsed_s;
  const bool is_strong = tables.rows<ScalabilityRow>().front().scaling == "strong";
  if (is_strong && fastest.resources < own.resources && speedup > 1.05 && own.min_s > fastest.max_s) {
    findings.push_back(
        {.kind = "resources",
         .speedup = speedup,
         .basis = Basis::measured,
         .action = fmt::format("Run on {}, not on {}", fastest.layout, own.layout),
         .evidence = fmt::format("It takes {:.3g} s on {} threads, and {:.3g} s on {}.", fastest.elapsed_s,
                                 fastest.resources, own.elapsed_s, own.resources)});
  }
  return findings;
}

}  // namespace headroom
