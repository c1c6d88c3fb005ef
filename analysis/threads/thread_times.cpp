#include "analysis/threads/thread_times.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace headroom {
namespace {

constexpr std::uint64_t enough_own_stacks = 20;

struct ContextShares {
  Weight all;
  std::map<CallingContext, std::uint64_t> periods;

  void add(const CallingContext& context, const Weight& weight) {
    all += weight;
    periods[context] += weight.period;
  }
};

/// Adds a function's time to the thread, split by `shares`. The variance of a part has two terms: that of
/// counting its samples, and, where the split comes from a few of the thread's own stacks, the binomial one.
void add_split(const Weight& self, const ContextShares& shares, bool is_split_noisy,
               const NamedLocations& named, SplitThread& into, FunctionSplit& split) {
  ThreadSummary& thread = into.summary;
  const auto time = static_cast<double>(self.period);
  split.period = self.period;
  for (const auto& [context, period] : shares.periods) {
    const double share = static_cast<double>(period) / static_cast<double>(shares.all.period);
    thread.category_periods[index_of(context.category)] += time * share;
    thread.use_periods[index_of(context.use)] += time * share;
    into.cpu_periods[index_of(context.kind)] += time * share;
    split.activity_shares[static_cast<std::size_t>(activity_of(context))] += share;
    if (is_spin(context.use)) split.spin_period += static_cast<std::uint64_t>(std::llround(time * share));
    if (is_overhead(context.use))
      split.overhead_period += static_cast<std::uint64_t>(std::llround(time * share));
    if (context.region == CallingContext::no_region || is_parallel_runtime(context.category)) continue;
    Estimate& region = thread.regions[named.functions[context.region].key];
    region.value += time * share;
    region.variance += share * self.variance();
    if (is_split_noisy)
      region.variance += time * time * share * (1 - share) / static_cast<double>(shares.all.samples);
  }
}

std::map<CodeAddress, std::uint64_t> hottest_of(const std::map<std::uint32_t, Weight>& self_by_function,
                                                const NamedLocations& named) {
  constexpr std::size_t most_functions = 16;
  std::vector<std::pair<std::uint64_t, CodeAddress>> by_time;
  by_time.reserve(self_by_function.size());
  for (const auto& [function, self] : self_by_function)
    by_time.emplace_back(self.period, named.functions[function].key);
  std::ranges::sort(by_time, std::greater{});
  std::map<CodeAddress, std::uint64_t> hottest;
  for (const auto& [period, key] : by_time | std::views::take(most_functions)) hottest[key] += period;
  return hottest;
}

/// The processes that have children, or several threads.
std::set<std::uint32_t> starting_processes(const Samples& samples) {
  std::set<std::uint32_t> pids;
  for (const SampledProcess& process : samples.processes) pids.insert(process.parent_pid);
  for (const SampledThread& thread : samples.threads) {
    if (thread.tid != thread.pid) pids.insert(thread.pid);
  }
  return pids;
}

/// The CPU time without samples is then not just the kernel's.
bool lacks_user_samples(const Samples& samples) {
  return samples.is_cut_short || samples.throttlings > 0 || samples.lost_records > samples.records / 100;
}

/// Where the kernel was not sampled in all processes: the time that has samples there, and the CPU time that
/// has none. A short thread may have ended before its samples began.
std::optional<std::uint64_t> inferred_kernel_ns(const ThreadSummary& thread, const Weight& all_threads) {
  constexpr std::uint64_t fewest_periods = 10;
  if (!thread.scheduling || thread.left_out_ns > 0 || all_threads.samples == 0) return std::nullopt;
  const std::uint64_t on_cpu_ns = std::max(thread.scheduling->on_cpu_ns, thread.self.period);
  if (on_cpu_ns / fewest_periods < all_threads.period / all_threads.samples) return std::nullopt;
  return thread.kernel_ns.value_or(0) + on_cpu_ns - thread.self.period;
}

}  // namespace

