#include "analysis/threads/sampled_tracks.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include "analysis/threads/activity.hpp"
#include "analysis/threads/lanes.hpp"

namespace headroom {
namespace {

/// Tells the function and the MPI call that a sample stands for.
class SampleLabeller {
 public:
  SampleLabeller(const SampledPart& part, const std::vector<RecordedMpi>& mpi, TrackNames& names)
      : part_(part),
        names_(names),
        leaves_(part.named.functions.size()),
        paths_(part.samples.call_paths.size()) {
    for (const RecordedMpi& rank : mpi) {
      for (const RecordedMpi::Site& site : rank.sites) call_at_[site.place] = names.label_of(site.call);
    }
    if (part.samples.stack_source == StackSource::unwound_sparsely) find_usual_callers();
  }

  bool knows_calls() const { return !call_at_.empty(); }
  TrackLabel call_of(const TimedSample& sample) { return path_at(sample.callers).call; }

  /// The innermost function of user code, or else the leaf.
  TrackLabel function_of(std::size_t thread, const TimedSample& sample) {
    const std::uint32_t function = part_.named.places[sample.leaf].function;
    const Leaf& leaf = leaf_at(function);
    if (leaf.is_users) return leaf.label;
    if (const TrackLabel caller = path_at(sample.callers).caller; caller != unknown_label) return caller;
    const auto usual = usual_callers_.find({thread, function});
    return usual == usual_callers_.end() ? leaf.label : usual->second;
  }

 private:
  struct Leaf {
    TrackLabel label = unknown_label;
    bool is_users = false;
  };
  struct Path {
    TrackLabel caller = unknown_label;
    TrackLabel call = unknown_label;
  };

  const Leaf& leaf_at(std::uint32_t index) {
    std::optional<Leaf>& leaf = leaves_[index];
    if (leaf) return *leaf;
    const NamedLocations::Function& function = part_.named.functions[index];
    return leaf.emplace(Leaf{names_.label_of(function.key),
                             is_user_code(function.category) && !function.is_standard_template &&
                                 !part_.run.functions.at(function.key).symbol.ends_with("@plt")});
  }

  const Path& path_at(std::uint32_t index) {
    constexpr std::uint32_t any_leaf = UINT32_MAX;
    std::optional<Path>& known = paths_[index];
    if (known) return *known;
    Path path;
    if (part_.samples.stack_source == StackSource::none) return known.emplace(path);
    const std::uint32_t caller = part_.contexts.user_call_of(any_leaf, index).site.function;
    if (caller != any_leaf) path.caller = leaf_at(caller).label;
    if (!knows_calls()) return known.emplace(path);
    for (const std::uint32_t location : part_.samples.call_paths[index]) {
      const NamedLocations::Place& place = part_.named.places[location];
      const CodeAddress& function = part_.named.functions[place.function].key;
      const auto site = call_at_.find({function.module, function.address, place.address});
      if (site != call_at_.end()) path.call = site->second;
    }
    return known.emplace(path);
  }

  /// Where most samples have no stack, a function takes the caller that nearly all of its stacks show.
  void find_usual_callers() {
    constexpr double usual_share = 0.9;
    for (std::size_t thread = 0; thread < part_.samples.threads.size(); ++thread) {
      std::map<std::uint32_t, double> all;
      std::map<std::pair<std::uint32_t, TrackLabel>, double> by_caller;
      for (const SampleCount& count : part_.samples.threads[thread].stack_counts) {
        const std::uint32_t function = part_.named.places[count.leaf].function;
        all[function] += as_real(count.weight.period);
        by_caller[{function, path_at(count.callers).caller}] += as_real(count.weight.period);
      }
      for (const auto& [key, period] : by_caller) {
        if (key.second != unknown_label && period >= usual_share * all[key.first])
          usual_callers_[{thread, key.first}] = key.second;
      }
    }
  }

  const SampledPart& part_;
  TrackNames& names_;
  std::vector<std::optional<Leaf>> leaves_;  ///< by function
  std::vector<std::optional<Path>> paths_;
  std::map<ProbedPlace, TrackLabel> call_at_;
  std::map<std::pair<std::size_t, std::uint32_t>, TrackLabel> usual_callers_;  ///< by thread and function
};

/// The tracks of one part while they are filled.
class PartTracks {
 public:
  PartTracks(const SampledPart& part, std::size_t parts, ThreadTracks& tracks)
      : part_(part),
        tracks_(tracks),
        shares_(part.samples, part.named, part.contexts, part.threads),
        open_(part.samples.threads.size()) {
    TimeSpan all;
    Weight weight;
    std::size_t lanes = 0;
    for (const SampledThread& thread : part.samples.threads) {
      const ThreadSummary& summary = summary_of(thread);
      all.cover(thread.seen);
      weight += summary.self;
      if (has_track(summary) && is_first_of_lane(thread)) ++lanes;
    }
    const unsigned supported_bits =
        sampled_bin_bits(as_real(weight.period) / std::max(as_real(weight.samples), 1.0));
    tracks.fewest_bin_bits = std::max(tracks.fewest_bin_bits, supported_bits);
    // The other parts are taken to have as many threads, which bounds the bins of all before they are read.
    const unsigned usage_bits = TimeSeries::bin_bits_for(all, most_activity_bins);
    const unsigned bin_bits =
        std::min(usage_bits, std::max(supported_bits, track_bin_bits(all, parts * lanes, tracks.most_cells)));
    for (std::size_t index = 0; index < open_.size(); ++index) {
      if (has_track(summary_of(part.samples.threads[index]))) open(index, bin_bits, usage_bits);
    }
  }

