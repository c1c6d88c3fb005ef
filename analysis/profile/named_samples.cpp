#include "analysis/profile/named_samples.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "analysis/calls/named_categories.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/threads/cpu_usage.hpp"
#include "analysis/threads/rows.hpp"

namespace headroom {
namespace {

using Sample = NamedSamples::Sample;
using Site = NamedSamples::Site;
using Span = NamedSamples::Span;

constexpr double seconds_per_ns = 1e-9;

/// Shares a sample's time among sorted spans by their overlap with its own.
void spread_over(const Sample& sample, const std::vector<Span>& spans, Reals& times) {
  const auto [begin, end] = sample.span;
  for (auto span = std::ranges::upper_bound(spans, begin, {}, &Span::end);
       span != spans.end() && span->begin < end; ++span) {
    times[static_cast<std::size_t>(span - spans.begin())] +=
        sample.time * (std::min(span->end, end) - std::max(span->begin, begin)) / std::max(end - begin, 1.0);
  }
}

/// The effective time of the samples that falls into each of these sorted spans, which must not overlap.
Reals effective_time_in(const NamedSamples& named, const std::vector<Span>& spans) {
  Reals times(spans.size());
  for (const Sample& sample : named.samples) {
    if (named.sites[sample.site].use == CpuUse::effective) spread_over(sample, spans, times);
  }
  return times;
}

class SampleSummer {
 public:
  SampleSummer(const NamedSamples& named, const std::vector<CategoryRule>& rules, Measurement& measured)
      : named_(named), info_(measured.info), system_(measured.system), profile_(*measured.profile) {
    for (const NamedSamples::Frame& frame : named.frames) places_.push_back(frame.place);
    class_named_functions(rules, places_);
    for (const NamedSamples::Frame& frame : named.frames) {
      const FunctionPlace& place = places_[frames_.size()];
      frames_.push_back(
          profile_.calls.intern({place.module, place.name, frame.kind, place.category, place.origin}));
    }
    for (const Site& site : named.sites) categories_.push_back(category_of_site(site));
  }

