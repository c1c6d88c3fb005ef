#include "stages/vtune_profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "analysis/calls/categories.hpp"
#include "analysis/threads/timeline.hpp"
#include "analysis/threads/working_threads.hpp"
#include "io/binary/symbol_origins.hpp"

namespace headroom {
namespace {

using vtune::Sample;
using vtune::seconds_per_ns;
using vtune::Site;
using vtune::Span;

/// Shares a sample's time among sorted spans by their overlap with its own.
void spread_over(const Sample& sample, const std::vector<Span>& spans, Reals& times) {
  const auto [begin, end] = sample.span;
  for (auto span = std::ranges::upper_bound(spans, begin, {}, &Span::end);
       span != spans.end() && span->begin < end; ++span) {
    times[static_cast<std::size_t>(span - spans.begin())] +=
        sample.time * (std::min(span->end, end) - std::max(span->begin, begin)) / std::max(end - begin, 1.0);
  }
}

/// A result has no binaries, so a module is known to define only the functions that the result names.
class FrameCategories {
 public:
  FrameCategories(const std::vector<vtune::Frame>& frames, const std::vector<CategoryRule>& rules)
      : rules_(rules) {
    for (const vtune::Frame& frame : frames) symbols_[frame.place.module].insert(symbol_of(frame.place));
  }

  Category of(const FunctionPlace& place) {
    if (place.module == "vmlinux") return Category::system;
    const bool is_library = passes_patterns({"*.so", "*.so.*", "*.[dD][lL][lL]", "*.dylib"}, place.module);
    const auto defines = [&known = symbols_[place.module]](const std::string& symbol) {
      return known.contains(symbol);
    };
    return modules_.try_emplace(place.module, rules_, place.module, !is_library, defines)
        .first->second.rule_for(symbol_of(place))
        .category;
  }

 private:
  static const std::string& symbol_of(const FunctionPlace& place) {
    return place.symbol.empty() ? place.name : place.symbol;
  }

  const std::vector<CategoryRule>& rules_;
  std::map<std::string, std::set<std::string>> symbols_;
  std::map<std::string, ModuleCategories> modules_;
};

class VtuneProfiler {
 public:
  VtuneProfiler(const vtune::Result& result, const std::vector<CategoryRule>& rules) : result_(result) {
    FrameCategories categories(result.frames, rules);
    for (const vtune::Frame& frame : result.frames) {
      FunctionPlace& place = places_.emplace_back(frame.place);
      place.category = categories.of(place);
      if (place.origin.parameters.empty()) place.origin.parameters = parameters_of(place.symbol);
      place.origin.file = place.source.file;
      profile_.frames.push_back({place.module, place.name, frame.kind, place.category, place.origin});
    }
    for (const Site& site : result.sites) categories_.push_back(category_of_site(site));
  }

  Profile profile() {
    profile_.seconds_per_unit = result_.counted_event.empty() ? seconds_per_ns : absent;
    profile_.elapsed_s = result_.elapsed_s;
    profile_.diagnostics = result_.diagnostics;
    if (result_.paused_s > 0) profile_.paused_s = result_.paused_s;
    add_samples();
    if (result_.groups.empty()) add_functions();
    if (!result_.groups.empty()) profile_.stacks.clear();
    if (!result_.is_report) {
      add_ranks();
      add_lines();
      add_regions();
      add_timeline();
    }
    std::ranges::sort(profile_.threads, {},
                      [](const ThreadProfile& row) { return std::pair(row.rank, row.tid); });
    profile_.usage.cpus = result_.cpus;
    for (const auto& [span, level] : result_.usage)
      profile_.usage.seconds_at_level[level] += (span.end - span.begin) * seconds_per_ns;
    return std::move(profile_);
  }

 private:
  /// As in recordings, the C library and the kernel work for the runtime or GPU driver that called them.
  Category category_of_site(const Site& site) const {
    for (const std::uint32_t frame : std::views::reverse(site.frames)) {
      const Category category = places_[frame].category;
      if (is_parallel_runtime(category) || category == Category::gpu) return category;
      if (!is_service(category)) break;
    }
    return places_[site.frames.back()].category;
  }

