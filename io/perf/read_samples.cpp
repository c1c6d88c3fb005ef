#include "io/perf/read_samples.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "io/perf/byte_cursor.hpp"
#include "io/perf/integer_map.hpp"
#include "io/perf/record_stream.hpp"
#include "io/perf/switch_log.hpp"

namespace headroom::perf {
namespace {

enum class Role { unused, weighs, carries_stacks, blocked };

std::size_t weighing_event(const Survey& survey) {
  const std::vector<Event>& events = survey.header.events.all();
  const auto merit = [&](std::size_t index) {
    const Event& event = events[index];
    const auto samples = static_cast<double>(survey.event_totals[index].samples);
    const bool is_clock = event.unit() == PeriodUnit::nanoseconds;
    // Clocks go by their rate, so that all ranks of a run choose alike, however few samples they have.
    return std::tuple(samples > 0 || is_clock, is_clock, event.unit() == PeriodUnit::cycles,
                      is_clock ? event.samples_per_second() : samples);
  };
  std::size_t best = 0;
  for (std::size_t index = 1; index < events.size(); ++index) {
    if (merit(index) > merit(best)) best = index;
  }
  return best;
}

/// A hybrid CPU has the same hardware event once for each kind of core.
bool is_same_counter_of_other_cores(const Event& one, const Event& other) {
  const std::uint64_t difference = one.config ^ other.config;
  return one.type == PERF_TYPE_HARDWARE && other.type == PERF_TYPE_HARDWARE && difference != 0 &&
         static_cast<std::uint32_t>(difference) == 0;
}

/// Also describes the choice in `samples`.
std::vector<Role> assign_roles(const Survey& survey, Samples& samples) {
  const std::vector<Event>& events = survey.header.events.all();
  std::vector<Role> roles;
  for (const SampledState state : survey.header.events.probe_states())
    roles.push_back(is_blocked(state) ? Role::blocked : Role::weighs);
  if (!roles.empty()) {
    samples.weighing_event = "cpu-timer";
    samples.includes_kernel = true;
    samples.stack_source = StackSource::unwound;
    samples.blocked_log = std::make_unique<SampleLog>();
    return roles;
  }
  const Event& weighing = events[weighing_event(survey)];
  samples.weighing_event = weighing.name;
  samples.unit = weighing.unit();
  samples.includes_kernel = weighing.includes_kernel();
  samples.stack_source = weighing.has_stack_dumps()   ? StackSource::unwound
                         : weighing.has_call_chains() ? StackSource::frame_pointers
                                                      : StackSource::none;
  for (const Event& event : events) {
    const bool lacks_dumps = samples.stack_source <= StackSource::frame_pointers;
    if (&event == &weighing || is_same_counter_of_other_cores(event, weighing)) {
      roles.push_back(Role::weighs);
    } else if (lacks_dumps && event.has_stack_dumps() && event.unit() != PeriodUnit::other_events) {
      roles.push_back(Role::carries_stacks);
      samples.stack_source = StackSource::unwound_sparsely;
    } else {
      roles.push_back(Role::unused);
    }
  }
  return roles;
}

bool was_in_kernel(const Record& sample) {
  return (sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

/// Time series have bins of a millisecond or more, so of faster samples, one stands for several.
class Thinning {
 public:
  explicit Thinning(const std::vector<Event>& events) {
    constexpr double most_samples_per_second = 5000;
    const double excess =
        events.size() == 1 ? events.front().samples_per_second() / most_samples_per_second : 1;
    until_next_ = stride_ = static_cast<std::uint64_t>(std::clamp(excess, 1.0, 100.0));
  }

  std::uint64_t stride() const { return stride_; }
  bool takes_next() {
    if (--until_next_ > 0) return false;
    until_next_ = stride_;
    return true;
  }

 private:
  std::uint64_t stride_ = 1;
  std::uint64_t until_next_ = 1;
};

/// By call path in the upper half of the key, and leaf in the lower.
using CountsByStack = IntegerMap<Weight>;

std::vector<SampleCount> sorted_counts(const CountsByStack& by_stack) {
  std::vector<SampleCount> counts;
  counts.reserve(by_stack.size());
  by_stack.for_each([&](std::uint64_t key, const Weight& weight) {
    counts.push_back({static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32), weight});
  });
  std::ranges::sort(counts, {},
                    [](const SampleCount& count) { return std::pair(count.callers, count.leaf); });
  return counts;
}

/// An instruction is mostly sampled again in the same thread and under the same callers, which then needs no
/// lookup.
struct LatestCount {
  CountsByStack* counts = nullptr;
  std::uint64_t stack = 0;
  Weight weight;

  void settle() const {
    if (counts) (*counts)[stack] += weight;
  }
};

struct ThreadTally {
  TimeSpan seen;
  bool saw_start = false;
  bool saw_exit = false;
  SwitchLog switches;
  CountsByStack counts;
  CountsByStack stack_counts;
  CountsByStack blocked_counts;
};

class SampleCounter {
 public:
  SampleCounter(const Survey& survey, const SampleRequest& request, Samples& samples)
      : survey_(survey),
        request_(request),
        samples_(samples),
        roles_(assign_roles(survey, samples)),
        probe_states_(survey.header.events.probe_states()),
        resolver_(survey, request.call_frames_of, samples),
        thinning_(survey.header.events.all()) {
    if (request.wants_timeline && samples.unit == PeriodUnit::nanoseconds && survey.has_times)
      samples.timeline = std::make_unique<SampleLog>();
    if (!request.wants_log) return;
    samples.log = std::make_unique<SampleLog>();
    samples.stack_log = std::make_unique<SampleLog>();
  }

  void read(const RecordSection& section) {
    for_each_record(section, [this](const Record& record) { note(record); });
  }

  void finish() {
    for (const LatestCount& latest : latest_by_leaf_) latest.settle();
    for (auto& [ids, tally] : threads_) {
      // The idle task of a system-wide recording, and tasks that were gone when the kernel wrote a record.
      if (ids.second == UINT32_MAX || (ids.first == 0 && threads_.size() > 1)) continue;
      SampledThread& thread = samples_.threads.emplace_back(ids.first, ids.second, tally.seen);
      thread.has_lifetime = tally.saw_start && tally.saw_exit;
      if (survey_.has_switch_records && survey_.has_times) thread.scheduling = tally.switches.finish();
      thread.counts = sorted_counts(std::exchange(tally.counts, {}));
      thread.stack_counts = sorted_counts(std::exchange(tally.stack_counts, {}));
      thread.blocked_counts = sorted_counts(std::exchange(tally.blocked_counts, {}));
    }
  }

 private:
  void note(const Record& record) {
    ++position_;
    switch (record.type) {
      case PERF_RECORD_SAMPLE:
        return count(record);
      case PERF_RECORD_SWITCH:
      case PERF_RECORD_SWITCH_CPU_WIDE:
        return note_switch(record);
      case PERF_RECORD_COMM:
        return note_exec(record);
      case PERF_RECORD_FORK:
      case PERF_RECORD_EXIT:
        return note_start_or_exit(record);
      case finished_round_record:
        // When a round ends, perf has drained every buffer of all that is older than the round before.
        // The directory layout has one stream for each buffer, so it promises nothing across them.
        if (survey_.header.sections.size() == 1) settled_ns_ = std::exchange(previous_round_ns_, latest_ns_);
        return;
      default:
        return;
    }
  }

  ThreadTally& thread_at(std::uint32_t pid, std::uint32_t tid, std::uint64_t time_ns) {
    if (!last_thread_ || last_ids_ != std::pair(pid, tid)) last_thread_ = &threads_[last_ids_ = {pid, tid}];
    if (time_ns != 0) last_thread_->seen.cover({time_ns, time_ns});
    latest_ns_ = std::max(latest_ns_, time_ns);
    return *last_thread_;
  }

  void count(const Record& record) {
    const Sample sample = survey_.header.events.parse_sample(record.body);
    const std::uint64_t time = survey_.has_times ? sample.time_ns : position_;
    const SampledState state = !probe_states_.empty()  ? probe_states_[sample.event]
                               : was_in_kernel(record) ? SampledState::other_kernel
                                                       : SampledState::user;
    if (request_.visit && state == SampledState::user) {
      if (const Mapping* mapping = resolver_.mapping_at(sample.pid, sample.ip, time))
        request_.visit(sample, *mapping);
    }
    const Role role = roles_[sample.event];
    if (role == Role::unused) return;
    ThreadTally& thread = thread_at(sample.pid, sample.tid, sample.time_ns);
    const bool is_timed = samples_.timeline && role == Role::weighs && thinning_.takes_next();
    const bool is_in_kernel = state != SampledState::user;
    std::uint32_t callers = 0;
    if (!probe_states_.empty() || samples_.stack_source == StackSource::frame_pointers) {
      callers = resolver_.callers_from_chain(sample, is_in_kernel, time);
    } else if (role == Role::carries_stacks || samples_.stack_source == StackSource::unwound) {
      callers = resolver_.callers_from_dump(sample, is_in_kernel, time);
    }
    const std::uint32_t leaf = resolver_.leaf(sample, state, time);
    if (role == Role::blocked) {
      samples_.blocked_log->add({sample.pid, sample.tid, leaf, callers, sample.time_ns, sample.period});
      thread.blocked_counts[std::uint64_t{callers} << 32 | leaf] += Weight::of_sample(sample.period);
      return;
    }
    CountsByStack& counts = role == Role::weighs ? thread.counts : thread.stack_counts;
    if (is_timed)
      samples_.timeline->add(
          {sample.pid, sample.tid, leaf, callers, sample.time_ns, sample.period * thinning_.stride()});
    if (request_.wants_log)
      (role == Role::weighs ? samples_.log : samples_.stack_log)
          ->add({sample.pid, sample.tid, leaf, callers, sample.time_ns, sample.period});
    if (leaf >= latest_by_leaf_.size()) latest_by_leaf_.resize(leaf + 1);
    LatestCount& latest = latest_by_leaf_[leaf];
    if (const std::uint64_t stack = std::uint64_t{callers} << 32 | leaf;
        latest.counts != &counts || latest.stack != stack)
      std::exchange(latest, {&counts, stack}).settle();
    latest.weight += Weight::of_sample(sample.period);
  }

  void note_switch(const Record& record) {
    const RecordOrigin origin = survey_.header.events.parse_origin(record.body);
    const ThreadState state = (record.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0 ? ThreadState::running
                              : (record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0
                                  ? ThreadState::preempted
                                  : ThreadState::blocked;
    thread_at(origin.pid, origin.tid, origin.time_ns).switches.add(origin.time_ns, state, settled_ns_);
  }

  void note_exec(const Record& record) {
    if ((record.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return;
    const RecordOrigin origin = survey_.header.events.parse_origin(record.body);
    if (origin.time_ns == 0) return;
    ThreadTally& thread = thread_at(origin.pid, origin.tid, origin.time_ns);
    thread.saw_start = true;
    thread.switches.add(origin.time_ns, ThreadState::started, settled_ns_);
  }

  void note_start_or_exit(const Record& record) {
    ByteCursor cursor(record.body);
    const std::uint32_t pid = cursor.u32();
    cursor.u32();  // the parent
    const std::uint32_t tid = cursor.u32();
    const std::uint64_t time_ns = survey_.header.events.parse_origin(record.body).time_ns;
    if (time_ns == 0) return;
    ThreadTally& thread = thread_at(pid, tid, time_ns);
    (record.type == PERF_RECORD_FORK ? thread.saw_start : thread.saw_exit) = true;
    if (record.type == PERF_RECORD_EXIT) thread.switches.add(time_ns, ThreadState::gone, settled_ns_);
  }

  const Survey& survey_;
  const SampleRequest& request_;
  Samples& samples_;
  std::vector<Role> roles_;
  std::vector<SampledState> probe_states_;
  StackResolver resolver_;
  Thinning thinning_;
  std::vector<LatestCount> latest_by_leaf_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, ThreadTally> threads_;
  std::pair<std::uint32_t, std::uint32_t> last_ids_;
  ThreadTally* last_thread_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t latest_ns_ = 0;
  std::uint64_t previous_round_ns_ = 0;
  std::uint64_t settled_ns_ = 0;
};

void describe_ending(const Survey& survey, Samples& samples) {
  // A pipe has no end mark, and may end in perf's own messages: the program's exit shows that all is there.
  const bool lacks_exit = survey.has_started_process && !survey.saw_first_process_exit;
  samples.is_cut_short =
      survey.header.is_pipe ? lacks_exit : survey.header.is_cut_short || !survey.damage.empty();
  if (!survey.damage.empty()) {
    samples.diagnostics.add(Severity::warning, "damaged_recording",
                            fmt::format("{}; the records before that are used", survey.damage));
  }
  if (samples.is_cut_short) {
    samples.diagnostics.add(Severity::warning, "cut_short",
                            fmt::format("{} ends before the program did: the profile covers "
                                        "only its start, and the run has no elapsed time",
                                        survey.header.sections.front().file.string()));
  }
}

}  // namespace

Samples read_samples(const Survey& survey, const SampleRequest& request) {
  Samples samples{.files = survey.files,
                  .processes = survey.processes,
                  .records = survey.records,
                  .lost_records = survey.lost_records,
                  .throttlings = survey.throttlings};
  const std::vector<Event>& events = survey.header.events.all();
  for (std::size_t index = 0; index < events.size(); ++index)
    samples.events.push_back({events[index].name, survey.event_totals[index]});
  describe_ending(survey, samples);

  SampleCounter counter(survey, request, samples);
  for (const RecordSection& section : survey.header.sections) counter.read(section);
  counter.finish();
  return samples;
}

}  // namespace headroom::perf
