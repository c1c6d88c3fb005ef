#include "analysis/hotspots/profile_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "analysis/hotspots/call_trees.hpp"
#include "analysis/hotspots/compile_options.hpp"
#include "analysis/hotspots/cpu_usage.hpp"
#include "analysis/hotspots/function_bodies.hpp"
#include "analysis/hotspots/loop_profiles.hpp"
#include "analysis/hotspots/loop_tables.hpp"
#include "analysis/hotspots/namesakes.hpp"
#include "analysis/hotspots/profile_metrics.hpp"
#include "analysis/hotspots/region_tables.hpp"
#include "analysis/hotspots/timeline.hpp"

namespace headroom {
namespace {

void sort_hottest_first(Profile& profile) {
  std::ranges::sort(profile.functions, {}, [&](const FunctionProfile& row) {
    return std::tuple(-row.self, -or_zero(row.total), std::string_view(row.place.module),
                      std::string_view(row.place.symbol), std::string_view(row.place.name), std::string_view(row.place.qualifier));
  });
  std::ranges::sort(profile.loops, {}, [&](const LoopProfile& row) {
    return std::tuple(-row.self, -or_zero(row.total), std::string_view(row.function.module), row.loop.header);
  });
  std::ranges::sort(profile.regions, {}, [](const RegionProfile& row) {
    return std::tuple(-row.gain, -row.elapsed, std::string_view(row.function.module),
                      std::string_view(row.function.name));
  });
  std::ranges::stable_sort(profile.units, std::greater{}, &UnitProfile::self);
}

Table summary_table(const Profile& profile) {
  Table table("summary", "The experiment summary",
              {text_column("key", "what is described"), text_column("value", "as text")});
  std::map<std::string, std::string> rest = profile.summary;
  std::erase_if(rest, [](const auto& entry) { return entry.second.empty(); });
  for (const SummaryKey& known : summary_keys()) {
    if (auto entry = rest.extract(std::string(known.key))) table.add_row({entry.key(), entry.mapped()});
  }
  for (const auto& [key, value] : rest) table.add_row({key, value});
  return table;
}

Table events_table(const Profile& profile) {
  Table table(
      "events", "All samples in the input, before any filter",
      {text_column("event", "the sampler's name for it"), integer_column("samples", "", "their number"),
       integer_column("period_sum", "", "their summed periods: nanoseconds for a clock, else events")});
  for (const EventTotal& event : profile.events)
    table.add_row({event.name, event.weight.samples, event.weight.period});
  return table;
}

Table threads_table(const Profile& profile, const ProfileScale& scale) {
  Table table(
      "threads", "Every thread, working or not",
      {integer_column("rank", "", "its MPI rank"), integer_column("tid", "", "its thread id"),
       integer_column(
           "is_working", "",
           "1 if it has at least 1% of the CPU time of its rank's busiest thread; in a recording, it also "
           "needs five samples or a quarter of that time, and must be no progress thread of MPI"),
       integer_column("samples", "", "of the event that weighs the profile"),
       real_column("cpu_s", "s", "sampled CPU time"),
       real_column("work_s", "s", "the part of cpu_s outside the MPI, OpenMP and pthread libraries"),
       real_column("mpi_s", "s", "the part in MPI"),
       real_column("spin_s", "s", "the part of cpu_s that is busy waiting"),
       real_column("overhead_s", "s", "the part that is a runtime's own work"),
       real_column("system_s", "s", "on a CPU, but in the kernel and not sampled"),
       real_column("wait_s", "s", "blocked"), real_column("preempted_s", "s", "ready to run, without a CPU"),
       real_column("waits", "", "how often it blocked")});
  if (!profile.gaps.threads.empty()) return table;
  for (const ThreadProfile& row : profile.threads) {
    const CategoryTimes& times = row.category_times;
    const auto seconds_in = [&](bool (*test)(CpuUse)) {
      return row.use_times ? scale.seconds(time_of(*row.use_times, test)) : absent;
    };
    table.add_row(
        {row.rank, row.tid, row.is_working, row.samples,
         scale.seconds(std::accumulate(times.begin(), times.end(), 0.0)), scale.seconds(work_time(times)),
         scale.seconds(times[index_of(Category::mpi)]), seconds_in(is_spin), seconds_in(is_overhead),
         profile.gaps.seconds.empty() ? row.system_s : absent, row.wait_s, row.preempted_s, row.waits});
  }
  return table;
}

Table functions_table(const Profile& profile, const ProfileScale& scale) {
  Table table(
      "functions", "Time by the ELF symbol of the sampled instruction",
      {text_column("module", "base name of the binary"),
       text_column("function", "demangled, without parameters; its address if it has no name"),
       integer_column("samples", "", "in its own instructions"),
       real_column("self_s", "s", "in its own instructions, over all threads"),
       real_column("self_pct", "%", "self_s, as a share of all sampled time"),
       real_column("total_s", "s", "with its callees"),
       real_column("total_pct", "%", "total_s, as a share of all sampled time"),
       real_column("spin_s", "s", "the part of self_s that is busy waiting"),
       real_column("overhead_s", "s", "the part that is a runtime's own work"),
       text_column("category", "as in configs/categories.toml"), text_column("source", "file and lines"),
       text_column("symbol", "mangled"), text_column("build_id", "of the module"), qualifier_column(),
 text_column("file", "that defines it, as compiled; without debug information, as the symbol table says")});
  for (const FunctionProfile& row : profile.functions) {
    const FunctionPlace& place = row.place;
    table.add_row({place.module, place.name, row.samples, scale.seconds(row.self), scale.percent(row.self),
                   scale.seconds(row.total), scale.percent(row.total), scale.seconds(row.spin),
                   scale.seconds(row.overhead), category_names[index_of(place.category)],
                   source_text(place.source), place.symbol, place.build_id, place.qualifier, place.origin.file});
  }
  return table;
}

Table compile_options_table(const Profile& profile, const ProfileScale& scale) {
  Table table(
      "compile_options", "How the sampled user code was compiled",
      {text_column("module", "base name of the binary"), text_column("file", "the compile unit"),
       real_column("coverage_pct", "%", "its share of all sampled time"),
       real_column("score_pct", "%", "as in the metric compile_options_pct"),
       integer_column("is_optimised", "", "0 if its flags show less than -O2"),
       text_column("issues", "what is missing, separated by semicolons"),
       text_column("compiler", "name and version"), text_column("flags", "as the binary records them")});
  for (const UnitProfile& row : profile.units) {
    const OptionsReview review = review_options(row.unit);
    table.add_row({row.module, row.unit.file, scale.percent(row.self), review.score_pct, review.is_optimised,
                   fmt::format("{}", fmt::join(review.issues, "; ")), row.unit.compiler, row.unit.flags});
  }
  return table;
}

Table with_reported(const Table& metrics, const Profile& profile) {
  Reals reported;
  for (const Row& row : metrics.rows()) {
    const auto found = profile.reported.find(row.text("metric"));
    reported.push_back(found == profile.reported.end() ? absent : found->second);
  }
  return metrics.with_values("reported", std::move(reported));
}

}  // namespace

Tables profile_tables(const std::string& run, RunEntry entry, Profile profile,
                      const HotspotOptions& options) {
  qualify_namesakes(profile);
  sort_hottest_first(profile);
  entry.ranks = profile.ranks;
  entry.threads = profile.working_threads == 0 && !profile.gaps.threads.empty()
                      ? -1
                      : profile.working_threads;  // unknown
  entry.has_all_threads = !profile.diagnostics.contains("missing_ranks");
  entry.doubt = profile.doubt;
  if (!profile.stacks.empty()) {
    profile.summary["attribution"] = fmt::format(
        "{}, inlining {}, {}", stack_mode_names[static_cast<std::size_t>(options.stack_mode)],
        options.shows_inlined ? "on" : "off", loop_mode_names[static_cast<std::size_t>(options.loop_mode)]);
  }

  Tables tables = profile_metrics(run, profile);
  tables.replace(with_reported(tables.at("metrics"), profile));
  tables.add(runs_table(run, entry));
  tables.add(loop_profiles(run, profile));
  const ProfileScale scale(profile);
  for (const Table& table :
       {summary_table(profile), events_table(profile), threads_table(profile, scale),
        functions_table(profile, scale), loops_table(profile), listings_table(profile),
        compile_options_table(profile, scale), lines_table(profile), instructions_table(profile),
        cpu_usage_table(profile.usage, options), timeline_table(profile.timeline),
        timeline_usage_table(profile.timeline), profile.diagnostics.table()})
    tables.add(of_run(run, table));
  for (const Table& table : region_tables(profile, options)) tables.add(of_run(run, table));
  for (const Table& table : call_tree_tables(profile, attribute_stacks(profile, options)))
    tables.add(of_run(run, table));
  return tables;
}

}  // namespace headroom