  RunTimeline sum_up() {
    RunTimeline timeline;
    add_samples();
    if (!named_.is_summed) add_ranks();
    if (named_.groups.empty()) add_functions(add_call_tree());
    if (!named_.is_summed) {
      add_lines();
      add_regions();
      if (profile_.gaps.seconds.empty() && info_.elapsed_s > 0) {
        timeline = threads_over_time();
        add_usage_over_time(timeline);
      }
    }
    std::ranges::sort(profile_.threads, {},
                      [](const ThreadProfile& row) { return std::pair(row.rank, row.tid); });
    for (const auto& [span, level] : named_.usage)
      profile_.usage.seconds_at_level[level] += (span.end - span.begin) * seconds_per_ns;
    return timeline;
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

  /// Summed samples have one thread, which stands for all.
  void add_samples() {
    profile_.threads.resize(named_.is_summed ? 1 : named_.threads.size());
    for (ThreadProfile& thread : profile_.threads) {
      if (named_.has_cpu_use) thread.use_times.emplace();
    }
    of_site_.resize(named_.sites.size());
    const std::uint64_t counted = named_.is_summed ? 0 : 1;
    for (const Sample& sample : named_.samples) {
      const CpuUse use = named_.sites[sample.site].use;
      ThreadProfile& thread = profile_.threads[sample.thread];
      thread.samples += counted;
      thread.category_times[index_of(categories_[sample.site])] += sample.time;
      if (thread.use_times) (*thread.use_times)[index_of(use)] += sample.time;
      of_site_[sample.site] += {{sample.time, is_spin(use) ? sample.time : 0,
                                 is_overhead(use) ? sample.time : 0, as_real(counted)}};
    }
  }

  /// Returns, by frame, each rank's time that the source charges to it.
  std::vector<RankAmounts> add_call_tree() {
    CallTree& tree = profile_.calls;
    std::vector<CallTree::NodeId> nodes(named_.sites.size());
    for (std::size_t site = 0; site < nodes.size(); ++site) {
      for (const std::uint32_t frame : named_.sites[site].frames)
        nodes[site] = tree.child(nodes[site], frames_[frame]);
      tree.add(nodes[site], of_site_[site]);
    }
    std::map<int, std::map<std::uint32_t, double>> site_times_of_rank;
    for (const Sample& sample : named_.samples)
      site_times_of_rank[profile_.threads[sample.thread].rank][sample.site] += sample.time;
    std::vector<RankAmounts> by_rank(places_.size());
    for (const auto& [rank, times] : site_times_of_rank) {
      std::vector<CallTree::Value> values;
      std::map<std::uint32_t, double> charged;
      for (const auto& [site, time] : times) {
        values.push_back({.node = nodes[site], .amount = time});
        charged[named_.sites[site].charged] += time;
      }
      tree.keep_rank(rank, std::move(values));
      for (const auto& [frame, time] : charged) by_rank[frame].add(rank, time);
    }
    tree.finish();
    return by_rank;
  }

  void add_functions(std::vector<RankAmounts> by_rank) {
    std::vector<CallValues> own(places_.size());
    Reals totals(places_.size());
    for (std::size_t index = 0; const Site& site : named_.sites) {
      const CallValues& stack = of_site_[index++];
      own[site.charged] += stack;
      const auto charged = std::ranges::find(site.frames | std::views::reverse, site.charged).base();
      std::set<std::uint32_t> callers(site.frames.begin(),
                                      charged == site.frames.begin() ? site.frames.end() : charged);
      callers.insert(site.charged);
      for (const std::uint32_t frame : callers) totals[frame] += stack.time();
    }
    for (std::size_t frame = 0; frame < places_.size(); ++frame) {
      const bool is_only_caller = own[frame].time() == 0;
      if (!named_.is_summed && is_only_caller &&
          (totals[frame] == 0 || named_.frames[frame].kind == FrameKind::loop))
        continue;
      profile_.functions.push_back(
          {places_[frame], static_cast<std::uint64_t>(own[frame][CallMetric::samples]), own[frame].time(),
           named_.has_stacks ? totals[frame] : named_.frames[frame].total,
           named_.has_cpu_use ? own[frame][CallMetric::spin] : absent,
           named_.has_cpu_use ? own[frame][CallMetric::overhead] : absent, std::move(by_rank[frame])});
    }
  }

  /// A rank is a process with a working thread. Wrapper scripts and the tool's own processes count as
  /// helpers.
  void add_ranks() {
    std::vector<ThreadLoad> loads;
    for (const ThreadProfile& thread : profile_.threads) {
      const NamedSamples::Thread& source = named_.threads[loads.size()];
      loads.push_back(
          {.process = source.pid,
           .seniority = source.tid == source.pid ? 0U : 1U,
           .time = std::accumulate(thread.category_times.begin(), thread.category_times.end(), 0.0),
           .samples = as_real(thread.samples),
           .category_times = thread.category_times});
    }
    const Indices working = System::working_among(loads);
    std::set<std::int64_t> pids;
    for (const std::size_t index : working) {
      profile_.threads[index].is_working = true;
      pids.insert(loads[index].process);
    }
    for (std::size_t index = 0; ThreadProfile & thread : profile_.threads) {
      const NamedSamples::Thread& source = named_.threads[index++];
      thread.rank = pids.contains(source.pid)
                        ? static_cast<int>(std::distance(pids.begin(), pids.find(source.pid)))
                        : 0;
      thread.tid = source.tid;
      thread.wait_s = source.wait * seconds_per_ns;
      thread.waits = source.waits;
    }
    system_.working_threads = static_cast<int>(working.size());
    system_.ranks = std::max(static_cast<int>(pids.size()), 1);
    for (int rank = 0; rank < std::ssize(pids); ++rank) profile_.counted_ranks.push_back(rank);
  }

  void add_lines() {
    std::map<std::uint32_t, FunctionBody> bodies;
    for (std::size_t index = 0; const Site& site : named_.sites) {
      const CallValues& stack = of_site_[index++];
      auto inwards = site.frames | std::views::reverse;
      const auto function = std::ranges::find_if(
          inwards, [&](std::uint32_t frame) { return named_.frames[frame].kind != FrameKind::loop; });
      if (site.line == 0 || function == inwards.end()) continue;
      bodies.try_emplace(*function, FunctionBody{places_[*function]})
          .first->second.instructions.push_back(
              {.file = site.file,
               .line = site.line,
               .outer_line = site.file == places_[*function].source.file ? site.line : 0,
               .self = {.samples = static_cast<std::uint64_t>(stack[CallMetric::samples]),
                        .period = static_cast<std::uint64_t>(stack.time())}});
    }
    for (auto& [frame, body] : bodies) profile_.bodies.push_back(std::move(body));
  }

  /// A region would take its effective time over its team's size, without imbalance and overhead.
  void add_regions() {
    for (const NamedSamples::Region& region : named_.regions) {
      double elapsed = 0;
      RegionSums sums;
      for (const Span& span : region.instances) {
        const auto ns = static_cast<std::uint64_t>(std::fdim(span.end, span.begin));
        sums.instances_by_bin[duration_bin(ns)] += Durations::of_one(ns);
        elapsed += span.end - span.begin;
      }
      const Reals effective = effective_time_in(named_, region.instances);
      const int team = region.team > 0 ? region.team : *system_.working_threads / *system_.ranks;
      const double work = std::accumulate(effective.begin(), effective.end(), 0.0);
      sums.work_ns_by_team_size[static_cast<unsigned>(team)] = static_cast<std::uint64_t>(work);
      profile_.regions.push_back({.function = region.place,
                                  .elapsed = elapsed,
                                  .gain = std::fdim(elapsed, work / team),
                                  .sums = sums,
                                  .is_imported = true});
    }
  }

  TrackState state_of(const Sample& sample) const {
    return categories_[sample.site] == Category::mpi            ? TrackState::mpi
           : named_.sites[sample.site].use == CpuUse::effective ? TrackState::work
                                                                : TrackState::runtime;
  }

  /// The innermost function of user code from the charged frame outwards, or else that frame.
  std::uint32_t own_frame_of(const Site& site) const {
    const auto charged = std::find(site.frames.rbegin(), site.frames.rend(), site.charged);
    const auto own = std::find_if(charged, site.frames.rend(), [&](std::uint32_t frame) {
      return named_.frames[frame].kind != FrameKind::loop && is_user_code(places_[frame].category);
    });
    return own == site.frames.rend() ? site.charged : *own;
  }

  RunTimeline threads_over_time() const {
    const auto ticks = [](double ns) { return ns > 0 ? static_cast<std::uint64_t>(std::min(ns, 1e18)) : 0; };
    const TimeSpan span{0, ticks(info_.elapsed_s / seconds_per_ns)};
    double sampled_ns = 0;
    for (const Sample& sample : named_.samples) sampled_ns += sample.time;
    ThreadTracks tracks{.spans = {{"", span}}};
    const unsigned bin_bits =
        std::max(sampled_bin_bits(sampled_ns / std::max(as_real(named_.samples.size()), 1.0)),
                 track_bin_bits(span, static_cast<std::size_t>(*system_.working_threads), tracks.most_cells));
    std::map<std::uint32_t, TrackBuilder> builders;
    for (std::uint32_t thread = 0; thread < profile_.threads.size(); ++thread) {
      if (profile_.threads[thread].is_working) builders.try_emplace(thread, span, bin_bits);
    }
    std::vector<TrackLabel> labels;
    std::map<TrackLabel, FunctionPlace> functions;
    for (const Site& site : named_.sites) {
      const std::uint32_t frame = own_frame_of(site);
      functions.try_emplace(labels.emplace_back(frame + TrackLabel{1}), places_[frame]);
    }
    for (const Sample& sample : named_.samples) {
      const auto found = builders.find(sample.thread);
      if (found == builders.end() || !(sample.time >= 0)) continue;
      const auto [begin, end] = sample.span;
      const double share = sample.time / std::max(end - begin, 1.0);
      found->second.add_state(state_of(sample), ticks(begin), ticks(end), share);
      found->second.add_state(TrackState::alive, ticks(begin), ticks(end));
      found->second.add_function(labels[sample.site], ticks(begin), ticks(end), share);
    }
    for (auto& [thread, builder] : builders) {
      tracks.threads.push_back({.rank = profile_.threads[thread].rank,
                                .tid = profile_.threads[thread].tid,
                                .sums = std::move(builder).finish()});
    }
    const TimelineLayout layout(tracks);
    RunTimeline timeline = layout.timeline_of(layout.sums_of(std::move(tracks)));
    timeline.functions = std::move(functions);
    return timeline;
  }

  void add_usage_over_time(RunTimeline& timeline) const {
    constexpr double narrowest_bin_s = 0.01;  // a usual sampling period
    const auto count = static_cast<std::size_t>(
        std::clamp(info_.elapsed_s / narrowest_bin_s, 1.0, static_cast<double>(most_activity_bins)));
    const double width = info_.elapsed_s / seconds_per_ns / static_cast<double>(count);
    std::vector<Span> bins;
    timeline.usage_edges_s.push_back(0);
    for (double begin = 0; bins.size() < count; begin += width) {
      bins.push_back({begin, begin + width});
      timeline.usage_edges_s.push_back((begin + width) * seconds_per_ns);
    }
    std::vector<Reals> work(profile_.threads.size(), Reals(count));
    std::vector<Reals> busy = work;
    for (const Sample& sample : named_.samples) {
      spread_over(sample, bins, busy[sample.thread]);
      if (state_of(sample) == TrackState::work) spread_over(sample, bins, work[sample.thread]);
    }
    timeline.effective_cpus.resize(count);
    for (std::size_t thread = 0; thread < work.size(); ++thread) {
      for (std::size_t bin = 0; bin < count && profile_.threads[thread].is_working; ++bin)
        timeline.effective_cpus[bin] += work[thread][bin] / std::max(width, busy[thread][bin]);
    }
  }

  const NamedSamples& named_;
  RunInfo& info_;
  System& system_;
  Profile& profile_;
  std::vector<FunctionPlace> places_;      ///< by frame
  std::vector<CallTree::FrameId> frames_;  ///< by frame
  std::vector<CallValues> of_site_;
  std::vector<Category> categories_;  ///< by site
};

}  // namespace

RunTimeline sum_up_named_samples(const std::vector<CategoryRule>& rules, Measurement& measured) {
  return SampleSummer(*measured.named_samples, rules, measured).sum_up();
}

Tables named_sample_tables(const std::string& run, const NamedSamples& named, const Profile& profile,
                           const HotspotOptions& options) {
  std::map<UsageClass, double> times = named.effective_by_usage;
  const int cpus = options.cpus > 0 ? options.cpus : profile.usage.cpus;
  if (cpus > 0 && !named.usage.empty() && profile.gaps.seconds.empty()) {
    std::vector<Span> spans(named.usage.size());
    std::ranges::transform(named.usage, spans.begin(), &NamedSamples::UsageSpan::span);
    for (std::size_t index = 0; const double time : effective_time_in(named, spans))
      times[usage_class(named.usage[index++].level, cpus, options.thresholds)] += time;
  }
  std::vector<EffectiveUsageRow> by_usage;
  for (std::size_t usage = 0; usage < usage_class_names.size() && !times.empty(); ++usage)
    by_usage.push_back({.run = run,
                        .class_ = std::string(usage_class_names[usage]),
                        .effective_s = times[static_cast<UsageClass>(usage)] * seconds_per_ns});
  std::vector<ExportedRow> groups;
  groups.reserve(named.groups.size());
  for (const auto& [name, time] : named.groups)
    groups.push_back(
        {.run = run, .grouping = named.grouping, .name = name, .cpu_s = time * profile.seconds_per_unit});
  Tables tables;
  if (!by_usage.empty()) tables.add(by_usage);
  if (!groups.empty()) tables.add(groups);
  return tables;
}

}  // namespace headroom
