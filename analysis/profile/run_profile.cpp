#include "analysis/profile/run_profile.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/runs/results.hpp"
#include "analysis/threads/run_clock.hpp"
#include "analysis/threads/working_threads.hpp"

namespace headroom {
namespace {

void add_threads(const SampledRun& run, System& system, Profile& profile) {
  system.working_threads = 0;
  const RecordingFacts& facts = *run.facts;
  const bool has_all_samples = run.filter.empty() && !profile.has_phase;
  double unsampled_s = absent;
  for (const auto& [rank, summary] : run.ranks) {
    const auto [working, drivers] = thread_roles(summary);
    if (run.filter.empty() || summary.is_selected) profile.counted_ranks.push_back(rank);
    *system.working_threads += most_at_once(working);
    for (const auto& [tid, thread] : summary.threads) {
      ThreadProfile& row =
          profile.threads.emplace_back(rank, tid, thread.self.samples, thread.category_periods);
      row.is_working = thread.is_working;
      if (drivers.contains(&thread)) row.driving_alone_share = drivers.at(&thread);
      row.use_times = thread.use_periods;
      // What the samples lack is kernel time only if none of them is left out.
      if (thread.kernel_ns && facts.unit == PeriodUnit::nanoseconds &&
          (facts.includes_kernel || has_all_samples))
        row.system_s = 1e-9 * as_real(*thread.kernel_ns);
      if (facts.includes_kernel) row.kernel_s = row.system_s;
      if (!thread.scheduling || thread.scheduling->is_bound) continue;
      if (thread.left_out_ns == 0) row.waits = static_cast<double>(thread.scheduling->waits);
      row.wait_s = 1e-9 * static_cast<double>(thread.scheduling->blocked_ns);
      row.preempted_s = 1e-9 * static_cast<double>(thread.scheduling->preempted_ns);
      const std::uint64_t known_ns = facts.includes_kernel || !thread.kernel_ns
                                         ? thread.self.period
                                         : std::max(thread.self.period, thread.scheduling->on_cpu_ns);
      unsampled_s = or_zero(unsampled_s) + 1e-9 * (as_real(thread.scheduling->on_cpu_ns) - as_real(known_ns));
    }
  }
  // A short thread has a whole period or none, which evens out only in the sum.
  if (has_all_samples && facts.unit == PeriodUnit::nanoseconds)
    profile.unsampled_s = std::fdim(unsampled_s, 0);
  profile.has_blocked_time = facts.includes_blocked;
}

void add_times(const SampledRun& run, Profile& profile, RunInfo& info) {
  double whole_s = 0;
  profile.has_phase = !run.phase.function.empty();
  for (const auto& [rank, summary] : run.ranks) {
    if (summary.span.length_ns() == 0) continue;
    whole_s = std::max(whole_s, 1e-9 * as_real(summary.span.length_ns()));
    info.elapsed_s = std::fmax(info.elapsed_s, 1e-9 * as_real(summary.counted_ns()));
    profile.has_phase = profile.has_phase || summary.left_out_ns > 0;
    // A pause that never ends may outlast its rank.
    if (const auto probed = run.probed.ranks.find(rank); probed != run.probed.ranks.end())
      profile.paused_s +=
          1e-9 * as_real(std::min(probed->second.paused_ns, summary.left_out_ns)) / as_real(run.ranks.size());
  }
  info.left_out_s = or_zero(whole_s - info.elapsed_s);
}

std::string machines_of(const SampledRun& run) {
  std::set<std::string> hosts;
  for (const auto& [rank, summary] : run.ranks) hosts.insert(summary.host);
  return node_list_text(hosts);
}

}  // namespace

void start_profile(Measurement& measured) {
  const SampledRun& run = *measured.samples;
  Profile& profile = measured.profile.emplace();
  RunInfo& info = measured.info;
  info.diagnostics.merge(run.diagnostics);
  int ranks = std::max(run.facts->launched_ranks, run.ranks.empty() ? 1 : run.ranks.rbegin()->first + 1);
  for (const auto& [path, file] : run.unreadable_files) ranks = std::max(ranks, file.rank + 1);
  measured.system.ranks = ranks;
  if (run.facts->unit == PeriodUnit::nanoseconds) profile.seconds_per_unit = 1e-9;
  for (const auto& [key, weight] : run.events) profile.events.push_back({key.second, weight});

  add_times(run, profile, info);
  add_threads(run, measured.system, profile);
}

std::vector<UnitProfile> sampled_units(const SampledRun& run, const InspectedCode& code) {
  std::map<std::array<std::string, 4>, UnitProfile> units;
  std::map<std::array<std::string, 4>, double> lead;  // of unoptimised functions over the others
  for (const auto& [key, function] : run.functions) {
    if (!is_user_code(function.category) || function.self_by_address.empty()) continue;
    const std::string& module = run.modules.at(key.module).name;
    const CompileUnit unit = code.contains(key) ? code.at(key).code.unit : CompileUnit{};
    const std::array name{module, unit.file, unit.compiler, unit.flags};
    const double self = as_real(function.self().period);
    UnitProfile& row = units.try_emplace(name, module, unit).first->second;
    row.self += self;
    // Only loops show whether code was optimised. Their functions decide for the unit, by their time.
    if (code.contains(key) && !code.at(key).code.loops.empty())
      lead[name] += unit.looks_unoptimised ? self : -self;
    row.unit.looks_unoptimised = lead[name] > 0;
  }
  const auto values = std::views::values(units);
  return {values.begin(), values.end()};
}

std::string experiment_type(const Profile& profile, const System& system) {
  const auto uses = [&](Category category) {
    return std::ranges::any_of(profile.functions, [&](const FunctionProfile& function) {
      return function.place.category == category;
    });
  };
  std::vector<std::string_view> kinds;
  if (system.ranks > 1 || uses(Category::mpi)) kinds.emplace_back("MPI");
  if (!profile.regions.empty() || uses(Category::openmp)) {
    kinds.emplace_back("OpenMP");
  } else if (system.working_threads > system.ranks) {
    kinds.emplace_back("threads");
  }
  return kinds.empty() ? "sequential" : fmt::format("{}", fmt::join(kinds, " + "));
}

void describe_recording(Measurement& measured) {
  const SampledRun& run = *measured.samples;
  const Profile& profile = *measured.profile;
  constexpr std::array stack_sources{"none", "frame pointers", "unwound, of every sample",
                                     "unwound, of a sparser series of samples"};
  std::map<std::string, std::string>& summary = measured.info.summary = run.facts->summary;
  summary["experiment_type"] = experiment_type(profile, measured.system);
  summary["machine"] = machines_of(run);
  summary["architecture"] = run.facts->architecture;
  summary["processes"] = std::to_string(run.ranks.size());
  summary["sampled_event"] = run.facts->weighing_event;
  summary["call_stacks"] = stack_sources[static_cast<std::size_t>(run.facts->stack_source)];
  if (!run.filter.empty()) summary["filter"] = run.filter;
  summary["within"] = run.phase.function;
  if (const RunClock clock(run, most_activity_bins, 0);
      clock.spans().size() == 1 && clock.spans().contains(""))
    measured.info.start_unix_ns = static_cast<std::int64_t>(clock.spans().at("").begin_ns);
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

}  // namespace headroom