  void add_samples(const std::vector<RecordedMpi>& mpi) {
    const Samples& samples = part_.samples;
    SampleLabeller labeller(part_, mpi, tracks_.names);
    const bool is_sparse = samples.stack_source == StackSource::unwound_sparsely;
    const auto add = [&](const SampleLog* log, bool has_states, bool has_functions, bool has_calls) {
      if (!log) return;
      log->for_each([&](const TimedSample& sample) {
        const std::optional<std::size_t> thread = shares_.thread_of(sample);
        if (!thread || !open_[*thread] || sample.leaf >= part_.named.places.size()) return;
        TrackBuilder& track = open_[*thread]->builder;
        const std::uint64_t end_ns = sample.time_ns + samples.clock_offset_ns;
        const std::uint64_t begin_ns =
            std::max(end_ns - std::min(sample.period, end_ns), open_[*thread]->earliest_ns);
        if (has_states) {
          for (int state = 0; const double share : shares_.of(*thread, sample)) {
            if (share > 0) track.add_state(static_cast<TrackState>(state), begin_ns, end_ns, share);
            ++state;
          }
        }
        if (has_functions) track.add_function(labeller.function_of(*thread, sample), begin_ns, end_ns);
        if (const TrackLabel call = has_calls ? labeller.call_of(sample) : unknown_label)
          track.add_call(call, begin_ns, end_ns);
      });
    };
    add(samples.timeline.get(), true, true, labeller.knows_calls() && !is_sparse);
    add(samples.blocked_log.get(), false, true, labeller.knows_calls());
    if (labeller.knows_calls() && is_sparse) add(samples.stack_log.get(), false, false, true);
  }

  void finish() {
    for (std::size_t index = 0; const SampledThread& thread : part_.samples.threads) {
      const std::unique_ptr<OpenTrack> track = std::move(open_[index++]);
      if (!track) continue;
      tracks_.threads.push_back({thread.rank, is_first_of_lane(thread) ? thread.tid : summary_of(thread).lane,
                                 is_first_of_lane(thread), part_.run.ranks.at(thread.rank).clock,
                                 std::move(track->builder).finish()});
    }
  }

 private:
  struct OpenTrack {
    TrackBuilder builder;
    std::uint64_t earliest_ns;  ///< to which the period of a sample reaches back
  };

  static bool has_track(const ThreadSummary& thread) { return thread.is_working || thread.share_as_driver; }
  const ThreadSummary& summary_of(const SampledThread& thread) const {
    return part_.run.ranks.at(thread.rank).threads.at(thread.tid);
  }
  bool is_first_of_lane(const SampledThread& thread) const {
    const std::uint32_t lane = summary_of(thread).lane;
    return lane == 0 || lane == thread.tid;
  }

  void open(std::size_t index, unsigned bin_bits, unsigned usage_bits) {
    const SampledThread& thread = part_.samples.threads[index];
    const RankSummary& rank = part_.run.ranks.at(thread.rank);
    const TimeSpan life = life_of(summary_of(thread), rank);
    // The period of a thread's first sample may begin before its first record.
    TimeSpan span{thread.seen.begin_ns >> usage_bits << usage_bits, thread.seen.end_ns};
    const std::uint64_t earliest_ns = span.begin_ns;
    span.cover(life);
    open_[index] = std::make_unique<OpenTrack>(OpenTrack{TrackBuilder(span, bin_bits), earliest_ns});
    TrackBuilder& track = open_[index]->builder;
    if (rank.left_out_ns == 0) track.add_state(TrackState::alive, life.begin_ns, life.end_ns);
    for (const TimeSpan& counted : rank.counted) {
      track.add_state(TrackState::alive, std::max(counted.begin_ns, life.begin_ns),
                      std::min(counted.end_ns, life.end_ns));
    }
  }

  const SampledPart& part_;
  ThreadTracks& tracks_;
  ActivityShares shares_;
  std::vector<std::unique_ptr<OpenTrack>> open_;  ///< by thread; null if it has no track
};

}  // namespace

void add_sampled_tracks(const SampledPart& part, std::size_t parts, const std::vector<RecordedMpi>& mpi,
                        ThreadTracks& tracks) {
  if (part.samples.timeline) {
    PartTracks of_part(part, parts, tracks);
    of_part.add_samples(mpi);
    of_part.finish();
  }
  for (const int number : part.samples.ranks) {
    RankSummary& rank = part.run.ranks.at(number);
    tracks.spans[rank.clock].cover(rank.span);
    rank.counted = std::vector<TimeSpan>();
    for (ThreadSummary& thread : std::views::values(rank.threads)) thread.activity = {};
  }
}

}  // namespace headroom
