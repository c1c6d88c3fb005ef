#include "analysis/profile/run_profile.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "analysis/calls/call_stacks.hpp"
#include "analysis/calls/function_bodies.hpp"
#include "analysis/loops/loop_coverage.hpp"
#include "analysis/openmp/regions.hpp"
#include "analysis/profile/soundness.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/threads/cpu_usage.hpp"
#include "analysis/threads/run_clock.hpp"
#include "analysis/threads/timeline.hpp"
#include "analysis/threads/working_threads.hpp"

namespace headroom {
namespace {

void add_threads(const SampledRun& run, Profile& profile) {
  const RecordingFacts& facts = *run.facts;
  const bool has_pauses = run.probed.has_pauses();
  for (const auto& [rank, summary] : run.ranks) {
    const auto [working, drivers] = thread_roles(summary);
    if (run.filter.empty() || summary.is_selected) profile.counted_ranks.push_back(rank);
    profile.working_threads += most_at_once(working);
    for (const auto& [tid, thread] : summary.threads) {
      ThreadProfile& row =
          profile.threads.emplace_back(rank, tid, thread.self.samples, thread.category_periods);
      row.is_working = std::ranges::find(working, &thread) != working.end();
      if (drivers.contains(&thread)) row.driving_alone_share = drivers.at(&thread);
      row.use_times = thread.use_periods;
      if (!thread.scheduling) continue;
      row.waits = static_cast<double>(thread.scheduling->waits);
      row.wait_s = 1e-9 * static_cast<double>(thread.scheduling->blocked_ns);
      row.preempted_s = 1e-9 * static_cast<double>(thread.scheduling->preempted_ns);
      if (facts.unit != PeriodUnit::nanoseconds || facts.includes_kernel || !run.filter.empty()) continue;
      if (has_pauses) continue;
      const std::uint64_t on_cpu_ns = thread.scheduling->on_cpu_ns;
      row.system_s = 1e-9 * static_cast<double>(on_cpu_ns - std::min(on_cpu_ns, thread.self.period));
    }
  }
}

void add_units(const SampledRun& run, const InspectedCode& code, Profile& profile) {
  std::map<std::array<std::string, 4>, UnitProfile> units;
  for (const auto& [key, function] : run.functions) {
    if (!is_user_code(function.category) || function.self_by_address.empty()) continue;
    const std::string& module = run.modules.at(key.module).name;
    const CompileUnit unit = code.contains(key) ? code.at(key).code.unit : CompileUnit{};
    units.try_emplace({module, unit.file, unit.compiler, unit.flags}, module, unit).first->second.self +=
        static_cast<double>(function.self().period);
  }
  for (auto& [key, unit] : units) profile.units.push_back(std::move(unit));
}

void add_pauses(const SampledRun& run, Profile& profile) {
  if (!run.probed.has_pauses()) return;
  for (const auto& [rank, probed] : run.probed.ranks)
    profile.paused_s += 1e-9 * static_cast<double>(probed.paused_ns) / static_cast<double>(run.ranks.size());
  profile.paused_s = std::min(profile.paused_s, profile.elapsed_s);
  profile.diagnostics.add(
      Severity::note, "paused",
      fmt::format("the program paused the collection for {:.3g} s, which only the total time, "
                  "CPU usage, and wait and preempted times include",
                  profile.paused_s));
}

void note_gpu_waits(Profile& profile) {
  double waiting = 0;
  for (const ThreadProfile& thread : profile.threads)
    waiting += thread.use_times ? (*thread.use_times)[index_of(CpuUse::spin_gpu)] : 0;
  if (const double pct = 100 * waiting / profile.total(); pct >= 10) {
    profile.diagnostics.add(
        Severity::note, "gpu_wait",
        fmt::format("{:.0f}% of the sampled time is polling in a GPU's driver. Samples do not show what the "
                    "device does meanwhile; a trace from nsys or rocprofv3 in the run's folder does",
                    pct));
  }
}

std::string machines_of(const SampledRun& run) {
  std::set<std::string> hosts;
  for (const auto& [rank, summary] : run.ranks) hosts.insert(summary.host);
  return node_list_text(hosts);
}

std::string experiment_type(const Profile& profile) {
  const auto uses = [&](Category category) {
    return std::ranges::any_of(profile.functions, [&](const FunctionProfile& function) {
      return function.place.category == category;
    });
  };
  std::vector<std::string_view> kinds;
  if (profile.ranks > 1 || uses(Category::mpi)) kinds.emplace_back("MPI");
  if (!profile.regions.empty() || uses(Category::openmp)) {
    kinds.emplace_back("OpenMP");
  } else if (profile.working_threads > profile.ranks) {
    kinds.emplace_back("threads");
  }
  return kinds.empty() ? "sequential" : fmt::format("{}", fmt::join(kinds, " + "));
}

void add_summary(const SampledRun& run, Profile& profile) {
  constexpr std::array stack_sources{"none", "frame pointers", "unwound, of every sample",
                                     "unwound, of a sparser series of samples"};
  std::map<std::string, std::string>& summary = profile.summary = run.facts->summary;
  summary["experiment_type"] = experiment_type(profile);
  summary["machine"] = machines_of(run);
  summary["architecture"] = run.facts->architecture;
  summary["processes"] = std::to_string(run.ranks.size());
  summary["threads"] = std::to_string(profile.working_threads);
  summary["helper_threads"] =
      std::to_string(std::ranges::count_if(profile.threads, [](const ThreadProfile& thread) {
        return !thread.is_working && !thread.driving_alone_share;
      }));
  summary["sampled_event"] = run.facts->weighing_event;
  summary["call_stacks"] = stack_sources[static_cast<std::size_t>(run.facts->stack_source)];
  summary["filter"] = run.filter;
  if (const RunClock clock(run, most_activity_bins, 0);
      clock.spans().size() == 1 && clock.spans().contains(""))
    summary["start_unix_ns"] = std::to_string(clock.spans().at("").begin_ns);
  const auto program = std::ranges::max_element(profile.functions, {}, [](const FunctionProfile& function) {
    return std::pair(function.place.category == Category::binary, function.self);
  });
  if (program != profile.functions.end() && program->place.category == Category::binary)
    summary["build_id"] = program->place.build_id;
  const auto unit = std::ranges::max_element(profile.units, {}, &UnitProfile::self);
  if (unit != profile.units.end() && !unit->unit.compiler.empty())
    summary["compilation_options"] =
        fmt::format("{}: {} {}", unit->module, unit->unit.compiler, unit->unit.flags);
}

}  // namespace

Profile profile_of(const SampledRun& run, const SampledRun& whole_run, const InspectedCode& code) {
  Profile profile{.diagnostics = run.diagnostics};
  profile.ranks = std::max(run.facts->launched_ranks, run.ranks.empty() ? 1 : run.ranks.rbegin()->first + 1);
  for (const auto& [path, file] : run.unreadable_files)
    profile.ranks = std::max(profile.ranks, file.rank + 1);
  if (run.facts->unit == PeriodUnit::nanoseconds) profile.seconds_per_unit = 1e-9;
  for (const auto& [rank, summary] : run.ranks) {
    if (summary.span.begin_ns >= summary.span.end_ns) continue;
    const double span_s = 1e-9 * static_cast<double>(summary.span.end_ns - summary.span.begin_ns);
    profile.elapsed_s = std::fmax(profile.elapsed_s, span_s);
  }
  for (const auto& [key, weight] : run.events) profile.events.push_back({key.second, weight});

  add_threads(run, profile);
  profile.functions = sampled_functions(run, code);
  profile.loops = cover_loops(run, code);
  profile.calls = named_call_tree(run, code);
  profile.truncated_stacks_pct = truncated_stacks_pct(run);
  profile.bodies = function_bodies(run, code);
  profile.usage = cpu_usage(whole_run);
  profile.timeline = timeline_of(whole_run);
  add_units(run, code, profile);
  add_pauses(run, profile);
  note_gpu_waits(profile);
  add_regions(run, code, profile);
  add_summary(run, profile);
  judge_soundness(run, code, profile);
  return profile;
}

}  // namespace headroom
