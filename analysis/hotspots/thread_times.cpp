#include "analysis/hotspots/thread_times.hpp"

#include <map>
#include <ranges>

namespace headroom {
namespace {

constexpr std::uint32_t no_region = UINT32_MAX;
constexpr std::uint64_t enough_own_stacks = 20;

/// What the callers make of a leaf's time.
struct CallingContext {
  std::uint32_t region = no_region;
  Category category = Category::others;

  auto operator<=>(const CallingContext&) const = default;
};

struct ContextShares {
  Weight all;
  std::map<CallingContext, std::uint64_t> periods;

  void add(const CallingContext& context, const Weight& weight) {
    all += weight;
    periods[context] += weight.period;
  }
};

class ContextFinder {
 public:
  ContextFinder(const Samples& samples, const NamedLocations& named)
      : samples_(samples), named_(named), paths_(samples.call_paths.size()) {}

  CallingContext context_of(std::uint32_t leaf_function, std::uint32_t path) {
    if (!paths_[path]) {
      Callers outer;
      for (const std::uint32_t location : std::views::reverse(samples_.call_paths[path]))
        outer = entered(outer, named_.places[location].function);
      paths_[path] = outer;
    }
    const Callers callers = entered(*paths_[path], leaf_function);
    // A frame-pointer chain skips the caller of a leaf without a frame, so memcpy called by a region's body
    // seems to be called by the OpenMP runtime.
    const bool serves_runtime =
        callers.nearest_client == Category::mpi ||
        (callers.nearest_client == Category::openmp && samples_.stack_source != StackSource::frame_pointers);
    return {callers.region,
            serves_runtime ? callers.nearest_client : named_.functions[leaf_function].category};
  }

 private:
  struct Callers {
    std::uint32_t region = no_region;            ///< the outermost
    Category nearest_client = Category::others;  ///< of the innermost function that is no service
  };

  Callers entered(Callers callers, std::uint32_t index) const {
    const NamedLocations::Function& function = named_.functions[index];
    if (is_service(function.category)) return callers;
    // In a stripped binary, a region's body is known by being called from the runtime.
    const bool is_body = function.is_outlined_region || (callers.nearest_client == Category::openmp &&
                                                         !is_parallel_runtime(function.category));
    if (is_body && callers.region == no_region) callers.region = index;
    // The runtimes take locks of their own.
    if (function.category != Category::pthread || !is_parallel_runtime(callers.nearest_client))
      callers.nearest_client = function.category;
    return callers;
  }

  const Samples& samples_;
  const NamedLocations& named_;
  std::vector<std::optional<Callers>> paths_;
};

/// Adds a function's time to the thread, split by `shares`. The variance of a part has two terms: that of
/// counting its samples, and, where the split comes from a few of the thread's own stacks, the binomial one.
void add_split(const Weight& self, const ContextShares& shares, bool is_split_noisy,
               const NamedLocations& named, ThreadSummary& thread) {
  const auto time = static_cast<double>(self.period);
  for (const auto& [context, period] : shares.periods) {
    const double share = static_cast<double>(period) / static_cast<double>(shares.all.period);
    thread.category_periods[index_of(context.category)] += time * share;
    if (context.region == no_region || is_parallel_runtime(context.category)) continue;
    Estimate& region = thread.regions[named.functions[context.region].key];
    region.value += time * share;
    region.variance += time * time * share / static_cast<double>(self.samples);
    if (is_split_noisy)
      region.variance += time * time * share * (1 - share) / static_cast<double>(shares.all.samples);
  }
}

}  // namespace

const std::vector<SampleCount>& stacks_of(const SampledThread& thread, const Samples& samples) {
  return samples.stack_source == StackSource::unwound_sparsely ? thread.stack_counts : thread.counts;
}

std::vector<ThreadSummary> summarise_threads(const Samples& samples, const NamedLocations& named) {
  ContextFinder finder(samples, named);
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
  std::vector<ThreadSummary> summaries;
  for (const SampledThread& thread : samples.threads) {
    SharesByFunction& own = own_shares[summaries.size()];
    ThreadSummary& summary = summaries.emplace_back(ThreadSummary{
        .seen = thread.seen, .has_lifetime = thread.has_lifetime, .scheduling = thread.scheduling});
    std::map<std::uint32_t, Weight> self_by_function;
    for (const SampleCount& count : thread.counts)
      self_by_function[named.places[count.leaf].function] += count.weight;
    for (const auto& [function, self] : self_by_function) {
      summary.self += self;
      const bool uses_own = !is_sparse || own[function].all.samples >= enough_own_stacks;
      ContextShares& shares = uses_own ? own[function] : pooled_shares[function];
      if (shares.periods.empty()) shares.add(finder.context_of(function, 0), {1, 1});
      add_split(self, shares, is_sparse && uses_own, named, summary);
    }
  }
  return summaries;
}

}  // namespace headroom
