#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "analysis/base/diagnostics.hpp"
#include "analysis/model/sampled_code.hpp"
#include "analysis/profile/phase_soundness.hpp"
#include "analysis/profile/run_profile.hpp"
#include "analysis/threads/run_clock.hpp"
#include "analysis/threads/working_threads.hpp"

namespace headroom {
namespace {

/// A figure that leaves out more than this share of the time is absent; below, it stands with a diagnostic.
constexpr double tolerated_share = 0.05;

double share_of(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// As many of equal period as would be equally precise; at least 1.
std::uint64_t samples_without_spin(const SampledRun& run) {
  const Weight total = run.total();
  double spin_period = 0;
  for (const auto& [key, function] : run.functions) spin_period += static_cast<double>(function.spin_period);
  const double spin_share = spin_period / std::max(static_cast<double>(total.period), 1.0);
  const double samples =
      std::fmin(as_real(total.samples), as_real(total.period) * as_real(total.period) / total.variance());
  return static_cast<std::uint64_t>(std::max(std::round((1 - spin_share) * samples), 1.0));
}

void judge_event(const SampledRun& run, Profile& profile, RunInfo& info) {
  const std::string& event = run.facts->weighing_event;
  const std::uint64_t samples = run.total().samples;
  constexpr std::uint64_t few_samples = 500;
  if (samples == 0) {
    profile.gaps.time = profile.gaps.seconds = "The run has no samples.";
    // judge_phase() tells why, if the time that counts is short.
    if (!profile.has_phase || !run.filter.empty())
      info.diagnostics.add(
          Severity::warning, "no_samples",
          run.filter.empty()
              ? fmt::format(
                    "the run has no samples of {}. Record a longer run, or raise the sampling frequency",
                    event)
              : "no sample passes the filter");
  } else if (const std::uint64_t working = samples_without_spin(run); working < few_samples) {
    info.diagnostics.add(
        Severity::note, "few_samples",
        fmt::format("with only {} samples{}, a share of the time may be off by {:.0f} points; "
                    "run longer, or raise the sampling frequency",
                    working, working < samples ? " outside spinning" : "",
                    100 / std::sqrt(static_cast<double>(working))));
  }
  if (run.facts->unit == PeriodUnit::nanoseconds) return;
  profile.gaps.seconds = fmt::format("The recording counts {}, which are not seconds.", event);
  if (run.facts->unit == PeriodUnit::other_events) profile.gaps.time = profile.gaps.seconds;
  info.diagnostics.add(profile.gaps.time.empty() ? Severity::note : Severity::warning, "no_clock_event",
                       fmt::format("shares are of {}, and sampled time has no seconds; add '-e cpu-clock' to "
                                   "perf, or use 'headroom record'",
                                   event));
}

void judge_losses(const SampledRun& run, Profile& profile, RunInfo& info) {
  if (run.lost_records > 0) {
    const bool is_serious = run.worst_lost_share > tolerated_share;
    info.diagnostics.add(is_serious ? Severity::warning : Severity::note, "lost_samples",
                         fmt::format("perf lost {} records, up to {:.2g}% of a file's; lower the sampling "
                                     "frequency, or raise 'ulimit -l'",
                                     run.lost_records, 100 * run.worst_lost_share),
                         run.lost_records);
    if (is_serious) profile.gaps.seconds = profile.gaps.all_threads = "Too many samples were lost.";
  }
  if (run.throttlings > 0) {
    info.doubt = "throttled";
    info.diagnostics.add(Severity::warning, "throttled",
                         "the kernel paused sampling because it took too long, so sampled times are too low; "
                         "lower the sampling frequency",
                         run.throttlings);
  }
  if (run.is_cut_short)
    info.elapsed_gap = profile.gaps.all_threads = "The recording ends before the program did.";
  if (is_absent(info.elapsed_s)) info.elapsed_gap = "The recording has no time stamps.";
}

void judge_ranks(const SampledRun& run, System& system, Profile& profile, RunInfo& info) {
  for (const auto& [path, file] : run.unreadable_files)
    info.diagnostics.add(Severity::warning, "damaged_rank_file", file.reason);
  const auto missing = static_cast<std::size_t>(*system.ranks) - std::max<std::size_t>(run.ranks.size(), 1);
  if (missing > 0) {
    int first = 0;
    while (run.ranks.contains(first)) ++first;
    info.diagnostics.add(
        Severity::warning, "missing_ranks",
        fmt::format("{} of {} ranks have no usable file, the first being rank {}: times "
                    "are those of the others, and their balance and the scalability gap are unknown",
                    missing, *system.ranks, first),
        missing);
    profile.gaps.all_threads = "Some ranks are missing.";
    profile.gaps.lacks_ranks = true;
    system.has_all_ranks = false;
  }
  std::map<int, RankEnding> endings;
  for (const auto& [rank, summary] : run.ranks) endings[rank] = summary.ending;
  if (const std::string failures = failures_text(endings); !failures.empty()) {
    info.doubt = "exit_status";
    info.diagnostics.add(Severity::warning, "exit_status",
                         fmt::format("the run may not have done all its work: {}", failures));
  }
  if (!ranks_overlap_in_time(run)) {
    profile.gaps.all_threads = "The ranks' files are not of one launch.";
    info.doubt = "separate_launches";
    info.diagnostics.add(
        Severity::warning, "separate_launches",
        "the ranks' files were not recorded at the same time; check that all are of one launch");
  }
  if (run.cpu_ids.size() > 1) {
    info.diagnostics.add(Severity::note, "mixed_cpus",
                         "the ranks ran on different CPU models; loops are modelled for that of the first");
  }
}

void judge_threads(const SampledRun& run, const System& system, Profile& profile, RunInfo& info) {
  constexpr double tolerated_preemption = 0.10;
  double worst = 0;
  std::uint64_t preempted_threads = 0;
  for (const auto& [rank, summary] : run.ranks) {
    const auto judge = [&](std::uint64_t preempted_ns, std::uint64_t life_ns, std::uint64_t threads) {
      worst = std::max(worst, share_of(preempted_ns, life_ns));
      preempted_threads += share_of(preempted_ns, life_ns) > tolerated_preemption ? threads : 0;
    };
    // One short thread that has to wait its turn does not put the run in doubt.
    std::array<std::uint64_t, 3> in_lanes{};
    for (const ThreadSummary* thread : working_threads(summary)) {
      const SchedulingTimes times = thread->scheduling.value_or(SchedulingTimes{});
      const std::uint64_t life_ns = times.on_cpu_ns + times.preempted_ns + times.blocked_ns;
      if (thread->lane == 0) judge(times.preempted_ns, life_ns, 1);
      if (thread->lane != 0)
        in_lanes = {in_lanes[0] + times.preempted_ns, in_lanes[1] + life_ns, in_lanes[2] + 1};
    }
    std::apply(judge, in_lanes);
  }
  const auto working = std::ranges::count(profile.threads, true, &ThreadProfile::is_working);
  if (preempted_threads > 0) {
    info.doubt = "preempted";
    info.diagnostics.add(
        Severity::warning, "preempted",
        fmt::format(
            "{} of {} working threads were preempted for up to {:.0f}% of their time: "
            "they were ready to run and had no CPU, so wall time, waiting and the speedups that rest "
            "on them are not the program's own. Check the binding and any CPU quota, and record again "
            "on idle cores",
            preempted_threads, working, 100 * worst),
        preempted_threads);
  }
  if (working > 0 && !profile.has_phase &&
      std::ranges::all_of(profile.threads, is_absent, &ThreadProfile::preempted_s)) {
    info.diagnostics.add(Severity::note, "no_switch_records",
                         "without --switch-events, perf does not show whether threads were preempted");
  }
  if (working > *system.working_threads) {
    profile.gaps.all_threads = "The working threads did not all run at the same time.";
    info.diagnostics.add(
        Severity::note, "successive_threads",
        fmt::format("{} threads did work, but at most {} at a time, so their balance says nothing", working,
                    *system.working_threads));
  }
}

void judge_unsampled_time(const SampledRun& run, const Profile& profile, RunInfo& info) {
  const double sampled_s = profile.total() * profile.seconds_per_unit;
  const double unsampled = profile.unsampled_s / (profile.unsampled_s + sampled_s);
  const double error_s = std::sqrt(run.total().variance()) * profile.seconds_per_unit;
  if (unsampled > tolerated_share && profile.unsampled_s > std::max(3 * error_s, 0.05) &&
      profile.gaps.seconds.empty()) {
    info.diagnostics.add(
        Severity::note, "unsampled_time",
        fmt::format("{:.3g} s of CPU time ({:.0f}%) has no samples, so it is in no function, loop "
                    "or share of the sampled time",
                    profile.unsampled_s, 100 * unsampled));
  }
  if (run.facts->includes_kernel) return;
  double system_s = 0;
  for (const ThreadProfile& thread : profile.threads) system_s += or_zero(thread.system_s);
  const double share = system_s / (system_s + sampled_s);
  if (!(share > 0.15) || system_s < 0.2 || !profile.gaps.seconds.empty()) return;
  info.diagnostics.add(
      Severity::note, "kernel_time",
      fmt::format(
          "{:.0f}% of the CPU time is spent in the kernel. It has no samples, so it is in no function, loop "
          "or share, and counts as idle in the CPU usage. The default sampler of 'headroom record' shows "
          "where it is spent",
          100 * share));
}

void judge_binaries(const SampledRun& run, RunInfo& info) {
  std::map<ModuleId, Weight> by_module;
  for (const auto& [key, function] : run.functions) by_module[key.module] += function.self();
  const std::uint64_t total = run.total().period;
  for (const bool is_found : {false, true}) {
    std::map<std::string, std::uint64_t> period_by_problem;
    std::uint64_t all_period = 0;
    for (const auto& [id, weight] : by_module) {
      const SampledModule& module = run.modules.at(id);
      if (module.problem.empty() || module.binary.empty() == is_found || weight.samples == 0) continue;
      period_by_problem[module.problem] += weight.period;
      all_period += weight.period;
    }
    // Many small losses put the figures in as much doubt as one large one.
    const Severity severity =
        share_of(all_period, total) > tolerated_share ? Severity::warning : Severity::note;
    for (const auto& [problem, period] : period_by_problem) {
      info.diagnostics.add(
          severity, is_found ? DiagnosticCode("unverified_binary") : DiagnosticCode("missing_binary"),
          fmt::format("{}: {:.1f}% of the time {}", problem, 100 * share_of(period, total),
                      is_found
                          ? "is named on trust. Record with --buildid-mmap"
                          : "has no function names or loops. Name a folder that holds it with --search"));
    }
  }
}

/// A function's time outside its known loops, if control reaches bytes that were not read; else 0.
std::uint64_t period_in_doubt(const SampledFunction& function, const FunctionCode& code) {
  const auto was_sampled = [&](const AddressRange& range) {
    const auto next = function.self_by_address.lower_bound(range.begin);
    return next != function.self_by_address.end() && next->first < range.end;
  };
  if (!code.unread.has_dead_end && std::ranges::none_of(code.unread.ranges, was_sampled)) return 0;
  const LoopLocator locator(code);
  std::uint64_t period = 0;
  for (const auto& [address, weight] : function.self_by_address)
    period += locator.loop_at(address) ? 0 : weight.period;
  return period;
}

void judge_unread_code(const SampledRun& run, const InspectedCode& code, Profile& profile, RunInfo& info) {
  struct Unread {
    std::uint64_t period = 0;
    std::uint64_t functions = 0;
    std::pair<std::uint64_t, std::string> worst;
  };
  std::map<std::string, Unread> by_module;
  std::uint64_t unanalysed = 0;
  for (const auto& [key, function] : run.functions) {
    if (!function.has_loops_analysed) continue;
    const auto inspected = code.find(key);
    std::uint64_t period = key.address == no_function ? function.self().period : 0;
    if (inspected != code.end()) period = period_in_doubt(function, inspected->second.code);
    unanalysed += period;
    // A missing binary has a diagnostic of its own.
    const SampledModule& module = run.modules.at(key.module);
    if (period == 0 || module.binary.empty()) continue;
    Unread& unread = by_module[module.name];
    unread = {unread.period + period, unread.functions + 1,
              std::max(unread.worst, std::pair(period, function.name))};
  }
  const std::uint64_t total = run.total().period;
  const bool is_serious = share_of(unanalysed, total) > tolerated_share;
  if (is_serious) profile.gaps.loops = "Much of the time is in code that is missing or could not be read.";
  constexpr double noted_share = 0.001;
  for (const auto& [module, unread] : by_module) {
    if (share_of(unread.period, total) < noted_share) continue;
    info.diagnostics.add(
        is_serious ? Severity::warning : Severity::note, "unread_code",
        fmt::format(
            "{:.1f}% of the time is in code of {} that could not be read whole, most of all in {}. Any "
            "loop that runs through the unread bytes is missing",
            100 * share_of(unread.period, total), module, unread.worst.second),
        unread.functions);
  }
}

/// Tells of each binary with 1% of the time in functions without names, and of each file that kept debug
/// information from functions with samples.
void judge_names(const SampledRun& run, const InspectedCode& code, Diagnostics& diagnostics) {
  constexpr double noted_pct = 1;
  constexpr double warned_pct = 5;
  struct Loss {
    double pct = 0;
    double user_code_pct = 0;
    std::uint64_t functions = 0;
  };
  std::map<ModuleId, Loss> unnamed;
  std::map<std::pair<ModuleId, std::string>, Loss> unreadable;
  const auto total = static_cast<double>(std::max<std::uint64_t>(run.total().period, 1));
  for (const auto& [key, function] : run.functions) {
    if (function.self_by_address.empty() || run.modules.at(key.module).binary.empty()) continue;
    const auto add_to = [pct = 100 * static_cast<double>(function.self().period) / total,
                         is_users = is_user_code(function.category)](Loss& loss) {
      loss = {loss.pct + pct, loss.user_code_pct + (is_users ? pct : 0), loss.functions + 1};
    };
    if (function.symbol.empty()) add_to(unnamed[key.module]);
    if (const auto found = code.find(key); found != code.end() && !found->second.code.unit.problem.empty())
      add_to(unreadable[{key.module, found->second.code.unit.problem}]);
  }
  const auto severity_of = [&](const Loss& loss) {
    return loss.user_code_pct > warned_pct ? Severity::warning : Severity::note;
  };
  for (const auto& [id, loss] : unnamed) {
    if (loss.pct < noted_pct) continue;
    const DebugFiles& files = run.modules.at(id).debug_files;
    // That message would only repeat the cause.
    unreadable.erase({id, files.problem});
    diagnostics.add(severity_of(loss), "missing_symbols",
                    fmt::format("{:.1f}% of the time is in functions of {} that have no names{}", loss.pct,
                                files.original, how_to_get_symbols(files)),
                    loss.functions);
  }
  for (const auto& [place, loss] : unreadable) {
    // Most libraries of a distribution lack their debug files, and that matters only for the hot ones.
    if (loss.pct < noted_pct && place.second == run.modules.at(place.first).debug_files.problem) continue;
    diagnostics.add(
        severity_of(loss), "unreadable_debug_info",
        fmt::format("{:.1f}% of the time, in {}, lacks source lines, inlined functions or flags: {}",
                    loss.pct, run.modules.at(place.first).name, place.second),
        loss.functions);
  }
}

void note_gpu_waits(const Profile& profile, RunInfo& info) {
  double waiting = 0;
  for (const ThreadProfile& thread : profile.threads)
    waiting += thread.use_times ? (*thread.use_times)[index_of(CpuUse::spin_gpu)] : 0;
  if (const double pct = 100 * waiting / profile.total(); pct >= 10) {
    info.diagnostics.add(
        Severity::note, "gpu_wait",
        fmt::format("{:.0f}% of the sampled time is polling in a GPU's driver. Samples do not show what the "
                    "device does meanwhile; a trace from nsys or rocprofv3 in the run's folder does",
                    pct));
  }
}

void judge_stacks(const SampledRun& run, const Profile& profile, RunInfo& info) {
  if (const double share = profile.truncated_stacks_pct / 100; share > tolerated_share) {
    info.diagnostics.add(
        Severity::note, "truncated_stacks",
        fmt::format("{:.0f}% of the call stacks stop before their outermost function, so time "
                    "with callees is too low for outer functions and loops",
                    100 * share));
  }
  if (run.facts->stack_source == StackSource::frame_pointers) {
    info.diagnostics.add(
        Severity::note, "frame_pointer_stacks",
        "call stacks come from frame pointers, which skip callers and stop in most libraries, "
        "so time with callees is a lower bound");
  }
}

void judge_filter(const SampledRun& run, Profile& profile, RunInfo& info) {
  if (run.filter.empty()) return;
  if (info.doubt.empty()) info.doubt = "filtered";
  profile.gaps.all_threads = "A filter leaves out some of the samples.";
  info.diagnostics.add(
      Severity::warning, "filtered",
      fmt::format("only the samples selected by '{}' count, and shares are of those; the total "
                  "time, CPU usage and timeline are the whole run's",
                  run.filter));
}

}  // namespace

void judge_soundness(const InspectedCode& code, Measurement& measured) {
  const SampledRun& run = *measured.samples;
  Profile& profile = *measured.profile;
  RunInfo& info = measured.info;
  judge_event(run, profile, info);
  judge_losses(run, profile, info);
  judge_ranks(run, measured.system, profile, info);
  // Threads that ran one after another, which are judged next, leave the time of their rank known.
  if (!profile.gaps.all_threads.empty()) profile.counted_ranks.clear();
  judge_threads(run, measured.system, profile, info);
  judge_unsampled_time(run, profile, info);
  judge_binaries(run, info);
  judge_unread_code(run, code, profile, info);
  note_gpu_waits(profile, info);
  judge_stacks(run, profile, info);
  judge_filter(run, profile, info);
  judge_phase(run, profile, info);
  judge_names(run, code, info.diagnostics);
}

}  // namespace headroom