  /// Gives each site its stack. A report has one thread, which stands for all.
  void add_samples() {
    profile_.threads.resize(result_.is_report ? 1 : result_.threads.size());
    for (ThreadProfile& thread : profile_.threads) {
      if (result_.has_cpu_use) thread.use_times.emplace();
    }
    for (const Site& site : result_.sites) profile_.stacks.push_back({site.frames});
    const int counted = result_.is_report ? 0 : 1;
    for (const Sample& sample : result_.samples) {
      const CpuUse use = result_.sites[sample.site].use;
      ThreadProfile& thread = profile_.threads[sample.thread];
      thread.samples += static_cast<std::uint64_t>(counted);
      thread.category_times[index_of(categories_[sample.site])] += sample.time;
      if (thread.use_times) (*thread.use_times)[index_of(use)] += sample.time;
      profile_.stacks[sample.site].add({{},
                                        sample.time,
                                        is_spin(use) ? sample.time : 0,
                                        is_overhead(use) ? sample.time : 0,
                                        static_cast<double>(counted)});
    }
  }

  void add_functions() {
    std::vector<CallStack> own(places_.size());
    Reals totals(places_.size());
    for (std::size_t index = 0; const Site& site : result_.sites) {
      const CallStack& stack = profile_.stacks[index++];
      own[site.charged].add(stack);
      const auto charged = std::ranges::find(site.frames | std::views::reverse, site.charged).base();
      std::set<std::uint32_t> callers(site.frames.begin(),
                                      charged == site.frames.begin() ? site.frames.end() : charged);
      callers.insert(site.charged);
      for (const std::uint32_t frame : callers) totals[frame] += stack.time;
    }
    for (std::size_t frame = 0; frame < places_.size(); ++frame) {
      const bool is_only_caller = own[frame].time == 0;
      if (!result_.is_report && is_only_caller &&
          (totals[frame] == 0 || result_.frames[frame].kind == FrameKind::loop))
        continue;
      profile_.functions.push_back({places_[frame], static_cast<std::uint64_t>(own[frame].samples),
                                    own[frame].time,
                                    result_.has_stacks ? totals[frame] : result_.frames[frame].total,
                                    result_.has_cpu_use ? own[frame].spin : absent,
                                    result_.has_cpu_use ? own[frame].overhead : absent});
    }
  }

  /// A rank is a process with a working thread. Wrapper scripts and VTune's own processes count as helpers.
  void add_ranks() {
    Reals times;
    for (const ThreadProfile& thread : profile_.threads)
      times.push_back(std::accumulate(thread.category_times.begin(), thread.category_times.end(), 0.0));
    const double busiest = times.empty() ? 0 : std::ranges::max(times);
    std::set<std::int64_t> pids;
    for (std::size_t index = 0; index < times.size(); ++index) {
      if (is_working_time(times[index], busiest)) pids.insert(result_.threads[index].pid);
    }
    for (std::size_t index = 0; ThreadProfile & thread : profile_.threads) {
      const vtune::Thread& source = result_.threads[index];
      thread.is_working = is_working_time(times[index++], busiest);
      thread.rank = pids.contains(source.pid)
                        ? static_cast<int>(std::distance(pids.begin(), pids.find(source.pid)))
                        : 0;
      thread.tid = source.tid;
      thread.wait_s = source.wait * seconds_per_ns;
      thread.waits = source.waits;
      profile_.working_threads += thread.is_working ? 1 : 0;
    }
    profile_.ranks = std::max(static_cast<int>(pids.size()), 1);
  }