void note_useful_time(SplitThread& thread) {
  using enum TimeKind;
  const auto ns_in = [&](std::initializer_list<TimeKind> kinds) {
    double ns = 0;
    for (const TimeKind kind : kinds)
      ns += thread.cpu_periods[index_of(kind)] + thread.blocked_periods[index_of(kind)];
    return static_cast<std::uint64_t>(std::llround(ns));
  };
  thread.summary.in_mpi_ns = ns_in({mpi});
  thread.summary.in_runtime_ns = ns_in({openmp, locks});
  thread.summary.useful_ns =
      ns_in({compute, memory, string, kernel, system_calls, page_faults, gpu, io, sleep});
}

Activity activity_of(const CallingContext& context) {
  return context.use == CpuUse::effective    ? Activity::work
         : context.category == Category::mpi ? Activity::mpi
                                             : Activity::runtime;
}

const std::vector<SampleCount>& stacks_of(const SampledThread& thread, const Samples& samples) {
  return samples.stack_source == StackSource::unwound_sparsely ? thread.stack_counts : thread.counts;
}

std::vector<SplitThread> split_threads(const Samples& samples, const NamedLocations& named,
                                       ContextFinder& finder) {
  using SharesByFunction = std::map<std::uint32_t, ContextShares>;
  std::vector<SharesByFunction> own_shares;
  SharesByFunction pooled_shares;
  for (const SampledThread& thread : samples.threads) {
    SharesByFunction& own = own_shares.emplace_back();
    for (const SampleCount& count : stacks_of(thread, samples)) {
      if (count.weight.period == 0) continue;
      const std::uint32_t function = named.places[count.leaf].function;
      const CallingContext context = finder.context_of(function, count.callers);
      own[function].add(context, count.weight);
      pooled_shares[function].add(context, count.weight);
    }
  }

  const bool is_sparse = samples.stack_source == StackSource::unwound_sparsely;
  const std::set<std::uint32_t> starters = starting_processes(samples);
  std::vector<SplitThread> threads;
  Weight all_threads;
  for (const SampledThread& thread : samples.threads) {
    SharesByFunction& own = own_shares[threads.size()];
    SplitThread& split = threads.emplace_back();
    ThreadSummary& summary = split.summary;
    summary = {.seen = thread.seen,
               .left_out_ns = thread.left_out_ns,
               .has_lifetime = thread.has_lifetime,
               .has_started_others = thread.tid == thread.pid && starters.contains(thread.pid),
               .scheduling = thread.scheduling};
    std::map<std::uint32_t, Weight> self_by_function;
    for (const SampleCount& count : thread.counts)
      self_by_function[named.places[count.leaf].function] += count.weight;
    summary.hottest_functions = hottest_of(self_by_function, named);
    std::uint64_t kernel_period = 0;
    for (const auto& [function, self] : self_by_function) {
      summary.self += self;
      if (is_in_kernel(named.functions[function].state)) kernel_period += self.period;
      const bool uses_own = !is_sparse || own[function].all.samples >= enough_own_stacks;
      ContextShares& shares = uses_own ? own[function] : pooled_shares[function];
      if (shares.periods.empty()) shares.add(finder.context_of(function, 0), {1, 1});
      add_split(self, shares, is_sparse && uses_own, named, split, split.functions[function]);
    }
    for (const SampleCount& count : thread.blocked_counts) {
      const TimeKind kind = finder.context_of(named.places[count.leaf].function, count.callers).kind;
      split.blocked_periods[index_of(kind)] += static_cast<double>(count.weight.period);
    }
    summary.kernel_ns = kernel_period;
    all_threads += summary.self;
  }
  if (samples.includes_kernel) return threads;
  for (SplitThread& thread : threads) {
    thread.summary.kernel_ns =
        lacks_user_samples(samples) ? std::nullopt : inferred_kernel_ns(thread.summary, all_threads);
  }
  return threads;
}

}  // namespace headroom