  void add_lines() {
    std::map<std::uint32_t, FunctionBody> bodies;
    for (std::size_t index = 0; const Site& site : result_.sites) {
      const CallStack& stack = profile_.stacks[index++];
      auto inwards = site.frames | std::views::reverse;
      const auto function = std::ranges::find_if(
          inwards, [&](std::uint32_t frame) { return result_.frames[frame].kind != FrameKind::loop; });
      if (site.line == 0 || function == inwards.end()) continue;
      bodies.try_emplace(*function, FunctionBody{places_[*function]})
          .first->second.instructions.push_back(
              {.file = site.file,
               .line = site.line,
               .outer_line = site.file == places_[*function].source.file ? site.line : 0,
               .self = {.samples = static_cast<std::uint64_t>(stack.samples),
                        .period = static_cast<std::uint64_t>(stack.time)}});
    }
    for (auto& [frame, body] : bodies) profile_.bodies.push_back(std::move(body));
  }

  /// A region would take its effective time over its team's size, without imbalance and overhead.
  void add_regions() {
    for (const vtune::Region& region : result_.regions) {
      double elapsed = 0;
      RegionSums sums;
      for (const Span& span : region.instances) {
        const auto ns = static_cast<std::uint64_t>(std::fdim(span.end, span.begin));
        sums.instances_by_bin[duration_bin(ns)] += Durations::of_one(ns);
        elapsed += span.end - span.begin;
      }
      const Reals effective = effective_time_in(result_, region.instances);
      const int team = region.team > 0 ? region.team : profile_.working_threads / profile_.ranks;
      const double work = std::accumulate(effective.begin(), effective.end(), 0.0);
      sums.work_ns_by_team_size[static_cast<unsigned>(team)] = static_cast<std::uint64_t>(work);
      profile_.regions.push_back({.function = region.place,
                                  .elapsed = elapsed,
                                  .gain = std::fdim(elapsed, work / team),
                                  .sums = sums});
    }
  }

  void add_timeline() {
    if (result_.is_empty || !(result_.elapsed_s > 0) || !result_.counted_event.empty()) return;
    constexpr double narrowest_bin_s = 0.01;  // VTune's usual sampling period
    const auto count = static_cast<std::size_t>(
        std::clamp(result_.elapsed_s / narrowest_bin_s, 1.0, static_cast<double>(most_activity_bins)));
    const double bin = result_.elapsed_s / seconds_per_ns / static_cast<double>(count);
    Timeline& timeline = profile_.timeline;
    std::vector<Span> bins;
    timeline.edges_s.push_back(0);
    for (double begin = 0; bins.size() < count; begin += bin) {
      bins.push_back({begin, begin + bin});
      timeline.edges_s.push_back((begin + bin) * seconds_per_ns);
    }
    const Reals none(count);
    for (const ThreadProfile& thread : profile_.threads) {
      timeline.rows.push_back({fmt::format("rank {} thread {}", thread.rank, thread.tid),
                               thread.rank,
                               thread.tid,
                               thread.is_working ? 1 : 0,
                               none,
                               {none, none, none}});
    }
    for (Sample sample : result_.samples) {
      const Activity activity = categories_[sample.site] == Category::mpi             ? Activity::mpi
                                : result_.sites[sample.site].use == CpuUse::effective ? Activity::work
                                                                                      : Activity::runtime;
      TimelineRow& row = timeline.rows[sample.thread];
      sample.time *= seconds_per_ns;
      spread_over(sample, bins, row.by_activity[static_cast<std::size_t>(activity)]);
      sample.time = (sample.span.end - sample.span.begin) * seconds_per_ns;
      spread_over(sample, bins, row.alive);
    }
    std::ranges::sort(timeline.rows, {}, [](const TimelineRow& row) { return std::pair(row.rank, row.tid); });
    finish_timeline(timeline);
  }

  const vtune::Result& result_;
  Profile profile_;
  std::vector<FunctionPlace> places_;  ///< by frame
  std::vector<Category> categories_;   ///< by site
};

}  // namespace

Profile vtune_profile(const vtune::Result& result, const std::vector<CategoryRule>& rules) {
  return VtuneProfiler(result, rules).profile();
}

Reals effective_time_in(const vtune::Result& result, const std::vector<Span>& spans) {
  Reals times(spans.size());
  for (const Sample& sample : result.samples) {
    if (result.sites[sample.site].use == CpuUse::effective) spread_over(sample, spans, times);
  }
  return times;
}

}  // namespace headroom
